"""tts_decode.py: decode a manifest to features. The flags are ESPnet1's, and a few more."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from espnet_lite.bin import console
from espnet_lite.models.structures import InferenceOptions
from espnet_lite.options import Parser
from espnet_lite.synthesis.decode import DecodeOptions, decode


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = Parser(prog="tts_decode.py", description=__doc__, configs=True)
    parser.add_argument("--json", required=True, help="the manifest")
    parser.add_argument("--model", required=True, help="a checkpoint or a snapshot")
    parser.add_argument("--out", required=True, type=Path, help="the features go to OUT.ark and OUT.scp")
    parser.add_argument("--backend", choices=["pytorch"], help="has no effect")
    parser.add_argument("--debugmode", type=int, help="has no effect")
    parser.add_argument("--preprocess-conf", nargs="?", help="has no effect, since no features are read")
    console.add_common(parser)
    InferenceOptions.add_arguments(parser)
    DecodeOptions.add_arguments(parser)
    return parser.parse_args(list(argv))


def main(argv: Sequence[str] | None = None) -> int:
    def command() -> None:
        args = parse(sys.argv[1:] if argv is None else argv)
        console.apply_common(args)
        decode(args.model, args.json, args.out, DecodeOptions.of(args), InferenceOptions.of(args))

    return console.run(command)


if __name__ == "__main__":
    sys.exit(main())
