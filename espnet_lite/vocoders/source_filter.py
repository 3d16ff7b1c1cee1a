"""A source-filter vocoder. A small network reads log-mel and pitch, and shapes a pulse train and a noise.

Filters are cepstra: the log spectrum is a sum of cosines, and the same weights on sines give its minimum phase.
"""

import argparse
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from espnet_lite.audio import spectral
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.distributed import ratio
from espnet_lite.errors import require
from espnet_lite.kernels import Linear
from espnet_lite.layers.basic import Conv, constant, fixed_linear
from espnet_lite.vocoders.discriminator import Discriminator, DiscriminatorOptions
from espnet_lite.vocoders.excitation import Excitation, mixed, repeated, turns_of
from espnet_lite.vocoders.interface import DISCRIMINATOR, VocoderInterface, at_samples
from espnet_lite.vocoders.losses import SpectralLoss, phase_loss
from espnet_lite.vocoders.overlap_add import MatrixOverlapAdd, OverlapAdd, Spectra
from espnet_lite.vocoders.pitch_from_mel import PitchFromMel
from espnet_lite.vocoders.source_filter_options import SourceFilterOptions

QUIETEST = 1e-5  # mel magnitudes below this are silence
VOICING_WEIGHT = 0.1
ADVERSARIAL_WARMUP = 0.1  # share of the discriminator's updates over which its weight rises


