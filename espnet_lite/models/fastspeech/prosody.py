"""Durations, pitch and energy: their predictors, their embeddings and the length regulator."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from espnet_lite.devices import on_host
from espnet_lite.kernels import Linear
from espnet_lite.layers.basic import Conv, ConvBlock, Dropout
from espnet_lite.layers.masks import if_padded, zero_padding
from espnet_lite.models.fastspeech.options import FastSpeechOptions


class Predictor(nn.Module):
    def __init__(self, o: FastSpeechOptions, outputs: int) -> None:
        super().__init__()
        self.layers = ConvBlock()
        for inputs in [o.adim] + [o.duration_predictor_chans] * (o.duration_predictor_layers - 1):
            self.layers.append(Conv(inputs, o.duration_predictor_chans, o.duration_predictor_kernel_size))
            self.layers.append(nn.ReLU()).append(nn.LayerNorm(o.duration_predictor_chans, eps=1e-12))
            self.layers.append(Dropout(o.duration_predictor_dropout_rate))
        self.out = Linear(o.duration_predictor_chans, outputs)

    def forward(self, hidden: Tensor, mask: Tensor) -> Tensor:
        """(B, T, outputs), in float32 whatever the precision of the layers."""
        return zero_padding(self.out(self.layers(hidden, if_padded(mask))).float(), mask)


class LengthRegulator(nn.Module):
    def __init__(self, o: FastSpeechOptions) -> None:
        super().__init__()
        self.progress = Linear(6, o.adim) if o.use_token_progress else None

    def forward(self, hidden: Tensor, durations: Tensor, steps: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Repeat hidden (B, T, D) by durations (B, T). Returns (B, S, D) and its mask.

        `steps` are the numbers below S, for an export or a CUDA graph, which cannot follow a length from the data.
        """
        ends = durations.cumsum(1)
        if steps is None:
            count = int(on_host(durations).sum(1).max())
            step, owner = torch.arange(count, device=ends.device), owners(durations, count)
        else:
            step, owner = steps[None], (steps[:, None] >= ends[:, None, :-1]).sum(-1)
        mask = step < ends[:, -1:]
        rows = owner + ends.shape[1] * torch.arange(len(ends), device=ends.device)[:, None]
        expanded = hidden.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, rows.shape)
        if self.progress:
            length = durations.gather(1, owner).clamp_min(1).float()
            left = (ends.gather(1, owner) - step - 0.5).clamp_min(0.5)
            place = 1 - left / length
            facts = [2 * place - 1, (math.pi * place).sin(), (2 * math.pi * place).sin(), length.log() - 1.5]
            nearness = [(-left / 2).exp(), ((left - length) / 2).exp()]  # to the token's end, and its start
            expanded = expanded + self.progress(torch.stack(facts + nearness, -1))
        return expanded, mask


def owners(durations: Tensor, steps: int) -> Tensor:
    """The place of the token (B, steps) that each step belongs to."""
    step = torch.arange(steps, device=durations.device).repeat(len(durations), 1)
    return torch.searchsorted(durations.cumsum(1), step, right=True).clamp_max(durations.shape[1] - 1)


def frames_to_steps(durations: Tensor, r: int) -> Tensor:
    """Durations (B, T) in steps of r frames. Rounding errors do not add up along the utterance."""
    return F.pad(durations.cumsum(1) // r, (1, 0)).diff(dim=1)


def _buckets(values: Tensor, edges: Tensor) -> Tensor:
    return (
        (values[..., None] > edges).sum(-1)
        if torch.compiler.is_exporting()
        else torch.bucketize(values.contiguous(), edges)
    )


def _steps(values: Tensor, r: int, steps: int) -> Tensor:
    return values[:, : steps * r].float().unflatten(1, (steps, r))


class Pitch(nn.Module):
    def __init__(self, o: FastSpeechOptions) -> None:
        super().__init__()
        self.predictor = Predictor(o, 2)
        self.mean, self.std = (nn.Buffer(torch.tensor(float(o.f0_mean))), nn.Buffer(torch.tensor(float(o.f0_std))))
        self.by_speaker = nn.Buffer(torch.tensor(o.speaker_f0)) if o.speaker_f0 and o.n_speakers else None
        self.table = nn.Embedding(o.pitch_bins, o.adim) if o.prosody_embedding == "buckets" else None
        if self.table:
            edges = torch.linspace(math.log(o.p_min), math.log(o.p_max), o.pitch_bins - 1, dtype=torch.float64)
            self.edges = nn.Buffer(edges.exp().float())
        else:
            self.line = Linear(2, o.adim)

    def pool(self, f0: Tensor, r: int, steps: int) -> Tensor:
        """A step is voiced if at least half of its frames are, and has the mean F0 of those."""
        frames = _steps(f0, r, steps)
        voiced = (frames > 0).sum(-1)
        return frames.sum(-1) / voiced.clamp_min(1) * (2 * voiced >= r)

    def scaled(self, f0: Tensor, sids: Tensor | None = None) -> Tensor:
        """Log F0 with about unit variance, for the speaker if given; 0 where unvoiced."""
        mean, std = self._statistics(sids)
        return torch.where(f0 > 0, f0 / mean, 1).log() * mean / std

    def in_hertz(self, predicted: Tensor, sids: Tensor | None) -> Tensor:
        (value, voicing), (mean, std) = predicted.unbind(-1), self._statistics(sids)
        return torch.where(voicing > 0, (value * std / mean).exp() * mean, 0)

    def _statistics(self, sids: Tensor | None) -> tuple[Tensor, Tensor]:
        # Over a low and a high voice together, the gap between them would drown each one's melody.
        if sids is None or self.by_speaker is None:
            return self.mean, self.std
        return self.by_speaker[sids, :1], self.by_speaker[sids, 1:]

    def embed(self, f0: Tensor) -> Tensor:
        if self.table:  # bucket 0 is kept for unvoiced steps
            return self.table(_buckets(f0, self.edges).clamp_min(1) * (f0 > 0))
        return self.line(torch.stack([self.scaled(f0), (f0 > 0).float()], -1))


class Energy(nn.Module):
    def __init__(self, o: FastSpeechOptions) -> None:
        super().__init__()
        self.predictor = Predictor(o, 1)
        self.mean, self.std = (nn.Buffer(torch.tensor(float(o.e_mean))), nn.Buffer(torch.tensor(float(o.e_std))))
        self.table = nn.Embedding(o.energy_bins, o.adim) if o.prosody_embedding == "buckets" else None
        if self.table:
            self.edges = nn.Buffer(torch.linspace(o.e_min, o.e_max, o.energy_bins - 1))
        else:
            self.line = Linear(1, o.adim)

    @staticmethod
    def pool(energy: Tensor, r: int, steps: int) -> Tensor:
        return _steps(energy, r, steps).mean(-1)

    def scaled(self, energy: Tensor) -> Tensor:
        return (energy - self.mean) / self.std

    def natural(self, predicted: Tensor) -> Tensor:
        return predicted[..., 0] * self.std + self.mean

    def embed(self, energy: Tensor) -> Tensor:
        if self.table:
            return self.table(_buckets(energy, self.edges))
        return self.line(self.scaled(energy)[..., None])
