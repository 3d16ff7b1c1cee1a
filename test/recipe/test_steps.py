import fcntl
import os
import sys

import pytest

from espnet_lite import UserError
from espnet_lite.recipe import jobs, lock, records


def test_an_array_numbers_its_jobs_and_leaves_other_text_alone(tmp_path):
    script = "import sys; print(sys.argv[1:])"
    jobs.run_jobs(jobs.expand(["JOB=1:3", f"{tmp_path}/x.JOB.log", sys.executable, "-c", script, "JOB", "$(JOBS); a"]))
    assert "['3', '$(JOBS); a']" in (tmp_path / "x.3.log").read_text()


def test_a_failed_job_shows_the_end_of_its_log_and_stops_the_others(tmp_path):
    script = "import sys, time; print('last words'); time.sleep(600 * (JOB - 1)); sys.exit(4)"
    with pytest.raises(UserError, match=r"(?s)status 4.*x.1.log.*last words"):
        jobs.run_jobs(jobs.expand(["JOB=1:2", f"{tmp_path}/x.JOB.log", sys.executable, "-c", script]), 2)


def test_a_record_says_why_a_step_must_run(tmp_path):
    source, made, record = tmp_path / "in", tmp_path / "out", tmp_path / ".record"

    def why(fs="1", finish=True):
        reason = records.begin(record, {"fs": fs}, [source], [made])
        if reason and finish:
            made.write_text("")
            records.finish(record)
        return reason

    source.write_text("a")
    assert [why(finish=False), why(), why()] == ["not made yet", "the last run did not finish", None]
    os.utime(source, (0, 0))
    assert why() is None
    source.write_text("b")
    assert why() == f"{source} changed"
    made.unlink()
    assert why() == f"{made} is missing"
    assert why("2") == "fs: '1' -> '2'"


def test_a_second_run_names_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "PATIENCE", 0)
    with open(tmp_path / "lock", "w+") as first, open(tmp_path / "lock", "r+") as second:
        lock.lock(first.fileno())
        with pytest.raises(UserError, match=f"process {os.getppid()}"):
            lock.lock(second.fileno())
        fcntl.flock(first, fcntl.LOCK_UN)
        lock.lock(second.fileno())
