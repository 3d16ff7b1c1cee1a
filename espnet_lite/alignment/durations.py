"""Duration folders: durations.scp and TextGrids for each set, from the aligner or from the user's TextGrids."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from espnet_lite.alignment.hmm import Aligner, Alignment, Speech, observe
from espnet_lite.alignment.textgrid import read_durations, write_textgrid
from espnet_lite.audio import spec as audio_spec
from espnet_lite.data.archive import load_array, write_archive
from espnet_lite.data.tables import read_scp, read_table, write_table
from espnet_lite.errors import UserError, listing, require
from espnet_lite.files import PathLike, atomic_folder, file_name
from espnet_lite.text import spec as text_spec

FITTING_FRAMES = 150_000  # about 40 minutes; more makes the aligner slower and no better
CHUNK = 500  # utterances held in memory


class _Set:
    """The features and tokens of one set."""

    def __init__(self, features: PathLike, tokens: PathLike, name: str) -> None:
        self.spec = audio_spec.FeatureSpec.load(Path(features, name, audio_spec.SPEC_FILE))
        self.text = text_spec.TextSpec.load(Path(tokens, text_spec.SPEC_FILE))
        self.feats = read_scp(Path(features, name, "feats.scp"))
        self.tokens = read_table(Path(tokens, name, "tokens"))
        self.words = read_table(Path(tokens, name, "words"))
        self.keys = sorted(self.tokens)
        for key in self.keys:
            require(key in self.feats, f"{self.tokens.where(key)}: '{key}' has no features. Run stage 1 again.")

    def speech(self, key: str) -> Speech:
        tokens = self.tokens[key].split()
        units = [self.text.sounds(token) for token in tokens]
        return Speech(observe(self.spec.denormalise(load_array(self.feats[key]))), tokens, units)


def _fit(data: _Set) -> Aligner:
    speeches, frames = [], 0
    for index in np.random.default_rng(0).permutation(len(data.keys)):
        speeches.append(data.speech(data.keys[index]))
        frames += len(speeches[-1].frames)
        if frames > FITTING_FRAMES:
            break
    # A letter can be silent, so it gets less time than a phone.
    shortest = 0.036 if data.text.trans_type == "phn" else 0.024
    aligner = Aligner(data.spec, max(1, min(3, round(shortest / data.spec.frame_seconds))))
    aligner.fit(speeches)
    return aligner


def _aligned(aligner: Aligner, data: _Set) -> Iterator[tuple[str, Alignment | None]]:
    for start in range(0, len(data.keys), CHUNK):
        keys = data.keys[start : start + CHUNK]
        yield from zip(keys, aligner.align([data.speech(key) for key in keys]))


def align_sets(features: PathLike, tokens: PathLike, out: PathLike, names: Sequence[str], filetype: str) -> list[str]:
    """Learn from the first set and align all. Writes durations.scp, scores and TextGrid/. Returns notes."""
    sets = {name: _Set(features, tokens, name) for name in names}
    aligner, notes = _fit(sets[names[0]]), []
    for name, data in sets.items():
        scores, skipped = {}, {}
        with (
            write_archive(Path(out, name, "durations"), filetype) as write,
            atomic_folder(Path(out, name, "TextGrid")) as grids,
        ):
            for key, found in _aligned(aligner, data):
                if found is None:
                    skipped[key] = "its audio is too short for its text"
                    continue
                scores[key] = f"{found.score:.3f}"
                write(key, found.durations[:, None].astype(np.float32))
                write_textgrid(
                    grids / f"{file_name(key)}.TextGrid",
                    data.words[key].split(),
                    data.tokens[key].split(),
                    found.durations,
                    data.spec.frame_seconds,
                )
            notes += _account(Path(out, name), skipped, len(data.keys))
        write_table(Path(out, name, "scores"), scores)
    return notes


def import_textgrids(
    source: PathLike, features: PathLike, tokens: PathLike, out: PathLike, names: Sequence[str], filetype: str
) -> list[str]:
    """Durations from <utterance>.TextGrid files anywhere under `source`. Returns notes."""
    paths = [path for path in sorted(Path(source).rglob("*")) if path.suffix.lower() == ".textgrid"]
    grids = {name: path for path in paths for name in (path.stem, f"{path.parent.name}_{path.stem}")}
    require(grids, f"{source}: holds no .TextGrid file. Check the path.")
    notes = []
    for name in names:
        data, skipped = _Set(features, tokens, name), {}
        with write_archive(Path(out, name, "durations"), filetype) as write:
            for key in data.keys:
                # Recipes put the speaker before the audio file's name; an outside aligner does not.
                path = grids.get(file_name(key)) or grids.get(key.partition("_")[2])
                if path is None:
                    skipped[key] = f"there is no {file_name(key)}.TextGrid under {source}"
                    continue
                words, row = data.words[key].split(), data.tokens[key].split()
                try:
                    frames = len(load_array(data.feats[key]))
                    durations = read_durations(path, words, row, frames, data.spec.frame_seconds)
                    write(key, durations[:, None].astype(np.float32))
                except UserError as error:
                    skipped[key] = f"{path}: {error}"
            notes += _account(Path(out, name), skipped, len(data.keys))
    return notes


def _account(folder: Path, skipped: dict[str, str], given: int) -> list[str]:
    """Record the utterances that got no durations, and stop if they are too many."""
    lines = [f"skipped {key}: {reason}" for key, reason in skipped.items()]
    require(
        len(skipped) <= max(2, 0.1 * given) and len(skipped) < given,
        f"{len(skipped)} of the {given} utterances of {folder.name} got no durations. Mend them.{listing(lines)}",
    )
    write_table(folder / "skipped", skipped)
    return lines
