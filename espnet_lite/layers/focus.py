"""Durations and focus rates from attention."""

import torch
from torch import Tensor


def focus_rates(attention: Tensor) -> Tensor:
    """For each matrix of (..., steps, T), the mean over steps of the peak weight; flattened."""
    return attention.amax(-1).mean(-1).flatten()


def sharpest(attention: Tensor) -> Tensor:
    """The one matrix (steps, T) with the highest focus rate."""
    return attention.reshape(-1, *attention.shape[-2:])[focus_rates(attention).argmax()]


def step_counts(matrix: Tensor) -> Tensor:
    """(T,): how many steps have their peak on each token."""
    return torch.bincount(matrix.argmax(-1), minlength=matrix.shape[-1])


def frame_counts(matrix: Tensor, r: int, frames: int) -> Tensor:
    """(T,), summing to `frames`: a frame goes to the peak of its step, or of the last step."""
    steps = (torch.arange(frames, device=matrix.device) // r).clamp_max(len(matrix) - 1)
    return torch.bincount(matrix.argmax(-1)[steps], minlength=matrix.shape[-1])
