"""What several test files share: the optional real data, and a toy speaker whose answers are known."""

import http.client
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import soundfile
import torch

from espnet_lite import Recipe
from espnet_lite.bin import cli
from espnet_lite.text.frontend import tokens_of
from espnet_lite.text.languages import frontend_for
from espnet_lite.text.phones import phonetic_features, without_stress
from espnet_lite.text.spec import GAPS, TextSpec

ROOT = Path(__file__).parents[1]
RATE, HOP = 16000, 256
PATIENCE = 300  # seconds; only a failure waits this long
WORDS = "sea moon fish lamp nose foam shoe mask leaf palm".split()  # noqa: SIM905


def lacking(what, ci_has_it=True):
    """Skip the test. In CI, which sets up all that the tests need, that is a failure."""
    (pytest.fail if ci_has_it and os.environ.get("ESPNET_LITE_CI") else pytest.skip)(f"needs {what}")


def shared(relative):
    """A path in the folder of real speech and reference files beside the checkout. CI must have it."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        lacking(f"../shared/{relative}, which is not part of the repository", (ROOT.parent / "shared").exists())
    return path


def oldest_python():
    """That of Chainer's environment, with the oldest NumPy and torch."""
    if not (ROOT / "tools/venv-chainer/.installed").exists():
        lacking("Chainer's own environment: make -C tools chainer")
    return ROOT / "tools/venv-chainer/bin/python"


def command(*words):
    return cli.main([str(word) for word in words])


def tone(hz, seconds=1.0, rate=RATE):
    """A buzz with falling harmonics."""
    t = np.arange(round(seconds * rate)) / rate
    return (0.2 * sum(np.sin(2 * np.pi * hz * k * t) / k for k in range(1, int(0.45 * rate / hz)))).astype("f")


def toy_speech(text, generator, f0=125):
    """(samples, frames of each token and the end token). Each phone is a buzz or a hiss of its own colour."""
    tokens = tokens_of(frontend_for(TextSpec()).read(text))
    durations, pieces = [], []
    for index, token in enumerate([*tokens, "."]):
        if token in GAPS:
            frames = 8 if index in (0, len(tokens)) or token == "," else 0
            pieces.append(np.zeros(frames * HOP))
        else:
            frames = int(generator.integers(6, 11))
            colour = np.random.default_rng(zlib.crc32(without_stress(token).encode()))
            piece = (
                generator.normal(size=frames * HOP)
                if "voiceless" in phonetic_features(token)
                else tone(f0, frames * HOP / RATE)
            )
            peaks = colour.uniform([300, 1200, 3000], [1000, 2800, 7000])
            piece = sum(scipy.signal.lfilter(*scipy.signal.iirpeak(hz, 6, RATE), piece) for hz in peaks)
            pieces.append(0.1 * piece / piece.std())
        durations.append(frames)
    samples = np.concatenate(pieces)
    return samples + 3e-4 * generator.normal(size=len(samples)), np.array(durations)


def write_toy_corpus(root, count=40, speaker="slt", f0=125):
    """In ARCTIC's layout. Returns the true durations by utterance id."""
    folder, generator = root / f"cmu_us_{speaker}_arctic", np.random.default_rng(0)
    (folder / "wav").mkdir(parents=True)
    (folder / "etc").mkdir()
    lines, truth = [], {}
    for number in range(count):
        words = generator.choice(WORDS, generator.integers(2, 5))
        text = (", " if number % 4 == 0 else " ").join(words).capitalize() + "."
        samples, truth[f"{speaker}_a{number:03}"] = toy_speech(text, generator, f0)
        soundfile.write(folder / "wav" / f"a{number:03}.wav", samples, RATE)
        lines.append(f'( a{number:03} "{text}" )\n')
    (folder / "etc" / "txt.done.data").write_text("".join(lines))
    return truth


def copy_recipe(corpus, root):
    """A recipe in a checkout of its own, with nothing made yet."""
    recipe = root / "egs" / corpus / "tts1"
    made = shutil.ignore_patterns("data", "downloads", "dump", "exp")
    shutil.copytree(ROOT / "egs" / corpus / "tts1", recipe, ignore=made)
    if not (root / "utils").exists():
        (root / "utils").symlink_to(ROOT / "utils")
    return recipe


def copy_checkout(clone):
    for name in subprocess.check_output(["git", "ls-files", "-coz", "--exclude-standard"], cwd=ROOT, text=True).split(
        "\0"
    )[:-1]:
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, clone / name, follow_symlinks=False)
    return clone


def run_recipe(recipe, *options, status=0, script="run.sh"):
    """What the run printed."""
    done = subprocess.run(
        [recipe / script, *map(str, options)],
        cwd=recipe.parents[2],
        env=os.environ | {"ESPNET_LITE_VENV": sys.prefix},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == status, done.stdout
    assert "Traceback" not in done.stdout
    return done.stdout


def bare_recipe(folder, *assignments):
    """A recipe with no conf/, cmd.sh or installation of its own."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "path.sh").write_text(f'PATH="{Path(sys.executable).parent}:$PATH"')
    lines = ["#!/bin/bash", "set -eu", f'. "{ROOT}/utils/tts_options.sh"', "fs=16000", *assignments]
    (folder / "run.sh").write_text("\n".join([*lines, 'parse_recipe_options "$@"', '. "${utils}/tts.sh"', ""]))
    (folder / "run.sh").chmod(0o755)
    return Recipe(folder)


def example(page):
    """The first Python and YAML blocks of a page of the manual."""
    text = (ROOT / "docs" / page).read_text()
    return [re.search(rf"```{kind}\n(.*?)```", text, re.DOTALL)[1] for kind in ("python", "yaml")]


def chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser") or lacking("chromium")


def edit_config(path, **values):
    keys = {key.replace("_", "-"): value for key, value in values.items()}
    kept = [line for line in path.read_text().splitlines() if line.partition(":")[0] not in keys]
    path.write_text("\n".join([*kept, *(f"{key}: {value}" for key, value in keys.items())]) + "\n")


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


def prompts(folder):
    """Clip -> text, of a folder in ARCTIC's layout."""
    return dict(re.findall(r'\( (\S+) " ?(.*?) ?" \)', re.sub(" +", " ", (folder / "etc/txt.done.data").read_text())))


def write_own_corpus(folder, count, f0=125):
    """The toy speaker as a user's folder, with the table t.csv. Returns the texts."""
    write_toy_corpus(folder, count, f0=f0)
    texts = prompts(folder / "cmu_us_slt_arctic")
    (folder / "cmu_us_slt_arctic/wav").rename(folder / "wav")
    shutil.rmtree(folder / "cmu_us_slt_arctic")
    (folder / "t.csv").write_text("".join(f"{key}|{text}\n" for key, text in texts.items()))
    return texts


class Server:
    """`espnet_lite serve` on free ports. It must end without a traceback."""

    def __init__(self, *words, program=(sys.executable, "-m", "espnet_lite")):
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        words = [*program, "serve", *words, "--port=0", "--wyoming-port=0"]
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=self._log, text=True)
        ports = re.findall(r"://[\d.]+:(\d+)", self.process.stdout.readline())
        assert ports, self.log()
        self.port, self.wyoming_port = map(int, ports)
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.terminate()
        self.process.communicate()
        with self._log:
            assert "Traceback" not in self.log(), self.log()

    def log(self):
        return os.pread(self._log.fileno(), 2**24, 0).decode()

    def open(self, body=None, path="/v1/audio/speech", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, body, {"Connection": "close"} | headers)
        return connection.getresponse()

    def health(self):
        return json.load(self.open(path="/health"))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result
