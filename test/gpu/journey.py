"""journey.py MODEL OUT, in a finished toy recipe: train, resume, decode and speak on the device "cuda"."""

import sys
from pathlib import Path

import numpy as np
import torch
from support import command, same_weights

from espnet_lite import Voice, checkpoint
from espnet_lite.bin import tts_decode, tts_train
from espnet_lite.data.archive import load_array
from espnet_lite.data.tables import read_scp
from espnet_lite.training import length
from espnet_lite.training.graphs import Graphs

name, out = sys.argv[1], Path(sys.argv[2])
run = ["--device=cuda", "--max-updates=4", "--save-interval-iters=2", "--ema-decay=0.9"]
data = ["--train-json=dump/slt_phn_train/data.json", "--valid-json=dump/slt_phn_dev/data.json"]


def train_twice(folder, train):
    assert train() == 0
    unbroken = checkpoint.load(folder / "snapshot.iter.4")
    (folder / "snapshot.iter.4").unlink()
    assert train() == 0 and same_weights(checkpoint.load(folder / "snapshot.iter.4")["model"], unbroken["model"])
    assert "cuda" in unbroken["trainer"]["random"] and unbroken["trainer"]["bad_updates"] == 0


flags = [
    f"--config=conf/train_{name}.yaml",
    f"--outdir={out}/model",
    "--batch-frames-out=300",
    "--num-save-attention=1",
]
train_twice(out / "model", lambda: tts_train.main([*flags, *data, *run]))
# With one batch, the unbroken run replays an update that the resumed one makes plainly.
captures, capture, graphs = [], Graphs._capture, ["--cuda-graphs=true", *run]
Graphs._capture = lambda *given: captures.append(1) or capture(*given)
flags += [f"--outdir={out}/graphs", "--minibatches=1", *["--adversarial-share=0.75"] * (name == "fastspeech")]
train_twice(out / "graphs", lambda: tts_train.main([*flags, *data, *graphs]))
assert len(captures) == 2
flags = ["--config=conf/vocoder.yaml", "dump/slt_raw/train", "dump/slt_raw/dev", out / "vocoder", "--batch-size=2"]
train_twice(out / "vocoder", lambda: command("train-vocoder", *flags, *graphs if name == "fastspeech" else run))
assert len(captures) == (4 if name == "fastspeech" else 2)

if name == "fastspeech":  # with no fixed length, batches are merged
    length.FEWEST_UPDATES, short = 1, ["--max-updates=none", "--hour-updates=16"]
    assert tts_train.main([f"--config=conf/train_{name}.yaml", f"--outdir={out}/merged", *data, *run, *short]) == 0
    assert checkpoint.load(out / "merged/snapshot.iter.4")["trainer"]["merged"] == 4

model, speaking = f"{out}/model/model.last1.avg.best", ["--max-length=24", "--threshold=2"]
torch.backends.cudnn.allow_tf32 = False
for device in ("cpu", "cuda"):
    flags = [f"--model={model}", "--json=dump/slt_phn_dev/data.json", f"--out={out}/{device}", "--num-save-attention=1"]
    assert tts_decode.main([*flags, *speaking, f"--device={device}"]) == 0
for first, second in zip(*(read_scp(out / f"{device}.scp").values() for device in ("cpu", "cuda")), strict=True):
    np.testing.assert_allclose(load_array(second), load_array(first), atol=0.05)
for vocoder in (out / "vocoder", ""):
    assert command("pack", model, out / "voice", *speaking, f"--vocoder={vocoder}", "--griffin-lim-iters=2") == 0
    first, second = (Voice.load(out / "voice", device=d).say("Sea moon.", speed=1.2).samples for d in ("cpu", "cuda"))
    assert len(first) == len(second) and abs(second.std() / first.std() - 1) < 0.05
