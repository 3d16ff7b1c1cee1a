"""A trained vocoder on disk: vocoder.json and vocoder.safetensors in one folder."""

from pathlib import Path

from espnet_lite import checkpoint
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.errors import require
from espnet_lite.files import PathLike, read_json, write_json
from espnet_lite.vocoders.source_filter import SourceFilter, SourceFilterOptions

FORMAT = 1
DESCRIPTION, WEIGHTS = "vocoder.json", "vocoder.safetensors"
SO_FAR = "so_far"  # in a results folder: the vocoder as of its last validation


def describe(vocoder: SourceFilter) -> dict[str, object]:
    return {"format": FORMAT, "features": vocoder.spec.as_dict(), "options": vocoder.options.as_dict()}


def rebuild(description: dict, weights: Path) -> SourceFilter:
    require(description["format"] <= FORMAT, f"{weights} is from a newer espnet_lite. Upgrade to read it.")
    vocoder = SourceFilter(FeatureSpec.of(description["features"]), SourceFilterOptions.of(description["options"]))
    checkpoint.restore(vocoder, checkpoint.load_weights(weights), weights)
    return vocoder.eval()


def save_vocoder(folder: PathLike, vocoder: SourceFilter) -> None:
    checkpoint.save_safetensors(Path(folder, WEIGHTS), vocoder)
    write_json(Path(folder, DESCRIPTION), describe(vocoder))


def load_vocoder(folder: PathLike) -> SourceFilter:
    require(
        Path(folder, DESCRIPTION).is_file(), f"{folder}: holds no finished vocoder. Run stage 3, or check the path."
    )
    return rebuild(read_json(Path(folder, DESCRIPTION)), Path(folder, WEIGHTS))
