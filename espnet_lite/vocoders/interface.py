"""What the trainer and a voice ask of a vocoder. B is the batch, L counts frames, N samples."""

import argparse
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, ClassVar, cast

import numpy as np
import torch
from torch import Tensor, nn

from espnet_lite.audio.noise import seeded_noise
from espnet_lite.audio.output import within_full_scale
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.devices import seeded
from espnet_lite.errors import require
from espnet_lite.reporter import Reporter

USUAL_F0 = 150.0  # Hz, for an utterance with no voiced frame
DISCRIMINATOR = "discriminator"  # a part of this name has its own optimiser, and is not stored
MakeOptimiser = Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]


class VocoderInterface:
    """A vocoder derives from this and from torch.nn.Module, and is built as Vocoder(features, args).

    Its frames are not normalised, and L of them give N = (L - 1) x features.n_shift samples.
    """

    uses_pitch: ClassVar[bool] = False  # whether its sound follows f0, so that a voice can change pitch
    uses_phase = False  # whether `forward` is also given the fundamental's phase (B, N) in turns, and voiced (B, L)
    training_options: ClassVar[tuple[str, ...]] = ()  # those that only training needs, which are not stored
    # Whoever builds it fills these in.
    spec: FeatureSpec
    description: dict[str, Any]

    @staticmethod
    def add_arguments(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
        """Add the vocoder's options to `parser`, and return it."""
        return parser

    @cached_property
    def reporter(self) -> Reporter:
        return Reporter()

    @property
    def base_plot_keys(self) -> list[str]:
        return ["loss"]

    def forward(self, *args: Any, **kwargs: Any) -> Tensor | dict[str, Tensor]:
        """For mel (B, L, D), f0 (B, L) and samples (B, N): the loss, or the loss of each optimiser that is to step."""
        raise NotImplementedError(f"{type(self).__name__} has no forward method")

    def inference(self, mel: Tensor, f0: Any, noise: Tensor) -> Tensor:
        """(B, N). `f0` is in Hz, with no zeros, or None if it is not known. `noise` is seeded, and standard normal."""
        raise NotImplementedError(f"{type(self).__name__} has no inference method")

    def optimisers(self, make: MakeOptimiser) -> dict[str, torch.optim.Optimizer]:
        """By name, the generator's first. `make` gives the config's optimiser."""
        groups: dict[str, list[nn.Parameter]] = {"generator": []}
        for name, weight in cast(nn.Module, self).named_parameters():
            groups.setdefault(DISCRIMINATOR if name.startswith(DISCRIMINATOR) else "generator", []).append(weight)
        return {name: make(weights) for name, weights in groups.items()}

    def set_progress(self, done: float) -> None:
        """Called before each update with the share of them that is done."""

    def read_pitch(self, mel: Tensor) -> Tensor | None:
        """F0 (B, L), for an acoustic model that gives none."""
        require(not self.uses_pitch, f"{type(self).__name__} needs pitch, and the model gives none. Add read_pitch.")
        return None

    def for_export(self) -> Any:
        """A vocoder that makes the same sound in operations that suit ONNX."""
        return self

    def quantisable(self) -> list[nn.Module]:
        """Its parts that may multiply in 8 bits, in an export."""
        return []

    def contour(self, mel: Tensor, pitch: Tensor | None) -> Tensor | None:
        """The f0 (L,) of `inference`, from one utterance's frames and any pitch, which is 0 where unvoiced."""
        if pitch is not None:
            return interpolate_pitch(pitch)
        return None if (found := self.read_pitch(mel[None])) is None else found[0]

    def utterance(self, mel: Tensor, f0: Tensor | None, noise: Tensor) -> Tensor:
        """(N,) for one utterance."""
        length = (mel.shape[0] - 1) * self.spec.n_shift
        return self.inference(mel[None], None if f0 is None else f0[None], noise)[0, :length]

    @torch.no_grad()
    def waveform(self, feats: np.ndarray, pitch: np.ndarray | None = None, seed: int = 0) -> np.ndarray:
        """The sound of stored features, such as a recording's."""
        require(
            feats.ndim == 2 and feats.shape[1] == self.spec.dim,
            f"The features have shape {feats.shape}, but their settings give {self.spec.dim} bins. Check n_mels.",
        )
        if len(feats) < 2:
            return np.zeros(0, np.float32)
        module = cast(nn.Module, self)
        like = next(iter([*module.parameters(), *module.buffers(), torch.zeros(0)])).float()
        mel, given = like.new_tensor(feats), None if pitch is None else like.new_tensor(pitch)
        with seeded(seed, mel.device):
            samples = self.utterance(mel, self.contour(mel, given), like.new_tensor(seeded_noise(seed)))
        return within_full_scale(samples.cpu().numpy())


def interpolate_pitch(f0: Tensor) -> Tensor:
    """A contour (L,) with no zeros: straight in log frequency across unvoiced frames. In operations that ONNX has."""
    frame, voiced = torch.arange(f0.shape[0], device=f0.device), f0 > 0
    seen = voiced.long().cumsum(0)
    count = seen[-1]
    # Place n of this table is the frame of the nth voiced one; unvoiced frames go after those, each to its own.
    table = torch.zeros_like(frame).scatter(0, torch.where(voiced, seen - 1, count + frame - seen), frame)
    before, after = table[(seen - 1).clamp_min(0)], table[torch.minimum(seen, count - 1).clamp_min(0)]
    # Each runtime rounds log and exp otherwise in single precision, by which the pulses would drift apart.
    levels = torch.where(voiced, f0, USUAL_F0).double().log().to(f0.dtype)
    share = ((frame - before).to(f0.dtype) / (after - before).clamp_min(1)).clamp(0.0, 1.0)
    return torch.where(
        voiced, f0, (levels[before] + (levels[after] - levels[before]) * share).double().exp().to(f0.dtype)
    )


def at_samples(values: Tensor, hop: int) -> Tensor:
    """(B, L) at the frames to (B, N), in straight lines."""
    ramp = torch.arange(hop, device=values.device) / hop
    return (values[:, :-1, None] + (values[:, 1:] - values[:, :-1])[..., None] * ramp).flatten(1)
