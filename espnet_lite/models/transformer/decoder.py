"""The Transformer's decoder: all steps at once for training, or one at a time from a cache."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from espnet_lite.kernels import Linear
from espnet_lite.layers.attention import mask_bias
from espnet_lite.layers.basic import Dropout
from espnet_lite.layers.embeddings import sinusoids
from espnet_lite.layers.prenet import Prenet, PrenetNoise
from espnet_lite.models.stopping import StoppingOptions, length_limits, pad_steps
from espnet_lite.models.transformer.blocks import EPSILON, DecoderBlock
from espnet_lite.models.transformer.feedback import Feedback, Place
from espnet_lite.models.transformer.options import TransformerOptions
from espnet_lite.models.transformer.stepping import BlockStepper

PADDING, SPEECH, END = range(3)  # the stop classes


class Decoder(nn.Module):
    def __init__(self, odim: int, o: TransformerOptions) -> None:
        super().__init__()
        self.options, self.odim = o, odim
        self.prenet = Prenet(odim, 2, o.d_prenet, o.decoder_prenet_dropout)
        self.into = Linear(o.d_prenet, o.d_decoder)
        self.alpha, self.dropout = nn.Parameter(torch.ones(())), Dropout(o.dropout)
        self.feedback = Feedback(o) if o.use_place_feedback else None
        self.scale = o.d_decoder**0.5 if o.scale_prenet else 1.0
        self.blocks: Any = nn.ModuleList(DecoderBlock(o) for _ in range(o.decoder_layers))
        self.norm = nn.LayerNorm(o.d_decoder, EPSILON)
        self.feat_out = Linear(o.d_decoder, o.max_reduction_factor * odim)
        self.stop = Linear(odim, 3)

    def teacher_forced(
        self,
        inputs: Tensor,
        memory: Tensor,
        mask: Tensor,
        r: int,
        durations: Tensor | None,
        weights: dict[str, list[Tensor]],
    ) -> Tensor:
        """Each step's previous frame (B, N, odim) to (B, N x r, odim). `weights` may collect decoder and source."""
        steps, place = torch.arange(inputs.shape[1], device=inputs.device), None
        if self.feedback and durations is not None:
            place = Place.of_durations(durations, mask.sum(1), len(steps), r)
        elif self.feedback:
            place = self._own_places(inputs, memory, mask, r)
        x, biases = self._enter(inputs, steps * r, (), memory, mask, place)
        for block, bias in zip(self.blocks, biases):
            x = block.attend_to_itself(x, mask_bias(steps[:, None] >= steps), weights.get("decoder"))
            x = block.transform(block.attend_to_text(x, block.source.read(memory), bias, weights.get("source")))
        return self._leave(x, r)

    @torch.no_grad()
    def generate(
        self, memory: Tensor, mask: Tensor, r: int, options: StoppingOptions, seeds: Sequence[int] | None
    ) -> tuple[list[Tensor], list[int], list[bool]]:
        """Padded frames, stop probabilities and attention (B, N, layers, heads, T); lengths; who stopped itself."""
        size, device = len(memory), memory.device
        fewest, most = length_limits(mask.sum(1), options)
        fewest = [max(1, low) for low in fewest]
        most = [max(low, high) for low, high in zip(fewest, most)]
        loop, noise = _Loop(self, memory, mask, r), PrenetNoise(self.prenet, seeds, device)
        active, rows = list(range(size)), torch.arange(size, device=device)
        frame = memory.new_full((size, self.odim), self.options.mel_start_value)
        lengths, stopped = [0] * size, [False] * size
        made: list[tuple[Tensor, ...]] = []
        while not all(lengths):
            first = len(made) * r
            frames, attention = loop.step(frame, *noise.at(len(made), rows))
            frame, ends = frames[:, -1], self.stop(frames).softmax(-1)[..., END]
            made.append((rows, frames, ends, attention[:, None]))
            for row, chances in zip(active, ends.tolist()):
                allowed = ((f, p) for f, p in enumerate(chances, first) if fewest[row] <= f <= most[row])
                hit = next((f for f, p in allowed if p >= options.threshold), None)
                if not lengths[row] and (hit is not None or first + r >= most[row]):
                    lengths[row], stopped[row] = hit or most[row], hit is not None
            going = [index for index, row in enumerate(active) if not lengths[row]]
            if len(going) < len(active):
                kept = rows.new_tensor(going)
                active, rows, frame = [active[index] for index in going], rows[kept], frame[kept]
                loop.keep(kept)
        return pad_steps(made, size), lengths, stopped

    def guided(self, attention: Tensor) -> Tensor:
        """The guided ones of (B, layers, heads, ...)."""
        o = self.options
        return attention[:, -o.num_layers_applied_guided_attn :, : o.num_heads_applied_guided_attn]

    @torch.no_grad()
    def _own_places(self, inputs: Tensor, memory: Tensor, mask: Tensor, r: int) -> Place:
        """Where the model itself finds the given frames in the text, step by step."""
        with torch.autocast(memory.device.type, enabled=False):
            loop, places = _Loop(self, memory.float(), mask, r), []
            for frame in inputs.unbind(1):
                places.append(loop.place)
                loop.step(frame)
        return Place(*(torch.cat(part, 1) for part in zip(*places)))

    def _enter(
        self,
        frames: Tensor,
        positions: Tensor,
        scales: Sequence[Tensor],
        memory: Tensor,
        mask: Tensor,
        place: Place | None,
    ) -> tuple[Tensor, Any]:
        """The first block's input, and each block's bias for the text.

        Positions count frames, so they keep their meaning when r changes.
        """
        x = self.into(self.prenet(frames, scales)).view(len(frames), len(positions), -1)
        x = x * self.scale + self.alpha * sinusoids(positions, x.shape[-1])
        padding = mask_bias(mask)[:, None, None]
        if not self.feedback:
            return self.dropout(x), [padding] * len(self.blocks)
        told, biases = self.feedback(memory, place)
        return self.dropout(x + told), (biases + padding).unbind()

    def _leave(self, x: Tensor, r: int) -> Tensor:
        used = slice(r * self.odim)
        frames = nn.functional.linear(self.norm(x), self.feat_out.weight[used], self.feat_out.bias[used])
        return frames.float().view(len(x), -1, self.odim)


