"""espnet_lite features."""

import argparse
from pathlib import Path

from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.config import Action, Parser
from espnet_lite.corpus.holdout import SETS
from espnet_lite.data.archive import FILETYPES
from espnet_lite.data.features import TRACKERS, extract
from espnet_lite.errors import require


def features(parser: Parser) -> Action:
    parser.add_argument("prefix", help="the data directories are PREFIXtrain, PREFIXdev and PREFIXeval")
    parser.add_argument("out", type=Path, help="the features go to OUT/<set>")
    parser.add_argument("--job", type=int, default=1, help="do only this share of each set")
    parser.add_argument("--nj", type=int, default=1, help="out of this many")
    parser.add_argument("--filetype", choices=FILETYPES, default="mat", help="Kaldi archives or HDF5")
    parser.add_argument("--pitch-tracker", choices=TRACKERS, default="quick", help="swiftf0 is slower, and finer")
    FeatureSpec.add_arguments(parser)

    def action(args: argparse.Namespace) -> None:
        require(1 <= args.job <= args.nj, f"--job must be from 1 to --nj, {args.nj}.")
        spec = FeatureSpec.of(args)
        for name in SETS:
            extract(args.prefix + name, args.out / name, spec, args.job, args.nj, args.filetype, args.pitch_tracker)

    return action
