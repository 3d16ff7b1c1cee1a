"""What both sides of the benchmark are given."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from espnet_lite import devices
from espnet_lite.audio.spec import FeatureSpec
from espnet_lite.data.collate import collate
from espnet_lite.data.manifest import Manifest
from espnet_lite.data.streams import FEATS
from espnet_lite.data.tables import read_table

BATCH, DECODED_FRAMES, GRIFFIN_LIM_ROUNDS = 32, 400, 64
# ESPnet's published sizes for LJSpeech. Its Tacotron2 and ours have the same defaults.
WIDTH, LAYERS, HEADS, UNITS = 384, 6, 4, 1536  # train_pytorch_transformer.v1
FASTSPEECH2 = {  # train_fastspeech2, under the names that both sides share
    "adim": 384,
    "aheads": 2,
    "elayers": 4,
    "eunits": 1536,
    "dlayers": 4,
    "dunits": 1536,
    "positionwise_conv_kernel_size": 3,
    "duration_predictor_chans": 256,
    "postnet_chans": 256,
    "encoder_normalize_before": True,
    "decoder_normalize_before": True,
    "use_masking": True,
} | {
    f"transformer_{stack}_{kind}dropout_rate": 0.2 for stack in ("enc", "dec") for kind in ("", "positional_", "attn_")
}
Run = Callable[[], float]  # does the work once, and returns how much it was: frames, or seconds of speech


def finish(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize()


@dataclass(frozen=True)
class Work:
    manifest: Path
    voice: Path
    bfloat16: bool
    device: torch.device = devices.CPU
    threads: int = 2

    def batch(self, size: int = BATCH) -> tuple[int, dict[str, torch.Tensor]]:
        """idim, and utterances of about the median length, as sorted batches have them; the longest text first."""
        manifest = Manifest.read(self.manifest)
        ordered = sorted((u for u in manifest.utterances if u.frames > 100), key=lambda u: u.frames)
        chosen = sorted(ordered[len(ordered) // 2 :][:size], key=lambda u: -len(u.token_ids))
        batch = collate(chosen, manifest.idim, [FEATS, "pitch", "energy", "durations"])
        return manifest.idim, {name: devices.send(value, self.device) for name, value in batch.items()}

    def mel(self) -> tuple[FeatureSpec, np.ndarray]:
        spec, batch = Manifest.read(self.manifest).features, self.batch(1)[1]
        assert spec
        return spec, spec.denormalise(batch["ys"][0].numpy())

    def sentences(self) -> list[str]:
        return list(read_table(Path(__file__).parents[1] / "sentences/en_dev.txt").values())[:10]

    def command(self, *words: str | Path) -> Run:
        """A Python module that is given a sentence, and then a WAV file to write."""

        def run() -> float:
            with tempfile.TemporaryDirectory() as scratch:
                line = [sys.executable, "-m", *words, f"{scratch}/a.wav", self.sentences()[0]]
                # An installed package has its bytecode, and so must a checkout after the warm-up.
                subprocess.run(line, check=True, capture_output=True, env=os.environ | {"PYTHONDONTWRITEBYTECODE": ""})
            return 1

        return run

    def training(
        self, model: Any, optimiser: torch.optim.Optimizer, loss: Callable[[], torch.Tensor], frames: int
    ) -> Run:
        def run() -> float:
            optimiser.zero_grad()
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
                value = loss()
            value.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            finish(self.device)
            return frames

        return run
