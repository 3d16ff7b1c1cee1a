"""Telling the decoder where in the text its last step was.

A Transformer has no memory of where it attended, and on little data it skips and repeats words. In training the
place comes from the aligner, so all steps still run at once; at synthesis it comes from the guided heads.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from espnet_lite.models.transformer.options import TransformerOptions

BEHIND, AHEAD = 3, 8  # tokens further than this from the place share one bias
LEAST_STAYING = 0.4


class Place(NamedTuple):
    """Both are (B, steps): the token of the step before, and for how many frames it had lasted."""

    token: Tensor
    frames: Tensor

    @classmethod
    def start(cls, size: int, device: torch.device) -> "Place":
        return cls(*torch.zeros(2, size, 1, dtype=torch.long, device=device))

    @classmethod
    def of_durations(cls, durations: Tensor, ilens: Tensor, steps: int, r: int) -> "Place":
        """A step is at the token of its middle frame."""
        step = torch.arange(steps - 1, device=durations.device).repeat(len(durations), 1)
        tokens = torch.searchsorted(durations.long().cumsum(1), step * r + r // 2, right=True).minimum(
            ilens[:, None] - 1
        )
        since = torch.searchsorted(tokens, tokens)  # the first step at that token
        return cls(F.pad(tokens, (1, 0)), F.pad((step - since + 1) * r, (1, 0)))

    def after(self, weights: Tensor, staying: Tensor, r: int) -> tuple["Place", Tensor]:
        """The place once a step has attended with weights (B, T), and the new `staying`. It never goes back.

        `staying` (B, 1) is the chance of not having left the token in all its steps so far. Judged by one step
        alone, a long silence would never end, since each of its steps is more likely to be followed by another.
        """
        later = weights * (torch.arange(weights.shape[1], device=weights.device) > self.token)
        leaving = later.sum(1, keepdim=True)
        staying = staying * (1 - leaving)
        median = (later.cumsum(1) < leaving / 2).sum(1, keepdim=True).clamp_max(self.token + AHEAD)
        moves = staying < LEAST_STAYING
        return Place(torch.where(moves, median, self.token), self.frames * ~moves + r), staying.masked_fill(moves, 1)


class Feedback(nn.Module):
    def __init__(self, o: TransformerOptions) -> None:
        super().__init__()
        self.token, self.time = nn.Linear(o.d_encoder, o.d_decoder), nn.Linear(3, o.d_decoder, bias=False)
        distance = (torch.arange(-BEHIND, AHEAD + 1) - 1.0).abs()
        nearness = torch.cat([torch.tensor([-9.0]), -0.7 * distance[1:-1], torch.tensor([-9.0])])
        self.bias = nn.Parameter(nearness.repeat(o.decoder_layers, o.n_heads, 1))

    def forward(self, memory: Tensor, place: Place) -> tuple[Tensor, Tensor]:
        """What to add to the decoder's input (B, N, d_decoder), and to its scores (layers, B, heads, N, T)."""
        here = memory.gather(1, place.token[..., None].expand(-1, -1, memory.shape[2]))
        frames = place.frames.float()
        lasted = torch.stack([frames.log1p() - 1.5, (frames / 8).tanh(), (frames / 24).clamp_max(2)], -1)
        offsets = torch.arange(memory.shape[1], device=memory.device) - place.token[..., None]
        # As a product, since the gradient of a look-up with so many repeats is slow.
        slots = F.one_hot(offsets.clamp(-BEHIND, AHEAD) + BEHIND, self.bias.shape[2]).float()
        return self.token(here) + self.time(lasted), torch.einsum("lhs,bnts->lbhnt", self.bias, slots)
