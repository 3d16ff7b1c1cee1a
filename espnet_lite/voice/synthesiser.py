"""From tokens to sound. Decoding, the recipe's waveforms, Voice and the exporter all run this."""

import argparse
import dataclasses
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from espnet_lite import devices, kernels
from espnet_lite.audio.noise import seeded_noise, text_seed
from espnet_lite.errors import UserError, require
from espnet_lite.files import PathLike
from espnet_lite.layers import focus
from espnet_lite.models.base import BatchedTTS
from espnet_lite.models.description import Description
from espnet_lite.models.inference import inference_class
from espnet_lite.models.structures import Batch, Generation
from espnet_lite.options import own_defaults
from espnet_lite.vocoders import storage
from espnet_lite.vocoders.interface import at_samples
from espnet_lite.voice.engine import PITCH, PLAIN, Request, Spoken
from espnet_lite.voice.file import DESCRIPTION, WEIGHTS, VoiceFile
from espnet_lite.voice.prosody import apply_prosody, new_durations


class Synthesiser(nn.Module):
    """Its results depend on the text and the seed alone. Without a vocoder it only generates features."""

    def __init__(
        self, model: Any, description: Description, inference: Mapping[str, Any], vocoder: Any = None, seed: int = 1
    ) -> None:
        super().__init__()
        self.model, self.description, self.vocoder, self.seed = model, description, vocoder, seed
        self.options = inference_class(type(model)).of(inference)
        self.option_names, self._given = list(self.options.as_dict()), set(inference)
        spec, vectors = description.output_features, description.speaker_vectors
        self.mean = nn.Buffer(torch.tensor((spec and spec.mean) or 0.0, dtype=torch.float64))
        self.std = nn.Buffer(torch.tensor((spec and spec.std) or 1.0, dtype=torch.float64))
        self.vectors = nn.Buffer(torch.tensor([vectors[name] for name in description.speakers or vectors if vectors]))

    @classmethod
    def load(
        cls, folder: PathLike, model_module: str | type | None = None, vocoder_module: str | type | None = None
    ) -> Self:
        file = VoiceFile.read(folder)
        description = Description(**file.model, source=str(Path(folder, DESCRIPTION)))
        model, vocoder = description.build(model_module), storage.rebuild(file.vocoder, folder, vocoder_module)
        model.load_pretrained_model(Path(folder, WEIGHTS))
        file.features.require_same(vocoder.spec, "The model and the vocoder")
        return cls(model.eval(), description.with_specs(file.text, file.features), file.inference, vocoder, file.seed)

    def ready_on(self, device: torch.device) -> Self:
        """Its weights must not change afterwards."""
        kernels.pack(self.to(device))
        return self

    @cached_property
    def file(self) -> VoiceFile:
        """Only what builds the model is kept, and so none of the training run's paths."""
        described, text, spec = self.description, self.description.text, self.description.output_features
        assert text and spec
        kept = {*own_defaults(type(self.model).add_arguments), "model_module", "spk_embed_dim", "spc_dim"}
        kept = kept - {"pretrained_model"} | {"speakers", "speaker_vectors"}
        options = {name: value for name, value in described.options.items() if name in kept}
        if not spec.n_mels and (mel := described.features()):
            options["mel_features"] = mel.as_dict()
        inference = self.options.as_dict()
        if "maxlenratio" not in self._given:  # a voice has a better limit of its own
            inference.pop("maxlenratio", None)
        model = {"idim": described.idim, "odim": described.odim, "options": options}
        return VoiceFile(model, text, spec, inference, self.vocoder.description, self.seed)

    def batch(self, tokens: Tensor, tones: Tensor | None, speaker: Tensor) -> Batch:
        """Of one text (T,), by the speaker (1,) at that place in the voice's list."""
        return Batch(
            tokens[None],
            torch.ones_like(tokens).sum()[None],
            tones=None if tones is None else tones[None],
            sids=speaker if self.description.speakers else None,
            spembs=self.vectors[speaker] if len(self.vectors) else None,
        )

    @torch.no_grad()
    def generate(self, keywords: Mapping[str, Any], seed: int | None = None, **inference: Any) -> list[Generation]:
        """`keywords` are those of a batch without targets. `inference` replaces some of the options."""
        model, device = self.model, next(self.model.parameters()).device
        options: Any = dataclasses.replace(self.options, **inference)
        batch = Batch.of({name: value.to(device) for name, value in keywords.items() if value is not None})
        texts = [row[:length] for row, length in zip(batch.xs, batch.ilens.tolist())]
        seeds = [text_seed(self.seed if seed is None else seed, text.cpu().numpy()) for text in texts]
        # A subclass that has its own `inference` means it to be used.
        if isinstance(model, BatchedTTS) and type(model).inference is BatchedTTS.inference:
            return model.generate(batch, options, seeds)
        results = []
        for row, text in enumerate(texts):
            with devices.seeded(seeds[row], device):
                spemb = None if batch.spembs is None else batch.spembs[row]
                more = {"tones": batch.tones[row, : len(text)]} if batch.tones is not None else {}
                more |= {"sids": batch.sids[row]} if batch.sids is not None else {}
                settings = argparse.Namespace(**options.as_dict())
                feats, stop_probs, attention = model.inference(text, settings, spemb=spemb, **more)
            never_stopped = stop_probs is not None and bool(stop_probs.max() < getattr(options, "threshold", 0.5))
            problem = f"reached its length limit of {len(feats)} frames" if never_stopped else None
            results.append(Generation(feats, stop_probs, attention, problem=problem))
        return results

    def vocode(
        self, made: Generation, noise: Tensor, prosody: Tensor | None = None, frames: Tensor | None = None
    ) -> tuple[Tensor, Tensor | None]:
        """The samples (N,), and the durations as spoken. No branch depends on the data, so it can be traced.

        An exporter gives `frames`, the numbers below the new length, since it cannot follow that from the data.
        """
        feats = (made.feats.double() * self.std + self.mean).float()
        f0 = self.vocoder.contour(feats, made.pitch)
        if prosody is None or made.durations is None:
            return self.vocoder.utterance(feats, f0, noise), made.durations
        new = new_durations(made.durations, prosody)
        frames = torch.arange(int(new.sum()), device=new.device) if frames is None else frames
        feats, f0, gain = apply_prosody(feats, f0, made.durations, new, prosody, frames)
        return self.vocoder.utterance(feats, f0, noise) * at_samples(gain[None], self.vocoder.spec.n_shift)[0], new

    @torch.inference_mode()
    def render(
        self, made: Generation, seed: int, prosody: np.ndarray | None = None
    ) -> tuple[np.ndarray, Tensor | None]:
        """`vocode` with the draws of an utterance's own `seed`."""
        if len(made.feats) < 2:
            return np.zeros(0, np.float32), None
        device = self.mean.device
        noise, rows = (None if x is None else torch.from_numpy(x).to(device) for x in (seeded_noise(seed), prosody))
        assert noise is not None
        with devices.seeded(seed, device):
            samples, durations = self.vocode(made, noise, rows)
        return samples.cpu().numpy(), durations

    def for_threads(self, inference: Mapping[str, Any]) -> tuple[Self, int]:
        return self, 1  # torch's random draws are the whole process's

    @torch.inference_mode()
    def speak(self, request: Request) -> Spoken:
        prosody, device = request.prosody, self.mean.device
        if not self.vocoder.uses_pitch and (prosody[:, PITCH] != 1).any():
            name = self.vocoder.description["type"]
            raise UserError(f"This voice's vocoder, {name}, cannot change pitch. Pack it with one that can.")
        tones = None if request.tones is None else torch.from_numpy(request.tones)
        batch = self.batch(torch.from_numpy(request.tokens), tones, torch.tensor([request.speaker]))
        made = self.generate(vars(batch), request.seed, **request.inference)[0]
        durations, length = made.durations, len(made.feats)
        if durations is None and made.attention is not None:
            durations = focus.frame_counts(focus.sharpest(made.attention), self.model.reduction_factor, length)
        require(
            durations is not None or (prosody == prosody[0]).all(),
            "This model does not tell when it says each word, so it cannot honour a break, or prosody for a part "
            "of a sentence. Give whole sentences one style.",
        )
        old = torch.tensor([length], device=device) if durations is None else durations
        changes = prosody[: len(old)] if (prosody != PLAIN).any() else None
        samples, new = self.render(
            dataclasses.replace(made, durations=old), text_seed(request.seed, request.tokens), changes
        )
        return Spoken(samples, None if durations is None or new is None else new.cpu().numpy(), made.problem)
