"""Kills and a full disk lose nothing."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import copy_recipe, edit_config, run_recipe, same_weights, write_toy_corpus

from espnet_lite import checkpoint

OPTIONS = ["--asr-model", "none", "--precision", "float32", "--db-root"]
EXP = "exp/slt_phn_train_fastspeech"


def small_recipe(root):
    recipe = copy_recipe("arctic", root)
    sizes = {"adim": 32, "ddim": 32, "eunits": 32, "dunits": 32, "elayers": 1, "dlayers": 1}
    often = {"save_interval_iters": 10, "eval_interval_iters": 200}
    edit_config(recipe / "conf/train_fastspeech.yaml", **sizes, **often, max_updates=400)
    edit_config(recipe / "conf/vocoder.yaml", **often, width=16, layers=1, discriminator_width=8, max_updates=200)
    return recipe


def voice_of(recipe):
    return {
        (path.name, name): value
        for path in recipe.glob(f"{EXP}/voice/*.safetensors")
        for name, value in checkpoint.load_weights(path).items()
    }


def in_group(group):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _, its_group = stat.read_text().rpartition(")")[2].split()[:3]
            found += [int(stat.parent.name)] * (state != "Z" and int(its_group) == group)
    return found


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    root = tmp_path_factory.mktemp("unbroken")
    write_toy_corpus(root / "corpus")
    run_recipe(recipe := small_recipe(root), *OPTIONS, root / "corpus")
    assert len(voice_of(recipe)) > 40
    return root / "corpus", voice_of(recipe)


def kill_in(stage, recipe, corpus, draws):
    """Whether the run was still going when it was hit. The victim is the driver, any one process, or all."""
    run = subprocess.Popen(
        [recipe / "run.sh", *OPTIONS, corpus],
        env=os.environ | {"ESPNET_LITE_VENV": sys.prefix},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    seen = ""
    for line in run.stdout:
        seen += line
        if line.startswith("[") and int(line.split("stage ")[1][0]) >= stage and "up to date" not in line:
            break
    assert "error: " not in seen and "Traceback" not in seen, seen
    time.sleep(draws.uniform(2, 6) if stage == 3 else draws.uniform(0, 0.25 if stage < 3 else 1))
    victim = draws.choice([run.pid, -run.pid, draws.choice(in_group(run.pid) or [run.pid])])
    with contextlib.suppress(ProcessLookupError):
        os.kill(victim, signal.SIGKILL)
    if victim not in (run.pid, -run.pid):  # the driver may be waiting for another job than the one that died
        time.sleep(0.3)
        run.kill()
    killed = run.wait() != 0
    run.stdout.close()
    deadline = time.monotonic() + 60
    while in_group(run.pid):
        assert time.monotonic() < deadline, "a worker was left behind"
        time.sleep(0.05)
    return killed


@pytest.mark.long
def test_twenty_kills_give_the_weights_of_an_unbroken_run(unbroken, tmp_path):
    """Each stage is hit, at a random time after it begins."""
    recipe, draws = small_recipe(tmp_path), random.Random(0)
    # A quick machine may finish the last stages before they are hit, so the twenty come before those.
    certain, late = [*[0] * 4, *[1] * 5, *[2] * 4, *[3] * 7], [4, 5, 6, 7]
    assert sum(kill_in(stage, recipe, unbroken[0], draws) for stage in certain + late) >= 20
    run_recipe(recipe, *OPTIONS, unbroken[0])
    assert same_weights(voice_of(recipe), unbroken[1])


@pytest.mark.long
def test_a_full_disk_is_named_and_the_run_goes_on_once_there_is_room(unbroken, tmp_path):
    def mount(*options):
        return subprocess.run(["mount", "-t", "tmpfs", "-o", *options, "tmpfs", tmp_path], capture_output=True)

    if not shutil.which("mount") or mount("size=64m").returncode:
        pytest.skip("needs the right to mount a small file system")
    try:
        recipe, full = small_recipe(tmp_path), 0
        for kilobytes in (600, 2500, 4000, 5000, 6000):
            assert mount(f"remount,size={kilobytes}k").returncode == 0
            output = run_recipe(recipe, *OPTIONS, unbroken[0], status=1)
            assert "No space left on device. Free some space" in output, output
            full += "stage 3" in output
        assert full >= 2
        mount("remount,size=64m")
        run_recipe(recipe, *OPTIONS, unbroken[0])
        assert same_weights(voice_of(recipe), unbroken[1])
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
