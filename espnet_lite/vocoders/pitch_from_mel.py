"""F0 read off log-mel frames, for acoustic models that give no pitch."""

import torch
from torch import Tensor, nn

from espnet_lite.layers.basic import Conv

_CENTRE, _SCALE = 5.0, 4.0  # of ln F0: about 150 Hz, and about unit variance


class PitchFromMel(nn.Module):
    def __init__(self, bands: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            Conv(2 * bands, width, 1),
            nn.ReLU(),
            Conv(width, width, 5),
            nn.ReLU(),
            Conv(width, width, 5),
            nn.ReLU(),
            Conv(width, 1, 1),
        )

    def forward(self, smooth: Tensor, ripple: Tensor) -> Tensor:
        """The mel's envelope and the rest of it, both (B, L, bands), to F0 (B, L) in Hz, with no zeros."""
        return (self._scaled(smooth, ripple).clamp(-5.0, 7.0) / _SCALE + _CENTRE).exp()

    def loss(self, smooth: Tensor, ripple: Tensor, f0: Tensor) -> Tensor:
        # An acoustic model's harmonics are fainter than a recording's, by an amount that varies.
        depth = 0.15 + 0.85 * torch.rand(len(f0), 1, 1, device=f0.device)
        faint = depth * ripple + 0.1 * torch.randn_like(ripple)
        return (self._scaled(smooth, faint) - _SCALE * (f0.log() - _CENTRE)).abs().mean()

    def _scaled(self, smooth: Tensor, ripple: Tensor) -> Tensor:
        return self.layers(torch.cat([smooth, 2 * ripple], -1))[..., 0].float()
