"""Whole commands beside release 0.2.0, which is taken from the git history."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from espnet_lite.data.tables import read_table

ROOT, RECIPE, RELEASE = Path(__file__).resolve().parents[2], "egs/arctic/tts1", "f6a345a"
UTTERANCES, USUAL_RATE = 350_000, 150e9  # FLOP/s, of two cores with AVX2
TITLES: tuple[str, ...] = "Stages 0 to 2, per hour of speech", f"A manifest of {UTTERANCES:,} utterances"
TITLES += "The fastest voice", "The fastest voice, from nothing"


def measure(*words: str | Path, cwd: Path, variables: dict[str, str] | None = None) -> np.ndarray:
    """Seconds, processor seconds, and the MB of the largest process."""
    start = time.monotonic()
    process = subprocess.Popen(words, cwd=cwd, stdout=subprocess.DEVNULL, env=os.environ | (variables or {}))
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"error: {words[0]} failed")
    return np.array([time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024])


@dataclass(frozen=True)
class Side:
    home: Path  # a copy of the checkout
    corpus: Path
    once: list[np.ndarray] = field(default_factory=list)

    def run(self, *words: str | Path) -> np.ndarray:
        variables = {"PYTHONPATH": str(self.home), "ESPNET_LITE_VENV": str(ROOT / "tools/venv")}
        return measure("env", "-u", "OMP_NUM_THREADS", *words, cwd=self.home / RECIPE, variables=variables)

    def afresh(self, *options: str) -> np.ndarray:
        for folder in ("data", "dump", "exp"):
            shutil.rmtree(self.home / RECIPE / folder, ignore_errors=True)
        return self.run("./run.sh", "--db-root", self.corpus, "--stage", "0", *options)

    def fastest(self, *start: str) -> np.ndarray:
        """All stages, with no recogniser. The release always starts from nothing, and is run once."""
        options = "--train-config", "conf/train_fastspeech_fastest.yaml", "--asr-model", "none"
        if self.home.name != RELEASE:
            return self.afresh(*options, *start)
        self.once[:] = self.once or [self.afresh(*options)]
        return self.once[0]

    def from_nothing(self) -> np.ndarray:
        return self.fastest("--init-from", "none")

    def stages(self) -> np.ndarray:
        found = self.afresh("--stop-stage", "2")
        tables = map(read_table, (self.home / RECIPE).glob("data/*/utt2dur"))
        hours = sum(float(seconds) for table in tables for seconds in table.values()) / 3600
        return found / [hours, hours, 1]

    def manifest(self) -> np.ndarray:
        """What training for one update takes more than with ARCTIC's own manifest, after the first time."""
        small, large = self.home / RECIPE / "dump/slt_phn_train/data.json", self.home / RECIPE / "large.json"
        if not small.exists():
            self.stages()
        if not large.exists():
            _enlarge(small, large)
            if self.home.name != RELEASE:  # which keeps nothing from its first time
                self._train(large)
        return self._train(large) - self._train(small)

    def _train(self, manifest: Path) -> np.ndarray:
        shutil.rmtree(self.home / RECIPE / "exp", ignore_errors=True)
        flags = "--config conf/train_fastspeech.yaml --valid-json dump/slt_phn_dev/data.json --outdir exp"
        flags += (
            f" --max-updates 1 --precision float32 --ngpu 0 --train-json {manifest.relative_to(self.home / RECIPE)}"
        )
        return self.run(ROOT / "tools/venv/bin/python", "-m", "espnet_lite.bin.tts_train", *flags.split())


def _enlarge(small: Path, large: Path) -> None:
    content = json.loads(small.read_bytes())
    entries = [json.dumps(entry, indent=1).replace("\n", "\n  ") for entry in content.pop("utts").values()]
    with large.open("w") as file:
        file.write(json.dumps(content).removesuffix("}") + ', "utts": {')
        file.writelines(f'{"," * (n > 0)}\n  "{n:06}": {entries[n % len(entries)]}' for n in range(UTTERANCES))
        file.write("}}")


def compare(corpus: Path | None, only: str, rounds: int, rate: float) -> None:
    """Prints the rows whose titles match `only`. `rate` is this machine's FLOP/s."""
    release = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if release.returncode:
        sys.exit("error: The rows beside release 0.2.0 need a clone with the whole git history.")
    if not corpus:
        subprocess.run([ROOT / RECIPE / "run.sh", "--stop-stage", "-1"], check=True, stdout=sys.stderr)
        corpus = ROOT / RECIPE / (ROOT / RECIPE / "data/.db_root").read_text().strip()
    print("\n| Work, now : 0.2.0 | Seconds | Ratio | Processor seconds | Ratio | Peak MB | Seconds at 150 GFLOP/s |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        sides = [Side(Path(scratch, name), corpus.resolve()) for name in ("now", RELEASE)]
        for folder in ("espnet_lite", "utils", RECIPE):
            made = shutil.ignore_patterns(*["data", "downloads", "dump", "exp"] * (folder == RECIPE))
            shutil.copytree(ROOT / folder, sides[0].home / folder, symlinks=True, ignore=made)
        sides[1].home.mkdir()
        subprocess.run(["tar", "x"], cwd=sides[1].home, input=release.stdout, check=True)
        works: tuple[Callable[[Side], np.ndarray], ...] = Side.stages, Side.manifest, Side.fastest, Side.from_nothing
        for title, work in zip(TITLES, works):
            if re.search(only, title):
                now, then = np.median([list(map(work, sides)) for _ in range(rounds)], axis=0)
                cells = [f"{a:.1f} : {b:.1f} | {a / b:.2f}" for a, b in zip(now[:2], then[:2])]
                cells += [f"{now[2]:.0f} : {then[2]:.0f}", f"{now[0] * rate / USUAL_RATE:.1f}"]
                print("|", " | ".join([title, *cells]), "|", flush=True)


if __name__ == "__main__":
    compare(Path(sys.argv[1]) if sys.argv[1] else None, sys.argv[2], int(sys.argv[3]), float(sys.argv[4]))
