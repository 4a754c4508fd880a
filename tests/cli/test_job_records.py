"""What `status` and `cancel` say of a detached job agrees with what became of its output."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

import dask_al
from dask_al.cli import group
from dask_al.storage.heartbeat import Heartbeat
from dask_al.storage.job_records import RUNS, beside
from tests.support.processes import until


def ingest_record(output, outcome):
    record = Heartbeat(beside(output), RUNS)
    record.details, record.outcome = lambda: {"command": "ingest", "notes": []}, outcome
    return record


@pytest.fixture
def command(tmp_path, monkeypatch, frame):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("rows.csv", index=False)
    return lambda *words: CliRunner().invoke(group, words)


def test_a_finished_ingest_does_not_stand_for_a_deleted_pool(command):
    with ingest_record("pool", "finished"):
        dask_al.ingest("rows.csv", "pool", id="id")
    assert "has ended (finished)" in command("status", "pool").output
    shutil.rmtree("pool")
    assert "There is no pool" in command("status", "pool").output


def test_a_later_command_supersedes_a_cancelled_job(command):
    with ingest_record("pool", "cancelled"):
        pass
    assert "(cancelled). Its work is not complete" in command("status", "pool").output
    assert command("ingest", "rows.csv", "pool", "--id", "id").exit_code == 0
    assert "cancelled" not in command("status", "pool").output


@pytest.mark.parametrize(("outcome", "stopped"), [("cancelled", 1), ("finished", 0)])
def test_a_job_that_finishes_first_does_not_count_as_cancelled(outcome, stopped, tmp_path):
    with ThreadPoolExecutor(1) as thread, ingest_record(tmp_path / "pool", outcome):
        count = thread.submit(dask_al.cancel, tmp_path / "pool")
        until(lambda: list(tmp_path.glob(".*/runs/*.stop")))
    assert count.result() == stopped
