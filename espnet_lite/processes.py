"""Worker processes."""

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import Any

from threadpoolctl import threadpool_limits

from espnet_lite.cores import in_order, usable_cores
from espnet_lite.errors import UserError

MOST_WORKERS = 8  # one process takes in all of their results
FEWEST_PARTS = 4  # less work does not repay starting them
_work: Callable[[Any], list[Any]]  # in a worker


def end_with_parent(parent: int) -> None:
    """On Linux, have the kernel end the calling process once it is orphaned, even by kill -9."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(1, int(signal.SIGTERM))  # PR_SET_PDEATHSIG
        if not os.path.exists(f"/proc/{parent}") and os.path.exists("/proc/self"):  # it went before we could ask
            os.kill(os.getpid(), signal.SIGTERM)


def in_parts[Item, Result](
    work: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item], size: int
) -> Iterator[Result]:
    """The results of `work` on `size` items at a time, in order. It may run in forks, so it must change nothing."""
    parts = [items[start : start + size] for start in range(0, len(items), size)]
    workers = min(usable_cores(), MOST_WORKERS, len(parts))
    # Other systems cannot fork safely, nor can a server's thread.
    can_fork = sys.platform == "linux" and threading.current_thread() is threading.main_thread()
    if not can_fork or workers < 2 or len(parts) < FEWEST_PARTS or multiprocessing.current_process().daemon:
        for part in parts:
            yield from work(part)
        return
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (work, os.getpid()))
    try:
        for results in in_order(pool, _do, parts, 2 * workers):
            yield from results
    except BrokenProcessPool:
        raise UserError("A worker was killed, perhaps for lack of memory. Run the same command again.") from None


def _start_worker(work: Callable[[Any], list[Any]], parent: int) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to answer
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    end_with_parent(parent)
    threadpool_limits(1, "blas")


def _do(part: Any) -> list[Any]:
    return _work(part)
