"""Installed outside the checkout, in a path with a space, espnet_lite makes a voice."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import soundfile
from support import ROOT, copy_checkout, edit_config, oldest_python, write_own_corpus


@pytest.mark.long
@pytest.mark.parametrize("source", ["git", "oldest"])
def test_an_installed_package_gives_a_voice(tmp_path, source):
    """The wheel is installed beside the oldest Python, NumPy and torch, which Chainer's environment has."""
    python = oldest_python() if source == "oldest" else sys.executable
    home, clone = tmp_path / "my home", tmp_path / "clone"
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "ESPNET_LITE_VENV")}

    def run(*words, cwd=tmp_path):
        done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    copy_checkout(clone)
    run(python, "-m", "venv", home / "venv")
    pip, package = (home / "venv/bin/python", "-m", "pip"), f"git+file://{clone}"
    if source == "git":
        for words in ("init", "add .", "-c user.name=test -c user.email=test@localhost commit -m test"):
            run("git", *words.split(), cwd=clone)
    else:
        run(*pip, "wheel", "--no-deps", "-w", tmp_path, clone)
        package = next(tmp_path.glob("*.whl"))
    packages = next(home.glob("venv/lib/*/site-packages"))
    # The dependencies are borrowed, but not the checkout, which only a .pth file in that folder names.
    (packages / "borrowed.pth").write_text(run(python, "-c", "import site; print(site.getsitepackages()[0])"))
    run(*pip, "install", "--no-deps", "--ignore-installed", package)
    if source == "oldest":
        oldest = re.search(r'"torch>=([\d.]+)"', (ROOT / "setup.py").read_text())[1]
        assert run(pip[0], "-c", "import torch; print(torch.__version__)").startswith(oldest)
        spawn = "import multiprocessing as m; m.context._default_context._default_context = m.get_context('spawn')"
        (packages / "spawn.pth").write_text(spawn)

    # A checkout's recipe uses the installed package, and builds no environment of its own.
    environment["PATH"] = f"{home}/venv/bin:{environment['PATH']}"
    assert "--spk" in run(clone / "egs/arctic/tts1/run.sh", "--help") and not (clone / "tools/venv").exists()
    environment["PATH"] = os.environ["PATH"]
    shutil.rmtree(clone)

    write_own_corpus(home / "my takes", 30)
    espnet_lite = home / "venv/bin/espnet_lite"
    assert run(espnet_lite, "--utils").startswith(str(home))
    run(espnet_lite, "new", "v", "--corpus", "my takes", "--minutes", "0.2", cwd=home)
    for name in ("train_fastspeech", "vocoder") if source == "oldest" else ():
        edit_config(
            home / f"v/conf/{name}.yaml", num_iter_processes=1, minutes="none", max_updates=12, warmup_updates=1
        )
    run(home / "v/run.sh", "--asr-model", "none")
    run(espnet_lite, "say", home / "v/exp/phn_train_fastspeech/voice", "Sea foam.", "-o", "out.wav")
    samples, rate = soundfile.read(tmp_path / "out.wav")
    assert len(samples) > 0.4 * rate and samples.std() > 0.01
    assert (home / "v/exp/phn_train_fastspeech/report.html").is_file()
    if source == "oldest":
        assert "spawn" in run(pip[0], "-c", "import multiprocessing as m; print(m.get_start_method())")
        run(espnet_lite, "export", home / "v/exp/phn_train_fastspeech/voice", "-o", "v.onnx")
        run(espnet_lite, "say", "v.onnx", "Sea foam.", "-o", "onnx.wav")
        assert soundfile.read(tmp_path / "onnx.wav")[0] == pytest.approx(samples, abs=2e-3)
