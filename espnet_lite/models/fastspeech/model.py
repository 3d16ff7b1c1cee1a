"""FastSpeech 2 (arXiv 2006.04558); without pitch and energy, FastSpeech (1905.09263).

Its prosody may be drawn, and its frames may have a discriminator.
"""

import argparse
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from espnet_lite.audio.noise import seeded_noise
from espnet_lite.devices import on_both, on_host
from espnet_lite.errors import require
from espnet_lite.kernels import Linear
from espnet_lite.layers.basic import Dropout, constant
from espnet_lite.layers.embeddings import TokenEmbedding
from espnet_lite.layers.masks import reduce_loss, zero_padding
from espnet_lite.layers.mel_discriminator import Envelope, MelDiscriminator
from espnet_lite.layers.postfilter import Postfilter
from espnet_lite.layers.postnet import Postnet
from espnet_lite.models.base import BatchedTTS, Fixed
from espnet_lite.models.conditioning import Speakers, Tones
from espnet_lite.models.fastspeech.flow import ProsodyFlow, token_prosody
from espnet_lite.models.fastspeech.options import FastSpeechInference, FastSpeechOptions
from espnet_lite.models.fastspeech.prosody import Energy, LengthRegulator, Pitch, Predictor, frames_to_steps, owners
from espnet_lite.models.fastspeech.stack import Stack, decoder_shape, encoder_shape
from espnet_lite.models.structures import Batch, Generation

logger = logging.getLogger(__name__)
MOST_FRAMES = 100_000  # so that a wild prediction cannot fill the memory
ADVERSARIAL_WARMUP = 0.1  # share of the discriminator's updates over which the losses by it rise


@dataclass(frozen=True)
class Outputs:
    """The outputs of one pass, and the prosody that the decoder was given. S counts steps of r frames."""

    before: Tensor  # (B, S x r, odim)
    after: Tensor
    step_mask: Tensor  # (B, S)
    durations: Tensor  # (B, T), in steps
    f0: Tensor | None  # (B, S), Hz
    energy: Tensor | None  # (B, S)
    told: Tensor  # (B, S, adim), the decoder's input
    predicted: dict[str, Tensor]  # the predictors' own outputs, and what the flow learns from


