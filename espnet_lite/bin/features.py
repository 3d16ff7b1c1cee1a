"""espnet_lite features, gather and normalise."""

import argparse
from pathlib import Path

from espnet_lite.audio.spec import SPEC_FILE, FeatureSpec
from espnet_lite.bin.console import Action
from espnet_lite.data import cmvn
from espnet_lite.data import features as folders
from espnet_lite.data.archive import FILETYPES, load_array
from espnet_lite.data.prepare import SETS
from espnet_lite.data.tables import read_scp
from espnet_lite.errors import require
from espnet_lite.options import Parser


def add_sets(parser: Parser) -> None:
    parser.add_argument("--sets", nargs="+", default=SETS, help="the sets; the first is the training set")
    parser.add_argument("--filetype", choices=FILETYPES, default="mat", help="Kaldi archives or HDF5")


def features(parser: Parser) -> Action:
    parser.add_argument("prefix", help="the data directories are PREFIX<set>")
    parser.add_argument("out", type=Path, help="the features go to OUT/<set>")
    parser.add_argument("--job", type=int, default=1, help="do only this share of each set")
    parser.add_argument("--nj", type=int, default=1, help="out of this many")
    add_sets(parser)
    FeatureSpec.add_arguments(parser)

    def action(args: argparse.Namespace) -> None:
        require(1 <= args.job <= args.nj, f"--job must be from 1 to --nj, {args.nj}.")
        for name in args.sets:
            folders.extract(args.prefix + name, args.out / name, FeatureSpec.of(args), args.job, args.nj, args.filetype)

    return action


def gather(parser: Parser) -> Action:
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--nj", type=int, default=1, help="how many jobs wrote")

    def action(args: argparse.Namespace) -> None:
        for folder in args.folders:
            folders.gather(folder, args.nj)

    return action


def normalise(parser: Parser) -> Action:
    parser.add_argument("raw", type=Path, help="the output of `features`, gathered")
    parser.add_argument("out", type=Path)
    add_sets(parser)

    def action(args: argparse.Namespace) -> None:
        train = args.raw / args.sets[0]
        stats = cmvn.accumulate(map(load_array, read_scp(train / "feats.scp").values()))
        cmvn.write_cmvn(args.out / "cmvn.ark", stats)
        spec = FeatureSpec.load(train / SPEC_FILE).with_statistics(*cmvn.mean_and_std(stats))
        for name in args.sets:
            folders.normalise(args.raw / name, args.out / name, spec, args.filetype)

    return action
