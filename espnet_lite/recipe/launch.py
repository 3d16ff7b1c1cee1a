"""A step's jobs, run as cmd.sh says, with what they log and their progress shown in the run's own output."""

import itertools
import re
import shlex
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from espnet_lite.cores import usable_cores
from espnet_lite.progress import Progress
from espnet_lite.recipe import jobs
from espnet_lite.recipe.plan import LOCAL, Plan
from espnet_lite.training.nodes import PROGRESS_FILE


def launch(plan: Plan, cmd: str, log: Path, words: Sequence[object], count: int = 1, sharing: int = 1) -> jobs.Task:
    """Run the module and arguments `words`, `count` times if the log's name has JOB in it.

    `sharing` such calls run at the same time.
    """
    threads = {"OMP_NUM_THREADS": str(-(-usable_cores() // sharing))} if sharing > 1 else {}
    line = [*[f"JOB=1:{count}"] * ("JOB" in log.name), str(log), *jobs.PYTHON, *map(str, words)]
    array = started = jobs.expand(line)
    if plan.commands[cmd] != LOCAL:
        program, *flags = shlex.split(plan.commands[cmd])
        queue = [*jobs.PYTHON, program] if program == "espnet_lite" else [program]
        started = [jobs.Job([*queue, *flags, *line], log.with_name(f"queue.{log.name.partition('.')[0]}.log"))]
    shown = "" if plan.options.verbose > 0 else "warning: |note: "
    return showing(jobs.running(started, None, threads), list({job.log: None for job in [*started, *array]}), shown)


def showing(task: jobs.Task, logs: Sequence[Path], pattern: str = "") -> jobs.Task:
    """Print the lines that the logs gain meanwhile, if they begin with `pattern`."""
    seen = {log: log.stat().st_size if log.exists() else 0 for log in logs}
    with closing(task):
        for _ in itertools.chain(task, [None]):
            for log in logs:
                with suppress(FileNotFoundError), log.open("rb") as file:
                    file.seek(seen[log])
                    whole = b"".join(file.read().rpartition(b"\n")[:2])
                    seen[log] += len(whole)
                    for line in whole.decode(errors="replace").splitlines():
                        if re.match(pattern, line) and not re.match(r"# \d{4}-|error: ", line):
                            print(line, flush=True)
            yield


def with_progress(task: jobs.Task, name: str, results: Path) -> jobs.Task:
    bar, file = None, results / PROGRESS_FILE
    file.unlink(missing_ok=True)
    try:
        for _ in task:
            with suppress(OSError, ValueError):  # it is not there yet, or is being written
                done, total, loss = file.read_text().split()
                bar = bar or Progress(name, int(done), int(total))
                bar.update(int(done), f"loss {loss}")
            yield
    finally:
        task.close()
        if bar:
            bar.close()
