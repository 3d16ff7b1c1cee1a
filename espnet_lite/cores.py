"""This machine's cores, and keeping a pool of workers on them busy."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order[Item, Result](
    pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """Like `map`, errors included, while `pool` works on up to `ahead` further items. It shuts the pool down."""

    def submitted() -> Iterator[Future[Result]]:
        try:
            yield from (pool.submit(work, item) for item in items)
        except Exception as error:  # it waits for its turn
            (failed := Future[Result]()).set_exception(error)
            yield failed

    waiting: deque[Future[Result]] = deque()
    try:
        for future in submitted():
            waiting.append(future)
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
