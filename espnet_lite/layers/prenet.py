"""The decoder's prenet, whose dropout stays on at synthesis, and the source of those draws."""

from collections.abc import Sequence
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from espnet_lite.kernels import Linear
from espnet_lite.layers.basic import keep_mask

STEPS_PER_DRAW = 64


class Prenet(nn.Module):
    def __init__(self, odim: int, layers: int, units: int, dropout: float) -> None:
        super().__init__()
        self.units, self.rate = units, dropout
        sizes = pairwise([odim, *[units] * layers])
        self.prenet = nn.ModuleList(nn.Sequential(Linear(a, b), nn.ReLU()) for a, b in sizes)

    def forward(self, x: Tensor, scales: Sequence[Tensor] = ()) -> Tensor:
        """`scales` are each layer's dropout factors; without them they are drawn here."""
        for number, layer in enumerate(self.prenet):
            x = layer(x)
            # On in eval mode too: the decoder has only ever seen its previous frame through this noise.
            if self.rate:
                x = x * (scales[number] if scales else keep_mask(x, self.rate).div_(1 - self.rate))
        return x


class PrenetNoise:
    """Dropout factors, step by step. With seeds, each utterance has its own generator."""

    def __init__(self, prenet: Prenet, seeds: Sequence[int] | None, device: torch.device) -> None:
        self._prenet, self._device = prenet, device
        self._generators = None if seeds is None else [torch.Generator().manual_seed(seed) for seed in seeds]
        self._drawn = torch.empty(0)

    def at(self, step: int, rows: Tensor) -> Sequence[Tensor]:
        """For each layer (len(rows), units), for those rows of the batch. Steps must come in order."""
        layers, units, rate = len(self._prenet.prenet), self._prenet.units, self._prenet.rate
        if not rate:
            return ()
        if self._generators is None:  # the calls that ESPnet1 makes, so equal generator states give equal speech
            return [F.dropout(torch.ones(len(rows), units, device=self._device), rate) for _ in range(layers)]
        if step % STEPS_PER_DRAW == 0:
            draws = [torch.rand(STEPS_PER_DRAW, layers, units, generator=g) for g in self._generators]
            self._drawn = ((torch.stack(draws, 2) >= rate) / (1 - rate)).to(self._device)
        return self._drawn[step % STEPS_PER_DRAW][:, rows].unbind()
