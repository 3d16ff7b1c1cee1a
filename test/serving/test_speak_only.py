"""The manual's command for a speak-only install, in a fresh environment."""

import io
import os
import re
import shutil
import subprocess
import sys

import pytest
import soundfile
from support import ROOT, Server, copy_checkout

from espnet_lite import Voice


@pytest.mark.long
def test_it_is_small_and_speaks_and_names_what_it_lacks(toy, tmp_path):
    (install,) = re.findall(r"(?m)^.*ESPNET_LITE_SPEAK_ONLY.* install .*$", (ROOT / "docs/serving.md").read_text())
    install = install.replace("python3.14", sys.executable).replace("~/speak", str(home := tmp_path / "speak"))
    pinned = os.environ | {"PIP_CONSTRAINT": str(ROOT / "tools/constraints.txt")}
    subprocess.run(["bash", "-c", install], cwd=copy_checkout(tmp_path / "clone"), env=pinned, check=True)
    shutil.rmtree(tmp_path / "clone")
    assert sum(path.lstat().st_size for path in home.glob("lib/**/*") if path.is_file()) < 250e6

    def run(*words):
        return subprocess.run([home / "bin/espnet_lite", *words], cwd=tmp_path, capture_output=True, text=True)

    voice, text = toy.exp / "voice", "# Sea\nI read 2 zorbling moons."
    assert run("say", voice, text, "-o", "a.wav").returncode == 0
    assert soundfile.read(tmp_path / "a.wav")[0] == pytest.approx(Voice.load(voice).say(text).samples, abs=1e-3)
    (tmp_path / "lines.txt").write_text("one|Sea.\n")
    assert run("say", voice, "--list", "lines.txt", "-o", ".").returncode == 0 and (tmp_path / "one.wav").exists()
    for words in (("say", voice, text, "-o", "a.m4b"), ("export", voice, "-o", "a.onnx"), ("check", tmp_path)):
        assert re.fullmatch(r"error: This needs \w+, .* `pip install \.` in the clone\.\n", run(*words).stderr)
    with Server(voice / "voice.onnx", program=[home / "bin/espnet_lite"]) as server:
        assert b"<h1>Try a voice" in server.open(path="/").read()
        for format in ("mp3", "opus"):
            assert soundfile.read(io.BytesIO(server.open({"input": text, "response_format": format}).read()))[0].any()
        assert b"This needs av" in server.open({"input": text, "response_format": "aac"}).read()
