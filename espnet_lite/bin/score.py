"""espnet_lite score."""

import argparse
from pathlib import Path

from espnet_lite.bin.console import Action, show
from espnet_lite.evaluation.results import Sources, write_results
from espnet_lite.options import Parser


def score(parser: Parser) -> Action:
    parser.add_argument("features", type=Path, help="a set's features that are not normalised, with its audio")
    parser.add_argument("words", type=Path, help="the table of its words, from `tokens`")
    parser.add_argument("decoded", type=Path, help="the folder with the decoded feats.scp and wav/")
    parser.add_argument("out", type=Path, help="the experiment, where RESULTS.md and report.html go")
    parser.add_argument("--vocoder", default="", help="a trained vocoder's folder; without one, Griffin-Lim")
    parser.add_argument("--asr-model", default="", help="a wav2vec2 or Whisper model's name or folder, or 'none'")
    parser.add_argument("--texts", type=Path, help="for the report: the table of the texts as written")
    parser.add_argument("--suspects", help="for the report: the aligner's suspects.txt")
    parser.add_argument("--language", default="en")

    def action(args: argparse.Namespace) -> int:
        """Status 3 says that the recogniser was wanted but not at hand."""
        sources = Sources(args.features, args.words, args.decoded, args.vocoder, args.texts, args.suspects)
        lines, complete = write_results(sources, args.out, args.language, args.asr_model)
        show(lines)
        return 0 if complete or not args.strict else 3

    parser.add_argument("--strict", action="store_true", help="exit with 3 if the recogniser is not at hand")
    return action
