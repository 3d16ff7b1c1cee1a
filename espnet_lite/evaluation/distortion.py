"""Mel-cepstral distortion and pitch error between two readings of one text."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from espnet_lite.audio import spectral
from espnet_lite.audio.pitch import pitch_and_confidence
from espnet_lite.audio.spec import FeatureSpec

CEPSTRA = 13  # after the level, which is left out
RANGE_DB = 40  # frames further than this under the loudest are silence


@dataclass(frozen=True)
class Analysis:
    cepstra: np.ndarray  # (frames, CEPSTRA), of the frames with speech
    f0: np.ndarray
    confidence: np.ndarray  # in that


def analyse(samples: np.ndarray, spec: FeatureSpec) -> Analysis:
    samples = np.pad(samples, (0, max(0, spec.n_fft - len(samples))))
    magnitude = spectral.magnitudes(samples, spec)
    energy = spectral.energy(magnitude)
    speech = energy >= energy.max() * 10 ** (-RANGE_DB / 20)
    log_mel = spectral.features(magnitude, spec) * np.log(spec.log_base)
    log_mel = np.maximum(log_mel, log_mel.max() - np.log(1e4))
    # Scaled as in the usual formula, where the log spectrum is c0 + 2 sum(c_k cos(k w)).
    cepstra = spectral.cepstra(log_mel, CEPSTRA + 1)[:, 1:] / np.sqrt(2 * spec.dim)
    f0, confidence = pitch_and_confidence(samples, spec)
    return Analysis(cepstra[speech], f0[speech], confidence[speech])


def warp(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cheapest monotonic path from corner to corner, as row and column indices."""
    rows, columns = distances.shape
    cost = np.full((rows + 1, columns + 1), np.inf)
    cost[0, 0] = 0
    for row in range(rows):
        # Steps along a row are a running minimum, once the row's own running sum is taken out.
        sums = np.cumsum(distances[row])
        arriving = np.minimum(cost[row, :-1], cost[row, 1:]) + distances[row]
        cost[row + 1, 1:] = np.minimum.accumulate(arriving - sums) + sums
    path = [(rows, columns)]
    while path[-1] != (1, 1):
        row, column = path[-1]
        path.append(min([(row - 1, column - 1), (row - 1, column), (row, column - 1)], key=lambda cell: cost[cell]))
    first, second = np.array(path[::-1]).T - 1
    return first, second


def compare(made: Analysis, real: Analysis) -> tuple[np.ndarray, np.ndarray]:
    """For frames paired by time warping: distortions in dB, and pitch errors in cents where both are voiced."""
    distances = cdist(made.cepstra, real.cepstra)
    first, second = warp(distances)
    a, b = made.f0[first], real.f0[second]
    voiced = (a > 0) & (b > 0)
    return 10 / np.log(10) * np.sqrt(2) * distances[first, second], 1200 * np.log2(a[voiced] / b[voiced])
