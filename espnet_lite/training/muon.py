"""Muon (Jordan et al., 2024): the momentum of a weight matrix is made orthogonal before it is applied."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.9
LEAST_SIDE = 32  # a narrower matrix is left to AdamW
BLOCK_ROWS = 64  # on a CPU, making a whole matrix orthogonal takes longer than its gradient does
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
STEPS = 4
ADAM_SIZE = 0.2  # the usual root mean square of AdamW's update, so that one rate serves both


def hidden_matrices(model: nn.Module) -> set[Tensor]:
    """Those of linear, convolutional and recurrent layers. Tables and discriminators learn better by AdamW."""
    layers = nn.Linear | nn.Conv1d | nn.RNNBase | nn.RNNCellBase
    return {
        weight
        for name, layer in model.named_modules()
        if isinstance(layer, layers) and not name.startswith("discriminator")
        for weight in layer.parameters(recurse=False)
        if weight.ndim > 1 and min(weight.flatten(1).shape) >= LEAST_SIDE
    }


class Muon(torch.optim.AdamW):
    """Its first group is AdamW's, and its second holds the `matrices`."""

    def __init__(self, parameters: Iterable[nn.Parameter], matrices: Collection[Tensor], *adam: Any) -> None:
        weights = list(parameters)
        groups = [{"params": [p for p in weights if (p in matrices) == wanted]} for wanted in (False, True)]
        super().__init__(groups, *adam, fused=True)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        others, group = self.param_groups
        self.param_groups = [others]
        super().step()
        self.param_groups = [others, group]
        alike: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                alike[weight.shape].append(weight)
                if not self.state[weight]:  # AdamW loads no state that lacks a step
                    self.state[weight] = {"step": torch.zeros(()), "momentum": torch.zeros_like(weight)}
        for weights in alike.values():
            gradients: list[Any] = [weight.grad for weight in weights]
            momenta = [self.state[weight]["momentum"] for weight in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
            torch._foreach_lerp_(gradients, momenta, MOMENTUM)  # Nesterov's
            updates = orthogonal(torch.stack(gradients).flatten(2)).view(-1, *weights[0].shape)
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(weights, updates.unbind(), alpha=-group["lr"] * ADAM_SIZE)


def orthogonal(matrices: Tensor) -> Tensor:
    """(B, rows, columns) with about equal singular values in each block of rows, and a root mean square near 1."""
    rows = matrices.shape[1]
    x = matrices.view(-1, rows if rows % BLOCK_ROWS else BLOCK_ROWS, matrices.shape[2])
    tall = x.shape[1] > x.shape[2]
    gram = x.mT @ x if tall else x @ x.mT
    square = gram.diagonal(dim1=1, dim2=2).sum(1)[:, None, None] + 1e-24  # of the Frobenius norm
    factor = _inverse_root(gram / square) * (max(x.shape[1:]) / square).sqrt()
    return (x @ factor if tall else factor @ x).view(matrices.shape)


def _inverse_root(gram: Tensor) -> Tensor:
    """Roughly. Each Newton-Schulz step multiplies by a polynomial of the Gram matrix, so only that need be followed."""
    a, b, c = NEWTON_SCHULZ
    factors: list[Tensor] = []
    for _ in range(STEPS):
        gram = factors[-1] @ gram @ factors[-1] if factors else gram
        factors.append(torch.baddbmm(gram, gram, gram, beta=b, alpha=c))
        factors[-1].diagonal(dim1=1, dim2=2).add_(a)
    return reduce(torch.bmm, factors)
