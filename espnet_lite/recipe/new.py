"""Writing a recipe folder for a user's recordings."""

import shlex
import shutil
import sysconfig
from collections.abc import Mapping
from pathlib import Path

from espnet_lite.config import preset_names
from espnet_lite.files import new_folder, read_text, write_lines

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the checkout's utils/ inside the package.
UTILS = _PACKAGE / "utils" if (_PACKAGE / "utils/tts.sh").is_file() else _PACKAGE.parent / "utils"
TAKEN = "is there already. Name a new folder; to go on with a recipe, run its run.sh."


def write_recipe(folder: Path, defaults: Mapping[str, object], minutes: float | None) -> None:
    """`defaults` are those of run.sh's options. `minutes` go into the configs that it uses."""
    with new_folder(folder, TAKEN) as place:
        _fill(place, defaults, minutes)


def _fill(folder: Path, defaults: Mapping[str, object], minutes: float | None) -> None:
    used = (
        ("adapt", "vocoder_adapt") if defaults.get("init_from", "none") != "none" else ("train_fastspeech", "vocoder")
    )
    for name in (name for name in preset_names() if not name.startswith("base/")):
        own = [f"minutes: {minutes}"] if minutes and name in used else []
        write_lines(folder / f"conf/{name}.yaml", [f"base: {name} # a preset; add what is to differ", *own])
    shutil.copyfile(UTILS / "template/cmd.sh", folder / "cmd.sh")
    write_lines(
        folder / "path.sh",
        [
            "# shellcheck shell=bash",
            "# Where espnet_lite is installed. If you install it elsewhere, change the first path.",
            f"commands={shlex.quote(str(_commands()))}",
            'if ! utils=$("${commands}/espnet_lite" --utils); then',
            '    echo "error: espnet_lite is no longer in ${commands}. Put its new place into path.sh." >&2',
            "    exit 1",
            "fi",
            'export PATH="${commands}:${PATH}" PYTHONUTF8=1',
        ],
    )
    write_lines(
        folder / "run.sh",
        [
            "#!/usr/bin/env bash",
            "# From your recordings to a voice. It runs from any folder; --help lists the options.",
            "set -euo pipefail",
            '. "$(dirname "$0")/path.sh"',
            '. "${utils}/tts_options.sh"',
            '. "${utils}/own_options.sh"',
            "",
            *(f"{name}={shlex.quote('true' if value is True else str(value))}" for name, value in defaults.items()),
            'parse_recipe_options "$@"',
            "",
            *(line for line in read_text(UTILS / "tts.sh").splitlines() if line.startswith("if runs")),
        ],
    )
    (folder / "run.sh").chmod(0o777 & (folder / "conf").stat().st_mode)


def _commands() -> Path:
    places = [Path(sysconfig.get_path("scripts", scheme)) for scheme in (sysconfig.get_default_scheme(), "posix_user")]
    found = next((place for place in places if (place / "espnet_lite").is_file()), None)
    return found or Path(shutil.which("espnet_lite") or places[0] / "espnet_lite").absolute().parent
