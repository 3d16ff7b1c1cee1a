"""voice.json: all of a voice but its weights. It names nothing outside its folder, and is read without torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.errors import UserError, require
from espnet_lite.files import PathLike, read_json
from espnet_lite.text.spec import TextSpec

FORMAT = 1
DESCRIPTION, WEIGHTS = "voice.json", "model.safetensors"


@dataclass(frozen=True)
class VoiceFile:
    model: dict[str, Any]  # idim, odim and options
    text: TextSpec
    features: FeatureSpec  # of what the model gives
    inference: dict[str, Any]
    vocoder: dict[str, Any] | None
    griffin_lim_iters: int

    @classmethod
    def read(cls, folder: PathLike) -> Self:
        path = Path(folder, DESCRIPTION)
        require(
            path.is_file(),
            f"{folder} is not a voice: it has no {DESCRIPTION}. Name the folder exp/<name>/voice that stage 7 writes.",
        )
        return cls.of(read_json(path), path)

    @classmethod
    def of(cls, content: Any, path: PathLike) -> Self:
        try:
            require(content["format"] <= FORMAT, f"{path} is from a newer espnet_lite. Upgrade to use this voice.")
            model = {name: content["model"][name] for name in ("idim", "odim", "options")}
            text, features = TextSpec.of(content["text"]), FeatureSpec.of(content["features"])
            require(text.idim == model["idim"], f"{path}: its tokens do not fit its model. Pack the voice again.")
            vocoder = content["vocoder"] and {
                name: content["vocoder"][name] for name in ("format", "features", "options")
            }
            return cls(model, text, features, dict(content["inference"]), vocoder, int(content["griffin_lim_iters"]))
        except (KeyError, TypeError) as error:
            raise UserError(f"{path} is incomplete ({error!r}). Copy or pack the voice again.") from None

    def as_dict(self) -> dict[str, Any]:
        return {"format": FORMAT} | vars(self) | {"text": self.text.as_dict(), "features": self.features.as_dict()}

    @property
    def speakers(self) -> list[str]:
        return self.table_speakers or list(self.speaker_vectors)

    @property
    def table_speakers(self) -> list[str]:
        return list(self.model["options"].get("speakers") or [])

    @property
    def speaker_vectors(self) -> dict[str, list[float]]:
        return dict(self.model["options"].get("speaker_vectors") or {})
