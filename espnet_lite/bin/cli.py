"""The `espnet_lite` command. A subcommand's module is imported only when it is asked for."""

import importlib
import keyword
import sys
from collections.abc import Sequence

from espnet_lite import __version__
from espnet_lite.bin import console
from espnet_lite.errors import require, suggestion
from espnet_lite.options import Parser
from espnet_lite.recipe import lock
from espnet_lite.recipe.new import UTILS

# Name: its module and function, and what it does. The function adds its flags and returns what to run.
FOR_USERS = {
    "check": ("own", "tell which of your recordings would be used, skipped or suspected"),
    "new": ("own", "write a recipe folder for your recordings"),
    "say": ("say", "speak a text with a voice"),
    "export": ("export", "write a voice as one ONNX file"),
    "import": ("importing", "turn an ESPnet1 experiment into a voice"),
    "data": ("data", "validate, fix, subset, split or combine data directories"),
}
FOR_RECIPES = {
    "download": ("corpus", "get a public corpus"),
    "prepare": ("corpus", "a corpus to train, dev and eval directories"),
    "features": ("features", "log-mel, pitch and energy, or STFT magnitudes"),
    "gather": ("features", "join the tables that jobs wrote"),
    "normalise": ("features", "the training set's statistics, and normalised features"),
    "tokens": ("manifests", "words, tokens and the dictionary"),
    "align": ("manifests", "durations from the built-in aligner or from TextGrids"),
    "manifest": ("manifests", "data.json"),
    "teach": ("teach", "manifests with a teacher model's durations"),
    "train-vocoder": ("vocoder", "train the source-filter vocoder"),
    "vocode": ("vocoder", "features to WAV files"),
    "score": ("score", "RESULTS.md and report.html"),
    "pack": ("pack", "a checkpoint and a vocoder to a voice"),
    "plan": ("plan", "check a recipe's configs, and print what follows from them"),
    "jobs": ("steps", "run [JOB=1:N] LOG COMMAND on this machine"),
    "slurm": ("steps", "the same through Slurm's sbatch"),
    "record": ("steps", "tell whether a step is current, or mark it done"),
    "lock": ("steps", "keep a second run out of a recipe folder"),
}
COMMANDS = FOR_USERS | FOR_RECIPES


def usage() -> str:
    lines = [
        "usage: espnet_lite COMMAND [--help] ...",
        "       espnet_lite --version | --utils (the folder of shell tools)",
    ]
    for title, commands in (("commands:", FOR_USERS), ("steps that recipes call:", FOR_RECIPES)):
        lines += ["", title, *(f"  {name:14} {summary}" for name, (_, summary) in commands.items())]
    return "\n".join(lines)


def dispatch(words: Sequence[str]) -> int | None:
    if list(words) == ["--utils"]:
        print(UTILS)
        return 0
    if not words or words[0] in ("-h", "--help", "--version"):
        print(__version__ if words and words[0] == "--version" else usage())
        return 0 if words else 2
    name = words[0]
    require(name in COMMANDS, f"'{name}' is not a command.{suggestion(name, COMMANDS)} See espnet_lite --help.")
    module, summary = COMMANDS[name]
    parser = Parser(prog=f"espnet_lite {name}", description=summary)
    console.add_common(parser)
    function = name.replace("-", "_") + "_" * keyword.iskeyword(name)
    action = getattr(importlib.import_module(f"espnet_lite.bin.{module}"), function)(parser)
    args = parser.parse_args(list(words[1:]))
    console.apply_common(args)
    return action(args)


def main(argv: Sequence[str] | None = None) -> int:
    lock.follow_recipe()
    return console.run(lambda: dispatch(sys.argv[1:] if argv is None else argv))


if __name__ == "__main__":
    sys.exit(main())
