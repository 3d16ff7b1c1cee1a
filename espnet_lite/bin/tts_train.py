"""tts_train.py: train an acoustic model. The flags are ESPnet1's, and a few more."""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from espnet_lite.bin import console
from espnet_lite.data.batching import BatchOptions
from espnet_lite.errors import require
from espnet_lite.evaluation.watching import WatchOptions, report_on_training
from espnet_lite.models import registry
from espnet_lite.options import Parser, boolean
from espnet_lite.training.acoustic import AcousticOptions, train_acoustic
from espnet_lite.training.adaptation import Start
from espnet_lite.training.launch import launch_if_several
from espnet_lite.training.options import OptimiserOptions, RunOptions


def _add_model_module(parser: Parser) -> None:
    aliases = ", ".join(registry.BUILT_IN)
    parser.add_argument("--model-module", default=registry.DEFAULT, help=f"{aliases}, or package.module:Class")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    first = Parser(prog="tts_train.py", configs=True, strict=False, add_help=False)
    _add_model_module(first)
    first.add_argument("--init-from", nargs="?")
    early = first.parse_known_args(list(argv))[0]
    inherited = Start.read(early.init_from).model_options() if early.init_from else {}
    # A voice can select only a built-in model.
    if registry.built_in_name(theirs := inherited.pop("model_module", registry.DEFAULT)):
        first.set_defaults(model_module=theirs)
    module = first.parse_known_args(list(argv))[0].model_module
    require(
        not early.init_from or (registry.built_in_name(module) or module) == (registry.built_in_name(theirs) or theirs),
        f"{early.init_from} is a '{theirs}' model, not '{module}'. Set model-module to that in the train config.",
    )
    model_class = registry.model_class(module)

    # A model may bring its own copy of a trainer's flag, as ESPnet1's do with --transformer-lr.
    parser = Parser(prog="tts_train.py", description=__doc__, configs=True, conflict_handler="resolve")
    _add_model_module(parser)
    parser.add_argument("--train-json", required=True, help="the training manifest")
    parser.add_argument("--valid-json", required=True, help="the validation manifest")
    parser.add_argument("--outdir", required=True, help="the results folder")
    parser.add_argument("--num-save-attention", type=int, default=5, help="utterances whose attention is plotted")
    parser.add_argument("--keep-all-data-on-mem", type=boolean, default=False, help="read each feature only once")
    parser.add_argument("--vocoder-config", help="for the recipe: the vocoder to train with this model")
    console.add_common(parser)
    parser.add_argument("--backend", choices=["pytorch"], default="pytorch", help="has no effect")
    parser.add_argument("--preprocess-conf", nargs="?", help="YAML naming a cmvn transform, applied on loading")
    for options in (BatchOptions, OptimiserOptions, RunOptions, AcousticOptions, WatchOptions):
        options.add_arguments(parser)
    model_class.add_arguments(parser)
    parser.set_defaults(**inherited, model_module=module)
    return parser.parse_args(list(argv))


def main(argv: Sequence[str] | None = None) -> int:
    def command() -> None:
        words = sys.argv[1:] if argv is None else argv
        args = parse(words)
        console.apply_common(args)
        launch_if_several("espnet_lite.bin.tts_train", words, RunOptions.of(args))
        watching = WatchOptions.of(args)
        train_acoustic(args, partial(report_on_training, watching, Path(args.outdir)) if watching.html else None)

    return console.run(command)


if __name__ == "__main__":
    sys.exit(main())
