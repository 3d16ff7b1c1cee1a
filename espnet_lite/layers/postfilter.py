"""A postfilter against over-smoothing, after the modulation-spectrum postfilter of Takamichi et al. (2014).

A model that minimises a distance predicts the mean of many readings, whose formants are flatter and slower than
those of any one. This layer learns by how much, for each cepstral coefficient and each speed, and restores it.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from espnet_lite.audio.spectral import cepstra
from espnet_lite.kernels import spare_length
from espnet_lite.layers.masks import zero_padding

WIDTHS = (4.0, 1.2)  # frames: the deviations of the two blurs that part slow, middling and quick movement
REACH = 12
MOST_GAIN = 3.0
INTERVAL = 8  # updates from one batch that it looks at to the next
MEMORY = 0.95  # of the running variances, from one such batch to the next


class Postfilter(nn.Module):
    def __init__(self, odim: int) -> None:
        super().__init__()
        self.basis = nn.Buffer(torch.tensor(cepstra(np.eye(odim, dtype=np.float32), odim)), persistent=False)
        bells = torch.stack([(-0.5 * (torch.arange(-REACH, REACH + 1) / width) ** 2).exp() for width in WIDTHS])
        self.blurs = nn.Buffer((bells / bells.sum(1, keepdim=True))[:, None, :, None], persistent=False)
        self.running_variances = nn.Buffer(torch.zeros(2, 3, odim))  # of the recordings, and of the model's frames
        self.register_load_state_dict_pre_hook(_may_be_new)

    @torch.no_grad()
    def observe(self, made: Tensor, real: Tensor, mask: Tensor, step: int = 0) -> None:
        """Both are (B, L, odim), normalised. `step` counts the finished updates."""
        if not self.training or step % INTERVAL:
            return
        with torch.autocast(made.device.type, enabled=False):
            speeds = self._speeds(zero_padding(torch.cat([real, made.float()]), mask.repeat(2, 1)))
            squares = speeds.unflatten(0, (2, -1)).square() * mask[:, None, :, None]
            self.running_variances.lerp_(squares.sum((1, 3)) / mask.sum(), 1 - MEMORY)

    def forward(self, frames: Tensor) -> Tensor:
        """One utterance (L, odim)."""
        real, made = self.running_variances + 1e-8
        gains = (real / made).sqrt().clamp(1.0, MOST_GAIN)
        return (self._speeds(frames[None].float())[0] * gains[:, None]).sum(0) @ self.basis.T

    def _speeds(self, frames: Tensor) -> Tensor:
        """(B, L, odim) to three parts of the cepstra, (B, 3, L, odim), which add up to them."""
        coefficients = (frames @ self.basis)[:, None]
        length = frames.shape[1]
        padded = F.pad(coefficients, (0, 0, REACH, REACH + spare_length(frames, length)), mode="replicate")
        blurred = F.conv2d(padded, self.blurs)[:, :, :length]
        slow, both = blurred[:, :1], blurred[:, 1:]
        return torch.cat([slow, both - slow, coefficients - both], 1)


def _may_be_new(postfilter: Postfilter, weights: dict[str, Tensor], prefix: str, *unused: Any) -> None:
    """Training may start from the weights of a model that had no postfilter."""
    weights.setdefault(f"{prefix}running_variances", postfilter.running_variances)
