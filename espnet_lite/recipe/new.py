"""Writing a recipe folder for a user's recordings."""

import re
import shlex
import shutil
import sysconfig
from collections.abc import Mapping
from pathlib import Path

from espnet_lite.errors import require
from espnet_lite.files import atomic_folder, read_text, write_lines

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the checkout's utils/ inside the package.
UTILS = _PACKAGE / "utils" if (_PACKAGE / "utils/tts.sh").is_file() else _PACKAGE.parent / "utils"
TEMPLATE = UTILS / "template"


def require_free(folder: Path) -> None:
    require(
        not folder.exists() or (folder.is_dir() and not any(folder.iterdir())),
        f"{folder} is there already. Name a new folder; to go on with a recipe, run its run.sh.",
    )


def write_recipe(folder: Path, defaults: Mapping[str, object], configs: Mapping[str, Mapping[str, object]]) -> None:
    """`defaults` are those of run.sh's options; `configs` has new values for keys of the files in conf/."""
    require_free(folder)
    if not folder.exists():
        with atomic_folder(folder) as partial:
            _fill(partial, defaults, configs)
    else:  # it may be the user's working directory, so it is not replaced
        _fill(folder, defaults, configs)


def _fill(folder: Path, defaults: Mapping[str, object], configs: Mapping[str, Mapping[str, object]]) -> None:
    shutil.copytree(TEMPLATE / "conf", folder / "conf", copy_function=shutil.copyfile)
    shutil.copyfile(TEMPLATE / "cmd.sh", folder / "cmd.sh")
    for name, values in configs.items():
        text = read_text(folder / "conf" / name)
        for key, value in values.items():
            text = re.sub(rf"(?m)^{key}: \S+", f"{key}: {value}", text)
        write_lines(folder / "conf" / name, [text.rstrip()])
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
            *(f"{name}={shlex.quote(str(value))}" for name, value in defaults.items()),
            'parse_recipe_options "$@"',
            "",
            '. "${utils}/tts.sh"',
        ],
    )
    (folder / "run.sh").chmod(0o777 & (folder / "conf").stat().st_mode)


def _commands() -> Path:
    places = [Path(sysconfig.get_path("scripts", scheme)) for scheme in (sysconfig.get_default_scheme(), "posix_user")]
    found = next((place for place in places if (place / "espnet_lite").is_file()), None)
    return found or Path(shutil.which("espnet_lite") or places[0] / "espnet_lite").absolute().parent
