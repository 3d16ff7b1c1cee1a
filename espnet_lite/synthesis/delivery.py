"""Speed, pitch and loudness, applied between the model and the vocoder, so that they work for any model."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from espnet_lite.synthesis.engine import GAIN, MOST_FRAMES, PITCH, STRETCH


class Delivered(NamedTuple):
    feats: Tensor  # (L, D)
    f0: Tensor  # (L,)
    gain: Tensor  # (L,)


def new_durations(durations: Tensor, delivery: Tensor) -> Tensor:
    """Rounding errors do not add up along the utterance, and the vocoder gets at least two frames."""
    wanted = torch.minimum(durations * delivery[:, STRETCH], delivery[:, MOST_FRAMES])
    ends = (wanted.double().cumsum(0) + 0.501).floor().long()
    ends = torch.cat([ends[:-1], ends[-1:].clamp_min(2)])
    return ends - F.pad(ends, (1, 0))[:-1]


def deliver(feats: Tensor, f0: Tensor, old: Tensor, new: Tensor, delivery: Tensor, frames: Tensor) -> Delivered:
    """Resample each token's `old` frames to its `new` ones. `frames` counts from 0 to the sum of those."""
    old_ends, new_ends = old.cumsum(0), new.cumsum(0)
    owner = (frames[:, None] >= new_ends[:-1]).sum(1)
    left = (new_ends[owner] - frames - 0.5) * (old / new.clamp_min(1))[owner]
    last = old_ends[-1] - 1
    place = torch.minimum((old_ends[owner] - left - 0.5).clamp_min(0.0), last.float())
    low = place.floor().long()
    high, share = torch.minimum(low + 1, last), place - low
    # Pitch and loudness glide over three frames, since a jump would click.
    steps = delivery[owner]
    around = torch.cat([steps[:1], steps, steps[-1:]])
    glide = (around[:-2] + around[1:-1] + around[2:]) / 3
    return Delivered(
        feats[low] + (feats[high] - feats[low]) * share[:, None],
        (f0[low] + (f0[high] - f0[low]) * share) * glide[:, PITCH],
        glide[:, GAIN],
    )


def bridge(f0: Tensor, fallback: float) -> Tensor:
    """`audio.pitch.bridge_unvoiced`, in operations that ONNX has."""
    frame, voiced = torch.arange(f0.shape[0]), f0 > 0
    seen = voiced.long().cumsum(0)
    count = seen[-1]
    # Place n of this table is the frame of the nth voiced one; unvoiced frames go after those, each to its own.
    table = torch.zeros_like(frame).scatter(0, torch.where(voiced, seen - 1, count + frame - seen), frame)
    before, after = table[(seen - 1).clamp_min(0)], table[torch.minimum(seen, count - 1).clamp_min(0)]
    levels = torch.where(voiced, f0, fallback).log()
    share = ((frame - before) / (after - before).clamp_min(1)).clamp(0.0, 1.0)
    return torch.where(voiced, f0, (levels[before] + (levels[after] - levels[before]) * share).exp())
