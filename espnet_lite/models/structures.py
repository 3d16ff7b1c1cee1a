"""What goes into a model and what comes out. B is the batch, T counts tokens, L frames."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from torch import Tensor

from espnet_lite.errors import UserError, require
from espnet_lite.layers.masks import length_mask
from espnet_lite.options import Options, option

_BY_TOKEN = ("xs", "ds", "tones")
_BY_FRAME = ("ys", "labels", "extras", "ps", "es")


@dataclass(frozen=True)
class Batch:
    """No longer than its longest utterance, with zeros in the padding. For synthesis, only the text is there."""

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

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """Keywords that are not ours are ignored."""
        values = {f.name: keywords[f.name] for f in dataclasses.fields(cls) if keywords.get(f.name) is not None}
        for names, lengths in ((_BY_TOKEN, values["ilens"]), (_BY_FRAME, values.get("olens"))):
            if lengths is None:
                continue
            mask = length_mask(lengths, int(lengths.max()))
            for name in values.keys() & names:
                tensor = values[name][:, : mask.shape[1]]
                require(
                    tensor.shape[:2] == mask.shape,
                    f"{name} has shape {tuple(tensor.shape)}, but the lengths need {tuple(mask.shape)}.",
                )
                padding = ~mask if tensor.ndim == 2 else ~mask[..., None]
                values[name] = tensor.masked_fill(padding, int(name == "labels"))
        return cls(**values)

    @property
    def token_mask(self) -> Tensor:
        return length_mask(self.ilens, self.xs.shape[1])

    def need(self, name: str, remedy: str = "") -> Tensor:
        if (value := getattr(self, name)) is None:
            raise UserError(f"The model needs '{name}', which the batch lacks. {remedy}".strip())
        return value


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
    """Synthesis."""

    threshold: float = option(0.5, "stop once the stop probability reaches this")
    minlenratio: float = option(0.0, "fewest frames per token", least=0)
    maxlenratio: float = option(10.0, "most frames per token, for models that stop themselves", least=0)
    max_length: int | None = option(None, "most frames, in place of that ratio", least=1)
    use_att_constraint: bool = option(False, "keep attention near its last peak")
    backward_window: int = option(1, "tokens that constrained attention may go back", least=0)
    forward_window: int = option(3, "tokens that it may reach ahead, its own included", least=1)
    fastspeech_alpha: float = option(1.0, "multiplies FastSpeech's durations; above 1 is slower")
    pitch_scale: float = option(1.0, "multiplies the predicted pitch")
    energy_scale: float = option(1.0, "multiplies the predicted energy")
    cuda_graphs: bool = option(False, "replay the decoder's step as a CUDA graph; not yet tried on a GPU")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("fastspeech_alpha", "pitch_scale", "energy_scale"):
            require(getattr(self, name) > 0, f"{name} must be above 0, not {getattr(self, name)}.")
