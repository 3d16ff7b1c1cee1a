"""What goes into a model and what comes out. B is the batch, T counts tokens, L frames."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import torch.nn.functional as F
from torch import Tensor

from espnet_lite.data.streams import STREAMS
from espnet_lite.devices import on_both, on_host
from espnet_lite.errors import UserError, require
from espnet_lite.layers.masks import length_mask
from espnet_lite.options import Options, option

_BY_TOKEN = ("xs", "tones", *(stream.keyword for stream in STREAMS.values() if stream.per == "token"))
_BY_FRAME = (*(stream.keyword for stream in STREAMS.values() if stream.per == "frame"), "labels")


@dataclass(frozen=True)
class Batch:
    """No longer than its longest utterance unless `is_fixed`, with zeros in the padding. Synthesis has only text."""

    xs: Tensor  # (B, T) token ids, each row ending in the end token
    ilens: Tensor  # (B,)
    ys: Tensor | None = None  # (B, L, odim)
    labels: Tensor | None = None  # (B, L), 1 from the last frame on
    olens: Tensor | None = None  # (B,)
    spembs: Tensor | None = None  # (B, spk_embed_dim)
    extras: Tensor | None = None  # (B, L, spc_dim)
    ds: Tensor | None = None  # (B, T) frames of each token
    tones: Tensor | None = None  # (B, T)
    sids: Tensor | None = None  # (B,) rows of the speaker table
    ps: Tensor | None = None  # (B, L) F0 in Hz, 0 where unvoiced
    es: Tensor | None = None  # (B, L) energy
    is_fixed: bool | None = None  # padded for a CUDA graph and checked before, so its values must not be read

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """Keywords that are not ours are ignored."""
        values = {f.name: keywords[f.name] for f in dataclasses.fields(cls) if keywords.get(f.name) is not None}
        for names, lengths in ((_BY_TOKEN, values["ilens"]), (_BY_FRAME, values.get("olens"))):
            if lengths is None:
                continue
            size = values[names[0]].shape[1] if values.get("is_fixed") else int(on_host(lengths).max())
            padding = on_both(partial(_padding, size=size), lengths)
            for name in values.keys() & names:
                values[name] = on_both(partial(_trimmed, name), values[name], padding)
        return cls(**values)

    @property
    def token_mask(self) -> Tensor:
        return length_mask(self.ilens, self.xs.shape[1])

    def need(self, name: str, remedy: str = "") -> Tensor:
        if (value := getattr(self, name)) is None:
            raise UserError(f"The model needs '{name}', which the batch lacks. {remedy}".strip())
        return value


def with_fixed_shapes(keywords: Mapping[str, Tensor], coarse: bool) -> dict[str, Any]:
    """Padded to one of few sizes: frames by up to an eighth, or a half if `coarse`, and tokens by twice that."""
    padded, digits = dict[str, Any](keywords), 2 if coarse else 4
    for names, kept in ((_BY_TOKEN, digits - 1), (_BY_FRAME, digits)):
        size = keywords[names[0]].shape[1]
        spare = -size % 2 ** max(size.bit_length() - kept, 0)
        for name in keywords.keys() & names:
            padded[name] = F.pad(keywords[name], (0, 0) * (keywords[name].ndim - 2) + (0, spare))
    return padded | {"is_fixed": True}


def _padding(lengths: Tensor, size: int) -> Tensor:
    return ~length_mask(lengths, size)


def _trimmed(name: str, tensor: Tensor, padding: Tensor) -> Tensor:
    tensor = tensor[:, : padding.shape[1]]
    require(
        tensor.shape[:2] == padding.shape,
        f"{name} has shape {tuple(tensor.shape)}, but the lengths need {tuple(padding.shape)}.",
    )
    return tensor.masked_fill(padding if tensor.ndim == 2 else padding[..., None], int(name == "labels"))


@dataclass(frozen=True)
class Generation:
    """One utterance, as a model made it."""

    feats: Tensor  # (L, odim)
    stop_probs: Tensor | None = None  # (L,)
    attention: Tensor | None = None  # (steps, T), or (layers, heads, steps, T)
    durations: Tensor | None = None  # (T,) frames
    pitch: Tensor | None = None  # (L,) Hz, 0 where unvoiced
    mel: Tensor | None = None  # (L, odim), where `feats` is a spectrogram that was made from it
    problem: str | None = None  # why the speech may be incomplete


@dataclass(frozen=True)
class InferenceOptions(Options):
    """Synthesis. Each model adds its own to these."""

    max_length: int | None = option(None, "most frames of an utterance", least=1)
