"""Recognised words, grouped by the pauses between them. Word times only say which pause; the level says where."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d

from espnet_lite.audio.levels import DIGITAL_SILENCE, FRAME, runs, speech_level
from espnet_lite.corpus.cutting.hearing import Heard

# In frames:
SHORTEST_PAUSE = 10
SURE_PAUSE = 16  # longer than the closure of a stop
MARGIN = 16  # of the pause stays with the clip
REACH = 90  # from a word's time to the edge of its sound
LONGEST = 3000  # of a phrase, even with no pause to end it
NEAR = 200  # on each side, the speech that a pause is compared with


@dataclass(frozen=True)
class Phrase:
    heard: str
    start: float  # seconds, inside the pause before it
    end: float
    pause: float  # seconds of quiet after it
    clean_start: bool  # whether there is quiet to cut in, and not music or noise
    clean_end: bool
    stray: float  # seconds of loud sound in the pause after it: a cough, or speech that the recogniser passed over


def find_phrases(heard: Heard) -> list[Phrase]:
    return list(_phrases(heard)) if heard.words else []


def _phrases(heard: Heard) -> Iterator[Phrase]:
    levels, words = heard.levels, heard.words
    spans = [(min(int(word.start / FRAME), len(levels) - 1), int(word.end / FRAME)) for word in words]
    gaps = [(0, spans[0][0]), *((a[1], b[0]) for a, b in pairwise(spans)), (spans[-1][1], len(levels))]
    peaks = maximum_filter1d(levels, 7, mode="nearest")
    wide = {n for n, (a, b) in enumerate(gaps) if b - a >= SHORTEST_PAUSE or n in (0, len(words))}
    loudness = {
        n: [speech_level(levels[max(at - NEAR, 0) : at + NEAR]) for at in gaps[n] if at - NEAR < len(levels)]
        for n in wide
    }
    # How far the level falls in this recording's pauses; in a noisy one that is not far.
    depths = [loudness[n][0] - peaks[a:b].min() for n, (a, b) in enumerate(gaps) if b - a >= 30]
    least = float(np.clip(0.6 * np.median(depths or [40]), 3, 22))
    first, start, clean_start = 0, 0, True
    for n in sorted(wide):
        a, b = gaps[n]
        before = _edge(levels[a : min(b, a + REACH)], peaks[a:b][:REACH], loudness[n][0], least)
        after = _edge(levels[a:b][::-1][:REACH], peaks[a:b][::-1][:REACH], loudness[n][-1], least)
        is_outer = n in (0, len(words))
        if not (before or after or is_outer or b - a > 2 * REACH or a - start > LONGEST):
            continue
        # Where the file itself begins or ends close to a word, that is the edge.
        end = a + before[0] if before else min(b, a + REACH // 2)
        if n:
            quiet = b - a - (before[1] if before else 0) - (after[1] if after else 0)
            is_clean = bool(before) or (is_outer and b - a < REACH // 2)
            text = "".join(word.text for word in words[first:n]).strip()
            end = min(end, len(levels))
            stray = int((levels[end : b - (after[0] if after else 0)] > loudness[n][0] - 12).sum())
            times = round(start * FRAME, 2), round(end * FRAME, 2)
            yield Phrase(text, *times, quiet * FRAME, clean_start, is_clean, stray * FRAME)
        first, start = n, max(b - after[0] if after else b - REACH // 2, end if n else 0)
        clean_start = bool(after) or (is_outer and b - a < REACH // 2)


def _edge(levels: np.ndarray, peaks: np.ndarray, speech: float, least: float) -> tuple[int, int] | None:
    """Going away from a word: the frame to cut at, and the one at which the quiet begins."""
    if len(levels) < SHORTEST_PAUSE:
        return None
    for threshold in (max(speech - 36, peaks.min() + 4), max(speech - 28, peaks.min() + 6)):
        quiet = runs(levels <= min(threshold, speech - least))
        lengths = quiet[:, 1] - quiet[:, 0]
        if len(quiet) and lengths.max() >= SHORTEST_PAUSE:
            first, last = quiet[np.argmax(lengths >= min(SURE_PAUSE, lengths.max()))].tolist()
            margin = MARGIN if last == REACH else min(MARGIN, (last - first) // 2)
            # Stop short of digital silence, which is far from anything else that the voice will learn from.
            sound = np.argmax(np.append(levels[first:last], [-np.inf]) < DIGITAL_SILENCE)
            return first + min(margin, max(int(sound), 2)), first
    return None
