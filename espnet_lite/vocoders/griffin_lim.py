"""Fast Griffin-Lim (Perraudin et al., 2013): the vocoder that needs no training."""

import numpy as np
import torch

from espnet_lite.audio import spectral
from espnet_lite.audio.spec import FeatureSpec

MOMENTUM = 0.99


class GriffinLim:
    def __init__(self, spec: FeatureSpec, iterations: int = 64) -> None:
        self.spec, self.iterations = spec, iterations
        self._window = torch.tensor(spectral.window(spec), dtype=torch.float32)
        self._unmel = np.linalg.pinv(spectral.mel_filters(spec)) if spec.n_mels else None

    def waveform(self, feats: np.ndarray, f0: np.ndarray | None = None, seed: int = 0) -> np.ndarray:
        """(frames - 1) x n_shift samples for features that are not normalised. Pitch is not used."""
        spec, length = self.spec, (len(feats) - 1) * self.spec.n_shift
        linear = feats if self._unmel is None else spec.log_base**feats @ self._unmel.T
        # The STFT needs more than half a window of samples.
        lacking = max(0, spec.n_fft // spec.n_shift + 2 - len(feats))
        linear = np.pad(np.maximum(linear, spectral.FLOOR), ((0, lacking), (0, 0)))
        magnitude = torch.tensor(linear, dtype=torch.float32).T
        angles = torch.rand(magnitude.shape, generator=torch.Generator().manual_seed(seed)) * 2 * torch.pi
        spectrum = torch.polar(magnitude, angles)
        previous = torch.zeros_like(spectrum)
        for _ in range(self.iterations):
            samples = torch.istft(spectrum, spec.n_fft, spec.n_shift, window=self._window)
            consistent = torch.stft(samples, spec.n_fft, spec.n_shift, window=self._window, return_complex=True)
            spectrum = magnitude * torch.add(consistent, previous, alpha=-MOMENTUM / (1 + MOMENTUM)).sgn()
            previous = consistent
        return torch.istft(spectrum, spec.n_fft, spec.n_shift, window=self._window)[:length].numpy()
