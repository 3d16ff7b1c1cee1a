"""Critics that tell the vocoder's spectrograms from a recording's, patch by patch.

A distance rewards the mean of all likely sounds, which is too smooth in its harmonics and too even in its noise.
"""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from espnet_lite.errors import require
from espnet_lite.layers.basic import Conv
from espnet_lite.options import Options, option
from espnet_lite.vocoders.losses import power

# The window in ms, and a patch's frames and the number of patches over the band: from single pulses to harmonics.
VIEWS = ((4, 8, 2), (16, 4, 4), (64, 2, 8))


@dataclass(frozen=True)
class AdversaryOptions(Options):
    """Adversarial training."""

    adversarial_share: float = option(0.0, "the last this share of the updates has critics; 0 is none", least=0)
    adversarial_weight: float = option(0.3, "weight of their verdict, beside the spectral distances", least=0)
    critic_width: int = option(64, "their channels", least=1)
    critic_layers: int = option(2, "their convolutions", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.adversarial_share <= 1, f"adversarial_share must be at most 1, not {self.adversarial_share}.")


class Adversary(nn.Module):
    def __init__(self, fs: int, o: AdversaryOptions) -> None:
        super().__init__()
        self.critics = nn.ModuleList(
            _Critic(2 ** round(math.log2(ms * fs / 1000)), n, bands, o) for ms, n, bands in VIEWS
        )

    def forward(self, made: Tensor, real: Tensor) -> dict[str, Tensor]:
        """Least-squares losses. Each has a gradient for its own side alone, so one optimiser serves both."""
        critic_losses, maker_losses = [], []
        for critic in self.critics:
            assert isinstance(critic, _Critic)
            theirs, ours = critic.patches(real), critic.patches(made)
            on_real, on_made = critic(torch.cat([theirs, ours.detach()])).chunk(2)
            critic_losses.append((on_real - 1).square().mean() + on_made.square().mean())
            frozen = {name: weight.detach() for name, weight in critic.named_parameters()}
            maker_losses.append((torch.func.functional_call(critic, frozen, (ours,)) - 1).square().mean())
        return {"critic_loss": torch.stack(critic_losses).mean(), "adversarial_loss": torch.stack(maker_losses).mean()}


class _Critic(nn.Module):
    def __init__(self, size: int, frames: int, bands: int, o: AdversaryOptions) -> None:
        super().__init__()
        self.frames, self.bands = frames, bands
        self.window = nn.Buffer(torch.hann_window(size), persistent=False)
        self.into = nn.Linear(frames * size // 2 // bands, o.critic_width)
        self.band = nn.Parameter(torch.zeros(bands, 1, o.critic_width))
        self.convs = nn.ModuleList(Conv(o.critic_width, o.critic_width, 3) for _ in range(o.critic_layers))
        self.out = nn.Linear(o.critic_width, 1)

    def patches(self, samples: Tensor) -> Tensor:
        """(B, N) to (B, bands, patches in time, cells of a patch), of about unit size."""
        with torch.autocast(samples.device.type, enabled=False):
            levels = (power(samples, self.window, len(self.window) // 2)[..., :-1] + 1e-7).log() / 4 + 2
        whole = levels[:, : levels.shape[1] // self.frames * self.frames]
        return whole.unflatten(2, (self.bands, -1)).unflatten(1, (-1, self.frames)).permute(0, 3, 1, 2, 4).flatten(3)

    def forward(self, patches: Tensor) -> Tensor:
        hidden = self.into(patches)
        hidden = F.leaky_relu(hidden + self.band.to(hidden.dtype), 0.2).flatten(0, 1)
        for conv in self.convs:
            hidden = F.leaky_relu(conv(hidden), 0.2)
        return self.out(hidden).float()
