"""The peers' side: ESPnet 202511, librosa and Piper, called as their own users call them."""

import argparse
import contextlib
import importlib
import json
import logging
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bench import work as w
from espnet_lite.vocoders.interface import interpolate_pitch

SAMPLED_SENTENCES = 2  # ESPnet1 decodes one sentence after another, so its rate is the same for any number
PIPER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_TRANSFORMER = {"adim": w.WIDTH, "aheads": w.HEADS, "elayers": w.LAYERS, "dlayers": w.LAYERS}
_TRANSFORMER |= {"eunits": w.UNITS, "dunits": w.UNITS, "embed_dim": 0, "eprenet_conv_layers": 0}


class _Silent:
    """Takes the place of Chainer's reporter."""

    def report(self, values: Any) -> None:
        pass


def _espnet1(name: str, idim: int, odim: int) -> Any:
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    sys.stdout = sys.stderr  # it prints as it is imported, and the table goes to standard output
    del sys.argv[1:]  # it reads missing options from there
    vars(importlib.import_module("espnet.nets.tts_interface"))["Reporter"] = _Silent
    kind = getattr(importlib.import_module(f"espnet.nets.pytorch_backend.e2e_tts_{name}"), name.capitalize())
    return kind(idim, odim, argparse.Namespace(**(_TRANSFORMER if name == "transformer" else {})))


def fastspeech2(idim: int, odim: int) -> Any:
    with contextlib.redirect_stdout(sys.stderr):
        from espnet2.tts.fastspeech2.fastspeech2 import FastSpeech2

    prosody = {
        f"{name}_{key}": value
        for name in ("pitch", "energy")
        for key, value in (("predictor_chans", 256), ("embed_kernel_size", 1), ("embed_dropout", 0.0))
    }
    return FastSpeech2(idim, odim, **w.FASTSPEECH2, **prosody)


def fastspeech2_batch(batch: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """It adds the end token itself, and takes pitch and energy as scaled means over each token."""
    durations, ilens = batch["ds"], batch["ilens"]
    pitch = torch.stack([interpolate_pitch(row) for row in batch["ps"]]).log()

    def by_token(values: torch.Tensor) -> torch.Tensor:
        sums = torch.nn.functional.pad(values.cumsum(1), (1, 0)).gather(
            1, torch.nn.functional.pad(durations.cumsum(1), (1, 0))
        )
        return (sums.diff(dim=1) / durations.clamp_min(1))[..., None]

    text = batch["xs"] * (torch.arange(durations.shape[1], device=ilens.device) < ilens[:, None] - 1)
    keywords = {"text": text, "text_lengths": ilens - 1, "feats": batch["ys"], "feats_lengths": batch["olens"]}
    keywords |= {"durations": durations, "pitch": by_token(5 * (pitch - 5.1)), "energy": by_token(batch["es"] / 20 - 1)}
    return keywords | {f"{name}_lengths": ilens for name in ("durations", "pitch", "energy")}


def train(work: w.Work, name: str) -> w.Run:
    idim, batch = work.batch()
    if name == "fastspeech":
        model, keywords = fastspeech2(idim, batch["ys"].shape[2]), fastspeech2_batch(batch)
    else:
        model = _espnet1(name, idim, batch["ys"].shape[2])
        keywords = {key: batch[key] for key in ("xs", "ilens", "ys", "labels", "olens")}

    model.to(work.device)

    def loss() -> torch.Tensor:
        return model(**keywords)[0] if name == "fastspeech" else model(**keywords)

    return work.training(model, torch.optim.Adam(model.parameters(), 1e-5), loss, int(batch["olens"].sum()))


def decode(work: w.Work, name: str, count: int) -> w.Run:
    idim, batch = work.batch(count)
    model = _espnet1(name, idim, batch["ys"].shape[2]).eval()
    texts = [row[:length] for row, length in zip(batch["xs"], batch["ilens"])][count // 2 :][:SAMPLED_SENTENCES]

    @torch.no_grad()
    def speak(text: torch.Tensor) -> int:
        options = argparse.Namespace(threshold=2.0, minlenratio=0.0, maxlenratio=(w.DECODED_FRAMES + 0.5) / len(text))
        return len(model.inference(text, options)[0])

    return lambda: sum(map(speak, texts))


def griffin_lim(work: w.Work) -> w.Run:
    import librosa

    spec, mel = work.mel()
    unmel = np.linalg.pinv(
        librosa.filters.mel(sr=spec.fs, n_fft=spec.n_fft, n_mels=spec.dim, fmin=spec.band[0], fmax=spec.band[1])
    )

    def run() -> float:
        magnitude = np.maximum(unmel @ (10**mel).T, 1e-10)
        return len(librosa.griffinlim(magnitude, n_iter=w.GRIFFIN_LIM_ROUNDS, hop_length=spec.n_shift)) / spec.fs

    return run


def say(work: w.Work) -> w.Run:
    import onnxruntime
    from piper_tts import PiperConfig, PiperVoice

    model, config = _piper_files()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    voice = PiperVoice(session, PiperConfig.from_dict(json.loads(Path(config).read_text(encoding="utf-8"))))
    sentences = work.sentences()
    return lambda: sum(len(c.audio_float_array) / c.sample_rate for text in sentences for c in voice.synthesize(text))


def say_command(work: w.Work) -> w.Run:
    model, config = _piper_files()
    return work.command("piper_tts", "-m", model, "-c", config, "-f")


def _piper_files() -> list[str]:
    from huggingface_hub import hf_hub_download

    return [hf_hub_download("rhasspy/piper-voices", PIPER_VOICE + end) for end in ("", ".json")]
