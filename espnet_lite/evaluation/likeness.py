"""How like the speaker a set of sentences is as a whole: in sound, in melody and in pace."""

import numpy as np

from espnet_lite.audio.io import Sound

COMPONENTS = 64  # of the recordings' frames, in which the distance is taken
SURE = 0.8  # the pitch tracker's confidence; below it, creak would count as melody
QUIET, MARGIN = 1 / 30, 10  # of the loudest 10 ms; and how many 10 ms stay round the speech


def trimmed(sound: Sound) -> Sound:
    """With a tenth of a second of silence at each end, or less."""
    size = sound.rate // 100
    levels = np.square(sound.samples[: len(sound.samples) // size * size].reshape(-1, size)).mean(1) ** 0.5
    loud = np.flatnonzero(levels > QUIET * levels.max(initial=0))
    if not len(loud):
        return sound
    return Sound(sound.samples[max(int(loud[0]) - MARGIN, 0) * size : (loud[-1] + MARGIN + 1) * size], sound.rate)


def pitch_range(f0: np.ndarray, confidence: np.ndarray) -> float:
    """Semitones from the 10th to the 90th percentile of one sentence."""
    sure = f0[confidence >= SURE]
    return float(np.ptp(np.percentile(12 * np.log2(sure), [10, 90]))) if len(sure) else 0.0


def sound_distance(made: np.ndarray, real: np.ndarray) -> float:
    """The Fréchet distance between two sets of frames (any, D), in percent of the variance of `real`."""
    basis = np.linalg.eigh(np.cov(real.T))[1][:, -COMPONENTS:]
    made, real = made @ basis, real @ basis
    first, second = np.cov(made.T), np.cov(real.T)
    shared = np.sqrt(np.linalg.eigvals(first @ second).real.clip(0)).sum()
    distance = np.square(made.mean(0) - real.mean(0)).sum() + np.trace(first + second) - 2 * shared
    return float(100 * max(distance, 0) / np.trace(second))
