"""espnet_lite plan: all settings of a recipe are checked before any work."""

import argparse
import os
from pathlib import Path

from espnet_lite import devices
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.bin import tts_decode, tts_train
from espnet_lite.bin.console import Action
from espnet_lite.bin.vocoder import train_vocoder
from espnet_lite.data.batching import BatchOptions
from espnet_lite.errors import UserError, require
from espnet_lite.models import registry
from espnet_lite.models.structures import InferenceOptions
from espnet_lite.options import Options, Parser
from espnet_lite.recipe.jobs import usable_cores
from espnet_lite.training import vocoder
from espnet_lite.training.options import OptimiserOptions, RunOptions


def plan(parser: Parser) -> Action:
    parser.add_argument("--train-config", required=True)
    parser.add_argument("--decode-config", required=True)
    parser.add_argument("--vocoder-config", default="", help="in place of the one that the train config names")
    parser.add_argument("--ngpu", type=int, nargs="?")
    FeatureSpec.add_arguments(parser)
    return _plan


def _plan(args: argparse.Namespace) -> None:
    """Prints lines of 'name value' for the driver."""
    FeatureSpec.of(args)
    train = tts_train.parse(["--config", args.train_config, "--train-json=", "--valid-json=", "--outdir="])
    model_options = getattr(registry.model_class(train.model_module), "options_class", Options)
    train.token_traits, train.spc_dim = [[0]], 1  # they come with the data
    _check(args.train_config, train, model_options, BatchOptions, OptimiserOptions, RunOptions)
    _ = BatchOptions.of(train).counting
    _check(
        args.decode_config,
        tts_decode.parse(["--config", args.decode_config, "--json=", "--model=", "--out="]),
        InferenceOptions,
    )

    on_gpu = devices.choose_device(train.ngpu if args.ngpu is None else args.ngpu, train.device).type == "cuda"
    use_cbhg = bool(getattr(train, "use_cbhg", False))
    vocoder_config, side_by_side = _vocoder_config(args, train), False
    require(
        not (use_cbhg and vocoder_config),
        f"{args.train_config}: CBHG gives a linear spectrogram, which only Griffin-Lim reads. Name no vocoder config.",
    )
    if vocoder_config:
        parser = Parser(prog="espnet_lite train-vocoder")
        train_vocoder(parser)
        values = parser.parse_args(["--config", vocoder_config, "train", "valid", "outdir"])
        _check(vocoder_config, values, *vocoder.OPTIONS)
        side_by_side = usable_cores() > 1 and train.cpu_share + values.cpu_share <= 1
    facts = {
        "ngpu": int(on_gpu),
        "cores": usable_cores(),
        "vocoder_config": vocoder_config,
        "side_by_side": str(side_by_side).lower(),
        "model_module": "" if registry.built_in_name(train.model_module) else train.model_module,
        "stft": "stft" * (use_cbhg or train.use_second_target),
        "has_prosody": str(hasattr(train, "use_pitch") and hasattr(train, "use_energy")).lower(),
        "n_average": train.n_average,
    }
    for name, value in facts.items():
        print(name, value)


def _check(config: str, values: argparse.Namespace, *classes: type[Options]) -> None:
    try:
        for options in classes:
            options.of(values)
    except UserError as error:
        raise UserError(f"{config}: {error}") from None


def _vocoder_config(args: argparse.Namespace, train: argparse.Namespace) -> str:
    """Empty for Griffin-Lim. A train config's entry counts from that config's folder, or from the recipe's."""
    named = args.vocoder_config or train.vocoder_config
    if named in (None, "griffin_lim"):
        return ""
    beside = Path(args.train_config).parent / named
    path = beside if not args.vocoder_config and beside.is_file() else Path(named)
    require(path.is_file(), f"The vocoder config {named} does not exist. Name a file, or griffin_lim.")
    return os.path.normpath(path)
