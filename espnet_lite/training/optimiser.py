"""Adam, and the learning rate of each update."""

from collections.abc import Iterable

import torch
from torch import nn

from espnet_lite.training.options import OptimiserOptions


def make_optimiser(parameters: Iterable[nn.Parameter], o: OptimiserOptions) -> torch.optim.Optimizer:
    if o.opt == "noam":
        return torch.optim.Adam(parameters, 0.0, (0.9, 0.98), 1e-9, fused=True)
    kind = torch.optim.AdamW if o.opt == "adamw" else torch.optim.Adam
    return kind(parameters, o.lr, (0.9, o.adam_beta2), o.eps, o.weight_decay, fused=True)


def learning_rate(o: OptimiserOptions, update: int, total: int, width: int) -> float:
    """The rate of an update, counted from 1, out of `total`. Noam's rate depends on the model's width."""
    if o.opt == "noam":
        return o.transformer_lr * width**-0.5 * min(update**-0.5, update * o.transformer_warmup_steps**-1.5)
    left = max(1 - (update - 1) / total, 0.0) if o.lr_schedule == "linear" else 1.0
    return o.lr * min(update / max(o.warmup_updates, 1), left)
