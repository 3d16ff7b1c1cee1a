"""espnet_lite export."""

import argparse
from pathlib import Path

from espnet_lite.bin.console import Action
from espnet_lite.errors import require
from espnet_lite.options import Parser
from espnet_lite.synthesis.export import export_voice
from espnet_lite.synthesis.pack import load_voice


def export(parser: Parser) -> Action:
    parser.add_argument("voice", help="a FastSpeech voice's folder")
    parser.add_argument("--output", "-o", type=Path, required=True, help="the file, such as voice.onnx")

    def action(args: argparse.Namespace) -> None:
        require(args.output.suffix.lower() == ".onnx", f"{args.output}: the name must end in .onnx.")
        export_voice(load_voice(args.voice), args.output)

    return action
