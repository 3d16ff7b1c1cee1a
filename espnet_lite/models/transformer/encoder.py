"""Tokens and tones to the memory that the decoder attends to."""

from typing import Any

import torch
from torch import Tensor, nn

from espnet_lite.layers.attention import mask_bias
from espnet_lite.layers.basic import Conv, ConvBlock, Dropout
from espnet_lite.layers.embeddings import TokenEmbedding, sinusoids
from espnet_lite.models.conditioning import Speakers, Tones
from espnet_lite.models.structures import Batch
from espnet_lite.models.transformer.blocks import EPSILON, EncoderBlock
from espnet_lite.models.transformer.options import TransformerOptions


class Encoder(nn.Module):
    def __init__(self, idim: int, o: TransformerOptions) -> None:
        super().__init__()
        width = o.d_encoder
        self.embed = TokenEmbedding(idim, width, o.token_features)
        self.tones = Tones(o.n_tones, width) if o.n_tones else None
        with torch.no_grad():
            (self.embed.weight[1:] if self.embed.traits is None else self.embed.traits).uniform_(-0.05, 0.05)
            if self.tones:
                self.tones.weight[1:].uniform_(-0.005, 0.005)
        self.convs = nn.ModuleList(
            ConvBlock(nn.LayerNorm(width, EPSILON), Conv(width, width, 5), nn.ReLU(), Dropout(o.dropout))
            for _ in range(o.encoder_conv_layers)
        )
        self.alpha, self.dropout = nn.Parameter(torch.ones(())), Dropout(o.dropout)
        self.blocks: Any = nn.ModuleList(EncoderBlock(width, o) for _ in range(o.encoder_layers))
        self.norm = nn.LayerNorm(width, EPSILON)
        self.speakers = Speakers(o, width, o.spk_embed_integration_type)

    def forward(self, batch: Batch, weights: list[Tensor] | None = None) -> Tensor:
        """(B, T, d_encoder)."""
        x, mask = self.embed(batch.xs), batch.token_mask
        x = (x + self.tones.of(batch) if self.tones else x) * x.shape[2] ** 0.5
        for conv in self.convs:
            x = x + conv(x, mask)
        x = self.dropout(x + self.alpha * sinusoids(torch.arange(x.shape[1], device=x.device), x.shape[2]))
        for block in self.blocks:
            x = block.transform(block.attend_to_itself(x, mask_bias(mask)[:, None, None], weights))
        return self.speakers(self.norm(x), batch)