class FeedForwardTransformer(BatchedTTS):
    options_class = FastSpeechOptions
    inference_options = FastSpeechInference

    def __init__(self, idim: int, odim: int, args: argparse.Namespace | None = None) -> None:
        super().__init__()
        self.options = o = FastSpeechOptions.of(args)
        self.odim, self.reduction_factor = odim, o.reduction_factor
        self.embed = TokenEmbedding(idim, o.adim, o.token_features)
        self.tones = Tones(o.n_tones, o.adim) if o.n_tones else None
        self.encoder = Stack(encoder_shape(o))
        self.speakers = Speakers(o, o.adim, o.spk_embed_integration_type)
        self.flow = ProsodyFlow(o) if o.draws_prosody else None
        self.duration_predictor = None if self.flow else Predictor(o, 1)
        self.length_regulator = LengthRegulator(o)
        self.pitch = Pitch(o) if o.use_pitch else None
        self.energy = Energy(o) if o.use_energy and not self.flow else None
        self.decoder_input = nn.Sequential()
        if o.use_decoder_input_layer:
            dropout = Dropout(o.transformer_dec_dropout_rate)
            self.decoder_input = nn.Sequential(Linear(o.adim, o.ddim), nn.LayerNorm(o.ddim), dropout, nn.ReLU())
        self.decoder = Stack(decoder_shape(o))
        self.feat_out = Linear(o.ddim, odim * o.reduction_factor)
        self.postnet = None
        if o.postnet_layers:
            self.postnet = Postnet(
                odim, o.postnet_layers, o.postnet_chans, o.postnet_filts, o.use_batch_norm, o.postnet_dropout_rate
            )
        self.postfilter = Postfilter(odim) if o.use_postfilter else None
        self.discriminator = MelDiscriminator(idim, o.adim, o.discriminator_width) if o.adversarial_share else None
        self.envelope, self._is_adversarial = Envelope(odim), o.adversarial_share >= 1
        self._rise = constant(np.zeros(()))  # of the losses by the discriminator
        _initialise(self, o.transformer_init)

    def set_progress(self, done: float) -> None:
        if share := self.options.adversarial_share:
            self._is_adversarial = done >= 1 - share
            self._rise.fill_(min(((done - 1) / share + 1) / ADVERSARIAL_WARMUP, 1))

    def for_graph(self, keywords: Mapping[str, Tensor], coarse: bool) -> Fixed:
        if not self.options.use_masking or "ds" not in keywords:
            return None
        _check_durations(keywords["ds"], keywords["olens"], self.reduction_factor)
        return self._fixed(self._is_adversarial, keywords, coarse)

    def teacher_forced(self, batch: Batch, weights: Sequence[list[Tensor] | None] = (None, None)) -> Outputs:
        """Follows the batch's own prosody. `weights` collect attention."""
        hidden, durations = self.encode(batch, weights[0]), _true_durations(batch, self.reduction_factor)
        predicted = {"encoded": hidden}
        if self.flow and self.pitch:
            r, why = self.reduction_factor, "Add pitch and energy, or set prosody_flow_chans to 0."
            f0 = self.pitch.pool(batch.need("ps", why), r, batch.need("ps").shape[1] // r)
            energy = Energy.pool(batch.need("es", why), r, f0.shape[1]) / self.options.e_mean
            predicted["prosody"] = token_prosody(durations, self.pitch.scaled(f0, batch.sids), f0 > 0, energy)
            hidden = hidden + self.flow.embed(predicted["prosody"])
        elif self.duration_predictor:
            predicted["duration"] = self.duration_predictor(hidden, batch.token_mask)[..., 0]
        count = batch.need("ys").shape[1] // self.reduction_factor if batch.is_fixed else 0
        steps = torch.arange(count, device=hidden.device) if count else None
        made = self.decode(batch, hidden, durations, None, weights[1], steps)
        made.predicted.update(predicted)
        return made

    def predict(
        self,
        batch: Batch,
        options: FastSpeechInference,
        most_frames: Tensor,
        noise: Tensor,
        liveliness: Tensor | float,
        steps: Tensor | None = None,
    ) -> tuple[Outputs, Tensor]:
        """Follows its own prosody, in operations that ONNX has. Also which rows were cut short, (B,).

        `noise` (B, any length) is standard normal.
        """
        hidden, mask = self.encode(batch), batch.token_mask
        if self.flow:
            lengths, drawn = self.flow.draw(hidden, mask, noise, liveliness)
            hidden = hidden + self.flow.embed(drawn, options.energy_scale)
        elif self.duration_predictor:
            lengths = self.duration_predictor(hidden, mask)[..., 0].exp() - 1
        wanted = _whole_durations(options.fastspeech_alpha * lengths, mask).cumsum(1)
        ends = torch.minimum(wanted, (most_frames // self.reduction_factor).clamp_min(1))
        durations = ends - F.pad(ends, (1, 0))[:, :-1]
        return self.decode(batch, hidden, durations, options, steps=steps), wanted[:, -1] > ends[:, -1]

    def encode(self, batch: Batch, weights: list[Tensor] | None = None) -> Tensor:
        """The tokens' vectors (B, T, adim)."""
        hidden = self.embed(batch.xs) + self.tones.of(batch) if self.tones else self.embed(batch.xs)
        return self.speakers(self.encoder(hidden, batch.token_mask, weights), batch)

    def decode(
        self,
        batch: Batch,
        hidden: Tensor,
        durations: Tensor,
        inference: FastSpeechInference | None,
        weights: list[Tensor] | None = None,
        steps: Tensor | None = None,
    ) -> Outputs:
        r, predicted = self.reduction_factor, {}
        hidden, mask = self.length_regulator(hidden, durations, steps)
        frames, f0, energy = hidden, None, None
        if self.pitch:
            predicted["pitch"] = self.pitch.predictor(hidden, mask)
            if inference:
                f0 = self.pitch.in_hertz(predicted["pitch"], batch.sids) * inference.pitch_scale
            else:
                f0 = self.pitch.pool(batch.need("ps", "Add pitch, or set use_pitch false."), r, mask.shape[1])
            frames = frames + self.pitch.embed(f0)
        if self.energy:
            predicted["energy"] = self.energy.predictor(hidden, mask)
            if inference:
                energy = self.energy.natural(predicted["energy"]) * inference.energy_scale
            else:
                energy = self.energy.pool(batch.need("es", "Add energy, or set use_energy false."), r, mask.shape[1])
            frames = frames + self.energy.embed(energy)

        decoded = self.decoder(self.decoder_input(frames), mask, weights)
        before = self.feat_out(decoded).view(len(frames), -1, self.odim)
        after = self.postnet(before, mask[..., None].expand(-1, -1, r).flatten(1)) if self.postnet else before
        return Outputs(before, after, mask, durations, f0, energy, frames, predicted)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        o, made = self.options, self.teacher_forced(batch)
        mean = partial(reduce_loss, masking=o.use_masking, weighted=o.use_weighted_masking)
        target = batch.need("ys")[:, : made.before.shape[1]]
        steps, frames = made.step_mask, made.step_mask.repeat_interleave(self.reduction_factor, 1)
        terms = {"before_loss": mean((made.before - target).abs(), frames)}
        if self.postnet:
            terms["after_loss"] = mean((made.after - target).abs(), frames)
        if self.postfilter:
            self.postfilter.observe(made.after, target, frames, self._step)
        parts = {"l1_loss": torch.stack(list(terms.values())).sum()}
        if o.envelope_loss_weight:
            parts["envelope_loss"] = o.envelope_loss_weight * mean(self.envelope(made.after - target).abs(), frames)
        if self.flow:
            drawn = self.flow.losses(
                made.predicted["encoded"], batch.token_mask, made.durations, made.predicted["prosody"]
            )
            parts |= {name: o.duration_loss_weight * loss for name, loss in drawn.items()}
        else:
            duration_errors = (made.predicted["duration"] - made.durations.log1p()).square()
            parts["duration_loss"] = o.duration_loss_weight * mean(duration_errors, batch.token_mask)
        if self.discriminator and self.training and self._is_adversarial:
            parts |= self._adversarial_losses(self.discriminator, batch, made, target, frames)
        if self.pitch and made.f0 is not None:
            (value, voicing), voiced = made.predicted["pitch"].unbind(-1), made.f0 > 0
            pitch_errors = (value - self.pitch.scaled(made.f0, batch.sids)).square()
            voicing_errors = F.binary_cross_entropy_with_logits(voicing, voiced.float(), reduction="none")
            parts["pitch_loss"] = o.prosody_loss_weight * mean(pitch_errors, steps & voiced, masking=True)
            parts["voicing_loss"] = o.prosody_loss_weight * mean(voicing_errors, steps)
        if self.energy and made.energy is not None:
            energy_errors = (made.predicted["energy"][..., 0] - self.energy.scaled(made.energy)).square()
            parts["energy_loss"] = o.prosody_loss_weight * mean(energy_errors, steps)
        return {"loss": torch.stack(list(parts.values())).sum()} | terms | parts | self._alphas()

    def _adversarial_losses(
        self, discriminator: MelDiscriminator, batch: Batch, made: Outputs, target: Tensor, mask: Tensor
    ) -> dict[str, Tensor]:
        o, r = self.options, self.reduction_factor
        ids = batch.xs.gather(1, owners(made.durations * r, mask.shape[1]))
        envelopes = self.envelope(made.after), self.envelope(target)
        own, fooling, naming = discriminator.losses(*envelopes, made.told.repeat_interleave(r, 1), ids, mask)
        return {
            "discriminator_loss": own,
            "adversarial_loss": self._rise * o.adversarial_weight * fooling,
            "token_loss": self._rise * o.token_loss_weight * naming,
        }

    def generate(
        self, batch: Batch, options: FastSpeechInference, seeds: Sequence[int] | None = None
    ) -> list[Generation]:
        require(options.pitch_scale == 1 or self.pitch, "pitch_scale needs a model trained with use_pitch.")
        require(
            options.energy_scale == 1 or self.options.use_energy, "energy_scale needs a model trained with use_energy."
        )
        seeds = torch.randint(2**31, (len(batch.xs),)).tolist() if seeds is None else seeds
        noise = torch.from_numpy(np.stack([seeded_noise(seed) for seed in seeds])).to(batch.xs.device)
        most_frames = batch.ilens.new_full((1,), options.max_length or MOST_FRAMES)
        made, cut = self.predict(batch, options, most_frames, noise, options.liveliness)
        results = []
        for row, (tokens, steps, is_cut) in enumerate(
            zip(*(x.tolist() for x in (batch.ilens, made.step_mask.sum(1), cut)))
        ):
            length = steps * self.reduction_factor
            problem = f"reached its length limit of {length} frames" if is_cut else None
            results.append(self.utterance(made, row, slice(tokens), slice(length), problem))
        return results

    def utterance(
        self, made: Outputs, row: int, tokens: slice, frames: slice, problem: str | None = None
    ) -> Generation:
        r, feats = self.reduction_factor, made.after[row, frames]
        return Generation(
            feats=self.postfilter(feats) if self.postfilter else feats,
            durations=made.durations[row, tokens] * r,
            pitch=None if made.f0 is None else made.f0[row, :, None].expand(-1, r).flatten()[frames],
            problem=problem,
        )

    def attentions(self, batch: Batch) -> dict[str, Tensor]:
        found: dict[str, list[Tensor]] = {"encoder": [], "decoder": []}
        self.teacher_forced(batch, weights=list(found.values()))
        return {f"{stack}.{n}": weights for stack, layers in found.items() for n, weights in enumerate(layers)}

    @property
    def base_plot_keys(self) -> list[str]:
        keys = ["loss", "l1_loss", "before_loss", *["after_loss"] * bool(self.postnet)]
        keys += ["envelope_loss"] if self.options.envelope_loss_weight else []
        keys += ["pause_loss", "prosody_loss", "flow_loss"] if self.flow else ["duration_loss"]
        keys += ["pitch_loss", "voicing_loss"] * bool(self.pitch) + ["energy_loss"] * bool(self.energy)
        return keys + list(self._alphas())

    def _alphas(self) -> dict[str, Tensor]:
        codes = {"encoder_alpha": self.encoder.positions, "decoder_alpha": self.decoder.positions}
        return {key: code.alpha.detach().clone() for key, code in codes.items() if code and code.alpha is not None}


def _true_durations(batch: Batch, r: int) -> Tensor:
    """The batch's durations, checked, in steps."""
    given = batch.need("ds", "FastSpeech trains on durations; stage 2 of the recipe makes them.")
    if not batch.is_fixed:
        _check_durations(given, batch.need("olens"), r)
    return on_both(lambda frames: frames_to_steps(frames.long(), r), given)


def _check_durations(durations: Tensor, olens: Tensor, r: int) -> None:
    durations, olens = on_host(durations), on_host(olens)
    require((durations >= 0).all() and (durations % 1 == 0).all(), "Durations (ds) must be whole, and not negative.")
    require(
        (durations.sum(1) == olens).all(),
        f"Durations (ds) sum to {durations.sum(1).tolist()}, but olens is {olens.tolist()}. Make them again.",
    )
    require((olens >= r).all(), f"An utterance's durations (ds) sum to less than one step of {r} frames.")


def _whole_durations(steps: Tensor, mask: Tensor) -> Tensor:
    durations = zero_padding(steps.round().clamp(0.0, float(MOST_FRAMES)).long(), mask)
    silent = durations.sum(1, keepdim=True) == 0
    if not torch.compiler.is_exporting():
        require(steps.isfinite().all(), "The predicted durations are not finite. The model's weights are damaged.")
        if silent.any():
            logger.warning("All predicted durations are 0, so each token gets one step.")
    return torch.where(silent, mask.long(), durations)


def _initialise(model: nn.Module, scheme: str) -> None:
    """Embeddings, norms and the position weights keep their own start."""
    if scheme == "pytorch":
        return
    gain = {"nonlinearity": "relu"} if scheme.startswith("kaiming") else {}
    for module in model.modules():
        if isinstance(module, nn.Linear | nn.Conv1d):
            getattr(nn.init, f"{scheme}_")(module.weight, **gain)
            if module.bias is not None:
                nn.init.zeros_(module.bias)
