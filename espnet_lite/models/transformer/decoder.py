"""The Transformer's decoder: all steps at once for training, or one at a time from a cache."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from espnet_lite.layers.basic import Dropout
from espnet_lite.layers.embeddings import sinusoids
from espnet_lite.layers.prenet import Prenet, PrenetNoise
from espnet_lite.models.stopping import length_limits, pad_steps
from espnet_lite.models.structures import InferenceOptions
from espnet_lite.models.transformer.blocks import EPSILON, Cache, DecoderBlock
from espnet_lite.models.transformer.options import TransformerOptions

PADDING, SPEECH, END = range(3)  # the stop classes


class Decoder(nn.Module):
    def __init__(self, odim: int, o: TransformerOptions) -> None:
        super().__init__()
        self.options, self.odim = o, odim
        self.prenet = Prenet(odim, 2, o.d_prenet, o.decoder_prenet_dropout)
        self.into = nn.Linear(o.d_prenet, o.d_decoder)
        self.alpha, self.dropout = nn.Parameter(torch.ones(())), Dropout(o.dropout)
        self.blocks: Any = nn.ModuleList(DecoderBlock(o) for _ in range(o.decoder_layers))
        self.norm = nn.LayerNorm(o.d_decoder, EPSILON)
        self.feat_out = nn.Linear(o.d_decoder, o.max_reduction_factor * odim)
        self.stop = nn.Linear(odim, 3)

    def teacher_forced(
        self, inputs: Tensor, memory: Tensor, mask: Tensor, r: int, own: list[Tensor] | None, text: list[Tensor] | None
    ) -> Tensor:
        """Each step's previous frame (B, N, odim) to (B, N x r, odim). The lists collect attention."""
        steps = torch.arange(inputs.shape[1], device=inputs.device)
        x, causal = self._enter(inputs, steps * r, None), steps[:, None] >= steps
        for block in self.blocks:
            x = block.attend_to_itself(x, causal, own)
            x = block.transform(block.attend_to_text(x, block.source.read(memory), mask[:, None, None], text))
        return self._leave(x, r)

    def free(
        self, memory: Tensor, mask: Tensor, r: int, options: InferenceOptions, seeds: Sequence[int] | None
    ) -> tuple[list[Tensor], list[int], list[bool]]:
        """Padded frames, stop probabilities and attention (B, N, layers, heads, T); lengths; who stopped itself."""
        size, device = len(memory), memory.device
        fewest, most = length_limits(mask.sum(1), options)
        fewest = [max(1, low) for low in fewest]
        most = [max(low, high) for low, high in zip(fewest, most)]
        texts, caches = [block.source.read(memory) for block in self.blocks], [Cache() for _ in self.blocks]
        noise, active, rows = (
            PrenetNoise(self.prenet, seeds, device),
            list(range(size)),
            torch.arange(size, device=device),
        )
        frame, place = memory.new_full((size, self.odim), self.options.mel_start_value), torch.zeros_like(rows)
        lengths, stopped = [0] * size, [False] * size
        made: list[tuple[Tensor, ...]] = []
        while active:
            first, weights = len(made) * r, list[Tensor]()
            x = self._enter(frame, rows.new_tensor([first]), noise.at(len(made), rows))[:, None]
            for block, text, cache, allowed in zip(self.blocks, texts, caches, self._windows(mask, place)):
                x = block.attend_to_itself(x, None, None, cache)
                x = block.transform(block.attend_to_text(x, text, allowed, weights))
            frames, attention = self._leave(x, r), torch.stack(weights, 1)[:, :, :, 0]
            ends = self.stop(frames).softmax(-1)[..., END]
            made.append((rows, frames, ends, attention[:, None]))
            frame, place = frames[:, -1], self.guided(attention[:, -1:]).mean((1, 2)).argmax(1)
            for row, chances in zip(active, ends.tolist()):
                hits = (
                    f for f, p in enumerate(chances, first) if fewest[row] <= f <= most[row] and p >= options.threshold
                )
                if (hit := next(hits, None)) is not None or first + r >= most[row]:
                    lengths[row], stopped[row] = hit or most[row], hit is not None
            going = [index for index, row in enumerate(active) if not lengths[row]]
            if len(going) < len(active):
                kept = rows.new_tensor(going)
                active, texts = [active[index] for index in going], [text.rows(kept) for text in texts]
                rows, frame, place, mask = rows[kept], frame[kept], place[kept], mask[kept]
                for cache in caches:
                    cache.keep(kept)
        return pad_steps(made, size), lengths, stopped

    def guided(self, attention: Tensor) -> Tensor:
        """The guided ones of (B, layers, heads, ...)."""
        return attention[
            :, -self.options.num_layers_applied_guided_attn :, : self.options.num_heads_applied_guided_attn
        ]

    def _windows(self, mask: Tensor, place: Tensor) -> Sequence[Tensor]:
        """For each block, the tokens that its heads may attend to, given where the last step was in the text."""
        o = self.options
        if not o.guided_window:
            return [mask[:, None, None]] * o.decoder_layers
        ahead = torch.arange(mask.shape[1], device=mask.device) - place[:, None]
        allowed = mask[:, None, None].repeat(1, o.decoder_layers, o.n_heads, 1)
        self.guided(allowed).logical_and_(((ahead >= -1) & (ahead <= o.guided_window))[:, None, None])
        return allowed[:, :, :, None].unbind(1)

    def _enter(self, frames: Tensor, positions: Tensor, scales: Any) -> Tensor:
        """Positions count frames, so they keep their meaning when r changes."""
        x = self.into(self.prenet(frames, scales))
        return self.dropout(x * x.shape[-1] ** 0.5 + self.alpha * sinusoids(positions, x.shape[-1]))

    def _leave(self, x: Tensor, r: int) -> Tensor:
        used = slice(r * self.odim)
        frames = nn.functional.linear(self.norm(x), self.feat_out.weight[used], self.feat_out.bias[used])
        return frames.float().view(len(x), -1, self.odim)
