"""A postfilter against over-smoothing, after the modulation-spectrum postfilter of Takamichi et al. (2014).

A model that minimises a distance predicts the mean of many readings, whose formants are flatter and slower than
those of any one. This layer learns by how much, for each cepstral coefficient and each speed, and restores it.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from espnet_lite.audio.spectral import cepstra
from espnet_lite.kernels import spare_length
from espnet_lite.layers.masks import zero_padding

WIDTHS = (4.0, 1.2)  # frames: the deviations of the two blurs that part slow, middling and quick movement
REACH = 12
MOST_GAIN = 3.0
INTERVAL = 8  # on a CPU, updates from one batch that it looks at to the next
MEMORY = 0.95  # of the running variances, from one such batch to the next


class Postfilter(nn.Module):
    def __init__(self, odim: int) -> None:
        super().__init__()
        self.basis = nn.Buffer(torch.tensor(cepstra(np.eye(odim, dtype=np.float32), odim)), persistent=False)
        bells = torch.stack([(-0.5 * (torch.arange(-REACH, REACH + 1) / width) ** 2).exp() for width in WIDTHS])
        blurs = torch.cat([bells / bells.sum(1, keepdim=True), torch.eye(2 * REACH + 1)[None, REACH]])
        self.speeds = nn.Buffer(blurs.diff(dim=0, prepend=torch.zeros_like(blurs[:1])), persistent=False)
        self.running_variances = nn.Buffer(torch.zeros(2, 3, odim))  # of the recordings, and of the model's frames

    @torch.no_grad()
    def observe(self, made: Tensor, real: Tensor, mask: Tensor, step: int = 0) -> None:
        """Both are (B, L, odim), normalised. `step` counts the finished updates."""
        if not self.training or (made.is_cpu and step % INTERVAL):
            return
        with torch.autocast(made.device.type, enabled=False):
            speeds = self._by_speed(zero_padding(torch.cat([real, made.float()]), mask.repeat(2, 1)))
            squares = speeds.unflatten(0, (2, -1)).square() * mask[:, None, None]
            self.running_variances.lerp_(squares.sum((1, 4)) / mask.sum(), 1 - MEMORY)

    def forward(self, frames: Tensor) -> Tensor:
        """One utterance (L, odim)."""
        real, made = self.running_variances + 1e-8
        gains = (real / made).sqrt().clamp(1.0, MOST_GAIN)
        taps = (gains.T @ self.speeds)[:, None, None]  # each coefficient's three filters as one
        padded = _padded((frames.float() @ self.basis).T[None, :, None])
        return F.conv2d(padded, taps, groups=len(taps))[0, :, 0, : frames.shape[0]].T @ self.basis.T

    def may_be_new(self) -> RemovableHandle:
        """A context in which it loads weights that lack its statistics, for training to start from."""

        def fill(_: nn.Module, weights: dict[str, Tensor], prefix: str, *unused: object) -> None:
            weights.setdefault(f"{prefix}running_variances", self.running_variances)

        return self.register_load_state_dict_pre_hook(fill)

    def _by_speed(self, frames: Tensor) -> Tensor:
        """(B, L, odim) to three parts of the cepstra, (B, 3, odim, L), which add up to them."""
        return F.conv2d(_padded((frames @ self.basis).mT[:, None]), self.speeds[:, None, None])[..., : frames.shape[1]]


def _padded(coefficients: Tensor) -> Tensor:
    """Along the last of four axes."""
    spare = spare_length(coefficients, coefficients.shape[-1])
    return F.pad(coefficients, (REACH, REACH + spare, 0, 0), mode="replicate")
