"""Measures of one clip's health: its silent edges, offset, level, noise, reverberation, bandwidth and timbre."""

from dataclasses import dataclass

import numpy as np
import scipy  # its parts load on first use, which spares the later stages

from espnet_lite.audio import spectral
from espnet_lite.audio.io import Sound
from espnet_lite.audio.levels import DIGITAL_SILENCE, FRAME, frame_levels, runs, speech_level
from espnet_lite.audio.spec import FeatureSpec

MARGIN = 15  # frames of silence that trimming leaves
BRIDGE = 30  # frames; a faint sound this near to the speech is part of it
SPECTRA = 48  # taken from a clip, for its timbre, pitch and bandwidth


@dataclass(frozen=True, slots=True)
class Health:
    start: int  # the samples that trimming would keep
    end: int
    before: float  # seconds of silence
    after: float
    offset: float
    peak: float  # less the offset
    level: float  # of the speech, dBFS
    snr: float  # dB
    decay: float  # dB by which its sound falls in a tenth of a second, where it falls fastest
    bandwidth: float  # Hz
    timbre: np.ndarray  # mean cepstrum, and last the log of the pitch


def measure(sound: Sound) -> Health | None:
    """None if the clip is too short to tell."""
    levels, size = frame_levels(sound.samples, sound.rate), round(FRAME * sound.rate)
    if len(levels) < 15:
        return None
    level, live = speech_level(levels), levels > DIGITAL_SILENCE
    smooth = scipy.ndimage.median_filter(levels, 3)
    floor = float(np.quantile(smooth[live], 0.03)) if live.any() else level
    first, last = _speech_edges(smooth, level, floor)
    lead = min(MARGIN, int(np.argmin(np.append(live[:first][::-1], False))))
    tail = min(MARGIN, int(np.argmin(np.append(live[last:], False))))
    start, end = (first - lead) * size, (last + tail) * size
    kept = sound.samples[start:end]
    offset, power = (
        float(kept.mean(dtype=np.float64)),
        10 * np.log10(scipy.ndimage.uniform_filter1d(10 ** (levels / 10), 3) + 1e-12),
    )
    falls = (power[:-10] - power[10:])[(power[:-10] > level - 15) & live[10:]]
    return Health(
        start,
        end,
        first * FRAME,
        (len(levels) - last) * FRAME,
        offset,
        float(np.abs(sound.samples - offset).max()),
        level,
        level - floor,
        float(np.quantile(falls, 0.95)) if len(falls) else 0.0,
        *_spectrum(sound, first + np.flatnonzero(levels[first:last] > level - 25), size),
    )


def _speech_edges(levels: np.ndarray, level: float, floor: float) -> tuple[int, int]:
    """The first frame of speech, and one past the last. A click that stands apart is no speech."""
    threshold = min(max(level - 40, floor + 8), level - 10)
    sounds, sure = runs(levels > threshold).tolist(), runs(levels > max(threshold, level - 25))
    sure = sure[sure[:, 1] - sure[:, 0] >= 7]
    if not len(sure):
        return 0, len(levels)
    first, last = int(sure[0, 0]), int(sure[-1, 1])
    for start, end in reversed(sounds):
        first = start if start < first <= end + BRIDGE and sure[0, 0] - end < 2 * BRIDGE else first
    for start, end in sounds:
        last = end if start - BRIDGE <= last < end and start - sure[-1, 1] < 2 * BRIDGE else last
    return first, last


def _spectrum(sound: Sound, spoken: np.ndarray, size: int) -> tuple[float, np.ndarray]:
    """The bandwidth and the timbre, from some of the `spoken` frames."""
    spec = FeatureSpec(fs=sound.rate, n_fft=6 * size, n_shift=size, n_mels=24, fmin=80, fmax=3800)
    chosen = spoken[np.linspace(0, len(spoken) - 1, min(SPECTRA, len(spoken))).astype(int)]
    frames = np.pad(sound.samples, 3 * size)[size * chosen[:, None] + np.arange(spec.n_fft)]
    frames = (frames - frames.mean(1, keepdims=True)) * spectral.window(spec).astype(np.float32)
    magnitude, hz = np.abs(scipy.fft.rfft(frames)), np.fft.rfftfreq(spec.n_fft, 1 / sound.rate)
    mean = scipy.ndimage.uniform_filter1d(magnitude.mean(0), 9)
    bandwidth = hz[np.flatnonzero(mean >= 5e-4 * mean.max())[-1]]
    likeness, shortest = scipy.fft.irfft(magnitude**2 * (hz < 1500)), sound.rate // 400
    periods = likeness[:, shortest : sound.rate // 60]
    voiced = periods.max(1) > 0.5 * likeness[:, 0]
    pitch = np.log(sound.rate / np.median(shortest + periods[voiced].argmax(1))) if voiced.any() else np.nan
    cepstrum = spectral.cepstra(spectral.features(magnitude, spec).mean(0, keepdims=True), 20)[0, 1:]
    return float(bandwidth), np.append(cepstrum, [pitch]).astype(np.float32)
