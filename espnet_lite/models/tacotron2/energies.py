"""The attention's energies, v . tanh(keys + query + location), with a gradient made by hand.

The tanh has (B, T, adim) values at every step. Autograd would keep them all, and pass over them a dozen times.
Here they are made again in the backward pass, in one buffer that stays in the cache, and the gradients of what all
steps share are added up in place.

As tanh(x) is 2 sigmoid(2x) - 1, the work is done by the quicker sigmoid. The energies lack a constant, which a
softmax does not see.
"""

from typing import Any

import torch
from torch import Tensor


class Energies:
    def __init__(self, keys: Tensor, location: Tensor, vector: Tensor) -> None:
        """`keys` are (B, T, adim), `location` is (filter width, adim), and `vector` (adim,)."""
        keys, location, vector = 2 * keys, 2 * location, 2 * vector
        self._work = _Work(keys.detach(), location.detach(), vector.detach())
        self._link = _Shared.apply(keys, location, vector, self._work) if torch.is_grad_enabled() else None

    def __call__(self, query: Tensor, nearby: Tensor) -> Tensor:
        """`query` is (B, adim), and `nearby` (B, T, filter width). Returns (B, T)."""
        query = 2 * query
        if self._link is None:
            return self._work.squashed(query, nearby) @ self._work.vector
        return _Step.apply(query, nearby.contiguous(), self._link, self._work)

    def keep(self, rows: Tensor) -> None:
        self._work = _Work(self._work.keys[rows], self._work.location, self._work.vector)


class _Work:
    def __init__(self, keys: Tensor, location: Tensor, vector: Tensor) -> None:
        self.keys, self.location, self.vector, self._buffer = keys, location, vector, torch.empty_like(keys)
        self.totals: list[Tensor] = []  # the gradients so far; those of keys and location lack the factor `vector`

    def squashed(self, query: Tensor, nearby: Tensor) -> Tensor:
        torch.add(self.keys, query[:, None], out=self._buffer)
        self._buffer.flatten(0, 1).addmm_(nearby.flatten(0, 1), self.location)
        return self._buffer.sigmoid_()


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, query: Tensor, nearby: Tensor, link: Tensor, work: _Work) -> Tensor:
        context.save_for_backward(query, nearby)
        context.work = work
        return work.squashed(query, nearby) @ work.vector

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (query, nearby), work = context.saved_tensors, context.work
        work.totals = work.totals or [torch.zeros_like(part) for part in (work.keys, work.location, work.vector)]
        of_keys, of_location, of_vector = work.totals
        hidden = work.squashed(query, nearby)
        of_vector.add_(gradient.flatten() @ hidden.flatten(0, 1))
        slope = torch.ops.aten.sigmoid_backward.grad_input(
            gradient[..., None].expand_as(hidden), hidden, grad_input=hidden
        )
        of_keys.add_(slope)
        of_location.addmm_(nearby.flatten(0, 1).T, slope.flatten(0, 1))
        return slope.sum(1) * work.vector, slope @ (work.location * work.vector).T, None, None


class _Shared(torch.autograd.Function):
    """Every step depends on this node, so its backward pass comes after all of theirs."""

    @staticmethod
    def forward(context: Any, keys: Tensor, location: Tensor, vector: Tensor, work: _Work) -> Tensor:
        context.work = work
        context.set_materialize_grads(False)
        return keys.new_zeros(())

    @staticmethod
    def backward(context: Any, unused: None) -> tuple[Tensor | None, ...]:
        work = context.work
        if not work.totals:
            return None, None, None, None
        (of_keys, of_location, of_vector), work.totals = work.totals, []
        return of_keys * work.vector, of_location * work.vector, of_vector, None
