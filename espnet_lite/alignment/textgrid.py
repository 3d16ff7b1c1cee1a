"""Durations to and from Praat TextGrids, with the tiers `words` and `phones`."""

import difflib
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from praatio import textgrid

from espnet_lite.errors import UserError, require
from espnet_lite.text.frontend import word_spans
from espnet_lite.text.spec import GAPS

SILENCES = ("", "sil", "sp", "<eps>", "<sil>")


class Interval(NamedTuple):
    start: float  # seconds
    end: float
    label: str


def token_times(durations: np.ndarray, frame_seconds: float) -> np.ndarray:
    """When each token starts, and when the last ends. Frame f is centred on f x frame_seconds."""
    edges = np.concatenate([[0], np.cumsum(durations)])
    return np.maximum(edges - 0.5, 0) * frame_seconds


def word_intervals(words: Sequence[str], spans: Sequence[tuple[int, int]], times: np.ndarray) -> list[Interval]:
    return [Interval(float(times[a]), float(times[b]), word) for word, (a, b) in zip(words, spans, strict=True)]


def write_textgrid(
    path: Path, words: Sequence[str], tokens: Sequence[str], durations: np.ndarray, frame_seconds: float
) -> None:
    times = token_times(durations, frame_seconds).round(5)
    phones = [Interval(times[n], times[n + 1], token) for n, token in enumerate(tokens) if token not in GAPS]
    grid = textgrid.Textgrid()
    for name, intervals in (("words", word_intervals(words, word_spans(tokens), times)), ("phones", phones)):
        entries = [(float(start), float(end), label) for start, end, label in intervals if end > start]
        grid.addTier(textgrid.IntervalTier(name, entries, 0, float(times[-1])))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def read_tiers(path: Path) -> tuple[list[Interval], list[Interval], float]:
    """The words and the phones, without silences, and the length in seconds."""
    try:
        grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=True, reportingMode="silence")
    except OSError:
        raise
    except Exception as error:  # praatio's parser fails in many ways
        raise UserError(f"not a readable TextGrid ({error}); save it again from Praat") from None
    tiers = {tier.name.lower().split()[-1]: tier for tier in grid.tiers if tier.name.strip()}
    require("words" in tiers, f"it needs a tier named 'words', but has only: {', '.join(grid.tierNames)}")
    seconds = tiers["words"].maxTimestamp
    found: dict[str, list[Interval]] = {"phones": []}
    for name in tiers.keys() & {"words", "phones"}:
        entries = [Interval(*entry) for entry in tiers[name].entries if len(entry) == 3]
        require(entries and entries[-1].end > seconds - 0.01, f"its tier '{name}' is cut off")
        found[name] = [entry for entry in entries if entry.label.strip().lower() not in SILENCES]
    return found["words"], found["phones"], seconds


def read_durations(
    path: Path, words: Sequence[str], tokens: Sequence[str], frames: int, frame_seconds: float
) -> np.ndarray:
    """Frames for each token and the end token.

    A word's tokens take the TextGrid's phones if they are as many; otherwise they share those phones evenly.
    """
    intervals, phones, seconds = read_tiers(path)
    require(
        abs(seconds - frames * frame_seconds) <= 0.1,
        f"it lasts {seconds:.2f} s, but the audio lasts {frames * frame_seconds:.2f} s",
    )
    starts = np.zeros(len(tokens) + 1)
    for (first, last), word in zip(word_spans(tokens), _match_words(words, intervals)):
        inner = [phone.start for phone in phones if word.start + 1e-3 < phone.start < word.end - 1e-3]
        edges = [word.start, *inner, word.end]
        starts[first : last + 1] = np.interp(np.linspace(0, len(edges) - 1, last - first + 1), range(len(edges)), edges)
    starts[-1] = starts[-2]  # the final silence belongs to the end token
    edges_in_frames = np.ceil(starts / frame_seconds - 1e-3).clip(0, frames).astype(np.int64)
    return np.diff(np.maximum.accumulate([*edges_in_frames, frames]))


def _match_words(words: Sequence[str], intervals: Sequence[Interval]) -> list[Interval]:
    """One interval for each of `words`. Where the labels differ, as with <unk>, words share that stretch by length."""
    ours, theirs = (
        [re.sub(r"\W", "", text.lower()) for text in texts] for texts in (words, [i.label for i in intervals])
    )
    known = "".join(text for text, interval in zip(theirs, intervals) if interval.label != "<unk>")
    agreeing = difflib.SequenceMatcher(None, "".join(ours), known, autojunk=False).get_matching_blocks()
    require(
        intervals and sum(block.size for block in agreeing) >= 0.7 * max(len(known), 0.7 * len("".join(ours))),
        "its words are not the transcript's",
    )
    # Stretches end where both have the same word, unless that leaves our words without an interval.
    cuts = [(0, 0)]
    for i, j, size in difflib.SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks():
        for cut in zip(range(i, i + size + 1), range(j, j + size + 1)):
            if cuts[-1][0] < cut[0] < len(ours) and cuts[-1][1] < cut[1] < len(theirs):
                cuts.append(cut)
    matched = []
    for (i, j), (next_i, next_j) in pairwise([*cuts, (len(ours), len(theirs))]):
        lengths = np.cumsum([0, *map(len, words[i:next_i])])
        edges = np.interp(lengths, [0, lengths[-1]], [intervals[j].start, intervals[next_j - 1].end])
        matched += [Interval(start, end, word) for (start, end), word in zip(pairwise(edges), words[i:next_i])]
    return matched
