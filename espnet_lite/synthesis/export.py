"""A FastSpeech voice with its vocoder as one ONNX file, from tokens to samples."""

import importlib.util
import json
import logging
import warnings
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from espnet_lite.audio.noise import PERIOD
from espnet_lite.errors import require
from espnet_lite.files import PathLike, write_bytes
from espnet_lite.models.fastspeech.model import FeedForwardTransformer
from espnet_lite.models.structures import Batch
from espnet_lite.synthesis.delivery import bridge, deliver, new_durations
from espnet_lite.synthesis.engine import PLAIN
from espnet_lite.synthesis.onnx_engine import METADATA_KEY
from espnet_lite.synthesis.pack import Parts
from espnet_lite.vocoders.source_filter import USUAL_F0, SourceFilter, at_samples

OPSET = 18
# Two lengths follow from the data, which the exporter cannot trace. So it is given each as an input that counts up
# to it, and the graph is then rewired to make that input from its own output.
_COUNTERS = {"steps": "step_count", "frames": "frame_count"}


def export_voice(parts: Parts, path: PathLike) -> None:
    require(
        type(parts.model) is FeedForwardTransformer and parts.vocoder,
        "Only a FastSpeech voice with a trained vocoder can be exported. Use this one as a folder.",
    )
    require(importlib.util.find_spec("onnxscript"), "Export needs ONNX's tools. Run: pip install onnx onnxscript")
    from onnxscript import ir

    size, steps, frames = (torch.export.Dim.DYNAMIC,) * 3
    inputs: dict[str, tuple[Tensor, Any]] = {
        "tokens": (torch.ones(7, dtype=torch.long), {0: size}),
        "tones": (torch.ones(7, dtype=torch.long), {0: size}),
        "speaker": (torch.zeros(1, dtype=torch.long), None),
        "delivery": (torch.tensor(PLAIN).repeat(7, 1), {0: size}),
        "most_frames": (torch.tensor([1000]), None),
        "noise": (torch.zeros(PERIOD), None),
        "steps": (torch.arange(53), {0: steps}),
        "frames": (torch.arange(47), {0: frames}),
    }
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _Speaker(parts).eval(),
            tuple(example for example, _ in inputs.values()),
            dynamic_shapes=[shape for _, shape in inputs.values()],
            input_names=list(inputs),
            output_names=["samples", "durations", "cut_short", *_COUNTERS.values()],
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    graph = program.model.graph
    named = {value.name: value for value in (*graph.inputs, *graph.outputs)}
    zero, one = (ir.node("Constant", [], {"value_int": number}, graph=graph).outputs[0] for number in (0, 1))
    for counter, count in _COUNTERS.items():
        made = ir.node("Range", [zero, named[count], one], graph=graph).outputs[0]
        made.type, made.shape = named[counter].type, named[counter].shape
        ir.convenience.replace_all_uses_with(named[counter], made)
        graph.outputs.remove(named[count])
    for value in [value for value in graph.inputs if not value.uses()]:
        graph.inputs.remove(value)
    graph.sort()
    for part in (
        graph,
        *graph,
        *graph.inputs,
        *graph.initializers.values(),
        *(v for node in graph for v in node.outputs),
    ):
        part.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props[METADATA_KEY] = json.dumps(parts.described().as_dict())
    write_bytes(path, ir.to_proto(program.model).SerializeToString())


class _Speaker(nn.Module):
    """What TorchEngine does, with no branch that depends on the data."""

    def __init__(self, parts: Parts) -> None:
        super().__init__()
        assert parts.vocoder
        self.model, self.options, self.hop = parts.model, parts.inference, parts.features.n_shift
        self.vocoder = _MatrixVocoder(parts.vocoder)
        self.mean, self.std = (
            nn.Buffer(torch.tensor(v or usual)) for v, usual in ((parts.features.mean, 0.0), (parts.features.std, 1.0))
        )
        file = parts.described()
        vectors = [file.speaker_vectors[name] for name in file.speakers if file.speaker_vectors]
        self.vectors, self.has_table = nn.Buffer(torch.tensor(vectors)) if vectors else None, bool(file.table_speakers)

    def forward(
        self,
        tokens: Tensor,
        tones: Tensor,
        speaker: Tensor,
        delivery: Tensor,
        most_frames: Tensor,
        noise: Tensor,
        steps: Tensor,
        frames: Tensor,
    ) -> tuple[Tensor, ...]:
        model, r = self.model, self.model.reduction_factor
        batch = Batch(
            tokens[None],
            torch.ones_like(tokens).sum()[None],
            tones=tones[None],
            sids=speaker if self.has_table else None,
            spembs=None if self.vectors is None else self.vectors[speaker],
        )
        hidden, predicted = model.encode(batch)
        wanted = (self.options.fastspeech_alpha * (predicted[0].exp() - 1)).round().clamp(0.0, 1e6).long()
        wanted = torch.where(wanted.sum() == 0, 1, wanted)
        ends = torch.minimum(wanted.cumsum(0), most_frames // r)
        durations = ends - F.pad(ends, (1, 0))[:-1]
        made = model.decode(batch, hidden, durations[None], self.options, steps=steps)
        feats = model.finish(made.after[0]) * self.std + self.mean
        if made.f0 is None:
            f0 = self.vocoder.read_pitch(feats[None])[0]
        else:
            f0 = bridge(made.f0[0, :, None].expand(-1, r).flatten(), USUAL_F0)
        new = new_durations(durations * r, delivery)
        feats, f0, gain = deliver(feats, f0, durations * r, new, delivery, frames)
        samples = self.vocoder.synthesise(feats[None], f0[None], noise) * at_samples(gain[None], self.hop)
        return samples[0], new, wanted.sum() > ends[-1], durations.sum(), new.sum()


class _MatrixVocoder(SourceFilter):
    """Its Fourier transforms are matrix products, which ONNX Runtime does far faster than its own DFT."""

    def __init__(self, trained: SourceFilter) -> None:
        super().__init__(trained.spec, trained.options)
        self.load_state_dict(trained.state_dict())
        size, bins = self.step * self.steps_per_fft, self.cosines.shape[1]
        forward = np.fft.rfft(np.diag(self.window.numpy()), size)
        backward = np.fft.irfft(np.concatenate([np.eye(bins), 1j * np.eye(bins)]), size)
        self.real, self.imaginary, self.backward = (
            nn.Buffer(torch.tensor(matrix, dtype=torch.float32)) for matrix in (forward.real, forward.imag, backward)
        )

    def _to_spectra(self, pieces: Tensor) -> tuple[Tensor, Tensor]:
        return pieces @ self.real, pieces @ self.imaginary

    def _from_spectra(self, real: Tensor, imaginary: Tensor) -> Tensor:
        return torch.cat([real, imaginary], -1) @ self.backward
