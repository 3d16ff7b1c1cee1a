"""Masks of real positions, and reductions that respect them."""

import torch
from torch import Tensor

from espnet_lite.distributed import ratio


def length_mask(lengths: Tensor, size: int) -> Tensor:
    """(B, size), true on each row's first `lengths` positions."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def if_padded(mask: Tensor) -> Tensor | None:
    """A batch is no longer than its longest row, so one row alone has nothing to mask."""
    return mask if mask.shape[0] > 1 else None


def zero_padding(x: Tensor, mask: Tensor) -> Tensor:
    """x is (B, T) or (B, T, D), and finite."""
    return x * (mask if x.ndim == 2 else mask[..., None]).to(x.dtype)


def reduce_loss(errors: Tensor, mask: Tensor, *, masking: bool = True, weighted: bool = False) -> Tensor:
    """The mean of errors (B, T) or (B, T, D), or 0 if nothing counts.

    With `weighted`, each utterance's real positions are averaged, then the utterances. With `masking`, all
    real positions are. With neither, padding counts too.
    """
    errors = errors.float() if errors.ndim == 2 else errors.float().mean(-1)
    if not (masking or weighted):
        return ratio(errors.sum(), errors.numel())
    sums, counts = zero_padding(errors, mask).sum(1), mask.sum(1)
    return ratio((sums / counts.clamp_min(1)).sum(), len(sums)) if weighted else ratio(sums.sum(), counts.sum())
