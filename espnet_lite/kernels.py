"""All that is particular to a CPU: the quickest route for each product, convolution and recurrent layer.

torch gives float32 products to MKL, which lays the weights out anew at each call, and uses AVX-512 only on Intel's
CPUs. oneDNN, which torch has too, takes weights that were laid out once, and uses AVX-512 on any CPU. It builds a
kernel for each new shape, so small lengths are rounded up. With ESPNET_LITE_KERNELS=plain, each route is torch's own.
"""

import os
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.grad import conv2d_weight
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from espnet_lite import winograd

PLAIN = os.environ.get("ESPNET_LITE_KERNELS") == "plain"
WIDE_CPU = torch.backends.cpu.get_cpu_capability() == "AVX512"
LEAST_PACKED = 2**15  # weights; for fewer, calling oneDNN costs more than it saves
LEAST_DIVERTED = 2**28  # multiplications; only these repay a new kernel
LEAST_TILED = 512  # rows; for fewer, transforming the weights costs what Winograd's convolution saves
_LENGTH_STEP, _ROW_STEP = 64, 32
_CAN_PACK = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")


def _is_tuned(x: Tensor) -> bool:
    return x.is_cpu and not PLAIN and not torch.compiler.is_exporting() and not torch.jit.is_tracing()


def _goes_to_mkl(x: Tensor) -> bool:
    return _is_tuned(x) and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")


def _product_type(x: Tensor) -> torch.dtype:
    return torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype


def bfloat16_products() -> bool:
    """Whether autocast asks for bfloat16 on a CPU, and oneDNN can multiply it there."""
    return torch.is_autocast_enabled("cpu") and _CAN_PACK and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def spare_length(x: Tensor, length: int) -> int:
    """How much padding makes `length` one of few."""
    return -length % _LENGTH_STEP if _is_tuned(x) else 0


