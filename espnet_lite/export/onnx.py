"""A FastSpeech voice with its vocoder as one ONNX file, from tokens to samples."""

import contextlib
import io
import json
import logging
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from espnet_lite.audio.noise import PERIOD
from espnet_lite.errors import UserError, require
from espnet_lite.export.quantise import quantised
from espnet_lite.models.fastspeech.model import FeedForwardTransformer
from espnet_lite.voice.engine import PLAIN, Request
from espnet_lite.voice.onnx_engine import METADATA_KEY, SOURCE_KEY, OnnxEngine
from espnet_lite.voice.synthesiser import Synthesiser

OPSET, IR_VERSION = 18, 8  # which ONNX Runtime 1.17 reads
MOST_ROUNDING = 0.15  # of the sound's RMS; a voice that 8 bits change by more stays in float32
# Two lengths follow from the data, which the exporter cannot trace. So it is given each as an input that counts up
# to it, and the graph is then rewired to make that input from its own output.
_COUNTERS = {"steps": "step_count", "frames": "frame_count"}
_OUTPUTS = ["samples", "durations", "cut_short", *_COUNTERS.values()]
Inputs = Mapping[str, tuple[Tensor, Any]]  # an example, and which of its axes have no fixed size


def can_export(synthesiser: Synthesiser) -> bool:
    model = type(synthesiser.model)
    return synthesiser.file.vocoder["type"] != "griffin_lim" and all(
        getattr(model, name, None) is getattr(FeedForwardTransformer, name) for name in ("generate", "inference")
    )


def exported(synthesiser: Synthesiser, source: str = "", quantise: bool = True) -> bytes:
    """`source` is the digest of the folder that the voice is from."""
    require(
        can_export(synthesiser),
        "Only a voice that speaks as FastSpeech, with a trained vocoder, can be exported. Use this as a folder.",
    )
    size, steps, frames = (torch.export.Dim.DYNAMIC,) * 3
    inputs: Inputs = {
        "tokens": (torch.ones(7, dtype=torch.long), {0: size}),
        "tones": (torch.ones(7, dtype=torch.long), {0: size}),
        "speaker": (torch.zeros(1, dtype=torch.long), None),
        "delivery": (torch.tensor(PLAIN).repeat(7, 1), {0: size}),
        "most_frames": (torch.tensor([1000]), None),
        "noise": (torch.zeros(PERIOD), None),
        "liveliness": (torch.ones(1), None),
        "steps": (torch.arange(53), {0: steps}),
        "frames": (torch.arange(47), {0: frames}),
    }
    metadata = {METADATA_KEY: json.dumps(synthesiser.file.as_dict()), SOURCE_KEY: source}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        graph, probe = _Graph(synthesiser).eval(), _probe(synthesiser)
        heard, content = synthesiser.speak(probe).samples, None
        # Tracing is ten times as quick as torch.export. But it takes any length that Python code reads for a constant,
        # and has no one class of errors, so its result counts only if it speaks another text as torch does.
        with contextlib.suppress(Exception):
            with _Traceable():
                traced = _by_tracing(graph, inputs)
            if _agrees(finished := _finished(traced, metadata), probe, heard, 0.01):
                content = finished
        content = content or _finished(_by_torch_export(graph, inputs), metadata)
    if not quantise:
        return content
    # All that decides the timing and the pitch stays in float32.
    rough = quantised(content, [graph.synthesiser.model.decoder, *graph.synthesiser.vocoder.quantisable()])
    return rough if _agrees(rough, probe, heard, MOST_ROUNDING) else content


def _by_tracing(graph: nn.Module, inputs: Inputs) -> onnx.ModelProto:
    file: Any = io.BytesIO()
    torch.onnx.export(
        graph,
        tuple(example for example, _ in inputs.values()),
        file,
        dynamic_axes={name: {0: f"{name}_size"} for name, (_, shape) in inputs.items() if shape}
        | {name: {0: f"{name}_size"} for name in _OUTPUTS[:2]},
        input_names=list(inputs),
        output_names=_OUTPUTS,
        opset_version=OPSET,
        dynamo=False,
    )
    return onnx.load_from_string(file.getvalue())


