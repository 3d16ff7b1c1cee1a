"""espnet_lite train-vocoder and vocode."""

import argparse
from pathlib import Path

from espnet_lite.bin.console import Action
from espnet_lite.options import Parser
from espnet_lite.synthesis.waveforms import write_waveforms
from espnet_lite.training import vocoder as training
from espnet_lite.vocoders.source_filter import SourceFilter
from espnet_lite.vocoders.storage import load_vocoder


def train_vocoder(parser: Parser) -> Action:
    parser.add_configs()
    parser.add_argument("train", type=Path, help="a set's features that are not normalised, with pitch and audio")
    parser.add_argument("valid", type=Path, help="the same for validation")
    parser.add_argument("outdir", type=Path)
    for options in training.OPTIONS:
        options.add_arguments(parser)
    return lambda args: training.train_vocoder(args.train, args.valid, args.outdir, vars(args))


def add_vocoder(parser: Parser) -> None:
    parser.add_argument("--vocoder", default="", help="a trained vocoder's folder; without one, Griffin-Lim")
    parser.add_argument("--griffin-lim-iters", type=int, default=64)


def chosen_vocoder(args: argparse.Namespace) -> SourceFilter | None:
    return load_vocoder(args.vocoder) if args.vocoder else None


def vocode(parser: Parser) -> Action:
    parser.add_argument("folders", type=Path, nargs="+", help="each has feats.scp and features.json, and gets wav/")
    add_vocoder(parser)

    def action(args: argparse.Namespace) -> None:
        vocoder = chosen_vocoder(args)
        for folder in args.folders:
            count = write_waveforms(folder, folder / "wav", vocoder, args.griffin_lim_iters)
            print(f"{count} files in {folder / 'wav'}")

    return action