class _Loop:
    """The state of one step-by-step call."""

    def __init__(self, decoder: Decoder, memory: Tensor, mask: Tensor, r: int) -> None:
        self._decoder, self._memory, self._mask, self._r, self._count = decoder, memory, mask, r, 0
        self._blocks = [BlockStepper(block, memory) for block in decoder.blocks]
        self.place, self._staying = Place.start(len(memory), memory.device), memory.new_ones(len(memory), 1)

    def step(self, frame: Tensor, *scales: Tensor) -> tuple[Tensor, Tensor]:
        """The next r frames (B, r, odim), and the attention (B, layers, heads, T)."""
        decoder, weights = self._decoder, []
        position = torch.full((1,), self._count * self._r, device=frame.device)
        x, biases = decoder._enter(frame, position, scales, self._memory, self._mask, self.place)
        x = x[:, 0]
        for block, bias in zip(self._blocks, biases):
            x, shares = block(x, bias, self._count)
            weights.append(shares)
        attention, self._count = torch.stack(weights, 1), self._count + 1
        if decoder.feedback:
            focus = decoder.guided(attention[:, -1:]).mean((1, 2))
            self.place, self._staying = self.place.after(focus, self._staying, self._r)
        return decoder._leave(x, self._r), attention

    def keep(self, rows: Tensor) -> None:
        self._memory, self._mask, self._staying = self._memory[rows], self._mask[rows], self._staying[rows]
        self.place = Place(*(part[rows] for part in self.place))
        for block in self._blocks:
            block.keep(rows)
