"""Recurrent layers over padded batches, and a matrix that a loop applies many times."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from espnet_lite.layers.masks import length_mask, zero_padding


def run_bidirectional(rnn: nn.LSTM | nn.GRU, x: Tensor, lengths: Tensor) -> Tensor:
    """(B, T, D) to (B, T, 2 x hidden), each row over its own length, in float32, with zeros in the padding."""
    x, size = x.float(), x.shape[1]
    with torch.autocast(x.device.type, enabled=False):
        if not x.is_cpu:
            packed = pack_padded_sequence(x, lengths.cpu(), batch_first=True, enforce_sorted=False)
            return pad_packed_sequence(rnn(packed)[0], batch_first=True, total_length=size)[0]
        # A CPU is far slower on packed sequences, so each direction runs on its own, with the padding last.
        mask, steps = length_mask(lengths, size), torch.arange(size)
        backwards = torch.where(mask, lengths[:, None] - 1 - steps, steps)

        def flip(rows: Tensor) -> Tensor:
            return rows.gather(1, backwards[..., None].expand_as(rows))

        def one_way(rows: Tensor, weights: Any) -> Tensor:
            zero = rows.new_zeros(1, len(rows), rnn.hidden_size)
            settings = weights, True, 1, 0.0, torch.is_grad_enabled(), False, True
            if isinstance(rnn, nn.LSTM):
                return torch.lstm(rows, (zero, zero), *settings)[0]
            return torch.gru(rows, zero, *settings)[0]

        for ahead, back in zip(rnn.all_weights[::2], rnn.all_weights[1::2]):
            x = torch.cat([one_way(x, ahead), flip(one_way(flip(x), back))], -1)
        return zero_padding(x, mask)


class LoopMatrix:
    """offset + x @ weight.T, for use at every step of one pass through a loop.

    Autograd would form the weight's gradient at each step, from a few rows, and add it to the total. Here the
    steps' rows are kept, and the gradient is one large product at the end.
    """

    def __init__(self, weight: Tensor) -> None:
        self._tape: list[tuple[Tensor, Tensor]] = []
        self._deferred = torch.is_grad_enabled() and weight.requires_grad
        self._weight = _Gather.apply(weight, self._tape) if self._deferred else weight

    def __call__(self, x: Tensor, offset: Tensor) -> Tensor:
        if self._deferred:
            return _Step.apply(x, offset, self._weight, self._tape)
        return torch.addmm(offset, x, self._weight.T)


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, offset: Tensor, weight: Tensor, tape: list) -> Tensor:
        context.save_for_backward(x, weight)
        context.tape = tape
        return torch.addmm(offset, x, weight.T)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        x, weight = context.saved_tensors
        context.tape.append((x.detach(), gradient))
        return gradient @ weight, gradient, None, None


class _Gather(torch.autograd.Function):
    """Every step depends on this node, so its backward pass comes after all of theirs."""

    @staticmethod
    def forward(context: Any, weight: Tensor, tape: list) -> Tensor:
        context.tape = tape
        context.set_materialize_grads(False)
        return weight.view_as(weight)

    @staticmethod
    def backward(context: Any, unused: None) -> tuple[Tensor | None, None]:
        if not context.tape:
            return None, None
        inputs, gradients = (torch.cat(rows) for rows in zip(*context.tape))
        context.tape.clear()
        return gradients.T @ inputs, None
