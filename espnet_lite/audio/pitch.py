"""The fundamental frequency of a recording, frame by frame."""

from functools import cache
from typing import Any

import numpy as np

from espnet_lite.audio.spec import FeatureSpec

LOWEST_HZ, HIGHEST_HZ = 50.0, 800.0
VOICED = 0.5  # the least confidence of a voiced frame


@cache
def _tracker() -> Any:
    from swift_f0 import SwiftF0

    return SwiftF0(threads=1, spin=False)  # jobs run side by side


def track_pitch(samples: np.ndarray, spec: FeatureSpec, peak: float | None = None) -> np.ndarray:
    """F0 in Hz at each feature frame, 0 where unvoiced. For a part of a recording, `peak` is that of the whole."""
    return pitch_and_confidence(samples, spec, peak)[0]


def pitch_and_confidence(
    samples: np.ndarray, spec: FeatureSpec, peak: float | None = None
) -> tuple[np.ndarray, np.ndarray]:
    times = np.arange(1 + len(samples) // spec.n_shift) * spec.frame_seconds
    # The tracker loses voiced frames in quiet audio.
    level = 0.9 / max(peak or float(np.abs(samples).max()), 1e-9)
    found = _tracker().detect(samples * level, spec.fs, fmin=LOWEST_HZ, fmax=HIGHEST_HZ)
    sure, confidence = found.confidence >= VOICED, np.interp(times, found.timestamps, found.confidence)
    if not sure.any():
        return np.zeros(len(times), np.float32), confidence
    contour = np.exp(np.interp(times, found.timestamps[sure], np.log(found.pitch_hz[sure])))
    return np.where(confidence >= VOICED, contour, 0).astype(np.float32), confidence


def has_voice(samples: np.ndarray, rate: int) -> bool:
    """Whether any frame is voiced. Most speech shows that at its loudest moment, and is spared the tracker."""
    size, middle = rate // 25, int(np.abs(samples).argmax())
    piece = samples[max(middle - size // 2, 0) :][:size].astype(np.float64)
    likeness = np.fft.irfft(np.abs(np.fft.rfft(piece - piece.mean(), 2 * size)) ** 2)
    if likeness[rate // 350 : rate // 60].max() > 0.6 * likeness[0]:
        return True
    around = samples[max(middle - rate // 5, 0) : middle + rate // 5]
    return any(track_pitch(part, FeatureSpec(fs=rate)).any() for part in (around, samples))
