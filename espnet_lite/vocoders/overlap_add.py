"""From sound to the spectra of its overlapping pieces, and back."""

import functools
from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from espnet_lite.layers.basic import constant, fixed_linear
from espnet_lite.vocoders.stft import spectrum

# Real and imaginary parts, on which a CPU is several times quicker than on complex numbers.
Spectra = tuple[Tensor, Tensor]


class OverlapAdd(nn.Module):
    """A piece is two steps long. Its transform has `spans` steps, of which `lead` samples lie before it.

    Ringing that outlasts those steps is cut off, and wraps round to their start. A `taper` fades both ends.
    """

    def __init__(self, step: int, spans: int, lead: int, taper: bool = False) -> None:
        super().__init__()
        self.step, self.spans, self.lead, self.size = step, spans, lead, step * spans
        self.bins = np.arange(self.size // 2 + 1)  # in the order of the spectra
        self.window = constant(np.hanning(2 * step + 1)[:-1])
        fades, tail = np.ones(self.size), min(2 * step, self.size - lead - 2 * step)
        if taper:
            fades[:lead], fades[self.size - tail :] = np.hanning(2 * lead + 1)[:lead], np.hanning(2 * tail + 1)[tail:-1]
        self.taper, self.fades = taper, constant(fades.reshape(spans, step))
        self._is_faded = [bool(span.min() < 1) for span in np.split(fades, spans)]

    def spectra(self, source: Tensor, count: int) -> Spectra:
        """(B, count, bins), of (B, N)."""
        rows = F.pad(source, (self.step, count * self.step - source.shape[1])).unflatten(-1, (-1, self.step))
        return self._transform(torch.cat([rows[:, :-1], rows[:, 1:]], -1))

    def samples(self, real: Tensor, imaginary: Tensor, length: int) -> Tensor:
        spans = zip(self._spans(real, imaginary), self._is_faded)
        faded = (span * self.fades[n] if is_faded else span for n, (span, is_faded) in enumerate(spans))
        parts = (F.pad(x.flatten(1), (n * self.step, (self.spans - 1 - n) * self.step)) for n, x in enumerate(faded))
        return functools.reduce(torch.add, parts)[:, self.step + self.lead : self.step + self.lead + length]

    def _transform(self, pieces: Tensor) -> Spectra:
        return spectrum(F.pad(pieces * self.window, (self.lead, self.size - 2 * self.step - self.lead)))

    def _spans(self, real: Tensor, imaginary: Tensor) -> Sequence[Tensor]:
        """The first step of all pieces (B, count, step), their second, and so on."""
        return torch.fft.irfft(torch.complex(real, imaginary), self.size).split(self.step, -1)


class MatrixOverlapAdd(OverlapAdd):
    """The same by matrix products, which ONNX Runtime does far faster than its own DFT.

    The inverse has two stages, as in an FFT. From one step to the next, the bins g and -g modulo `spans` all turn by
    the same angle. So one step of such a group, and its quadrature, give all of its steps.
    """

    def __init__(self, step: int, spans: int, lead: int, taper: bool = False) -> None:
        super().__init__(step, spans, lead, taper)
        folded = np.minimum(self.bins % spans, -self.bins % spans)
        waves = np.fft.irfft(np.stack([np.eye(len(folded)), 1j * np.eye(len(folded))]), self.size)
        self.bins, self._counts = np.argsort(folded, kind="stable"), np.bincount(folded).tolist()
        forward = np.fft.rfft(np.pad(np.diag(self.window.numpy()), ((0, 0), (lead, 0))), self.size)[:, self.bins]
        self.real, self.imaginary = fixed_linear(forward.real), fixed_linear(forward.imag)
        self.groups, turns = nn.ModuleList(), list[np.ndarray]()
        for group in range(len(self._counts)):
            angles, rows = 2 * np.pi * group * np.arange(spans) / spans, waves[:, folded == group]
            own = np.stack([np.cos(angles), np.sin(angles)][: 1 + bool(2 * group % spans)])
            matrices = np.einsum("rsj,sp->prj", rows.reshape(-1, spans, step), np.linalg.pinv(own))
            self.groups.append(nn.ModuleList(map(fixed_linear, matrices)))
            turns += list(own)
        self.turns = constant(np.array(turns).T)

    def _transform(self, pieces: Tensor) -> Spectra:
        return self.real(pieces), self.imaginary(pieces)

    def _spans(self, real: Tensor, imaginary: Tensor) -> Sequence[Tensor]:
        inputs = (torch.cat(pair, -1) for pair in zip(real.split(self._counts, -1), imaginary.split(self._counts, -1)))
        steps = [layer(x).flatten(1) for x, layers in zip(inputs, self.groups) for layer in layers.children()]
        spans = (self.turns @ torch.stack(steps, 1)).split([1] * self.spans, 1)
        return [span.reshape(real.shape[0], -1, self.step) for span in spans]
