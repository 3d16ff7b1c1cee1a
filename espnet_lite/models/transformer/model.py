"""Transformer TTS (arXiv 1809.08895), with scheduled DropHead and a scheduled reduction factor."""

import argparse
import logging
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from espnet_lite.distributed import ratio
from espnet_lite.layers.basic import BatchNorm, Conv, ConvBlock, constant
from espnet_lite.layers.focus import sharpest
from espnet_lite.layers.guidance import aligner_loss, diagonal_loss
from espnet_lite.layers.masks import length_mask, reduce_loss
from espnet_lite.layers.postfilter import Postfilter
from espnet_lite.models.base import BatchedTTS, Fixed
from espnet_lite.models.stopping import StoppingOptions, ending_problem
from espnet_lite.models.structures import Batch, Generation
from espnet_lite.models.transformer.blocks import Attention
from espnet_lite.models.transformer.decoder import END, PADDING, SPEECH, Decoder
from espnet_lite.models.transformer.encoder import Encoder
from espnet_lite.models.transformer.options import TransformerOptions, value_at

logger = logging.getLogger(__name__)


class TransformerTTS(BatchedTTS):
    options_class = TransformerOptions
    inference_options = StoppingOptions

    def __init__(self, idim: int, odim: int, args: argparse.Namespace | None = None) -> None:
        super().__init__()
        self.options = o = TransformerOptions.of(args)
        self.encoder, self.decoder, self.postnet = Encoder(idim, o), Decoder(odim, o), CausalPostnet(odim, o)
        self.postfilter = Postfilter(odim) if o.use_postfilter else None
        self._class_weights = constant(np.array([0, 1, o.stop_loss_scale]))
        # A model must be decoded with the r that it was last trained at, so that is kept among the weights.
        self.constants = nn.Buffer(torch.zeros(2, dtype=torch.long))
        self.set_constants(o.max_reduction_factor, 0)
        self.register_load_state_dict_post_hook(_follow_constants)

    def set_constants(self, reduction_factor: int, drop_n_heads: int) -> None:
        self.options.require_valid("reduction_factor", reduction_factor)
        self.options.require_valid("drop_n_heads", drop_n_heads)
        self.reduction_factor, self.drop_n_heads = reduction_factor, drop_n_heads
        self.constants.copy_(torch.tensor([reduction_factor, drop_n_heads]))
        for module in self.modules():
            if isinstance(module, Attention):
                module.dropped = drop_n_heads

    def set_step(self, step: int) -> None:
        super().set_step(step)
        r, dropped = (value_at(schedule, step) for schedule in self.options.schedules.values())
        if (r, dropped) != (self.reduction_factor, self.drop_n_heads):
            logger.info("From update %d on: reduction factor %d, %d heads dropped", step, r, dropped)
            self.set_constants(r, dropped)

    def for_graph(self, keywords: Mapping[str, Tensor], coarse: bool) -> Fixed:
        if self.options.use_place_feedback and "ds" not in keywords:
            return None
        return self._fixed((self.reduction_factor, self.drop_n_heads), keywords, coarse)

    def teacher_forced(self, batch: Batch, weights: dict[str, list[Tensor]]) -> tuple[Tensor, Tensor]:
        """`before` and its target, the speech and then the end frame: both (B, L + 1, odim).

        `weights` collects the attention of those of encoder, decoder and source that it has a list for.
        """
        o, r = self.options, self.reduction_factor
        ys, olens = batch.need("ys"), batch.need("olens")
        inputs = F.pad(ys, (0, 0, 1, 0), value=o.mel_start_value)[:, ::r]
        target = F.pad(ys, (0, 0, 0, 1)).masked_fill(~length_mask(olens, ys.shape[1] + 1)[..., None], o.mel_end_value)
        memory = self.encoder(batch, weights.get("encoder"))
        before = self.decoder.teacher_forced(inputs, memory, batch.token_mask, r, batch.ds, weights)
        return before[:, : target.shape[1]], target

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        o, olens, source = self.options, batch.need("olens"), list[Tensor]()
        is_guided = o.use_guided_attn_loss or o.use_aligner_attn_loss
        before, target = self.teacher_forced(batch, {"source": source} if is_guided else {})
        mask, speech = length_mask(olens + 1, target.shape[1]), length_mask(olens, target.shape[1])
        classes = torch.where(speech, SPEECH, torch.where(mask, END, PADDING))
        stops = self.decoder.stop(before).float().flatten(0, 1)
        cross_entropy = F.cross_entropy(stops, classes.flatten(), self._class_weights, reduction="sum")
        after = self.postnet(before, mask)
        if self.postfilter:
            self.postfilter.observe(after, target, speech, self._step)
        terms = {
            "mel_loss1": reduce_loss((after - target).abs(), mask),
            "mel_loss2": reduce_loss((before - target).abs(), mask),
            "stop_loss": o.stop_loss_lambda * ratio(cross_entropy, self._class_weights[classes].sum()),
        }
        if is_guided:
            terms |= self._guidance(batch, self.decoder.guided(torch.stack(source, 1)).flatten(1, 2))
        return {"loss": torch.stack(list(terms.values())).sum()} | terms

    def _guidance(self, batch: Batch, weights: Tensor) -> dict[str, Tensor]:
        """`weights` are (B, guided heads, N, T); each head counts as an utterance of its own."""
        o, r, terms = self.options, self.reduction_factor, {}
        heads, weights = weights.shape[1], weights.flatten(0, 1)
        ilens, frames = batch.ilens.repeat_interleave(heads), batch.need("olens").repeat_interleave(heads) + 1
        if o.use_guided_attn_loss:
            penalty = diagonal_loss(weights, ilens, -(-frames // r), o.guided_attn_loss_sigma)
            terms["attn_loss"] = o.guided_attn_loss_lambda * penalty
        if o.use_aligner_attn_loss:
            durations = batch.need("ds", "Add durations to the manifest, or set use_aligner_attn_loss false.")
            with_end_frame = durations.repeat_interleave(heads, 0) + F.one_hot(ilens - 1, weights.shape[2])
            terms["aligner_loss"] = o.aligner_attn_loss_lambda * aligner_loss(weights, with_end_frame, frames, r)
        return terms

    def generate(self, batch: Batch, options: StoppingOptions, seeds: Sequence[int] | None = None) -> list[Generation]:
        r = self.reduction_factor
        memory = self.encoder(batch)
        (before, ends, attention), lengths, stopped = self.decoder.generate(memory, batch.token_mask, r, options, seeds)
        after = self.postnet(before, length_mask(batch.ilens.new_tensor(lengths), before.shape[1]))
        results = []
        for row, (length, tokens) in enumerate(zip(lengths, batch.ilens.tolist())):
            own = attention[row, : -(-length // r), :, :, :tokens]
            problem = ending_problem(stopped[row], length, sharpest(own.permute(1, 2, 0, 3)))
            feats = self.postfilter(after[row, :length]) if self.postfilter else after[row, :length]
            results.append(Generation(feats, ends[row, :length], own.permute(1, 2, 0, 3), problem=problem))
        return results

    def attentions(self, batch: Batch) -> dict[str, Tensor]:
        found: dict[str, list[Tensor]] = {"encoder": [], "decoder": [], "source": []}
        self.teacher_forced(batch, found)
        steps = batch.need("olens") // self.reduction_factor + 1
        return {
            f"{kind}.{n}": w * length_mask(batch.ilens if kind == "encoder" else steps, w.shape[2])[:, None, :, None]
            for kind, layers in found.items()
            for n, w in enumerate(layers)
        }

    @property
    def base_plot_keys(self) -> list[str]:
        guidance = ["attn_loss"] * self.options.use_guided_attn_loss + [
            "aligner_loss"
        ] * self.options.use_aligner_attn_loss
        return ["loss", "mel_loss1", "mel_loss2", "stop_loss", *guidance]


class CausalPostnet(nn.Module):
    def __init__(self, odim: int, o: TransformerOptions) -> None:
        super().__init__()
        self.layers = ConvBlock()
        for number, (inputs, outputs) in enumerate(pairwise([odim, *[o.d_postnet] * (o.postnet_layers - 1), odim]), 1):
            conv = Conv(inputs, outputs, o.postnet_kernel_size, causal=True)
            nn.init.xavier_uniform_(conv.weight)
            self.layers.extend(
                nn.Sequential(conv, BatchNorm(outputs, 1e-3, 0.01), *[nn.Tanh()] * (number < o.postnet_layers))
            )
        self.norm = BatchNorm(odim, 1e-3, 0.01)

    def forward(self, before: Tensor, mask: Tensor) -> Tensor:
        return self.norm(before + self.layers(before, mask), mask)


def _follow_constants(model: TransformerTTS, unused: Any) -> None:
    model.set_constants(*model.constants.tolist())
