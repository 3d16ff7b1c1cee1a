"""An exported voice, run by ONNX Runtime. Nothing here imports torch."""

import dataclasses
import json
import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from espnet_lite.audio.noise import seeded_noise, text_seed
from espnet_lite.cores import usable_cores
from espnet_lite.errors import UserError, require
from espnet_lite.files import PathLike
from espnet_lite.voice.engine import Request, Spoken
from espnet_lite.voice.file import VoiceFile

METADATA_KEY = "espnet_lite.voice"  # holds the content of voice.json
SOURCE_KEY = "espnet_lite.source"  # the digest of the folder that it was exported from
MOST_THREADS = 4
_KEPT = ("max_length", "fastspeech_alpha", "liveliness")


class OnnxEngine:
    def __init__(self, graph: bytes, path: PathLike, threads: int | None = None) -> None:
        import onnxruntime

        asked = os.environ.get("OMP_NUM_THREADS", "")
        self._threads = threads or (asked.isdigit() and int(asked)) or min(MOST_THREADS, usable_cores())
        self._graph, self._path = graph, path
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.enable_mem_pattern = False  # it would keep a plan for every length of text
        options.intra_op_num_threads = self._threads
        # From bytes, so that the file cannot name other files to be read as its weights.
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            metadata = self._session.get_modelmeta().custom_metadata_map
            content, self.source = json.loads(metadata[METADATA_KEY]), metadata.get(SOURCE_KEY)
        except Exception:  # ONNX Runtime's errors share no other base
            raise UserError(
                f"{path} is not a voice, or is damaged. Name a voice's folder, or a file from `espnet_lite export` "
                "that is not in Piper's format."
            ) from None
        stored = VoiceFile.of(content, path)
        kept = {name: value for name, value in stored.inference.items() if name in _KEPT}
        # The graph has the other options built in.
        self.file, self.option_names = dataclasses.replace(stored, inference=kept), ["max_length", "liveliness"]
        self._inputs = [found.name for found in self._session.get_inputs()]

    def for_threads(self, inference: Mapping[str, Any]) -> tuple["OnnxEngine", int]:
        """Half of the graph cannot share its work among threads, so they do better with a sentence each."""
        return self._on_one_thread if self._threads > 1 else self, self._threads

    @cached_property
    def _on_one_thread(self) -> "OnnxEngine":
        return OnnxEngine(self._graph, self._path, 1)

    def speak(self, request: Request) -> Spoken:
        most_frames = request.inference["max_length"]
        liveliness = {"liveliness": 1, **self.file.inference, **request.inference}["liveliness"]
        require(0 <= liveliness < 3, f"liveliness must be from 0 to under 3, not {liveliness}.")
        values = {
            "liveliness": np.array([liveliness], np.float32),
            "tokens": request.tokens,
            "tones": request.tones,
            "speaker": np.array([request.speaker]),
            "delivery": request.prosody,
            "most_frames": np.array([most_frames]),
            "noise": seeded_noise(text_seed(request.seed, request.tokens)),
        }
        require(values.keys() >= set(self._inputs), "This file is from a newer espnet_lite. Upgrade to use it.")
        samples, durations, cut = self._session.run(None, {name: values[name] for name in self._inputs})
        return Spoken(samples, durations, f"reached its length limit of {most_frames} frames" if cut else None)
