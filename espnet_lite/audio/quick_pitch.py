"""Pitch by autocorrelation where that is clear, and by SwiftF0, which costs ten times as much, where it is not."""

from functools import cache

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from espnet_lite.audio.pitch import HIGHEST_HZ, LOWEST_HZ, track_pitch
from espnet_lite.audio.spec import FeatureSpec

RATE, WINDOW, N_FFT = 4000, 160, 256  # 40 ms of the lowest harmonics
LAGS = np.arange(RATE / HIGHEST_HZ - 0.5, RATE / LOWEST_HZ + 1, 0.5, dtype=np.float32)  # in samples
SURE, VOICED = 0.5, 0.28  # heights of the autocorrelation's peak
NOISY = 0.47  # a clip with a lower mean height is doubtful throughout
QUIET, LOUD = 0.04, 0.25  # shares of the loudest frame's level
FAR = 0.7  # octaves from the median, or from a frame nearby: this may be half or twice the pitch
MARGIN, CONTEXT = 0.05, 0.18  # seconds beside a doubtful frame that SwiftF0 decides, and that it must hear


def quick_pitch(samples: np.ndarray, spec: FeatureSpec) -> np.ndarray:
    """F0 in Hz at each feature frame, 0 where unvoiced."""
    f0, doubtful = _by_autocorrelation(samples, spec)
    margin, context = (round(seconds / spec.frame_seconds) for seconds in (MARGIN, CONTEXT))
    places, peak = np.flatnonzero(doubtful), float(np.abs(samples).max())
    for near in np.split(places, np.flatnonzero(np.diff(places) > 2 * (margin + context)) + 1) if len(places) else ():
        start, end = max(int(near[0]) - margin, 0), min(int(near[-1]) + margin + 1, len(f0))
        first = max(start - context, 0)
        heard = track_pitch(samples[first * spec.n_shift : (end + context) * spec.n_shift], spec, peak)
        f0[start:end] = heard[start - first : end - first]
    return f0


def _by_autocorrelation(samples: np.ndarray, spec: FeatureSpec) -> tuple[np.ndarray, np.ndarray]:
    """F0 (L,), and which frames are doubtful. The clearest frames draw a line, and the others choose a peak near it."""
    likeness, level = _autocorrelation(samples, spec)
    frames, octaves = np.arange(len(level)), np.log2(RATE / LAGS[1:-1])
    left, middle, right = likeness[:, :-2], likeness[:, 1:-1], likeness[:, 2:]
    heights = np.where((middle > left) & (middle >= right), middle, -1)
    scores = heights + 0.03 * octaves  # each multiple of the period has a peak too

    def choose(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """log2 F0 at the top of a parabola through the best peak, and its height."""
        best = frames, scores.argmax(1)
        bend = np.minimum(left[best] - 2 * middle[best] + right[best], -1e-9)
        lag = LAGS[1:-1][best[1]] + 0.5 * np.clip(0.5 * (left[best] - right[best]) / bend, -0.5, 0.5)
        return np.log2(RATE / lag), heights[best] * (level > QUIET)

    pitch, height = choose(scores)
    sure = np.flatnonzero(np.logical_and(*_joined(height > SURE, pitch, 0.12)))
    if len(sure) < 3 or height[level > QUIET].clip(0).mean() < NOISY:
        return np.zeros(len(frames), np.float32), np.ones(len(frames), bool)
    line = np.interp(frames, sure, pitch[sure]).astype(np.float32)
    pitch, height = choose(scores - 0.5 * np.abs(octaves - line[:, None]))
    voiced = np.logical_or(*_joined((height > VOICED) & (np.abs(pitch - line) < 0.35), pitch, 0.2))

    doubtful = voiced & (np.abs(pitch - np.median(line[sure])) > FAR)
    doubtful |= np.logical_and(*_joined(~voiced & (level > LOUD), line, np.inf))
    leaps = np.flatnonzero((np.abs(np.diff(line[sure])) > FAR) & (np.diff(sure) * spec.frame_seconds < CONTEXT))
    doubtful[sure[leaps]] = doubtful[sure[leaps + 1]] = True
    return np.where(voiced, np.exp2(pitch), 0).astype(np.float32), doubtful


def _joined(chosen: np.ndarray, pitch: np.ndarray, step: float) -> tuple[np.ndarray, np.ndarray]:
    """Which chosen frames follow a chosen one within `step` octaves, and which are followed by one."""
    links = chosen[1:] & chosen[:-1] & (np.abs(np.diff(pitch)) < step)
    return np.append(False, links), np.append(links, False)


def _autocorrelation(samples: np.ndarray, spec: FeatureSpec) -> tuple[np.ndarray, np.ndarray]:
    """(L, lags), near 1 at a period; and each frame's level, as a share of the loudest."""
    window, cosines, taper = _tables()
    starts = np.rint(np.arange(1 + len(samples) // spec.n_shift) * spec.frame_seconds * RATE).astype(int)
    low = np.pad(
        soxr.resample((samples - samples.mean()).astype(np.float32), spec.fs, RATE, "LQ"), (WINDOW // 2, WINDOW)
    )
    power = np.convolve(low**2, np.hanning(97).astype(np.float32), "same")
    level = np.sqrt(power[starts + WINDOW // 2])
    low /= (power + 1e-3 * power.max() + 1e-20) ** 0.4  # or a window would show the pitch of its louder side
    pieces = sliding_window_view(low, WINDOW)[starts]
    # Magnitudes in place of powers, so that one formant does not outvote the other harmonics.
    weights = np.abs(np.fft.rfft((pieces - pieces.mean(1, keepdims=True)) * window, N_FFT)) * taper
    return weights @ cosines / (weights.sum(1, keepdims=True) + 1e-12), level / max(level.max(), 1e-20)


@cache
def _tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The window; cosines (bins, lags), which also undo the window's own decay; and the weight of each bin."""
    window, hertz = np.hanning(WINDOW + 2)[1:-1], np.fft.rfftfreq(N_FFT, 1 / RATE)
    decay = np.interp(LAGS, np.arange(WINDOW), np.correlate(window, window, "full")[WINDOW - 1 :]) / (window @ window)
    cosines = np.cos(2 * np.pi * np.outer(hertz, LAGS) / RATE) / np.maximum(decay, 0.4)
    taper = np.clip(2 - 4 * hertz / RATE, 0, 1) * (hertz >= 0.9 * LOWEST_HZ)
    return window.astype(np.float32), cosines.astype(np.float32), taper.astype(np.float32)
