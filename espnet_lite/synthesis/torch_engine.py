"""A voice's model and vocoder, run by torch."""

import dataclasses

import torch
from torch import Tensor

from espnet_lite.audio.noise import seeded_noise, text_seed
from espnet_lite.errors import require
from espnet_lite.layers import focus
from espnet_lite.layers.products import pack
from espnet_lite.synthesis.delivery import bridge, deliver, new_durations
from espnet_lite.synthesis.engine import PITCH, PLAIN, Request, Spoken
from espnet_lite.synthesis.generate import generate
from espnet_lite.synthesis.pack import Parts
from espnet_lite.vocoders.griffin_lim import GriffinLim
from espnet_lite.vocoders.source_filter import USUAL_F0, at_samples


class TorchEngine:
    def __init__(self, parts: Parts, device: torch.device) -> None:
        if parts.vocoder:
            parts.features.require_same(parts.vocoder.spec, "The model and the vocoder")
            pack(parts.vocoder.to(device))
        pack(parts.model.to(device))
        self._parts, self._device = parts, device
        self._griffin_lim = None if parts.vocoder else GriffinLim(parts.features, parts.griffin_lim_iters, device)

    @torch.inference_mode()
    def speak(self, request: Request) -> Spoken:
        parts, delivery, ids = self._parts, torch.from_numpy(request.delivery), torch.from_numpy(request.tokens)
        require(
            parts.vocoder or (request.delivery[:, PITCH] == 1).all(),
            "This voice speaks through Griffin-Lim, which cannot change pitch. Pack it with a trained vocoder.",
        )
        options = dataclasses.replace(parts.inference, max_length=request.most_frames)
        made = generate(parts.model, self._keywords(request, ids), options, request.seed)[0]
        feats = torch.from_numpy(parts.features.denormalise(made.feats.float().cpu().numpy()))
        durations = made.durations
        if durations is None and made.attention is not None:
            durations = focus.frame_counts(focus.sharpest(made.attention), parts.model.reduction_factor, len(feats))
        if len(feats) < 2:
            return Spoken(feats.new_zeros(0).numpy(), None, made.problem)
        if durations is None:
            require(
                (delivery == delivery[0]).all(),
                "This model does not tell when it says each word, so it cannot honour a break, or prosody for a part "
                "of a sentence. Give whole sentences one style.",
            )
        old = torch.tensor([len(feats)]) if durations is None else durations.cpu()
        f0, new, gain = self._pitch(feats, made.pitch), old, None
        if (request.delivery != PLAIN).any():
            new = new_durations(old, delivery[: len(old)])
            feats, f0, gain = deliver(feats, f0, old, new, delivery, torch.arange(int(new.sum())))
        samples = self._sound(feats, f0, text_seed(request.seed, request.tokens))
        if gain is not None:
            samples = samples * at_samples(gain[None], parts.features.n_shift)[0]
        return Spoken(samples.numpy(), None if durations is None else new.numpy(), made.problem)

    def _keywords(self, request: Request, ids: Tensor) -> dict[str, Tensor]:
        description, keywords = self._parts.description, {"xs": ids[None], "ilens": torch.tensor([len(ids)])}
        if request.tones is not None:
            keywords["tones"] = torch.from_numpy(request.tones)[None]
        if request.speaker in description.speakers:
            keywords["sids"] = torch.tensor([description.speakers.index(request.speaker)])
        if vector := description.speaker_vectors.get(request.speaker or ""):
            keywords["spembs"] = torch.tensor([vector])
        return keywords

    def _pitch(self, feats: Tensor, predicted: Tensor | None) -> Tensor:
        if predicted is None and self._parts.vocoder:
            return self._parts.vocoder.read_pitch(feats[None].to(self._device))[0].cpu()
        return bridge(feats.new_zeros(len(feats)) if predicted is None else predicted.cpu(), USUAL_F0)

    def _sound(self, feats: Tensor, f0: Tensor, seed: int) -> Tensor:
        if vocoder := self._parts.vocoder:
            inputs = feats[None], f0[None], torch.from_numpy(seeded_noise(seed))
            return vocoder.synthesise(*(tensor.to(self._device) for tensor in inputs))[0].cpu()
        assert self._griffin_lim
        return torch.from_numpy(self._griffin_lim.waveform(feats.numpy(), None, seed))
