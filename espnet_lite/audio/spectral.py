"""STFT magnitudes, log-mel and energy, with ESPnet1's definitions."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from espnet_lite.audio.spec import FeatureSpec

FLOOR = 1e-10
# Slaney's scale: linear up to 1 kHz (15 mel), then 27 mel for each factor of 6.4.
_KNEE_HZ, _KNEE_MEL, _LOG_STEP = 1000.0, 15.0, np.log(6.4) / 27


def window(spec: FeatureSpec) -> np.ndarray:
    """The periodic window, centred in (n_fft,)."""
    level = 0.5 if spec.window == "hann" else 0.54
    shape = level - (1 - level) * np.cos(2 * np.pi * np.arange(spec.window_length) / spec.window_length)
    left = (spec.n_fft - len(shape)) // 2
    return np.pad(shape, (left, spec.n_fft - len(shape) - left))


def magnitudes(samples: np.ndarray, spec: FeatureSpec) -> np.ndarray:
    """(1 + samples // n_shift, n_fft / 2 + 1)."""
    padded = np.pad(samples, spec.n_fft // 2, mode="reflect")
    frames = sliding_window_view(padded, spec.n_fft)[:: spec.n_shift]
    return np.abs(np.fft.rfft(frames * window(spec))).astype(np.float32)


def features(magnitude: np.ndarray, spec: FeatureSpec) -> np.ndarray:
    """Log-mel (frames, n_mels), or the magnitudes themselves if the spec has no mel bands."""
    if spec.n_mels is None:
        return magnitude
    mel = np.maximum(magnitude @ mel_filters(spec).T, FLOOR)
    return (np.log(mel, dtype=np.float64) / np.log(spec.log_base)).astype(np.float32)


def energy(magnitude: np.ndarray) -> np.ndarray:
    """The L2 norm of each frame."""
    return np.linalg.norm(magnitude, axis=1)


def mel_edges(count: int, low: float, high: float) -> np.ndarray:
    """`count` frequencies in Hz, evenly spaced in mel."""

    def to_mel(hz: float) -> float:
        return hz * _KNEE_MEL / _KNEE_HZ if hz < _KNEE_HZ else _KNEE_MEL + np.log(hz / _KNEE_HZ) / _LOG_STEP

    mel = np.linspace(to_mel(low), to_mel(high), count)
    return np.where(mel < _KNEE_MEL, mel * _KNEE_HZ / _KNEE_MEL, _KNEE_HZ * np.exp(_LOG_STEP * (mel - _KNEE_MEL)))


def mel_filters(spec: FeatureSpec) -> np.ndarray:
    """(n_mels, n_fft / 2 + 1): triangles of unit area."""
    return _filters(spec.fs, spec.n_fft, spec.dim, *spec.band)


@lru_cache
def _filters(fs: int, n_fft: int, n_mels: int, low: float, high: float) -> np.ndarray:
    hz, edges = np.fft.rfftfreq(n_fft, 1 / fs), mel_edges(n_mels + 2, low, high)
    triangles = [np.interp(hz, corners, (0, 2 / np.ptp(corners), 0)) for corners in sliding_window_view(edges, 3)]
    return np.array(triangles, dtype=np.float32)


def cepstra(log_mel: np.ndarray, count: int) -> np.ndarray:
    """The first `count` coefficients of each frame's orthonormal DCT."""
    bands = log_mel.shape[1]
    basis = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(min(count, bands))))
    return log_mel @ (basis / np.linalg.norm(basis, axis=0)).astype(log_mel.dtype)
