"""Several processes over gloo."""

import os
import subprocess
import sys

import pytest
import torch
from support import ROOT, same_weights

from espnet_lite import checkpoint
from espnet_lite.training.loading import prefetched

TORCHRUN = (
    "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 --local-addr 127.0.0.1"
)


def python(*words):
    environment = os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT / 'test'}", "GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run([sys.executable, *map(str, words)], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.long
def test_two_processes_have_the_gradients_of_one(tmp_path):
    python(ROOT / "test/training/gradients.py", tmp_path / "one")
    python(*TORCHRUN.split(), ROOT / "test/training/gradients.py", tmp_path / "two")
    one, two = (torch.load(tmp_path / f"{name}/gradients") for name in ("one", "two"))
    assert len(one) == 5 and all(max(value.abs().max() for value in case.values()) > 0.01 for case in one.values())
    torch.testing.assert_close(two, one, atol=1e-5, rtol=0)
    print(max(float((one[case][key] - two[case][key]).abs().max()) for case in one for key in one[case]))


@pytest.mark.long
@pytest.mark.parametrize("part", ["model", "vocoder"])
def test_two_processes_resume_exactly(toy, tmp_path, part):
    if part == "model":
        words = ["espnet_lite.bin.tts_train", "--config", toy.recipe / "conf/train_fastspeech.yaml"]
        words += ["--train-json", toy.manifest("train"), "--valid-json", toy.manifest("dev"), "--outdir", tmp_path]
    else:
        words = ["espnet_lite", "train-vocoder", "--config", toy.recipe / "conf/vocoder.yaml"]
        words += [toy.recipe / "dump/slt_raw/train", toy.recipe / "dump/slt_raw/dev", tmp_path]
    words += ["--cpu-processes", 2, "--ngpu", 0, "--max-updates", 12, "--save-interval-iters", 9, "--verbose", 1]
    assert "weights on 2 x cpu" in python("-m", *words)
    unbroken = checkpoint.load_weights(tmp_path / "snapshot.iter.12")
    (tmp_path / "snapshot.iter.12").unlink()
    assert "after update 9" in python("-m", *words)
    assert same_weights(checkpoint.load_weights(tmp_path / "snapshot.iter.12"), unbroken)


def test_prefetching_keeps_the_order_and_passes_errors_on():
    assert list(prefetched(iter(range(5)))) == list(range(5))
    with pytest.raises(ZeroDivisionError):
        list(prefetched(1 / n for n in (1, 0)))