def fuses_attention(query: Tensor) -> bool:
    """On a CPU the fused kernel's backward pass is slower than plain products."""
    return not (_is_tuned(query) and query.requires_grad)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if WIDE_CPU and _CAN_PACK and _goes_to_mkl(x) and x.numel() * len(weight) >= LEAST_DIVERTED:
        return _Product.apply(x.reshape(-1, x.shape[-1]).contiguous(), weight, bias).view(*x.shape[:-1], -1)
    if (
        _is_tuned(x)
        and torch.is_autocast_enabled("cpu")
        and (spare := -(rows := x.numel() // x.shape[-1]) % _LENGTH_STEP)
    ):
        padded = F.pad(x.reshape(rows, -1).to(_product_type(x)), (0, 0, 0, spare))
        return F.linear(padded, weight, bias)[:rows].view(*x.shape[:-1], -1)
    return F.linear(x, weight, bias)


class _Product(torch.autograd.Function):
    """`linear` of rows, by oneDNN."""

    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(rows, weight)
        return torch.ops.mkldnn._linear_pointwise(rows, weight.contiguous(), bias, "none", [], "")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (rows, weight), wanted, gradient = context.saved_tensors, context.needs_input_grad, gradient.contiguous()
        return (
            _Product.apply(gradient, weight.T, None) if wanted[0] else None,
            outer_sum(gradient, rows) if wanted[1] else None,
            gradient.sum(0) if wanted[2] else None,
        )


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, packed: "Packed | None") -> Tensor:
    """(B, L + width - 1, inputs) to (B, L, outputs), by Conv1d's `weight`."""
    width, length = weight.shape[2], x.shape[1] - weight.shape[2] + 1
    if width > 1:
        if PLAIN:
            return F.conv1d(x.mT, weight, bias).mT
        if _goes_to_mkl(x) and torch.is_grad_enabled() and len(x) * length >= LEAST_TILED and winograd.suits(width):
            return winograd.convolve(x, weight, bias, linear)
        if not x.is_cpu or (WIDE_CPU and _goes_to_mkl(x) and not packed):  # the padded utterances go end to end
            return _convolve_rows(x.flatten(0, 1), weight, bias).unflatten(0, (len(x), -1))[:, :length]
        # Otherwise one matrix product is quicker than the convolution library.
        if _is_tuned(x):
            x = _Windows.apply(x.to(_product_type(x)), width)
        else:  # ONNX Runtime copies them once
            x = x[:, torch.arange(length)[:, None] + torch.arange(width)].flatten(2)
    return packed(x, bias) if packed else linear(x, as_matrix(weight), bias)


class _Windows(torch.autograd.Function):
    """(B, L + width - 1, D) to (B, L, width x D), in one copy."""

    @staticmethod
    def forward(context: Any, x: Tensor, width: int) -> Tensor:
        context.width = width
        return x.flatten(1).unfold(1, width * x.shape[2], x.shape[2]).contiguous()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        first, *others = gradient.chunk(context.width, 2)
        total = F.pad(first, (0, 0, 0, len(others)))
        for start, part in enumerate(others, 1):
            total[:, start : start + part.shape[1]].add_(part)
        return total, None


def as_matrix(weight: Tensor) -> Tensor:
    return weight.flatten(1) if weight.ndim == 2 or weight.shape[2] == 1 else weight.mT.flatten(1)


def bidirectional(rnn: nn.LSTM | nn.GRU, x: Tensor, lengths: Tensor) -> Tensor:
    """(B, T, D) to (B, T, 2 x hidden), each row over its own length, in float32, with zeros in the padding."""
    x, size = x.float(), x.shape[1]
    with torch.autocast(x.device.type, enabled=False):
        if not x.is_cpu and rnn.num_layers == 1:
            return _with_both_paddings(rnn, x, lengths)
        if not _is_tuned(x):
            packed = pack_padded_sequence(x, lengths.cpu(), batch_first=True, enforce_sorted=False)
            return pad_packed_sequence(rnn(packed)[0], batch_first=True, total_length=size)[0]
        # A CPU is far slower on packed sequences, so each direction runs on its own, with the padding last.
        mask = (steps := torch.arange(size)) < lengths[:, None]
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
        return x * mask[..., None].float()


def _with_both_paddings(rnn: nn.LSTM | nn.GRU, x: Tensor, lengths: Tensor) -> Tensor:
    """Packing would wait for a GPU. So each row is given twice, and for the way back its padding comes first."""
    steps = torch.arange(size := x.shape[1], device=x.device)

    def rolled(rows: Tensor, by: Tensor) -> Tensor:
        return rows.gather(1, ((steps + by[:, None]) % size)[..., None].expand_as(rows))

    ahead, back = rnn(torch.cat([x, rolled(x, lengths)]))[0].chunk(2)
    both = torch.cat([ahead.chunk(2, -1)[0], rolled(back.chunk(2, -1)[1], -lengths)], -1)
    return both * (steps < lengths[:, None])[..., None]


def outer_sum(a: Tensor, b: Tensor) -> Tensor:
    """a.T @ b, for long (N, outputs) and (N, inputs): the gradient of a weight."""
    if not (WIDE_CPU and _goes_to_mkl(a) and a.numel() * b.shape[1] >= LEAST_DIVERTED):
        return a.T @ b
    of_outputs, image = (rows[None, None].permute(0, 3, 1, 2) for rows in (a, b))
    # On one thread, torch gives oneDNN a width of 1 only if it is dilated, which on a height of 1 changes nothing.
    dilation = 2 if torch.get_num_threads() == 1 else 1
    return conv2d_weight(image, (a.shape[1], b.shape[1], 1, 1), of_outputs, dilation=(dilation, 1)).flatten(1)


def _convolve_rows(rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """(N, inputs) to (N, outputs), each from the rows that begin at it, by Conv1d's `weight`.

    They go to oneDNN as one channels-last image, whose length is rounded up so that it meets few shapes.
    """
    image = F.pad(rows, (0, 0, 0, -len(rows) % _LENGTH_STEP + weight.shape[2] - 1))[None, None].permute(0, 3, 1, 2)
    return F.conv2d(image, weight[:, :, None], bias).permute(0, 2, 3, 1).flatten(0, 2)[: len(rows)]


class Packed:
    """x @ weight.T + bias with no gradient, for a weight that is used many times and does not change."""

    def __init__(self, weight: Tensor, bfloat16: bool = False) -> None:
        self._weight, self._laid_out = weight.detach(), None
        if _CAN_PACK and _goes_to_mkl(weight) and weight.numel() >= LEAST_PACKED:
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
    """A layer whose work is one product with its `weight`."""

    weight: Any
    packed: Packed | None = None


class Linear(nn.Linear, Packable):
    def forward(self, x: Tensor) -> Tensor:
        packed = self.packed
        return packed(x, self.bias) if packed else linear(x, self.weight, self.bias)


def pack(model: nn.Module) -> None:
    """Lay out the weights of a model that will only speak from now on."""
    for layer in model.modules():
        if isinstance(layer, Packable):
            layer.packed = Packed(as_matrix(layer.weight))
