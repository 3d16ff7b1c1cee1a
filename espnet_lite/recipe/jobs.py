"""Running a command, or an array of them, on this machine, each with a log of its own."""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from espnet_lite.cores import usable_cores
from espnet_lite.errors import UserError, require
from espnet_lite.processes import end_with_parent

Task = Generator[None, None, None]  # work that yields whenever it has to wait, and cleans up if it is closed
TAIL_LINES = 15
PYTHON = sys.executable, "-P", "-m"  # -P keeps a file in the user's folder from standing in for a library


@dataclass(frozen=True)
class Job:
    command: list[str]
    log: Path


def expand(words: Sequence[str]) -> list[Job]:
    """[JOB=1:N] LOG COMMAND...: one job for each number, which takes the place of JOB.

    Only a JOB that stands apart is replaced, so a path such as /data/JOBS is left alone.
    """
    array = re.fullmatch(r"([A-Za-z_]\w*)=(\d+)(?::(\d+))?", words[0]) if words else None
    rest = list(words[1:] if array else words)
    require(len(rest) >= 2, "Expected: [JOB=1:N] LOG COMMAND [ARGUMENT ...]")
    if not array:
        return [Job(rest[1:], Path(rest[0]))]
    name, numbers = (
        re.compile(rf"(?<![A-Za-z0-9]){array[1]}(?![A-Za-z0-9])"),
        range(int(array[2]), int(array[3] or array[2]) + 1),
    )
    require(numbers, f"{words[0]} is an empty range. Use at least one job.")
    require(len(numbers) == 1 or name.search(rest[0]), f"The jobs would share one log. Put {array[1]} in its name.")
    lines = [[name.sub(str(number), word) for word in rest] for number in numbers]
    return [Job(line[1:], Path(line[0])) for line in lines]


def run_tasks(*tasks: Task) -> None:
    """At the same time. The first failure stops the others."""
    with ExitStack() as stack:
        live = [stack.enter_context(closing(task)) for task in tasks]
        while live := [task for task in live if next(task, True) is None]:
            time.sleep(0.02)


def running(jobs: Sequence[Job], most: int | None = None, variables: dict[str, str] | None = None) -> Task:
    """At most `most` at a time, by default one for each core. The first failure stops the others."""
    slots, waiting = min(most or usable_cores(), len(jobs)), list(jobs)
    started: dict[subprocess.Popen[bytes], Job] = {}
    environment = {"OMP_NUM_THREADS": str(max(1, usable_cores() // slots))} if slots > 1 else {}
    environment |= os.environ | {"PYTHONUNBUFFERED": "1"} | (variables or {})
    try:
        while waiting or started:
            while waiting and len(started) < slots:
                job = waiting.pop(0)
                started[_start(job, environment)] = job
            yield
            for process in [process for process in started if process.poll() is not None]:
                job, status = started.pop(process), process.returncode
                if status:
                    how = f"was killed by signal {-status}" if status < 0 else f"failed with status {status}"
                    raise UserError(failure(job, how))
    finally:
        for process in started:
            process.terminate()
        for process in started:
            process.wait()


def open_log(job: Job) -> IO[str]:
    job.log.parent.mkdir(parents=True, exist_ok=True)
    log = job.log.open("a", encoding="utf-8", errors="backslashreplace")
    try:
        print(f"# {time.strftime('%F %T')}: {shlex.join(job.command)}", file=log, flush=True)
    except OSError as error:
        error.filename = str(job.log)
        raise
    return log


def _start(job: Job, environment: dict[str, str]) -> "subprocess.Popen[bytes]":
    follow = partial(end_with_parent, os.getpid()) if sys.platform == "linux" else None
    with open_log(job) as log:
        return subprocess.Popen(
            job.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, preexec_fn=follow
        )


def failure(job: Job, how: str) -> str:
    lines = job.log.read_text(encoding="utf-8", errors="replace").splitlines()
    start = max((n for n, line in enumerate(lines) if re.match(r"# \d{4}-", line)), default=-1) + 1
    # An error message of ours is shown whole, however many faults it lists.
    errors = [n for n in range(start, len(lines)) if lines[n].startswith("error: ")]
    tail = lines[errors[-1] if errors else max(start, len(lines) - TAIL_LINES) :]
    return "\n  ".join([f"A job {how}. The end of {job.log}:", *tail])
