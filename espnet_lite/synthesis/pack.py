"""A voice folder: voice.json and the weights as safetensors. It names nothing outside itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from espnet_lite import checkpoint
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.data.voice_file import DESCRIPTION, WEIGHTS, VoiceFile
from espnet_lite.errors import require
from espnet_lite.files import PathLike, atomic_folder, write_json
from espnet_lite.models.description import Description
from espnet_lite.models.structures import InferenceOptions
from espnet_lite.options import own_defaults
from espnet_lite.text.spec import TextSpec
from espnet_lite.vocoders import storage
from espnet_lite.vocoders.source_filter import SourceFilter


@dataclass(frozen=True)
class Parts:
    model: Any
    description: Description
    text: TextSpec
    features: FeatureSpec  # of what the model gives
    inference: InferenceOptions
    vocoder: SourceFilter | None
    griffin_lim_iters: int = 64

    def described(self) -> VoiceFile:
        # Only what builds the model is kept, and so none of the training run's paths.
        kept = {*own_defaults(type(self.model).add_arguments), "model_module", "spk_embed_dim", "spc_dim"}
        kept = kept - {"pretrained_model"} | {"speakers", "speaker_vectors", "mel_features"}
        options = {name: value for name, value in self.description.options.items() if name in kept}
        if not self.features.n_mels and (mel := self.description.features()):
            options["mel_features"] = mel.as_dict()
        model = {"idim": self.description.idim, "odim": self.description.odim, "options": options}
        vocoder = storage.describe(self.vocoder) if self.vocoder else None
        return VoiceFile(model, self.text, self.features, self.inference.as_dict(), vocoder, self.griffin_lim_iters)


def save_voice(folder: PathLike, parts: Parts) -> None:
    target = Path(folder)
    ours = {DESCRIPTION, WEIGHTS, storage.WEIGHTS}
    others = sorted(path.name for path in target.iterdir() if path.name not in ours) if target.exists() else []
    require(
        not others,
        f"{target} holds other files than a voice ({', '.join(others[:3])}). Move them, or name another folder.",
    )
    if parts.vocoder:
        parts.features.require_same(parts.vocoder.spec, "The model and the vocoder")
    with atomic_folder(target) as partial:
        checkpoint.save_safetensors(partial / WEIGHTS, parts.model)
        if parts.vocoder:
            checkpoint.save_safetensors(partial / storage.WEIGHTS, parts.vocoder)
        write_json(partial / DESCRIPTION, parts.described().as_dict())


def load_voice(folder: PathLike, model_module: str | type | None = None) -> Parts:
    file = VoiceFile.read(folder)
    description = Description(**file.model, source=str(Path(folder, DESCRIPTION)))
    vocoder = storage.rebuild(file.vocoder, Path(folder, storage.WEIGHTS)) if file.vocoder else None
    model, inference = description.build(model_module), InferenceOptions.of(file.inference)
    model.load_pretrained_model(Path(folder, WEIGHTS))
    return Parts(model.eval(), description, file.text, file.features, inference, vocoder, file.griffin_lim_iters)
