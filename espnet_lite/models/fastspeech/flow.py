"""Drawn prosody: where the pauses fall, and each token's duration, pitch and energy.

Regression gives the mean of all the ways to read a text, which is flatter and more even than any of them. Here it
gives the mean and the deviation, and flow matching (Lipman et al., 2023) draws the rest. The flow follows a quarter
circle from the noise, so it stands still where that rest is standard normal, and a few steps lose no variance.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from espnet_lite.kernels import Linear
from espnet_lite.layers.basic import Dropout
from espnet_lite.layers.masks import if_padded, reduce_loss, zero_padding
from espnet_lite.models.fastspeech.options import FastSpeechOptions

SIZE = 4  # a token's values, each of about unit variance: log duration, pitch, the pitch's slope, log energy
SPREAD = [0.25, 0.95, 0.95, 0.25]  # of those at a liveliness of 1. Unlikely durations and energies cost clarity
STEPS, DRAWS = 4, 2  # of the flow; and of noise, for each utterance of a batch
USUAL_LOG_STEPS, DURATION_SCALE = 1.6, 2.0
UNSEEN_PACE = 1.015  # a fit to the training texts is too sure of itself on others, and says them this much too fast
UNLIKELY, LIKELY = 0.15, 0.7  # beyond these chances, a pause is never or always made


class ProsodyFlow(nn.Module):
    def __init__(self, o: FastSpeechOptions) -> None:
        super().__init__()
        width, self.least = o.prosody_flow_chans, max(2 / o.reduction_factor, 1)
        self.dropout, self.text, self.place = (
            Dropout(o.prosody_flow_dropout_rate),
            Linear(o.adim, width),
            Linear(4, width),
        )
        self.pauses, self.sounding = _Network(width, (1, 3), 1), Linear(1, width)
        self.moments = _Network(width, (1, 2, 4, 8), 2 * SIZE + width)
        self.into, self.velocity = Linear(SIZE + 2, width), _Network(width, (1, 3, 9), SIZE)
        self.line = Linear(SIZE - 1, o.adim)
        self.spread = nn.Buffer(torch.tensor(SPREAD), persistent=False)

    def losses(self, hidden: Tensor, mask: Tensor, durations: Tensor, target: Tensor) -> dict[str, Tensor]:
        text, sounding = self._text(hidden, mask), durations > 0
        pauses = F.binary_cross_entropy_with_logits(self.pauses(text, mask)[..., 0], sounding.float(), reduction="none")
        mean, log_deviation, condition = self._moments(text, mask, sounding)
        rest = (target - mean.detach()) * (-log_deviation).exp()
        errors = (target - mean).square() + 0.1 * (log_deviation + rest.square() / 2)
        rest, condition, masks, counted = (
            torch.cat([x] * DRAWS) for x in (rest.detach().clamp(-4, 4), condition, mask, sounding)
        )
        noise, angle = torch.randn_like(rest), math.pi / 2 * torch.rand(len(rest), 1, 1, device=rest.device)
        found = self._velocity(angle.cos() * noise + angle.sin() * rest, angle, condition, masks, counted)
        return {
            "pause_loss": reduce_loss(pauses, mask),
            "prosody_loss": reduce_loss(errors, sounding),
            "flow_loss": reduce_loss((found - angle.cos() * rest + angle.sin() * noise).square(), counted),
        }

    def draw(self, hidden: Tensor, mask: Tensor, noise: Tensor, liveliness: Tensor | float) -> tuple[Tensor, Tensor]:
        """Durations (B, T) in steps, not yet whole, and the values (B, T, SIZE). `noise` is repeated as needed."""
        text = self._text(hidden, mask)
        sounding = _likeliest(zero_padding(self.pauses(text, mask)[..., 0].sigmoid(), mask))
        mean, log_deviation, condition = self._moments(text, mask, sounding)
        places = torch.arange(hidden.shape[1] * SIZE, device=noise.device) % noise.shape[1]
        rest, turn = noise[:, places].unflatten(1, (-1, SIZE)), math.pi / 2 / STEPS
        for step in range(STEPS):
            angle = rest.new_full((len(rest), 1, 1), turn * (step + 0.5))
            rest = rest + turn * self._velocity(rest, angle, condition, mask, sounding)
        deviation, spread = log_deviation.exp(), self.spread * liveliness
        values = mean + deviation * spread * rest.clamp(-2.5, 2.5)
        # The mean of a log-normal duration would grow with its spread.
        even = (1 - spread[0].square()) * (deviation[..., 0] / DURATION_SCALE).square() / 2
        steps = UNSEEN_PACE * (values[..., 0] / DURATION_SCALE + USUAL_LOG_STEPS + even).exp()
        return zero_padding(steps.clamp_min(self.least), sounding), values

    def embed(self, values: Tensor, energy_scale: float = 1.0) -> Tensor:
        """What the decoder is told. It learns of durations from the length regulator."""
        return self.line(torch.cat([values[..., 1:-1], values[..., -1:] + math.log(energy_scale)], -1))

    def _text(self, hidden: Tensor, mask: Tensor) -> Tensor:
        """With how far each token is from the two ends, which the convolutions cannot see."""
        done = mask.long().cumsum(1).float()
        left = done[:, -1:] - done + 1
        places = torch.stack([done.log() - 3, left.log() - 3, (-done / 8).exp(), (-left / 8).exp()], -1)
        return self.text(self.dropout(hidden)) + self.place(places)

    def _moments(self, text: Tensor, mask: Tensor, sounding: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        found = self.moments(text + self.sounding(sounding[..., None].float()), mask)
        return found[..., :SIZE], found[..., SIZE : 2 * SIZE].clamp(-3.0, 1.0), found[..., 2 * SIZE :]

    def _velocity(self, rest: Tensor, angle: Tensor, condition: Tensor, mask: Tensor, sounding: Tensor) -> Tensor:
        time = torch.cat([(2 * angle).sin(), (2 * angle).cos()], -1).expand(-1, rest.shape[1], -1)
        return self.velocity(self.into(torch.cat([zero_padding(rest, sounding), time], -1)) + condition, mask)


class _Network(nn.Module):
    """Residual blocks of dilated convolutions."""

    def __init__(self, width: int, dilations: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.dilations, self.out = dilations, Linear(width, outputs)
        self.ups = nn.ModuleList(Linear(3 * width, width) for _ in dilations)
        self.downs = nn.ModuleList(Linear(width, width) for _ in dilations)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        for reach, up, down in zip(self.dilations, self.ups, self.downs):
            padded = F.pad(x if if_padded(mask) is None else zero_padding(x, mask), (0, 0, reach, reach))
            x = x + down(F.silu(up(torch.cat([padded[:, : -2 * reach], x, padded[:, 2 * reach :]], -1))))
        return self.out(x).float()


def _likeliest(chances: Tensor) -> Tensor:
    """Which tokens (B, T) take any time: as many pauses as the speaker would make, in the likeliest places."""
    ranks = (chances[:, None] > chances[..., None]).long().sum(-1)
    return (chances > LIKELY) | ((chances > UNLIKELY) & (ranks + 0.5 < chances.sum(1, keepdim=True)))


def token_prosody(durations: Tensor, pitch: Tensor, voiced: Tensor, energy: Tensor) -> Tensor:
    """(B, T, SIZE), from durations (B, T) and contours (B, S): pitch of unit variance, energy of unit mean."""
    ends, steps = durations.cumsum(1)[..., None], torch.arange(pitch.shape[1], device=pitch.device) + 0.5
    # A token with no steps takes the values at its place.
    half = durations[..., None].clamp_min(2) / 2
    place = (steps - (ends - durations[..., None] / 2)) / half  # from -1 to 1 within the token
    inside = ((place.abs() < 1) & (steps < ends[:, -1:])).float()
    pitch = _bridged(pitch, voiced).clamp(-4, 4)[:, None]

    def mean(values: Tensor) -> Tensor:
        return (values * inside).sum(-1) / inside.sum(-1).clamp_min(1)

    level = mean(pitch)
    slope = 8 * mean((pitch - level[..., None]) * place)
    return torch.stack(
        [
            (durations.clamp_min(1).log() - USUAL_LOG_STEPS) * DURATION_SCALE,
            level,
            slope.clamp(-4, 4),
            mean((energy[:, None] + 0.05).log() + 0.5),
        ],
        -1,
    )


def _bridged(values: Tensor, known: Tensor) -> Tensor:
    """(B, S) with straight lines across what is not known."""
    steps, last = torch.arange(values.shape[1], device=values.device), values.shape[1] - 1
    before = torch.where(known, steps, -1).cummax(1).values
    after = last - torch.where(known.flip(1), steps, -1).cummax(1).values.flip(1)
    before, after = torch.where(before < 0, after, before), torch.where(after > last, before, after)
    first, second = (values.gather(1, place.clamp(0, last)) for place in (before, after))
    return first.lerp(second, ((steps - before) / (after - before).clamp_min(1)).clamp(0, 1))
