"""A voice folder: voice.json, the weights as safetensors, a model card and an export."""

import logging
import shutil
import tempfile
from pathlib import Path

from espnet_lite import checkpoint
from espnet_lite.errors import UserError, require
from espnet_lite.export.card import model_card
from espnet_lite.files import PathLike, atomic_folder, read_text, write_bytes, write_json
from espnet_lite.vocoders import storage
from espnet_lite.voice.file import CARD, DESCRIPTION, EXPORT, WEIGHTS, digest
from espnet_lite.voice.onnx_engine import OnnxEngine
from espnet_lite.voice.synthesiser import Synthesiser

logger = logging.getLogger(__name__)
LICENCE = "LICENSE"


def with_vocoder(synthesiser: Synthesiser, folder: PathLike | None, named: str | None, iterations: int) -> Synthesiser:
    """Without a folder, Griffin-Lim makes its sound."""
    described = synthesiser.description
    if described.text is None or described.output_features is None:
        raise UserError(
            f"{described.source} does not say what its tokens and features mean. Train on the manifests "
            "that a recipe's stage 2 makes, or use `espnet_lite import`."
        )
    synthesiser.vocoder = storage.load_vocoder(folder, named, described.output_features, iterations)
    return synthesiser


def save_voice(folder: PathLike, synthesiser: Synthesiser, scores: str = "", export: Path | None = None) -> None:
    """`scores` go into the model card. A voice that is there keeps its licence, and the user's part of its card.

    An earlier `export` is taken over, if it is of this very voice.
    """
    target, ours, file = Path(folder), {DESCRIPTION, WEIGHTS, storage.WEIGHTS}, synthesiser.file
    ours |= {EXPORT, CARD, LICENCE} if (target / DESCRIPTION).is_file() else set()
    others = sorted(path.name for path in target.iterdir() if path.name not in ours) if target.exists() else []
    require(
        not others,
        f"{target} holds other files than a voice ({', '.join(others[:3])}). Move them, or name another folder.",
    )
    card = model_card(file, scores, read_text(target / CARD) if (target / CARD).is_file() else None)
    with atomic_folder(target) as partial:
        source = _write_sources(partial, synthesiser)
        write_bytes(partial / CARD, card.encode())
        if (target / LICENCE).is_file():
            shutil.copy(target / LICENCE, partial)
        if export and export.is_file() and OnnxEngine(export.read_bytes(), export).source == source:
            shutil.move(export, partial / EXPORT)
        elif content := _own_export(synthesiser, source):
            write_bytes(partial / EXPORT, content)


def export_ahead(synthesiser: Synthesiser, path: Path) -> OnnxEngine | None:
    """Write the export that `save_voice` would, if any, and open it."""
    path.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        if content := _own_export(synthesiser, _write_sources(Path(folder), synthesiser)):
            write_bytes(path, content)
    return OnnxEngine(content, path) if content else None


def _write_sources(folder: Path, synthesiser: Synthesiser) -> str:
    """Returns their digest."""
    checkpoint.save_safetensors(folder / WEIGHTS, synthesiser.model.state_dict())
    storage.save_weights(folder, synthesiser.vocoder)
    write_json(folder / DESCRIPTION, synthesiser.file.as_dict())
    return digest(folder)


def _own_export(synthesiser: Synthesiser, source: str) -> bytes | None:
    from espnet_lite.export.onnx import can_export, exported  # slow, and the other stages do not need it

    # The code of a class of the user's may change, and an export would not follow it.
    parts = synthesiser.model, synthesiser.vocoder
    if all(type(part).__module__.startswith("espnet_lite.") for part in parts) and can_export(synthesiser):
        try:
            return exported(synthesiser, source)
        except UserError as error:
            logger.warning("The voice has no %s. %s", EXPORT, error)
    return None
