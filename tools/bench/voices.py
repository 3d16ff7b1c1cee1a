"""The voice for the rows beside Piper, and how much work it does."""

import dataclasses
import json
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import onnx
import onnxruntime

from espnet_lite import Voice
from espnet_lite.export.pack import save_voice
from espnet_lite.vocoders import storage
from espnet_lite.voice.file import EXPORT
from espnet_lite.voice.onnx_engine import OnnxEngine
from espnet_lite.voice.synthesiser import Synthesiser

PIPERS_RATE = 22050


def at_pipers_rate(voice: Path, folder: Path) -> Path:
    """A voice of another rate gets that rate's vocoder. It then talks too fast, which only adds to a second's work."""
    old = Synthesiser.load(voice)
    spec = dataclasses.replace(old.file.features, fs=PIPERS_RATE)
    vocoder = storage.build(storage.DEFAULT, spec, old.file.vocoder["options"]).eval()
    vocoder.take_weights(old.vocoder)
    save_voice(folder, Synthesiser(old.model, old.description.with_specs(old.file.text, spec), {}, vocoder))
    return folder


def graph_operations(voice: Path, sentences: Sequence[str]) -> int:
    """In the matrix products of its export, whatever their precision."""
    engine, options = OnnxEngine((voice / EXPORT).read_bytes(), voice), onnxruntime.SessionOptions()
    graph = onnx.load(voice / EXPORT).graph
    depths = {tensor.name: tensor.dims for tensor in graph.initializer}
    products = {node.name: depths.get(node.input[1], [0])[0] for node in graph.node if "MatMul" in node.op_type}
    with tempfile.TemporaryDirectory() as scratch:
        options.enable_profiling, options.profile_file_prefix = True, f"{scratch}/run"
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        engine._session = onnxruntime.InferenceSession(voice / EXPORT, options)
        for text in sentences:
            Voice(engine).say(text)
        events = json.loads(Path(engine._session.end_profiling()).read_bytes())
    return sum(
        2 * depth * math.prod(*event["args"]["output_type_shape"][0].values())
        for event in events
        if (depth := products.get(event["name"].removesuffix("_kernel_time")))
    )
