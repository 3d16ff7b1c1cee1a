"""espnet_lite train-vocoder and vocode."""

import argparse
import sys
from pathlib import Path

from espnet_lite.bin.console import Action
from espnet_lite.devices import choose_device
from espnet_lite.options import Parser
from espnet_lite.synthesis.waveforms import write_waveforms
from espnet_lite.training import vocoder as training
from espnet_lite.training.adaptation import Start
from espnet_lite.training.launch import launch_if_several
from espnet_lite.training.options import RunOptions
from espnet_lite.vocoders.source_filter import SourceFilter
from espnet_lite.vocoders.storage import load_vocoder


def train_vocoder(parser: Parser) -> Action:
    parser.add_configs()
    parser.add_argument("train", type=Path, help="a set's features that are not normalised, with pitch and audio")
    parser.add_argument("valid", type=Path, help="the same for validation")
    parser.add_argument("outdir", type=Path)
    for options in training.OPTIONS:
        options.add_arguments(parser)
    parser.add_argument("--init-from", default="", help="a voice whose vocoder is adapted, and gives the sizes")

    def action(args: argparse.Namespace) -> None:
        launch_if_several("espnet_lite.bin.cli", sys.argv[1:], RunOptions.of(args))
        training.train_vocoder(args.train, args.valid, args.outdir, vars(with_inherited_sizes(args)))

    return action


def with_inherited_sizes(args: argparse.Namespace) -> argparse.Namespace:
    return argparse.Namespace(**vars(args) | Start.read(args.init_from).vocoder_options()) if args.init_from else args


def add_vocoder(parser: Parser) -> None:
    parser.add_argument("--vocoder", default="", help="a trained vocoder's folder; without one, Griffin-Lim")
    parser.add_argument("--griffin-lim-iters", type=int, default=64)


def chosen_vocoder(args: argparse.Namespace) -> SourceFilter | None:
    return load_vocoder(args.vocoder) if args.vocoder else None


def vocode(parser: Parser) -> Action:
    parser.add_argument("folders", type=Path, nargs="+", help="each has feats.scp and features.json, and gets wav/")
    parser.add_argument("--ngpu", type=int, default=0, help="above 0 uses a GPU")
    add_vocoder(parser)

    def action(args: argparse.Namespace) -> None:
        vocoder = chosen_vocoder(args)
        for folder in args.folders:
            count = write_waveforms(folder, folder / "wav", vocoder, args.griffin_lim_iters, choose_device(args.ngpu))
            print(f"{count} files in {folder / 'wav'}")

    return action
