"""Which engine speaks a voice. torch is imported only where the voice's ONNX file cannot do the work."""

import contextlib
import importlib.util
import logging
import shlex
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from espnet_lite.errors import UserError, require
from espnet_lite.voice.engine import Engine, Request, Spoken
from espnet_lite.voice.file import DESCRIPTION, EXPORT, VoiceFile, digest
from espnet_lite.voice.onnx_engine import OnnxEngine

logger = logging.getLogger(__name__)
Named = str | type | None


def open_engine(path: Path, model_module: Named, vocoder_module: Named, device: str) -> Engine:
    require(device in ("cpu", "cuda"), f"The device is cpu or cuda, not '{device}'.")
    export = path if path.is_file() else path / EXPORT
    if export.is_file() and not (path / DESCRIPTION).is_file():
        require(device == "cpu", "An exported voice runs on the CPU. Use the voice's folder for a GPU.")
        return OnnxEngine(export.read_bytes(), export)
    file, in_torch = VoiceFile.read(path), partial(_torch_engine, path, model_module, vocoder_module, device)
    if export.is_file() and device == "cpu" and not model_module and not vocoder_module:
        with contextlib.suppress(UserError):
            if (engine := OnnxEngine(export.read_bytes(), export)).source == digest(path):
                return FolderEngine(file, engine, in_torch)
        command = shlex.join(["espnet_lite", "export", str(path), "-o", str(export)])
        logger.warning("%s is not of the files beside it, so the voice speaks more slowly. Run: %s", export, command)
    return in_torch()


def _torch_engine(path: Path, model_module: Named, vocoder_module: Named, device: str) -> Engine:
    require(
        importlib.util.find_spec("torch"),
        f"{path}: this needs torch, which a speak-only install lacks. Use a voice with a current {EXPORT}, and none of "
        "its model's options; or run `pip install .` in the clone.",
    )
    from espnet_lite.devices import choose_device
    from espnet_lite.voice.synthesiser import Synthesiser

    return Synthesiser.load(path, model_module, vocoder_module).ready_on(choose_device(None, device))


class FolderEngine:
    """A folder's export, and its weights for a request that changes an option which the graph has built in."""

    def __init__(self, file: VoiceFile, export: OnnxEngine, in_torch: Callable[[], Engine]) -> None:
        self.file, self._export, self._in_torch = file, export, in_torch
        self.option_names = list(dict.fromkeys([*file.inference, *export.option_names]))

    @cached_property
    def _weights(self) -> Engine:
        return self._in_torch()

    def speak(self, request: Request) -> Spoken:
        return self._able(request.inference).speak(request)

    def for_threads(self, inference: Mapping[str, Any]) -> tuple[Engine, int]:
        return self._able(inference).for_threads(inference)

    def _able(self, inference: Mapping[str, Any]) -> Engine:
        changed = {name for name, value in inference.items() if value != self.file.inference.get(name)}
        return self._export if changed <= set(self._export.option_names) else self._weights