class SourceFilter(VocoderInterface, nn.Module):
    uses_pitch, training_options = True, tuple(DiscriminatorOptions().as_dict())

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
        return DiscriminatorOptions.add_arguments(SourceFilterOptions.add_arguments(parser))

    def __init__(self, spec: FeatureSpec, args: argparse.Namespace | None = None) -> None:
        super().__init__()
        require(spec.n_mels, "The source-filter vocoder needs log-mel features. Set n_mels.")
        options, gan = SourceFilterOptions.of(args), DiscriminatorOptions.of(args)
        self.spec, self.options, self._gan, self._is_adversarial = spec, options, gan, False
        self._adversarial_weight = constant(np.zeros(()))
        self.per_frame = options.filters_per_frame or max(1, round(1000 * spec.frame_seconds / options.filter_ms))
        self.step = max(1, round(spec.n_shift / self.per_frame))  # samples between filters
        count = max(2, round(options.cepstrum_ms * spec.fs / 1000))
        self.into = Linear(spec.dim + 1, options.width)
        self.blocks = nn.ModuleList(_Block(options.width) for _ in range(options.layers))
        self.norm = nn.LayerNorm(options.width)
        self.out = _silent(options.width, self.per_frame * options.sources * count)  # it starts as the mel's envelope
        self.voicing = _silent(options.width, 1) if options.mixed_excitation else None
        self.phase = _silent(options.width, options.phase_bands) if options.phase_bands else None
        self.swell = _silent(options.width, 2 * options.noise_harmonics) if options.noise_harmonics else None
        self.uses_phase = bool(self.phase)
        self.pitch = PitchFromMel(spec.dim, options.pitch_width)
        self.discriminator = Discriminator(spec.fs, gan) if gan.adversarial_share else None
        self.loss = SpectralLoss(spec)

        # A piece has room for its ringing. With a learnt phase, a pulse may also ring before its time.
        spans = 2 + math.ceil(options.ringing_ms / 1000 * spec.fs / self.step)
        self.pieces = OverlapAdd(self.step, spans, self.step * self.uses_phase, options.taper)
        angles = np.outer(np.arange(count), self.pieces.bins * 2 * np.pi / self.pieces.size)
        self.kept = round(options.envelope_ms * spec.fs / 1000)
        to_cepstrum, to_smooth = _envelope_maps(spec, count, self.kept)
        self.cosines, self.sines = constant(np.cos(angles)), constant(np.sin(angles))
        self.to_cepstrum, self.to_smooth = constant(to_cepstrum), constant(to_smooth)
        self.scale = constant((1 + np.arange(count)) ** -0.5)
        places = np.linspace(0, 1, angles.shape[1]) ** 0.5 * (options.phase_bands - 1)  # finer at low frequencies
        self.bands = constant(np.maximum(1 - np.abs(places - np.arange(options.phase_bands)[:, None]), 0))

    @property
    def base_plot_keys(self) -> list[str]:
        adversarial = ["discriminator_loss", "adversarial_loss"] * bool(self.discriminator)
        locked = ["phase_loss"] * self.uses_phase + ["voicing_loss"] * bool(self.voicing)
        return ["loss", "mel_loss", "stft_loss", "pitch_loss", *locked, *adversarial]

    def set_progress(self, done: float) -> None:
        progress = (done - (1 - self._gan.adversarial_share)) / (self._gan.adversarial_share or 1)
        self._is_adversarial = progress >= 0
        self._adversarial_weight.fill_(self._gan.adversarial_weight * min(progress / ADVERSARIAL_WARMUP, 1))

    def for_graph(self, keywords: Mapping[str, Tensor], coarse: bool) -> tuple[bool, Mapping[str, Tensor]]:
        return self._is_adversarial, keywords

    def forward(
        self,
        mel: Tensor,
        f0: Tensor,
        samples: Tensor,
        phase: Tensor | None = None,
        voiced: Tensor | None = None,
        **unused: Any,
    ) -> dict[str, Tensor]:
        made, voicing = self._synthesise(mel, f0, None, phase)
        terms = self.loss(made, samples) | {"pitch_loss": self.pitch.loss(*self._split(mel)[:2], f0)}
        if phase is not None and voiced is not None:
            terms["phase_loss"] = phase_loss(made, samples, at_samples(voiced, self.spec.n_shift) == 1, self.spec.fs)
        if voicing is not None and voiced is not None:
            terms["voicing_loss"] = VOICING_WEIGHT * F.binary_cross_entropy_with_logits(voicing, voiced)
        losses = {"generator": torch.stack(list(terms.values())).sum()}
        if self.discriminator and self.training and self._is_adversarial:
            adversarial, losses[DISCRIMINATOR] = self.discriminator(made, samples)
            losses["generator"] = losses["generator"] + self._adversarial_weight * adversarial
            terms |= {"adversarial_loss": adversarial, "discriminator_loss": losses[DISCRIMINATOR]}
        self.reporter.report([terms])
        return {name: ratio(loss * len(mel), len(mel)) for name, loss in losses.items()}

    def inference(self, mel: Tensor, f0: Tensor, noise: Tensor | None, phase: Tensor | None = None) -> Tensor:
        """`noise` is repeated as needed; without it, fresh noise is drawn. `phase` locks the pulses, in turns."""
        return self._synthesise(mel, f0, noise, phase)[0]

    def _synthesise(
        self, mel: Tensor, f0: Tensor, noise: Tensor | None, phase: Tensor | None
    ) -> tuple[Tensor, Tensor | None]:
        """The samples, and the logits of voicing (B, L) if the excitation is mixed."""
        hop = self.spec.n_shift
        length = (mel.shape[1] - 1) * hop
        # The network sees no harmonics: an acoustic model's are blurred, and those of a recording are not.
        smooth, _, envelope = self._split(mel)
        hidden = self.into(torch.cat([smooth, 4 * (f0[..., None].log() - 5)], -1)).float()
        for block in self.blocks:
            hidden = block(hidden)
        hidden = self.norm(hidden)
        gains, phases = self._responses(hidden, envelope, length)
        turn, swell = (None if layer is None else layer(hidden).float() for layer in (self.phase, self.swell))
        voicing = None if self.voicing is None else self.voicing(hidden)[..., 0].float()
        with torch.autocast(mel.device.type, enabled=False):
            cycles = f0 / self.spec.fs
            excitation = Excitation(turns_of(cycles, hop) if phase is None else phase)
            hiss = torch.randn(len(mel), length, device=mel.device) if noise is None else repeated(noise, length)[None]
            if swell is not None:
                hiss = hiss * excitation.swell(swell, self.options.noise_harmonics, hop)
            if turn is not None:
                phases[0] = phases[0] + self._at_steps(self._within_frames(turn), length) @ self.bands
            pulses = excitation.pulses(at_samples(cycles, hop), self.uses_phase)
            sources = [pulses, 0.22 * hiss] if voicing is None else [mixed(pulses, hiss, voicing, hop)]
            spectra = [self.pieces.spectra(source, gains[0].shape[1]) for source in sources]
            spectra = [
                (real * gain, imaginary * gain) for (real, imaginary), gain in zip(spectra, map(torch.exp, gains))
            ]
            whole = _delayed(_sum(*spectra), *phases) if len(phases) == 1 else _sum(*map(_delayed, spectra, phases))
            return self.pieces.samples(*whole, length), voicing

    def can_take(self, other: "SourceFilter") -> bool:
        """Whether `other` has the same sizes. A mixed excitation needs nothing that it has for its noise."""
        ours, theirs = self.options, other.options
        noise = ("mixed_excitation", "noise_harmonics", "shared_phase") if ours.mixed_excitation else ()
        return replace(theirs, **{name: getattr(ours, name) for name in (*noise, "ringing_ms", "taper")}) == ours

    def take_weights(self, other: "SourceFilter") -> None:
        """At any sample rate: its filters are carried over, frequency by frequency."""
        weights, theirs = self.state_dict(), other.state_dict()
        if self.options.sources < other.options.sources:  # only the pulses' filter is kept
            theirs = {name: value for name, value in theirs.items() if not name.startswith("swell.")}
            for name in ("out.weight", "out.bias"):
                theirs[name] = theirs[name].unflatten(0, (self.per_frame, 2, -1))[:, 0].flatten(0, 1)
        weights |= theirs
        new_bins, old_bins = (np.linspace(0, v.spec.fs / 2, v.cosines.shape[1]) for v in (self, other))
        bases = {"out": [v.scale[:, None] * v.cosines for v in (other, self)], "phase": [other.bands, self.bands]}
        for name in ("out.weight", "out.bias", "phase.weight", "phase.bias")[: 2 + 2 * self.uses_phase]:
            old, new = (basis.double().numpy() for basis in bases[name.partition(".")[0]])
            change = np.array([np.interp(new_bins, old_bins, row) for row in old]) @ np.linalg.pinv(new)
            rows = weights[name].unflatten(0, (-1, len(old)))
            weights[name] = torch.einsum("fo...,on->fn...", rows, torch.tensor(change).to(rows)).flatten(0, 1)
        self.load_state_dict(weights)

    def read_pitch(self, mel: Tensor) -> Tensor:
        return self.pitch(*self._split(mel)[:2])

    def for_export(self) -> "SourceFilter":
        return _Folded(self)

    def _split(self, mel: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The mel's envelope and its ripple, both of about unit size; and the envelope as cepstra."""
        natural = (mel * math.log(self.spec.log_base)).clamp_min(math.log(QUIETEST))
        with torch.autocast(mel.device.type, enabled=False):
            smooth = natural @ self.to_smooth
            return (smooth + 5.75) / 2.3, natural - smooth, natural @ self.to_cepstrum

    def _responses(self, hidden: Tensor, envelope: Tensor, length: int) -> list[list[Tensor]]:
        """The log gains and the minimum phases (B, pieces, bins), of the pulses and of the noise."""
        change = self.out(hidden).float().unflatten(-1, (self.per_frame, self.options.sources, -1))
        with torch.autocast(hidden.device.type, enabled=False):
            filters = (envelope[:, :, None, None] + self.scale * change).flatten(1, 2).unbind(2)
            cepstra = [self._at_steps(one, length) for one in filters]
            return [[one @ basis for one in cepstra[:count]] for basis, count in self._bases()]

    def _bases(self) -> list[tuple[Tensor, int]]:
        """Of gain and of phase, each with the number of sources that have their own."""
        return [
            (self.cosines, self.options.sources),
            (self.sines, 1 if self.options.shared_phase else self.options.sources),
        ]

    def _at_steps(self, filters: Tensor, length: int) -> Tensor:
        """From per_frame filters a frame to one every `step` samples, which need not divide the hop."""
        if self.step * self.per_frame == self.spec.n_shift:
            return filters
        count = (length + self.step - 1) // self.step + 1
        places = torch.arange(count, device=filters.device) * (self.step * self.per_frame / self.spec.n_shift)
        low = places.long().clamp_max(filters.shape[1] - 2)
        return torch.lerp(filters[:, low], filters[:, low + 1], (places - low)[:, None])

    def _within_frames(self, values: Tensor) -> Tensor:
        """(B, L, D) to (B, L x per_frame, D), in straight lines."""
        ramp = torch.arange(self.per_frame, device=values.device)[:, None] / self.per_frame
        rise = torch.cat([values[:, 1:], values[:, -1:]], 1) - values
        return (values[:, :, None] + rise[:, :, None] * ramp).flatten(1, 2)


class _Folded(SourceFilter):
    """For export. Its last layer gives spectra, since cepstra differ too much in size to be quantised."""

    pieces: MatrixOverlapAdd

    def __init__(self, trained: SourceFilter) -> None:
        super().__init__(trained.spec, argparse.Namespace(**trained.options.as_dict()))
        self.load_state_dict(trained.state_dict(), strict=False)
        self.pieces = MatrixOverlapAdd(self.step, self.pieces.spans, self.pieces.lead, self.pieces.taper)
        bins = self.pieces.bins.tolist()
        self.cosines, self.sines, self.bands = (x[:, bins] for x in (self.cosines, self.sines, self.bands))
        rows = torch.cat([self.out.weight.T, self.out.bias[None]]).detach()
        rows = rows.unflatten(1, (self.per_frame, self.options.sources, -1))
        self.spectra: Any = nn.ModuleList()
        for basis, count in self._bases():
            folded = ((self.scale * one @ basis).flatten(1).numpy() for one in rows.unbind(2)[:count])
            self.spectra.append(nn.ModuleList(fixed_linear(matrix[:-1], matrix[-1]) for matrix in folded))

    def quantisable(self) -> list[nn.Module]:
        return [self.blocks, self.spectra, self.pieces.real, self.pieces.imaginary]  # both sources are white

    def _responses(self, hidden: Tensor, envelope: Tensor, length: int) -> list[list[Tensor]]:
        found = []
        for layers, (basis, _) in zip(self.spectra, self._bases()):
            common = (envelope[..., : self.kept] @ basis[: self.kept])[:, :, None]
            filters = (layer(hidden).unflatten(-1, (self.per_frame, -1)) + common for layer in layers)
            found.append([self._at_steps(one.flatten(1, 2), length) for one in filters])
        return found


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.up, self.down = (nn.LayerNorm(width), Conv(width, 2 * width, 3), Conv(2 * width, width, 1))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.down(self.up(self.norm(x)).relu())


def _sum(*spectra: Spectra) -> Spectra:
    real, imaginary = (sum(others, first) for first, *others in zip(*spectra))
    return real, imaginary


def _delayed(spectra: Spectra, phase: Tensor) -> Spectra:
    (real, imaginary), cosine, sine = spectra, phase.cos(), phase.sin()
    return cosine * real + sine * imaginary, cosine * imaginary - sine * real


def _silent(inputs: int, outputs: int) -> Linear:
    layer = Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _envelope_maps(spec: FeatureSpec, count: int, kept: int) -> tuple[np.ndarray, np.ndarray]:
    """Natural log-mel to `count` cepstra, of which `kept` are not zero; and to the smooth mel of those."""
    centres = spectral.mel_edges(spec.dim + 2, *spec.band)[1:-1]
    grid = np.linspace(0, spec.fs / 2, 16 * count)
    spread = np.array([np.interp(grid, centres, band) for band in np.eye(spec.dim)])
    orders = np.arange(count)
    to_cepstrum = spread @ np.linalg.pinv(np.cos(np.outer(orders, 2 * np.pi * grid / spec.fs))) * (orders < kept)
    return to_cepstrum, to_cepstrum @ np.cos(np.outer(orders, 2 * np.pi * centres / spec.fs))
