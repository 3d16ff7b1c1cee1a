"""The `espnet_lite` command. A subcommand's module is imported only when it is asked for."""

import importlib
import keyword
import sys
from collections.abc import Sequence

from espnet_lite import __version__
from espnet_lite.bin import console
from espnet_lite.config import Parser
from espnet_lite.errors import require, suggestion
from espnet_lite.recipe.new import UTILS

# Name: its module and function, and what it does. The function adds its flags and returns what to run.
FOR_USERS = {
    "cut": ("cut", "cut long recordings into clips, by their text or by transcribing them"),
    "check": ("own", "tell which of your recordings would be used, skipped or suspected"),
    "new": ("own", "write a recipe folder for your recordings"),
    "studio": ("studio", "a page to record in, to hear and mend clips, and to train"),
    "say": ("say", "speak a text with a voice"),
    "serve": ("serve", "speak for other programs: OpenAI's speech endpoint, Wyoming, and a page to try voices"),
    "speechd": ("serve", "give the voices of a running server to screen readers, through speech-dispatcher"),
    "compare": ("compare", "the scores of several experiments, and a page to hear them side by side"),
    "pack": ("voices", "make a voice of a checkpoint and a vocoder"),
    "export": ("voices", "write a voice as one ONNX file, or in Piper's format"),
    "import": ("voices", "turn an ESPnet1 experiment into a voice"),
    "train-vocoder": ("vocoder", "train a vocoder"),
    "data": ("data", "validate, fix, subset, split or combine data directories"),
}
FOR_RECIPES = {
    "options": ("recipe", "check a run.sh's options and configs"),
    "stage": ("recipe", "run one of its stages"),
    "stages": ("recipe", "or all of them, if it has no commands of its own"),
    "features": ("features", "one job's share of stage 1"),
    "jobs": ("jobs", "run [JOB=1:N] LOG COMMAND on this machine"),
    "slurm": ("jobs", "the same through Slurm's sbatch"),
}
COMMANDS = FOR_USERS | FOR_RECIPES


def usage() -> str:
    lines = ["usage: espnet_lite COMMAND [--help] ... | --version | --utils (the folder of shell tools)"]
    for title, commands in (("commands:", FOR_USERS), ("what recipes call:", FOR_RECIPES)):
        lines += ["", title, *(f"  {name:14} {summary}" for name, (_, summary) in commands.items())]
    return "\n".join(lines)


def dispatch(words: Sequence[str]) -> int | None:
    name = words[0] if words else "--help"
    if answer := {"--utils": UTILS, "--version": __version__, "--help": usage(), "-h": usage()}.get(name):
        print(answer)
        return 0 if words else 2
    require(name in COMMANDS, f"'{name}' is not a command.{suggestion(name, COMMANDS)} See espnet_lite --help.")
    module, summary = COMMANDS[name]
    function = name.replace("-", "_") + "_" * keyword.iskeyword(name)
    add_flags = getattr(importlib.import_module(f"espnet_lite.bin.{module}"), function)
    return console.call(Parser(prog=f"espnet_lite {name}", description=summary), add_flags, words[1:])


def main(argv: Sequence[str] | None = None) -> int:
    return console.run(lambda: dispatch(sys.argv[1:] if argv is None else argv))
