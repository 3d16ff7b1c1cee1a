"""The feed-forward Transformer stack of FastSpeech's encoder and decoder."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from espnet_lite.kernels import Linear
from espnet_lite.layers.attention import attend, mask_bias
from espnet_lite.layers.basic import Conv, ConvBlock, Dropout
from espnet_lite.layers.embeddings import PositionalEncoding
from espnet_lite.layers.masks import if_padded
from espnet_lite.models.fastspeech.options import FastSpeechOptions


@dataclass(frozen=True)
class StackShape:
    width: int
    layers: int
    units: int
    kernel: int
    heads: int  # 0 is no attention
    normalize_before: bool
    concat_after: bool
    alpha: float | None  # None is the plain form of the position codes
    dropout: float
    positional_dropout: float
    attention_dropout: float


def encoder_shape(o: FastSpeechOptions) -> StackShape:
    return StackShape(
        width=o.adim,
        layers=o.elayers,
        units=o.eunits,
        kernel=o.positionwise_conv_kernel_size if o.positionwise_layer_type == "conv1d" else 1,
        heads=o.aheads if o.use_encoder_attention else 0,
        normalize_before=o.encoder_normalize_before,
        concat_after=o.encoder_concat_after,
        alpha=o.initial_encoder_alpha if o.use_scaled_pos_enc else None,
        dropout=o.transformer_enc_dropout_rate,
        positional_dropout=o.transformer_enc_positional_dropout_rate,
        attention_dropout=o.transformer_enc_attn_dropout_rate,
    )


def decoder_shape(o: FastSpeechOptions) -> StackShape:
    return StackShape(
        width=o.ddim,
        layers=o.dlayers,
        units=o.dunits,
        kernel=encoder_shape(o).kernel,
        heads=o.aheads if o.use_decoder_attention else 0,
        normalize_before=o.decoder_normalize_before,
        concat_after=o.decoder_concat_after,
        alpha=o.initial_decoder_alpha if o.use_scaled_pos_enc else None,
        dropout=o.transformer_dec_dropout_rate,
        positional_dropout=o.transformer_dec_positional_dropout_rate,
        attention_dropout=o.transformer_dec_attn_dropout_rate,
    )


class Stack(nn.Module):
    def __init__(self, shape: StackShape) -> None:
        super().__init__()
        # Convolutions know where their neighbours are; only attention needs to be told.
        self.positions = PositionalEncoding(shape.positional_dropout, shape.alpha) if shape.heads else None
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(shape.width) if shape.normalize_before else nn.Identity()

    def forward(self, x: Tensor, mask: Tensor, weights: list[Tensor] | None = None) -> Tensor:
        """If `weights` is given, each block's attention (B, heads, T, T) is appended to it."""
        if self.positions:
            x = self.positions(x)
        for block in self.blocks:
            x = block(x, mask, weights)
        return self.norm(x)


class Block(nn.Module):
    def __init__(self, shape: StackShape) -> None:
        super().__init__()
        self.before = shape.normalize_before
        self.attention = SelfAttention(shape) if shape.heads else None
        if self.attention:
            self.attention_norm = nn.LayerNorm(shape.width)
        self.feed_forward = ConvBlock(
            Conv(shape.width, shape.units, shape.kernel),
            nn.ReLU(),
            Dropout(shape.dropout),
            Conv(shape.units, shape.width, 1),
            Dropout(shape.dropout),
        )
        self.feed_forward_norm = nn.LayerNorm(shape.width)

    def forward(self, x: Tensor, mask: Tensor, weights: list[Tensor] | None) -> Tensor:
        if self.before:
            if self.attention:
                x = x + self.attention(self.attention_norm(x), mask, weights)
            return x + self.feed_forward(self.feed_forward_norm(x), if_padded(mask))
        if self.attention:
            x = self.attention_norm(x + self.attention(x, mask, weights))
        return self.feed_forward_norm(x + self.feed_forward(x, if_padded(mask)))


class SelfAttention(nn.Module):
    def __init__(self, shape: StackShape) -> None:
        super().__init__()
        self.heads, self.rate = shape.heads, shape.attention_dropout
        self.query, self.key, self.value, self.out = (Linear(shape.width, shape.width) for _ in range(4))
        self.concat = Linear(2 * shape.width, shape.width) if shape.concat_after else None
        self.dropout = Dropout(shape.dropout)

    def forward(self, x: Tensor, mask: Tensor, weights: list[Tensor] | None) -> Tensor:
        q, k, v = (f(x).unflatten(-1, (self.heads, -1)).transpose(1, 2) for f in (self.query, self.key, self.value))
        mixed = attend(q, k, v, mask_bias(mask)[:, None, None], weights, self.rate * self.training)
        if weights is not None:
            weights[-1] = weights[-1] * mask[:, None, :, None]
        y = self.out(mixed.transpose(1, 2).flatten(2))
        return self.concat(torch.cat([x, y], -1)) if self.concat else self.dropout(y)
