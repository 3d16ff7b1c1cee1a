"""tts_train.py: train an acoustic model. The flags are ESPnet1's, and a few more."""

import argparse
import sys
from collections.abc import Sequence

from espnet_lite.bin import console
from espnet_lite.data.batching import BatchOptions
from espnet_lite.models import registry
from espnet_lite.options import Parser, boolean
from espnet_lite.training.acoustic import AcousticOptions, train_acoustic
from espnet_lite.training.options import OptimiserOptions, RunOptions


def _add_model_module(parser: Parser) -> None:
    aliases = ", ".join(registry.BUILT_IN)
    parser.add_argument("--model-module", default=registry.DEFAULT, help=f"{aliases}, or package.module:Class")


def parse(argv: Sequence[str]) -> argparse.Namespace:
    first = Parser(prog="tts_train.py", configs=True, strict=False, add_help=False)
    _add_model_module(first)
    model_class = registry.model_class(first.parse_known_args(list(argv))[0].model_module)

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
    for options in (BatchOptions, OptimiserOptions, RunOptions, AcousticOptions):
        options.add_arguments(parser)
    model_class.add_arguments(parser)
    return parser.parse_args(list(argv))


def main(argv: Sequence[str] | None = None) -> int:
    def command() -> None:
        args = parse(sys.argv[1:] if argv is None else argv)
        console.apply_common(args)
        train_acoustic(args)

    return console.run(command)


if __name__ == "__main__":
    sys.exit(main())
