"""The Transformer's pre-norm blocks, and its attention with DropHead (arXiv 2004.13342)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from espnet_lite.kernels import Linear
from espnet_lite.layers.attention import attend
from espnet_lite.layers.basic import ConvBlock, Dropout
from espnet_lite.models.transformer.options import TransformerOptions

EPSILON = 1e-6


class Keys(NamedTuple):
    """A source as one attention reads it: both are (B, heads, positions, width / heads)."""

    keys: Tensor
    values: Tensor


class Attention(nn.Module):
    """Its output map reads the query's input beside the heads."""

    def __init__(self, width: int, source_width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.dropped = heads, 0
        self.query = Linear(width, width)
        self.key, self.value = Linear(source_width, width), Linear(source_width, width)
        self.out = Linear(2 * width, width)

    def read(self, source: Tensor) -> Keys:
        return Keys(self._split(self.key(source)), self._split(self.value(source)))

    def forward(self, x: Tensor, source: Keys, bias: Tensor | None, weights: list[Tensor] | None = None) -> Tensor:
        """`bias` is added to the scores, (B, heads, queries, keys). The weights are appended to `weights`, if given."""
        mixed = attend(self._split(self.query(x)), *source, bias, weights)
        if self.training and self.dropped:
            kept = torch.rand(len(x), self.heads, 1, 1, device=x.device).argsort(1) >= self.dropped
            mixed = mixed * (kept.to(mixed.dtype) * (self.heads / max(self.heads - self.dropped, 1)))
        return self.out(torch.cat([x.to(mixed.dtype), mixed.transpose(1, 2).flatten(2)], -1))

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)


class EncoderBlock(nn.Module):
    def __init__(self, width: int, o: TransformerOptions) -> None:
        super().__init__()
        self.own_norm, self.own = nn.LayerNorm(width, EPSILON), Attention(width, width, o.n_heads)
        self.feed_forward = ConvBlock(
            nn.LayerNorm(width, EPSILON),
            Linear(width, o.d_ffn),
            nn.ReLU(),
            Dropout(o.dropout),
            Linear(o.d_ffn, width),
        )
        self.dropout = Dropout(o.dropout)

    def attend_to_itself(self, x: Tensor, bias: Tensor, weights: list[Tensor] | None) -> Tensor:
        normed = self.own_norm(x)
        return x + self.dropout(self.own(normed, self.own.read(normed), bias, weights))

    def transform(self, x: Tensor) -> Tensor:
        return x + self.dropout(self.feed_forward(x))


class DecoderBlock(EncoderBlock):
    def __init__(self, o: TransformerOptions) -> None:
        super().__init__(o.d_decoder, o)
        self.source_norm, self.source = (
            nn.LayerNorm(o.d_decoder, EPSILON),
            Attention(o.d_decoder, o.d_encoder, o.n_heads),
        )

    def attend_to_text(self, x: Tensor, text: Keys, bias: Tensor, weights: list[Tensor] | None) -> Tensor:
        return x + self.dropout(self.source(self.source_norm(x), text, bias, weights))
