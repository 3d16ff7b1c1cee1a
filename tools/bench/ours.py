"""Our side. Each function prepares one piece of work."""

import argparse
from typing import Any
from unittest.mock import Mock

from bench import work as w
from espnet_lite import Voice, devices
from espnet_lite.models import FeedForwardTransformer, Tacotron2, TransformerTTS
from espnet_lite.models.description import Description
from espnet_lite.training.loading import Loaded
from espnet_lite.training.optimiser import make_optimiser
from espnet_lite.training.options import OptimiserOptions
from espnet_lite.training.step import Stepper
from espnet_lite.vocoders.storage import load_vocoder
from espnet_lite.voice.synthesiser import Synthesiser

_TRANSFORMER = {"d_encoder": w.WIDTH, "d_decoder": w.WIDTH, "d_ffn": w.UNITS, "n_heads": w.HEADS}
_TRANSFORMER |= {"encoder_layers": w.LAYERS, "decoder_layers": w.LAYERS, "max_reduction_factor": 1}
_MODELS: dict[str, tuple[Any, dict[str, Any]]] = {
    "tacotron2": (Tacotron2, {}),
    "transformer": (TransformerTTS, _TRANSFORMER),
    "fastspeech": (FeedForwardTransformer, w.FASTSPEECH2 | {"ddim": 384, "use_decoder_input_layer": False}),
}


def _build(name: str, idim: int, odim: int) -> Any:
    kind, options = _MODELS[name]
    return kind(idim, odim, argparse.Namespace(**options))


def train(work: w.Work, name: str) -> w.Run:
    devices.keep_freed_memory()
    idim, batch = work.batch()
    model = _build(name, idim, batch["ys"].shape[2]).to(devices.choose_device(device=work.device.type))
    optimiser = make_optimiser(model.parameters(), OptimiserOptions(lr=1e-5))
    stepper, frames = Stepper(model, {"model": optimiser}, work.device, 1.0), int(batch["olens"].sum())
    stepper.use_graphs()

    def run() -> float:
        assert stepper.update(Mock(), [Loaded([], batch, 1.0)], 1.0, "bfloat16" if work.bfloat16 else "float32")
        w.finish(work.device)
        return frames

    return run


def decode(work: w.Work, name: str, count: int) -> w.Run:
    idim, batch = work.batch(count)
    model, texts = _build(name, idim, batch["ys"].shape[2]).eval(), {key: batch[key] for key in ("xs", "ilens")}
    options = {"threshold": 2.0, "max_length": w.DECODED_FRAMES}
    synthesiser = Synthesiser(model, Description(idim, batch["ys"].shape[2], {}), options)
    return lambda: sum(len(made.feats) for made in synthesiser.generate(texts))


def griffin_lim(work: w.Work) -> w.Run:
    spec, mel = work.mel()
    vocoder = load_vocoder(None, None, spec, w.GRIFFIN_LIM_ROUNDS)
    return lambda: len(vocoder.waveform(mel)) / spec.fs


def say(work: w.Work) -> w.Run:
    voice = Voice.load(work.voice)
    sentences = work.sentences()
    return lambda: sum(len(voice.say(text).samples) for text in sentences) / voice.sample_rate


def say_command(work: w.Work) -> w.Run:
    return work.command("espnet_lite", "say", work.voice, "-o")
