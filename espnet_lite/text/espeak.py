"""Phones in IPA from the espeak-ng program. It runs as a subprocess, and gets its text on standard input."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from functools import lru_cache

from espnet_lite.errors import require

STRESS_MARKS = "ˈˌ"


def _run(*options: str, text: str = "") -> str:
    require(
        shutil.which("espeak-ng"),
        "Phones in this language need the espeak-ng program. Install it (apt install espeak-ng), or train with "
        "--trans-type char.",
    )
    done = subprocess.run(["espeak-ng", *options], input=text, capture_output=True, encoding="utf-8", check=False)
    require(
        done.returncode == 0,
        f"espeak-ng {' '.join(options)} failed: {done.stderr.strip()} `espeak-ng --voices` lists its languages.",
    )
    return done.stdout


def version() -> str:
    return "".join(re.findall(r"\d+(?:\.\d+)+", _run("--version"))[:1])


@lru_cache(maxsize=4096)
def _groups(text: str, language: str) -> tuple[tuple[str, ...], ...]:
    printed = _run("-q", "-b1", "--ipa", "--sep=_", "--stdin", f"-v{language}", text=text + "\n")
    groups = re.sub(r"\([a-z-]+\)|\u200d", "", printed).split()  # without its marks for a change of language
    return tuple(phones for group in groups if (phones := tuple(filter(None, re.split("[_-]", group)))))


def pronounce(words: Sequence[str], language: str) -> list[tuple[str, ...]]:
    """The phones of each word of a clause. They are read in context, unless espeak-ng joins or splits words."""
    together = _groups(" ".join(words), language)
    if len(together) == len(words):
        return list(together)
    return [tuple(phone for group in _groups(word, language) for phone in group) for word in words]
