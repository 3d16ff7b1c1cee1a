"""espnet_lite download and prepare."""

import argparse
import importlib
import sys
from pathlib import Path
from types import ModuleType

from espnet_lite.bin.console import Action, show
from espnet_lite.data import prepare as preparation
from espnet_lite.data.corpora import CORPORA
from espnet_lite.data.own import corpus as own
from espnet_lite.data.own.sources import SourceOptions
from espnet_lite.options import Parser

OWN = "own"


def _add_corpus(parser: Parser) -> None:
    parser.add_argument("corpus", choices=(*CORPORA, OWN))
    parser.add_argument(
        "root", type=Path, help="the folder that holds the corpus's own top folder; for own, the recordings"
    )
    SourceOptions.add_arguments(parser)
    parser.add_argument("--parts", "--part", default="", help="speakers, a language or subsets, with spaces between")


def _reader(args: argparse.Namespace) -> ModuleType:
    return importlib.import_module(f"espnet_lite.data.corpora.{args.corpus}")


def download(parser: Parser) -> Action:
    _add_corpus(parser)

    def action(args: argparse.Namespace) -> None:
        """Prints the folder of each part. One that is there is left as it is."""
        if args.corpus == OWN:
            show(map(str, own.input_paths(args.root, SourceOptions.of(args))))
            return
        for part in args.parts.split() or [""]:
            if not (folder := _reader(args).folder(args.root, part)).is_dir():
                print(f"{folder} is not there, so it is being downloaded.", file=sys.stderr)
                _reader(args).download(args.root, part)
            print(folder)

    return action


def prepare(parser: Parser) -> Action:
    _add_corpus(parser)
    parser.add_argument("prefix", help="the sets go to PREFIXtrain, PREFIXdev and PREFIXeval")
    parser.add_argument("--fs", type=int, default=0, help="the rate that the voice will have")
    preparation.PrepareOptions.add_arguments(parser)

    def action(args: argparse.Namespace) -> None:
        corpus = preparation.Corpus()
        for part in dict.fromkeys(args.parts.split() or [""]):
            if args.corpus == OWN:
                corpus += own.read_corpus(args.root, SourceOptions.of(args))
            else:
                corpus += _reader(args).read(args.root, part)
        show(preparation.prepare(corpus, args.prefix, preparation.PrepareOptions.of(args), args.fs))

    return action
