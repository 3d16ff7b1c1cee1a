"""Work in forked workers."""

import os
import signal
import sys

import pytest

from espnet_lite import processes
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
