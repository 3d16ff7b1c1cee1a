"""Times each piece of work on both sides in turn, each side in a process of its own, and prints a table."""

import argparse
import importlib
import itertools
import multiprocessing
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from bench import commands
from bench.voices import at_pipers_rate, graph_operations
from bench.work import BATCH, Run, Work, finish
from espnet_lite import devices

ROOT = Path(__file__).resolve().parents[2]
# Title: the function on both sides and its arguments, the peer, and the unit of the rate.
CASES: dict[str, tuple[tuple[Any, ...], str, str]] = {
    "Tacotron2 training": (("train", "tacotron2"), "ESPnet1", "frames/s"),
    "Tacotron2 decoding, 1 sentence": (("decode", "tacotron2", 1), "ESPnet1", "frames/s"),
    f"Tacotron2 decoding, {BATCH}": (("decode", "tacotron2", BATCH), "ESPnet1", "frames/s"),
    "Transformer training": (("train", "transformer"), "ESPnet1", "frames/s"),
    "Transformer decoding, 1 sentence": (("decode", "transformer", 1), "ESPnet1", "frames/s"),
    f"Transformer decoding, {BATCH}": (("decode", "transformer", BATCH), "ESPnet1", "frames/s"),
    "FastSpeech 2 training": (("train", "fastspeech"), "ESPnet2", "frames/s"),
    "Griffin-Lim": (("griffin_lim",), "librosa", "x real time"),
    "Text to samples at 22 kHz": (("say",), "Piper", "x real time"),
    "Text to samples at 22 kHz, one thread": (("say",), "Piper", "x real time"),
    "One sentence, from command to file": (("say_command",), "Piper", "ms"),
}
_run: Run  # of the side that this process is


def _prepare(side: str, work: Work, call: tuple[Any, ...]) -> None:
    global _run
    torch.manual_seed(0)
    os.environ["OMP_NUM_THREADS"] = str(work.threads)
    torch.set_num_threads(work.threads)
    _run = getattr(importlib.import_module(f"bench.{side}"), call[0])(work, *call[1:])


def _time() -> tuple[float, float, float]:
    """The amount of work, its seconds, and the process's peak memory in MB."""
    start = time.perf_counter()
    amount = _run()
    seconds = time.perf_counter() - start
    time.sleep(0.1)  # until its threads have stopped spinning
    return amount, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _count() -> int:
    """The operations in matrix products and convolutions, less those inside torch's own LSTM."""

    def packed(x: torch.Size, weight: torch.Size, *unused: Any, **more: Any) -> int:
        return 2 * x.numel() * weight[0]

    with FlopCounterMode(display=False, custom_mapping={torch.ops.mkldnn._linear_pointwise: packed}) as counter:
        _run()
    return counter.get_total_flops()


def matmul_rate(bfloat16: bool, tries: int, device: torch.device = devices.CPU) -> float:
    """FLOP/s on squares of 2048, by the quicker of torch's two libraries; on a GPU, of 8192."""
    side = 2048 if device.type == "cpu" else 8192
    square = torch.randn(side, side, dtype=torch.bfloat16 if bfloat16 else torch.float32, device=device)
    best = float("inf")
    for operand in (square, square.to_mkldnn() if square.is_cpu else square) * tries:
        start = time.perf_counter()
        torch.nn.functional.linear(operand, operand)
        finish(device)
        best = min(best, time.perf_counter() - start)
    return 2 * side**3 / best


def compare(title: str, work: Work, rounds: int) -> list[str]:
    call, peer, unit = CASES[title]
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, spawn, _prepare, ("ours", work, call)) as ours,
        ProcessPoolExecutor(1, spawn, _prepare, ("peers", work, call)) as theirs,
    ):
        flops = ours.submit(_count).result()  # first, since a replayed CUDA graph shows none
        for warming in [side.submit(_time) for side in (ours, theirs)]:
            warming.result()
        found, shares = [], []
        for _ in range(rounds if call[0] in ("train", "decode") else 3 * rounds):
            found.append([side.submit(_time).result() for side in (ours, theirs)])
            rate = matmul_rate(work.bfloat16, 1, work.device) * work.threads / torch.get_num_threads()
            shares.append(1 / (found[-1][0][1] * rate))
    if call[0] == "say":
        flops = graph_operations(work.voice, work.sentences())
    rates = [[amount / seconds for amount, seconds, _ in pair] for pair in found]
    ratios, medians = sorted(a / b for a, b in rates), map(statistics.median, zip(*rates))
    return [
        title + ", bf16" * work.bfloat16,
        peer,
        " : ".join(f"{1000 / side if unit == 'ms' else side:.0f}" for side in medians) + f" {unit}",
        f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})",
        "" if unit == "ms" else " : ".join(f"{memory:.0f}" for _, _, memory in found[-1]),
        f"{flops * statistics.median(shares):.0%}" if flops and call[0] != "griffin_lim" else "",
    ]


def _inputs(recipe: Path | None) -> tuple[Path, Path]:
    """A recipe's training manifest and its default voice. If none has been run, the demo's is."""
    demo = ROOT / "egs/asterisk/tts1"
    for folder in [recipe] if recipe else [ROOT / "egs/arctic/tts1", demo]:
        for voice in sorted(folder.glob("exp/*phn_train_fastspeech/voice")):
            return folder / f"dump/{voice.parent.name.removesuffix('_fastspeech')}/data.json", voice
    if recipe:
        sys.exit(f"error: {recipe} has no voice of conf/train_fastspeech.yaml. Run its run.sh first.")
    subprocess.run([demo / "run.sh", "--asr-model", "none"], check=True, stdout=sys.stderr)
    return _inputs(demo)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--recipe", type=Path, help="a recipe that has been run; by default ARCTIC's or the demo's")
    parser.add_argument("--voice", type=Path, help="for the rows beside Piper; by default the recipe's")
    parser.add_argument("--only", default="", help="a regular expression for the titles")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu", help="a GPU has only the rows of training")
    parser.add_argument("--db-root", type=Path, help="holds ARCTIC; by default its recipe's, which may download it")
    args = parser.parse_args()
    (manifest, voice), device = _inputs(args.recipe), devices.choose_device(device=args.device)
    os.environ["OMP_NUM_THREADS"] = str(args.threads)
    torch.set_num_threads(args.threads)
    on_cpu, rate = device.type == "cpu", matmul_rate(False, 6, device)
    engine = f"{args.threads} threads" if on_cpu else torch.cuda.get_device_name()
    print(f"{engine}: float32 matrices are multiplied at {rate / 1e9:.0f} GFLOP/s.\n")
    print("| Work | Peer | Ours : theirs | Ratio (range) | Peak MB | Share of that rate |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        voice = at_pipers_rate(args.voice or voice, Path(scratch, "voice"))
        for bfloat16, title in itertools.product((False, True)[: 1 + devices.has_bfloat16(device)], CASES):
            fits = CASES[title][0][0] == "train" or (on_cpu and not bfloat16)
            if fits and re.search(args.only, title + ", bf16" * bfloat16):
                work = Work(manifest, voice, bfloat16, device, 1 if "one thread" in title else args.threads)
                print("|", " | ".join(compare(title, work, args.rounds)), "|", flush=True)
    if on_cpu and any(re.search(args.only, title) for title in commands.TITLES):
        # In a process without torch, since a child's peak memory counts from its parent's.
        words = args.db_root or "", args.only, args.rounds, rate
        sys.exit(subprocess.run([sys.executable, "-m", "bench.commands", *map(str, words)]).returncode)


if __name__ == "__main__":
    main()