class _Traceable(torch.overrides.TorchFunctionMode):
    """The tracer has no `mT`, and takes the lengths after an `unflatten` for constants."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function == Tensor.mT.__get__:  # type: ignore[attr-defined]
            return args[0].transpose(-1, -2)
        if function is Tensor.unflatten and not kwargs:
            x, axis, sizes = args[0], args[1] % args[0].ndim, args[2]
            return x.reshape(*x.shape[:axis], *sizes, *x.shape[axis + 1 :])
        return function(*args, **kwargs or {})


def _by_torch_export(graph: nn.Module, inputs: Inputs) -> onnx.ModelProto:
    try:
        program = torch.onnx.export(
            graph,
            tuple(example for example, _ in inputs.values()),
            dynamic_shapes=[shape for _, shape in inputs.values()],
            input_names=list(inputs),
            output_names=_OUTPUTS,
            opset_version=OPSET,
            verbose=False,
        )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).split("\n")[0]
        raise UserError(f"This voice's classes do something that ONNX cannot ({cause}). Use it as a folder.") from None
    assert program is not None
    return program.model_proto


def _finished(model: onnx.ModelProto, metadata: Mapping[str, str]) -> bytes:
    graph = model.graph
    graph.initializer.extend(onnx.numpy_helper.from_array(np.array(n), f"number_{n}") for n in (0, 1))
    for counter, count in _COUNTERS.items():
        graph.node.append(onnx.helper.make_node("Range", ["number_0", count, "number_1"], [counter]))
    used = {name for node in graph.node for name in node.input} - _COUNTERS.keys()
    for value in [value for value in graph.input if value.name not in used]:
        graph.input.remove(value)
    del graph.output[-len(_COUNTERS) :]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer, *graph.value_info):
        del part.metadata_props[:]  # stack traces, with this machine's paths
    onnx.helper.set_model_props(model, dict(metadata))
    model.ir_version = IR_VERSION
    return _simplified(model)


def _simplified(model: onnx.ModelProto) -> bytes:
    """In order, and with its constants folded once and for all. The basic level uses standard operators only."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "voice.onnx"))
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        simple = onnx.load(options.optimized_model_filepath)
    del simple.opset_import[:], simple.graph.value_info[:]  # it lists every domain that it knows
    simple.opset_import.extend(model.opset_import)
    return simple.SerializeToString()


def _probe(synthesiser: Synthesiser) -> Request:
    file, count = synthesiser.file, 19
    tokens = np.arange(count) * 7 % (file.text.idim - 1) + 1
    tones = np.arange(count) % 5 + 1 if file.text.n_tones else None
    prosody = np.tile(PLAIN * np.array([1.3, 1, 1, 0.8], np.float32), (count, 1))
    return Request(tokens, tones, max(len(file.speakers) - 1, 0), prosody, {"max_length": 150}, 2)


def _agrees(content: bytes, probe: Request, heard: np.ndarray, share: float) -> bool:
    made = OnnxEngine(content, "The export").speak(probe).samples
    return made.shape == heard.shape and bool((made - heard).std() <= share * heard.std())


class _Graph(nn.Module):
    def __init__(self, synthesiser: Synthesiser) -> None:
        super().__init__()
        options, vocoder = synthesiser.options.as_dict(), synthesiser.vocoder.for_export()
        self.synthesiser: Any = Synthesiser(synthesiser.model, synthesiser.description, options, vocoder)

    def forward(
        self,
        tokens: Tensor,
        tones: Tensor,
        speaker: Tensor,
        delivery: Tensor,
        most_frames: Tensor,
        noise: Tensor,
        liveliness: Tensor,
        steps: Tensor,
        frames: Tensor,
    ) -> tuple[Tensor, ...]:
        model, batch = self.synthesiser.model, self.synthesiser.batch(tokens, tones, speaker)
        outputs, cut = model.predict(batch, self.synthesiser.options, most_frames, noise[None], liveliness, steps)
        made = model.utterance(outputs, 0, slice(None), slice(None))
        samples, durations = self.synthesiser.vocode(made, noise, delivery, frames)
        return samples, durations, cut[0], outputs.durations.sum(), durations.sum()
