"""A voice folder: voice.json and the weights as safetensors. It names nothing outside itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from espnet_lite import checkpoint
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.errors import UserError, require
from espnet_lite.files import PathLike, atomic_folder, read_json, write_json
from espnet_lite.models.description import Description
from espnet_lite.models.structures import InferenceOptions
from espnet_lite.options import own_defaults
from espnet_lite.text.spec import TextSpec
from espnet_lite.vocoders import storage
from espnet_lite.vocoders.source_filter import SourceFilter

FORMAT = 1
DESCRIPTION, WEIGHTS = "voice.json", "model.safetensors"


@dataclass(frozen=True)
class Parts:
    model: Any
    description: Description
    text: TextSpec
    features: FeatureSpec  # of what the model gives
    inference: InferenceOptions
    vocoder: SourceFilter | None
    griffin_lim_iters: int = 64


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
    # Only what builds the model is kept, and so none of the training run's paths.
    kept = {*own_defaults(type(parts.model).add_arguments), "model_module", "spk_embed_dim", "spc_dim"}
    kept |= {"speakers", "speaker_vectors"}
    options = {name: value for name, value in parts.description.options.items() if name in kept - {"pretrained_model"}}
    content = {
        "format": FORMAT,
        "model": {"idim": parts.description.idim, "odim": parts.description.odim, "options": options},
        "text": parts.text.as_dict(),
        "features": parts.features.as_dict(),
        "inference": parts.inference.as_dict(),
        "vocoder": storage.describe(parts.vocoder) if parts.vocoder else None,
        "griffin_lim_iters": parts.griffin_lim_iters,
    }
    with atomic_folder(target) as partial:
        checkpoint.save_safetensors(partial / WEIGHTS, parts.model)
        if parts.vocoder:
            checkpoint.save_safetensors(partial / storage.WEIGHTS, parts.vocoder)
        write_json(partial / DESCRIPTION, content)


def load_voice(folder: PathLike, model_module: str | type | None = None) -> Parts:
    path = Path(folder, DESCRIPTION)
    require(
        path.is_file(),
        f"{folder} is not a voice: it has no {DESCRIPTION}. Name the folder exp/<name>/voice that stage 7 writes.",
    )
    content = read_json(path)
    try:
        require(content["format"] <= FORMAT, f"{path} is from a newer espnet_lite. Upgrade to use this voice.")
        description = Description(**content["model"], source=str(path))
        text, features = TextSpec.of(content["text"]), FeatureSpec.of(content["features"])
        inference, iterations = InferenceOptions.of(content["inference"]), int(content["griffin_lim_iters"])
        vocoder = content["vocoder"] and storage.rebuild(content["vocoder"], Path(folder, storage.WEIGHTS))
        require(text.idim == description.idim, f"{path}: its tokens do not fit its model. Pack the voice again.")
    except (KeyError, TypeError) as error:
        raise UserError(f"{path} is incomplete ({error!r}). Copy or pack the voice again.") from None
    model = description.build(model_module)
    model.load_pretrained_model(Path(folder, WEIGHTS))
    return Parts(model.eval(), description, text, features, inference, vocoder, iterations)
