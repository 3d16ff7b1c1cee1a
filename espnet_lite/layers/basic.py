"""Convolution, batch norm and dropout over (B, T, D), in which padding has no effect."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from espnet_lite.errors import require
from espnet_lite.kernels import Linear, Packable, convolve
from espnet_lite.layers.masks import zero_padding


def require_odd(options: object, *names: str) -> None:
    for name in names:
        width = getattr(options, name)
        require(width % 2, f"{name} must be odd, so that the convolution is centred, not {width}.")


def constant(values: np.ndarray) -> Tensor:
    """A buffer that is not stored."""
    return nn.Buffer(torch.tensor(values, dtype=torch.float32), persistent=False)


def fixed_linear(matrix: np.ndarray, bias: np.ndarray | None = None) -> Linear:
    """x @ matrix + bias."""
    layer = Linear(matrix.shape[0], matrix.shape[1], bias is not None, device="meta")
    given = {"weight": matrix.T} | ({} if bias is None else {"bias": bias})
    layer.load_state_dict({name: torch.tensor(x, dtype=torch.float32) for name, x in given.items()}, assign=True)
    return layer


class Conv(nn.Conv1d, Packable):
    """Keeps the length. An even width looks one further ahead than back; a causal one only looks back."""

    def __init__(self, inputs: int, outputs: int, width: int, bias: bool = True, causal: bool = False) -> None:
        super().__init__(inputs, outputs, width, bias=bias)
        self.behind = width - 1 if causal else (width - 1) // 2

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        if (width := self.kernel_size[0]) > 1:
            x = F.pad(x if mask is None else zero_padding(x, mask), (0, 0, self.behind, width - 1 - self.behind))
        return convolve(x, self.weight, self.bias, self.packed)


class BatchNorm(nn.BatchNorm1d):
    """Takes its statistics from real positions only."""

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        rows = x.flatten(0, 1)
        if not self.training or mask is None:
            return super().forward(rows).view_as(x)
        if not x.is_cpu:
            return self._by_weights(rows.float(), mask.flatten()[:, None].float()).to(x.dtype).view_as(x)
        real = mask.flatten().nonzero()[:, 0]
        if len(real) == 1:  # one position has no variance
            real = real.repeat(2)
        return torch.zeros_like(rows).index_copy(0, real, super().forward(rows[real])).view_as(x)

    def _by_weights(self, rows: Tensor, real: Tensor) -> Tensor:
        """The same without picking the rows out, for which the host would wait on a GPU."""
        assert self.running_mean is not None and self.running_var is not None and self.momentum is not None
        count = real.sum()
        centred = (rows - (mean := (rows * real).sum(0) / count)) * real
        variance = centred.square().sum(0) / count
        self.running_mean.lerp_(mean.detach(), self.momentum)
        self.running_var.lerp_(variance.detach() * count / (count - 1).clamp_min(1), self.momentum)
        self.get_buffer("num_batches_tracked").add_(1)
        return torch.addcmul(self.bias * real, centred, self.weight * (variance + self.eps).rsqrt())


class Dropout(nn.Dropout):
    """On a CPU, random numbers cost as much as a matrix product; here each serves four elements."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return x
        return x * keep_mask(x, self.p).div_(1 - self.p)


def keep_mask(like: Tensor, rate: float) -> Tensor:
    """Zeros with probability `rate`, otherwise ones, in the shape and type of `like`."""
    words = torch.empty((like.numel() + 3) // 4, dtype=torch.int64, device=like.device).random_(-(2**63), None)
    draws = words.view(torch.int16)[: like.numel()].view(like.shape)
    return draws.ge_(min(round(rate * 65536) - 32768, 32767)).to(like.dtype)


class _ReluDropout(torch.autograd.Function):
    """Its output shows what was dropped, so no mask is kept."""

    @staticmethod
    def forward(context: Any, x: Tensor, rate: float) -> Tensor:
        y, context.scale = keep_mask(x, rate), 1 / (1 - rate)
        context.save_for_backward(torch.addcmul(x.new_zeros(()), x, y, value=context.scale, out=y).relu_())
        return y

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return torch.ops.aten.threshold_backward(gradient, *context.saved_tensors, 0).mul_(context.scale), None


class ConvBlock(nn.Sequential):
    """A sequence whose convolutions and batch norms are given the mask. A ReLU and its dropout run as one."""

    def forward(self, x: Tensor, mask: Tensor | None = None) -> Tensor:
        layers = [layer for layer in self if not isinstance(layer, Dropout) or (layer.training and layer.p)]
        while layers:
            layer = layers.pop(0)
            if isinstance(layer, nn.ReLU) and layers and isinstance(layers[0], Dropout):
                x = _ReluDropout.apply(x, layers.pop(0).p)
            else:
                x = layer(x, mask) if isinstance(layer, Conv | BatchNorm | ConvBlock) else layer(x)
        return x
