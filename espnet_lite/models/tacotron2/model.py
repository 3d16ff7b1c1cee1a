"""Tacotron2 (arXiv 1712.05884). ESPnet1's checkpoints load, and give the same numbers."""

import argparse
import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext

import torch
from torch import Tensor

from espnet_lite.devices import on_host
from espnet_lite.errors import require
from espnet_lite.layers.guidance import aligner_loss, diagonal_loss
from espnet_lite.layers.masks import length_mask
from espnet_lite.layers.postfilter import Postfilter
from espnet_lite.models.base import BatchedTTS, Fixed
from espnet_lite.models.conditioning import Speakers
from espnet_lite.models.stopping import ending_problem
from espnet_lite.models.structures import Batch, Generation
from espnet_lite.models.tacotron2.cbhg import CBHG
from espnet_lite.models.tacotron2.decoder import Decoded, Decoder
from espnet_lite.models.tacotron2.encoder import Encoder
from espnet_lite.models.tacotron2.loss import Tacotron2Loss
from espnet_lite.models.tacotron2.options import Tacotron2Inference, Tacotron2Options

logger = logging.getLogger(__name__)


class Tacotron2(BatchedTTS):
    options_class = Tacotron2Options
    inference_options = Tacotron2Inference

    def __init__(self, idim: int, odim: int, args: argparse.Namespace | None = None) -> None:
        super().__init__()
        self.options = o = Tacotron2Options.of(args)
        self.reduction_factor = o.reduction_factor
        if o.cumulate_att_w and o.atype != "location":
            logger.warning("Forward attention does not cumulate its weights, so cumulate_att_w is off.")
        self.enc = Encoder(idim, o)
        self.speakers = Speakers(o, o.eunits, None)
        self.dec = Decoder(o.eunits + (o.spk_embed_dim or 0), odim, o)
        self.taco2_loss = Tacotron2Loss(o)
        self.cbhg = CBHG(odim, o.spc_dim, o) if o.use_cbhg and o.spc_dim else None
        self.postfilter = Postfilter(odim) if o.use_postfilter and not self.cbhg else None
        if o.pretrained_model:
            with self.postfilter.may_be_new() if self.postfilter else nullcontext():
                self.load_pretrained_model(o.pretrained_model)

    def encode(self, batch: Batch) -> Tensor:
        """The memory (B, T, E)."""
        return self.speakers(self.enc(batch), batch)

    def teacher_forced(self, batch: Batch) -> tuple[Decoded, Tensor]:
        """Also the frames that count, (B,): each length rounded down to a multiple of r."""
        r = self.reduction_factor
        olens, ys = batch.need("olens"), batch.need("ys")
        if not batch.is_fixed:
            self._check_lengths(olens)
        decoded = self.dec.teacher_forced(self.encode(batch), batch.token_mask, ys[:, : ys.shape[1] // r * r])
        return decoded, olens // r * r

    def for_graph(self, keywords: Mapping[str, Tensor], coarse: bool) -> Fixed:
        self._check_lengths(keywords["olens"])
        return self._fixed((), keywords, coarse) if self.options.use_masking and self.options.elayers == 1 else None

    def _check_lengths(self, olens: Tensor) -> None:
        r = self.reduction_factor
        require(on_host(olens).min() >= r, f"An utterance is shorter than one step of reduction_factor {r} frames.")

    def refine(self, frames: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The frames before and after the postnet, both activated."""
        after = self.dec.postnet(frames, mask) if self.dec.postnet else frames
        return self.dec.activation(frames), self.dec.activation(after)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        o, r = self.options, self.reduction_factor
        decoded, lengths = self.teacher_forced(batch)
        size = decoded.frames.shape[1]
        mask = length_mask(lengths, size)
        before, after = self.refine(decoded.frames, mask)
        labels = (~length_mask(lengths - 1, size)).float()  # the last frame kept says stop
        if batch.labels is not None:
            labels = labels.maximum(batch.labels[:, :size])
        real = batch.need("ys")[:, :size]
        terms = self.taco2_loss(before, after, decoded.logits, real, labels, mask)
        if self.postfilter:
            self.postfilter.observe(after, real, mask, self._step)
        if o.use_guided_attn_loss:
            penalty = diagonal_loss(decoded.attention, batch.ilens, lengths // r, o.guided_attn_loss_sigma)
            terms["attn_loss"] = o.guided_attn_loss_lambda * penalty
        if o.use_aligner_attn_loss:
            durations = batch.need("ds", "Add durations to the manifest, or set use_aligner_attn_loss false.")
            cross_entropy = aligner_loss(decoded.attention, durations, lengths, r, o.use_weighted_masking)
            terms["aligner_loss"] = o.aligner_attn_loss_lambda * cross_entropy
        if self.cbhg:
            target = batch.need("extras", "CBHG trains on the STFT, the second target.")[:, :size]
            terms["cbhg_l1_loss"], terms["cbhg_mse_loss"] = self.taco2_loss.distances(
                self.cbhg(after, mask), target, mask
            )
        return {"loss": torch.stack(list(terms.values())).sum()} | terms

    def generate(
        self, batch: Batch, options: Tacotron2Inference, seeds: Sequence[int] | None = None
    ) -> list[Generation]:
        """With CBHG, `feats` is the linear spectrogram, and `mel` what it was made from."""
        decoded, lengths, stopped = self.dec.generate(self.encode(batch), batch.token_mask, options, seeds)
        mask = length_mask(lengths, decoded.frames.shape[1])
        mel = self.refine(decoded.frames, mask)[1]
        feats = self.cbhg(mel, mask) if self.cbhg else mel
        results = []
        for row, (length, tokens) in enumerate(zip(lengths.tolist(), batch.ilens.tolist())):
            attention = decoded.attention[row, : length // self.reduction_factor, :tokens]
            results.append(
                Generation(
                    feats=self.postfilter(feats[row, :length]) if self.postfilter else feats[row, :length],
                    stop_probs=decoded.logits[row, :length].sigmoid(),
                    attention=attention,
                    mel=mel[row, :length] if self.cbhg else None,
                    problem=ending_problem(stopped[row], length, attention),
                )
            )
        return results

    def attentions(self, batch: Batch) -> Tensor:
        decoded, lengths = self.teacher_forced(batch)
        return decoded.attention * length_mask(lengths // self.reduction_factor, decoded.attention.shape[1])[..., None]

    @property
    def base_plot_keys(self) -> list[str]:
        o = self.options
        keys = ["loss", "l1_loss", "mse_loss", "bce_loss", *["attn_loss"] * o.use_guided_attn_loss]
        return keys + ["aligner_loss"] * o.use_aligner_attn_loss + ["cbhg_l1_loss", "cbhg_mse_loss"] * o.use_cbhg
