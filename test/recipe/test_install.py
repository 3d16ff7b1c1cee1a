"""Installed outside the checkout, in a path with a space, espnet_lite makes a voice."""

import os
import shutil
import site
import subprocess
import sys

import pytest
import soundfile
from support import ROOT, write_own_corpus


@pytest.mark.long
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_gives_a_voice(tmp_path, source):
    home, clone = tmp_path / "my home", tmp_path / "clone"
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "ESPNET_LITE_VENV")}

    def run(*words, cwd=tmp_path):
        done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    for name in run("git", "ls-files", "-coz", "--exclude-standard", cwd=ROOT).split("\0")[:-1]:
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, clone / name, follow_symlinks=False)
    run(sys.executable, "-m", "venv", home / "venv")
    # The dependencies are borrowed, but not the checkout, which only a .pth file in that folder names.
    next(home.glob("venv/lib/*/site-packages")).joinpath("borrowed.pth").write_text(site.getsitepackages()[0])
    pip = home / "venv/bin/python", "-m", "pip"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", "-w", tmp_path, clone)
        package = next(tmp_path.glob("*.whl"))
    else:
        for words in ("init", "add .", "-c user.name=test -c user.email=test@localhost commit -m test"):
            run("git", *words.split(), cwd=clone)
        package = f"git+file://{clone}"
    run(*pip, "install", "--no-deps", "--ignore-installed", package)
    shutil.rmtree(clone)

    write_own_corpus(home / "my takes", 30)
    espnet_lite = home / "venv/bin/espnet_lite"
    assert run(espnet_lite, "--utils").startswith(str(home))
    run(espnet_lite, "new", "v", "--corpus", "my takes", "--minutes", "0.2", cwd=home)
    run(home / "v/run.sh", "--asr-model", "none")
    run(espnet_lite, "say", home / "v/exp/phn_train_fastspeech/voice", "Sea foam.", "-o", "out.wav")
    samples, rate = soundfile.read(tmp_path / "out.wav")
    assert len(samples) > 0.4 * rate and samples.std() > 0.01
    assert (home / "v/exp/phn_train_fastspeech/report.html").is_file()
