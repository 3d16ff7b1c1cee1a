"""Work in forked workers."""

import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from espnet_lite import processes
from espnet_lite.cores import in_order
from espnet_lite.errors import UserError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has workers")


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(processes, "usable_cores", lambda: 2)


@pytest.mark.parametrize(("count", "forks"), [(0, False), (5, False), (100, True)])
def test_results_keep_their_order(count, forks):
    found = list(processes.in_parts(lambda some: [(n, os.getpid()) for n in some], range(count), 3))
    assert [n for n, _ in found] == list(range(count))
    assert all((worker != os.getpid()) == forks for _, worker in found)


def test_a_workers_error_or_death_reaches_the_user():
    def refuse(some):
        raise UserError("Mend it.")

    for work, message in ((refuse, "Mend it"), (lambda some: os.kill(os.getpid(), signal.SIGKILL), "was killed")):
        with pytest.raises(UserError, match=message):
            list(processes.in_parts(work, range(20), 2))


@pytest.mark.parametrize("items", [lambda: (1 / n for n in (4, 2, 0, 1)), lambda: (0.25, 0.5, 0, 1)])
def test_an_error_in_an_item_or_in_its_work_comes_in_its_turn(items):
    results = in_order(ThreadPoolExecutor(2), lambda x: 1 / x, items(), 4)
    assert [next(results), next(results)] == [4, 2]
    with pytest.raises(ZeroDivisionError):
        next(results)
