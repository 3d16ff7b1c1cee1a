"""The commands that a run.sh calls: options, and then stage or stages."""

import argparse
import contextlib
import dataclasses
import json
import os
import shlex
import sys
from pathlib import Path

from espnet_lite.config import Action, Parser
from espnet_lite.errors import require
from espnet_lite.processes import end_with_parent
from espnet_lite.recipe import options as recipe_options
from espnet_lite.recipe import recipe
from espnet_lite.recipe.layout import Layout
from espnet_lite.recipe.plan import Plan, make_plan

PLAN, SHELL = "ESPNET_LITE_PLAN", "ESPNET_LITE_SHELL"  # in the environment: the plan as JSON; run.sh's process


def _add_call(parser: Parser) -> None:
    parser.add_argument("script", type=Path, help="the run.sh; standard input has its variables")
    parser.add_argument("caller", type=Path, help="where the user stands")
    parser.add_argument("words", nargs=argparse.REMAINDER)


def _flags() -> Parser:
    return recipe_options.make_parser(recipe.read_variables(sys.stdin.buffer.read()))


def options(parser: Parser) -> Action:
    _add_call(parser)

    def action(args: argparse.Namespace) -> None:
        """Prints the shell's next commands."""
        flags = _flags()
        if {"-h", "--help"} & set(args.words):
            print(f"printf %s {shlex.quote(flags.format_help())}; exit")
            return
        if not recipe.has_own_commands(args.script.name):
            print(f"_list_variables | {SHELL}=$$ espnet_lite stages {shlex.join(args.argv)}; exit")
            return
        with contextlib.redirect_stdout(sys.stderr):  # a user's module may print
            plan = make_plan(*recipe_options.parse(flags, args.words, args.caller))
        layout = Layout(plan)
        folders = {"data": layout.data, "raw": layout.raw(), "manifests": layout.manifests, "exp": layout.exp}
        for name, value in (folders | plan.shell_values()).items():
            is_option = name in plan.values and name not in ("backend", "ngpu")  # cmd.sh may set these
            print("readonly" * is_option, f"{name}={shlex.quote(str(value))}")
        print(f"export {SHELL}=$$ {PLAN}={shlex.quote(json.dumps(dataclasses.asdict(plan)))}")

    return action


def stage(parser: Parser) -> Action:
    parser.add_argument("name", choices=recipe.STAGES)

    def action(args: argparse.Namespace) -> None:
        require(PLAN in os.environ, "A stage is called by a run.sh. Use its --stage and --stop-stage.")
        end_with_parent(int(os.environ.pop(SHELL)))
        recipe.run_stage(args.name, Plan(**json.loads(os.environ.pop(PLAN))))

    return action


def stages(parser: Parser) -> Action:
    _add_call(parser)

    def action(args: argparse.Namespace) -> None:
        require(SHELL in os.environ, "The stages are called by a run.sh. Run that.")
        end_with_parent(int(os.environ.pop(SHELL)))
        recipe.run_stages(make_plan(*recipe_options.parse(_flags(), args.words, args.caller)))

    return action
