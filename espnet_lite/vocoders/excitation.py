"""The sources of a source-filter vocoder: a pulse train, and noise that is mixed with it or swells in its periods."""

import torch
import torch.nn.functional as F
from torch import Tensor

from espnet_lite.vocoders.interface import at_samples

UNVOICED_NOISE = 0.5  # its share of the power, in a mixed excitation; stored vocoders have learnt with it


def turns_of(cycles: Tensor, hop: int) -> Tensor:
    """The running sum (B, N) of `at_samples(cycles, hop)`, less whole turns. Only frames are summed in double."""
    start, rise = cycles[:, :-1], cycles[:, 1:] - cycles[:, :-1]
    ends = (start.double() * hop + rise.double() * ((hop - 1) / 2)).cumsum(1)
    before = F.pad((ends - ends.floor()).float(), (1, 0))[:, :-1]
    n = torch.arange(hop, device=cycles.device).float()
    terms = torch.stack([torch.ones_like(n), n + 1, n * (n + 1) / (2 * hop)])
    return (torch.stack([before, start, rise], -1) @ terms).flatten(1)


class Excitation:
    def __init__(self, turns: Tensor) -> None:
        """`turns` (B, N) is the phase of the fundamental."""
        self._half = torch.pi * (turns - (turns + 0.5).floor()).float() + 1e-20  # its sine is divided by
        self._sine = self._half.sin()

    def pulses(self, cycles: Tensor, fading: bool) -> Tensor:
        """Equal harmonics up to half the rate, with the same power at any pitch. The highest may be `fading` in."""
        room = (0.49 / cycles).clamp_min(1)
        harmonics = room.floor()
        top = 2 * harmonics * self._half
        train = (top + self._half).sin() / (2 * self._sine) - 0.5
        if fading:
            return (train - (harmonics + 1 - room) * top.cos()) * (2 / (room - 0.5)).sqrt()
        return train * (2 / harmonics).sqrt()

    def swell(self, weights: Tensor, terms: int, hop: int) -> Tensor:
        """The noise's gain (B, N). `weights` (B, L, 2 x terms) are a Fourier series of its log: cosines, then sines."""
        waves = [(1 - 2 * self._sine * self._sine, (2 * self._half).sin())]
        for _ in range(terms - 1):
            (a, b), (c, d) = waves[0], waves[-1]
            waves.append((a * c - b * d, a * d + b * c))
        shapes = [wave[part] for part in (0, 1) for wave in waves]
        first, *others = (shape * at_samples(weights[..., n], hop) for n, shape in enumerate(shapes))
        return sum(others, first).exp()


def mixed(pulses: Tensor, noise: Tensor, voicing: Tensor, hop: int) -> Tensor:
    """Both sources (B, N) have unit power, and so has the mix. `voicing` (B, L) is in logits.

    The mix does not learn from the sound: spectral distances count any noise as an error, and would turn it off.
    """
    amount = UNVOICED_NOISE**0.5 * (-voicing.detach()).sigmoid()
    return pulses * at_samples((1 - amount * amount).sqrt(), hop) + noise * at_samples(amount, hop)


def repeated(noise: Tensor, length: int) -> Tensor:
    return noise.repeat(length // noise.shape[0] + 1)[:length]
