"""Clips whose text does not fit their audio, by how badly the aligner's path fits beside those of the other clips."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from espnet_lite.alignment.hmm import Alignment
from espnet_lite.alignment.textgrid import token_times
from espnet_lite.text.frontend import word_spans
from espnet_lite.text.spec import GAPS

CLEAR, DOUBTFUL = 2.4, 2.0  # times the misfit of a good clip
STRETCH_SECONDS = 0.8  # about two words
WORST_FRAME = 18.0  # no frame counts for more, or a click would outweigh a sentence
# What good clips have overall, and in their worst stretch. An aligner that knows a small corpus by heart finds less.
LEAST_USUAL = np.array([1.1, 2.2])
TOO_SHORT = "its audio is too short for its text"


@dataclass(frozen=True)
class Fit:
    misfit: tuple[float, float]  # overall, and in the worst stretch
    place: str  # what is wrong there
    tokens: int
    frames: int


class Suspect(NamedTuple):
    key: str
    misfit: float  # 1 is a good clip's
    reason: str

    @property
    def is_clear(self) -> bool:
        return self.misfit >= CLEAR

    def __str__(self) -> str:
        return f"suspect {self.key}: {self.reason}" if self.is_clear else f"note: {self.key}: doubtful: {self.reason}"


def measure(found: Alignment, words: Sequence[str], tokens: Sequence[str], frame_seconds: float) -> Fit:
    misfit, size = np.minimum(found.misfit, WORST_FRAME), max(1, round(STRETCH_SECONDS / frame_seconds))
    sums = np.convolve(misfit, np.ones(size))
    end = int(sums.argmax()) + 1
    owners = np.repeat(np.arange(len(found.durations)), found.durations)
    worst = slice(max(end - size, 0), end)
    # Each word takes the blame for its own frames, and each pause for its.
    spans, part_of = word_spans(tokens), np.arange(len(found.durations))
    for first, last in spans:
        part_of[first:last] = first
    culprit = int(np.bincount(part_of[owners[worst]], misfit[worst]).argmax())
    before = sum(first < culprit for first, _ in spans)
    if culprit < len(tokens) and tokens[culprit] not in GAPS:
        seconds = token_times(found.durations, frame_seconds)[culprit]
        place = f"the audio at {seconds:.1f} s does not sound like '{words[before]}' (word {before + 1})"
    else:
        neighbour = f"after '{words[before - 1]}' (word {before})" if before else f"before '{words[0]}'"
        place = f"there is sound {neighbour} that the text lacks"
    overall = float(misfit.sum()) / (len(misfit) + size)  # a single word is too little to judge harshly
    return Fit((overall, float(sums.max()) / size), place, len(tokens), len(misfit))


def rank(fits: Mapping[str, Fit | None]) -> list[Suspect]:
    """The clear and the doubtful, worst first. None stands for a clip that could not be aligned at all."""
    found = [Suspect(key, np.inf, TOO_SHORT) for key, fit in fits.items() if fit is None]
    aligned = {key: fit for key in sorted(fits) if (fit := fits[key])}
    if not aligned:
        return found
    if shift := _shift(list(aligned.values())):
        side = f"{abs(shift)} {'before' if shift < 0 else 'after'} it"
        return found + [Suspect(key, CLEAR, f"the rows are shifted: each text fits the clip {side}") for key in aligned]
    misfits = np.array([fit.misfit for fit in aligned.values()])
    # The lower quartile is still a good clip's when every row from the middle on is wrong.
    ratios = np.sqrt((misfits / np.maximum(np.quantile(misfits, 0.25, axis=0), LEAST_USUAL)).prod(1))
    ratios *= 1 + 0.1 * np.clip(_odd_lengths(list(aligned.values())) - 1.5, 0, 3)
    for (key, fit), ratio in zip(aligned.items(), ratios.tolist()):
        if ratio >= DOUBTFUL:
            found.append(Suspect(key, ratio, f"{fit.place}; the text fits {ratio:.1f} times worse than is usual"))
    return sorted(found, key=lambda suspect: (-suspect.misfit, suspect.key))


def _odd_lengths(fits: Sequence[Fit]) -> np.ndarray:
    """By how many deviations each clip is too long or too short for its text."""
    tokens, frames = np.log([(fit.tokens, fit.frames) for fit in fits]).T
    line = np.stack([tokens, np.ones(len(fits))], 1)
    gaps = np.abs(frames - line @ np.linalg.lstsq(line, frames, rcond=None)[0])
    return gaps / max(1.48 * np.median(gaps), 0.1)


def _shift(fits: Sequence[Fit]) -> int:
    """If all rows have slipped, no clip stands out; but the texts' lengths then follow those of other clips."""
    tokens, frames = np.array([(fit.tokens, fit.frames) for fit in fits], float).T
    if len(fits) < 20 or not tokens.std() or not frames.std():
        return 0
    agreement = {shift: np.corrcoef(np.roll(tokens, shift), frames)[0, 1] for shift in (0, -1, 1, -2, 2)}
    best = max(agreement, key=agreement.__getitem__)
    return best if agreement[best] > max(0.7, agreement[0] + 0.3) else 0
