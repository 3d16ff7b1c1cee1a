"""espnet_lite plan: all settings of a recipe are checked before any work."""

import argparse
import os
from pathlib import Path
from typing import NamedTuple

from espnet_lite import devices
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.bin import tts_decode, tts_train
from espnet_lite.bin.console import Action
from espnet_lite.bin.vocoder import train_vocoder, with_inherited_sizes
from espnet_lite.data.batching import BatchOptions
from espnet_lite.errors import UserError, require
from espnet_lite.models import registry
from espnet_lite.models.structures import InferenceOptions
from espnet_lite.options import Options, Parser
from espnet_lite.recipe.jobs import usable_cores
from espnet_lite.text.spec import TextSpec
from espnet_lite.training import vocoder
from espnet_lite.training.adaptation import Start
from espnet_lite.training.options import OptimiserOptions, RunOptions


def plan(parser: Parser) -> Action:
    parser.add_argument("--train-config", required=True)
    parser.add_argument("--decode-config", required=True)
    parser.add_argument("--vocoder-config", default="", help="in place of the one that the train config names")
    parser.add_argument("--elsewhere", action="store_true", help="training runs on other machines than this")
    parser.add_argument("--ngpu", type=int, nargs="?")
    parser.add_argument("--init-from", default="")
    FeatureSpec.add_arguments(parser)
    TextSpec.add_arguments(parser)
    return _plan


class Configs(NamedTuple):
    train: argparse.Namespace
    vocoder: argparse.Namespace | None
    vocoder_path: str  # empty for Griffin-Lim


def read_configs(train_config: str, vocoder_config: str, init_from: str) -> Configs:
    """Both are checked. Without `vocoder_config`, it is the one that the train config names."""
    start = f"--init-from={init_from}"
    train = tts_train.parse(["--config", train_config, "--train-json=", "--valid-json=", "--outdir=", start])
    model_options = getattr(registry.model_class(train.model_module), "options_class", Options)
    train.token_traits, train.spc_dim = [[0]], 1  # they come with the data
    _check(train_config, train, model_options, BatchOptions, OptimiserOptions, RunOptions)
    _ = BatchOptions.of(train).counting
    use_cbhg = getattr(train, "use_cbhg", False)
    path = "" if use_cbhg and init_from else _vocoder_config(train_config, vocoder_config, train)
    require(
        not (use_cbhg and path),
        f"{train_config}: CBHG gives a linear spectrogram, which only Griffin-Lim reads. Name no vocoder config.",
    )
    if not path:
        return Configs(train, None, "")
    parser = Parser(prog="espnet_lite train-vocoder")
    train_vocoder(parser)
    values = with_inherited_sizes(parser.parse_args(["--config", path, "train", "valid", "outdir", start]))
    _check(path, values, *vocoder.OPTIONS)
    return Configs(train, values, path)


def _plan(args: argparse.Namespace) -> None:
    """Prints lines of 'name value' for the driver."""
    features, text = FeatureSpec.of(args), TextSpec.of(args)
    if args.init_from:
        Start.read(args.init_from).require_fit(features, text)
    train, values, vocoder_config = read_configs(args.train_config, args.vocoder_config, args.init_from)
    decoding = tts_decode.parse(["--config", args.decode_config, "--json=", "--model=", "--out="])
    _check(args.decode_config, decoding, InferenceOptions)
    ngpu = train.ngpu if args.ngpu is None else args.ngpu
    if not args.elsewhere:
        ngpu = (ngpu or 1) if devices.choose_device(ngpu, train.device).type == "cuda" else 0
    side_by_side = values is not None and (
        args.elsewhere or (usable_cores() > 1 and train.cpu_share + values.cpu_share <= 1)
    )
    use_cbhg = bool(getattr(train, "use_cbhg", False))
    facts = {
        "ngpu": ngpu or 0,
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


def _vocoder_config(train_config: str, given: str, train: argparse.Namespace) -> str:
    """Empty for Griffin-Lim. A train config's entry counts from that config's folder, or from the recipe's."""
    named = given or train.vocoder_config
    if named in (None, "griffin_lim"):
        return ""
    beside = Path(train_config).parent / named
    path = beside if not given and beside.is_file() else Path(named)
    require(path.is_file(), f"The vocoder config {named} does not exist. Name a file, or griffin_lim.")
    return os.path.normpath(path)
