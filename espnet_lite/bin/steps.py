"""espnet_lite jobs, slurm, record and lock."""

import argparse
from pathlib import Path

from espnet_lite.bin.console import Action
from espnet_lite.options import Parser
from espnet_lite.recipe import jobs as runner
from espnet_lite.recipe import lock as locking
from espnet_lite.recipe import records
from espnet_lite.recipe.slurm import SlurmOptions, run_on_slurm

CURRENT = 3  # the exit status for a step that need not run


def jobs(parser: Parser) -> Action:
    parser.add_argument("--max-jobs", type=int, help="at a time; by default one for each core")
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="[JOB=1:N] LOG COMMAND")
    return lambda args: runner.run_jobs(runner.expand(args.words), args.max_jobs)


def slurm(parser: Parser) -> Action:
    SlurmOptions.add_arguments(parser)
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="[JOB=1:N] LOG COMMAND")
    return lambda args: run_on_slurm(runner.expand(args.words), SlurmOptions.of(args))


def record(parser: Parser) -> Action:
    parser.add_argument("what", choices=("begin", "finish"), help=f"begin exits with {CURRENT} if the step is current")
    parser.add_argument("record", type=Path)
    parser.add_argument("--settings", nargs="*", default=[], metavar="NAME=VALUE")
    parser.add_argument("--inputs", nargs="*", default=[], type=Path)
    parser.add_argument("--outputs", nargs="*", default=[], type=Path)

    def action(args: argparse.Namespace) -> int:
        if args.what == "finish":
            records.finish(args.record)
            return 0
        settings = dict(setting.partition("=")[::2] for setting in args.settings)
        reason = records.begin(args.record, settings, args.inputs, args.outputs)
        print(f"making it: {reason}" if reason else "up to date")
        return 0 if reason else CURRENT

    return action


def lock(parser: Parser) -> Action:
    parser.add_argument("descriptor", type=int, help="of a file that the calling shell holds open")
    return lambda args: locking.lock(args.descriptor)
