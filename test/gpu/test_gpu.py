"""`make test-gpu` runs those that need a real GPU. CI runs the same journey on a pretended one."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from support import ROOT, copy_recipe, edit_config, lacking, run_recipe, shared

from espnet_lite import UserError, devices

HERE = Path(__file__).parent
REAL = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]
PRETENDED = [pytest.mark.long, pytest.mark.skipif(torch.cuda.is_available(), reason="there is a real GPU")]


def run_script(toy, *words):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "test")}
    done = subprocess.run([sys.executable, *words], cwd=toy.recipe, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["fastspeech", "tacotron2", "transformer"])
@pytest.mark.parametrize("gpu", [pytest.param("real", marks=REAL), pytest.param("pretended", marks=PRETENDED)])
def test_training_resuming_decoding_and_speaking(toy, tmp_path, gpu, name):
    run_script(toy, *[HERE / "pretend.py"] * (gpu == "pretended"), HERE / "journey.py", name, tmp_path)


@pytest.mark.parametrize("script", [pytest.param("updates.py", marks=PRETENDED)])
def test_the_corpus_stays_on_the_gpu_and_an_update_waits_for_it_at_most_twice(toy, tmp_path, script):
    run_script(toy, HERE / "pretend.py", HERE / script, tmp_path)


@pytest.mark.parametrize(
    "ngpu, graphs", [pytest.param(*one, marks=REAL) for one in ((1, False), (1, True), (2, False))]
)
def test_the_arctic_recipe(tmp_path, ngpu, graphs):
    """It prints the time to a voice, and with graphs the three models' training beside ESPnet's."""
    if torch.cuda.device_count() < ngpu:
        pytest.skip(f"needs {ngpu} GPUs")
    recipe, options = copy_recipe("arctic", tmp_path), ["--db-root", shared("data/cmu_arctic"), "--ngpu", ngpu]
    for name in ("train_fastspeech", "vocoder"):
        edit_config(recipe / f"conf/{name}.yaml", cuda_graphs=graphs)
    start = time.monotonic()
    print(run_recipe(recipe, *options, "--stop-stage", 5), run_recipe(recipe, *options, "--stage", 7))
    print(f"57 minutes of speech to a voice: {time.monotonic() - start:.0f} s on {torch.cuda.get_device_name()}")
    print(run_recipe(recipe, *options, "--stage", 6, "--stop-stage", 6))
    for name in ("slt_vocoder", "slt_phn_train_fastspeech"):
        last = json.loads((recipe / f"exp/{name}/results/log").read_text())[-1]
        print(f"{name}: {last['iteration'] / last['elapsed_time']:.1f} updates a second")
        assert f"on {ngpu} x cuda" in (recipe / f"exp/{name}/train.log").read_text()
    assert json.loads((recipe / "exp/slt_phn_train_fastspeech/results.json").read_text())["synthesis"]["mcd"] < 2.3
    if graphs:
        if not (ROOT / "tools/venv-bench/.installed").exists():
            lacking("the peers: make -C tools bench")
        words = ["venv-bench/bin/python", "-m", "bench.table", "--device=cuda", "--rounds=10", f"--recipe={recipe}"]
        subprocess.run(words, cwd=ROOT / "tools", check=True)


@pytest.mark.parametrize(("capability", "usable"), [((7, 0), False), ((6, 1), False), ((8, 9), True), ((13, 0), True)])
def test_a_gpu_that_torch_has_no_kernels_for_is_left_alone(monkeypatch, caplog, capability, usable):
    answers = {"is_available": True, "get_device_capability": capability, "get_device_name": f"card {capability}"}
    for name, answer in (answers | {"get_arch_list": ["sm_75", "sm_86", "sm_90", "compute_120"]}).items():
        monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)
    assert devices.choose_device(1).type == ("cuda" if usable else "cpu") and ("whl/cu126" in caplog.text) != usable
    if not usable:
        with pytest.raises(UserError, match="no kernels"):
            devices.choose_device(1, "cuda")
