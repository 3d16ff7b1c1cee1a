"""Whether a budget of minutes repays the large networks."""

from pathlib import Path

from espnet_lite.config import PRESETS, config_values
from espnet_lite.cores import usable_cores
from espnet_lite.data.manifest import Manifest
from espnet_lite.recipe import records
from espnet_lite.recipe.options import RecipeOptions

# They start from nothing, and so need this many hours of speech, and minutes of two cores' work.
LEAST_HOURS, LEAST_WORK = 2, 240
GPU_WORK = 20  # a guess, on the safe side, at how many times two cores' work a GPU does


def large_config(config: str, record: Path, minutes: float | None, manifest: str, o: RecipeOptions) -> str | None:
    """The preset to use in place of `config`, if the user has not changed that. A run keeps the size it began with."""
    usual, large = (PRESETS / f"{Path(config).stem}{ending}.yaml" for ending in ("", "_large"))
    if earlier := records.read(records.pending(record)) or records.read(record):
        if not earlier.get("settings", {}).get("large"):
            return None
    elif (
        (minutes or 0) * (GPU_WORK if o.ngpu else usable_cores() / 2) < LEAST_WORK
        or not Path(manifest).is_file()
        or o.init_from
        or Manifest.read(manifest).hours < LEAST_HOURS
    ):
        return None
    unchanged = large.is_file() and dict(config_values(config), minutes=0) == dict(config_values(usual), minutes=0)
    return str(large) if unchanged else None
