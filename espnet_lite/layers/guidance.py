"""Losses that tell attention where to look."""

from collections.abc import Sequence

import torch
from torch import Tensor

from espnet_lite.distributed import ratio
from espnet_lite.layers.masks import length_mask, reduce_loss


def diagonal_penalty(ilens: Tensor, steps: Tensor, sigma: float, sizes: Sequence[int] = ()) -> Tensor:
    """(B, N, T): 0 on each utterance's diagonal, and towards 1 far from it (arXiv 1710.08969). `sizes` are N and T."""
    most_steps, most_tokens = sizes or (int(steps.max()), int(ilens.max()))
    across = torch.arange(most_tokens, device=ilens.device) / ilens[:, None]
    along = torch.arange(most_steps, device=steps.device) / steps[:, None]
    return 1 - (-(across[:, None] - along[:, :, None]).square() / (2 * sigma**2)).exp()


def diagonal_loss(weights: Tensor, ilens: Tensor, steps: Tensor, sigma: float) -> Tensor:
    """The mean penalty over all real cells of weights (B, N, T)."""
    real = length_mask(steps, weights.shape[1])[:, :, None] & length_mask(ilens, weights.shape[2])[:, None]
    return ratio((weights * diagonal_penalty(ilens, steps, sigma, weights.shape[1:]) * real).sum(), real.sum())


def aligner_loss(weights: Tensor, durations: Tensor, frames: Tensor, r: int, weighted: bool = False) -> Tensor:
    """Cross-entropy of each frame's step of weights (B, N, T) against the token that `durations` give it."""
    frame = torch.arange(weights.shape[1] * r, device=weights.device).repeat(len(weights), 1)
    owners = torch.searchsorted(durations.long().cumsum(1), frame, right=True).clamp_max(weights.shape[2] - 1)
    chosen = weights.float().gather(2, owners.unflatten(1, (-1, r))).flatten(1)
    return reduce_loss(-(chosen + 1e-6).log(), frame < frames[:, None], weighted=weighted)
