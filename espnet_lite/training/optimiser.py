"""The optimiser, the schedule of the learning rate, and the moving average of the weights."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from espnet_lite.training.muon import Muon
from espnet_lite.training.options import OptimiserOptions


def make_optimiser(
    parameters: Iterable[nn.Parameter], o: OptimiserOptions, matrices: Collection[Tensor] = ()
) -> torch.optim.Optimizer:
    if o.opt == "muon":
        return Muon(parameters, matrices, o.lr, (0.9, o.adam_beta2), o.eps, o.weight_decay)
    if o.opt == "noam":
        return torch.optim.Adam(parameters, o.transformer_lr, (0.9, 0.98), 1e-9, fused=True)
    kind = torch.optim.AdamW if o.opt == "adamw" else torch.optim.Adam
    return kind(parameters, o.lr, (0.9, o.adam_beta2), o.eps, o.weight_decay, fused=True)


def rate_factor(o: OptimiserOptions, update: int, total: int, width: int, restart: int = 0) -> float:
    """Of an update, counted from 1, out of `total`. Noam's depends on the model's width.

    The rate rises again after the update `restart`, at which a finished run was taken up.
    """
    if o.opt == "noam":
        return width**-0.5 * min(update**-0.5, update * o.transformer_warmup_steps**-1.5)
    left = max(1 - (update - 1) / total, 0.0) if o.lr_schedule == "linear" else 1.0
    return min((update - restart) / max(o.warmup_updates, 1), left)


class Anchor:
    """Weight decay towards the values that `weights` have now (Li et al., 2018)."""

    def __init__(self, weights: list[Tensor]) -> None:
        self._live, self._start = weights, [weight.detach().clone() for weight in weights]

    @torch.no_grad()
    def pull(self, share: float) -> None:
        if self._start:
            torch._foreach_lerp_(self._live, self._start, min(share, 1))


class MovingAverage:
    """With a decay of 0 it holds nothing, and does nothing."""

    def __init__(self, model: nn.Module, decay: float) -> None:
        self._decay, self._live = decay, {name: p for name, p in model.named_parameters() if decay and p.requires_grad}
        self.weights = {name: weight.detach().clone() for name, weight in self._live.items()}

    @torch.no_grad()
    def update(self, done: int) -> None:
        """Its memory is short at first, so that the random start is forgotten."""
        if self.weights:
            decay = min(self._decay, (1 + done) / (10 + done))
            torch._foreach_lerp_(list(self.weights.values()), list(self._live.values()), 1 - decay)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Inside, the model has the averaged weights."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for name, live in self._live.items():
            held = live.clone()
            live.copy_(self.weights[name])
            self.weights[name].copy_(held)
