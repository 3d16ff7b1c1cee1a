"""Matrix products by the quickest route that a CPU has.

torch gives float32 products to MKL, which lays the weights out anew at each call, and uses AVX-512 only on Intel's
CPUs. oneDNN, which torch has too, takes weights that were laid out once, and uses AVX-512 on any CPU.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.grad import conv2d_weight

WIDE_CPU = torch.backends.cpu.get_cpu_capability() == "AVX512"
LEAST_PACKED = 2**15  # weights; for fewer, calling oneDNN costs more than it saves
LEAST_DIVERTED = 2**28  # multiplications; oneDNN builds a kernel for each new shape, which only these repay
_LENGTH_STEP, _ROW_STEP = 64, 32
_CAN_PACK = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")


def is_plain_cpu(x: Tensor) -> bool:
    """Whether a product of `x` would go to MKL."""
    return (
        x.is_cpu
        and not (torch.is_autocast_enabled("cpu") or torch.compiler.is_exporting())
        and x.dtype == torch.float32
    )


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """F.linear."""
    if WIDE_CPU and is_plain_cpu(x) and x.numel() * len(weight) >= LEAST_DIVERTED:
        return convolve_rows(x.flatten(0, -2), weight[..., None], bias).unflatten(0, x.shape[:-1])
    return F.linear(x, weight, bias)


def outer_sum(a: Tensor, b: Tensor) -> Tensor:
    """a.T @ b, for long (N, outputs) and (N, inputs): the gradient of a weight."""
    if not (WIDE_CPU and is_plain_cpu(a) and a.numel() * b.shape[1] >= LEAST_DIVERTED):
        return a.T @ b
    of_outputs, image = (rows[None, None].permute(0, 3, 1, 2) for rows in (a, b))
    return conv2d_weight(image, (a.shape[1], b.shape[1], 1, 1), of_outputs).flatten(1)


def convolve_rows(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """(N, inputs) to (N, outputs), each from the rows that begin at it, by Conv1d's `weight`.

    They go to oneDNN as one channels-last image, whose length is rounded up so that it meets few shapes.
    """
    spare = -len(rows) % _LENGTH_STEP + weight.shape[2] - 1
    image = (F.pad(rows, (0, 0, 0, spare)) if spare else rows)[None, None].permute(0, 3, 1, 2)
    return F.conv2d(image, weight[:, :, None], bias).permute(0, 2, 3, 1).flatten(0, 2)[: len(rows)]


class Packed:
    """x @ weight.T + bias with no gradient, for a weight that is used many times and does not change."""

    def __init__(self, weight: Tensor, bfloat16: bool = False) -> None:
        self._weight, self._laid_out = weight.detach(), None
        if _CAN_PACK and is_plain_cpu(weight) and weight.numel() >= LEAST_PACKED:
            stored = self._weight.to(torch.bfloat16 if bfloat16 else torch.float32).contiguous()
            self._multiply, self._bfloat16 = torch.ops.mkldnn._linear_pointwise.default, bfloat16
            self._laid_out = torch.ops.mkldnn._reorder_linear_weight(stored, 16)

    def __call__(self, x: Tensor, bias: Tensor | None = None) -> Tensor:
        """With bfloat16 weights, there must be no bias."""
        if self._laid_out is None:
            return F.linear(x, self._weight, bias)
        # oneDNN keeps a kernel for each number of rows, so a long text would fill the memory with them.
        if (rows := x.numel() // x.shape[-1]) > _ROW_STEP and rows % _ROW_STEP:
            return self(F.pad(x.reshape(rows, -1), (0, 0, 0, -rows % _ROW_STEP)), bias)[:rows].view(*x.shape[:-1], -1)
        if self._bfloat16:
            return self._multiply(x.bfloat16(), self._laid_out, None, "none", [], "").float()
        return self._multiply(x, self._laid_out, bias, "none", [], "")


class Packable(nn.Module):
    """A layer whose work is one product."""

    packed: Packed | None = None

    def matrix(self) -> Tensor:
        raise NotImplementedError


class Linear(nn.Linear, Packable):
    def matrix(self) -> Tensor:
        return self.weight

    def forward(self, x: Tensor) -> Tensor:
        packed = self.packed
        return packed(x, self.bias) if packed else product(x, self.weight, self.bias)


def pack(model: nn.Module) -> None:
    """Lay out the weights of a model that will only speak from now on."""
    for layer in model.modules():
        if isinstance(layer, Packable):
            layer.packed = Packed(layer.matrix())
