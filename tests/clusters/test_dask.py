"""`dask scheduler` and `dask worker` as separate processes, healthy and failing."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
import xarray as xr
from distributed import Client

import dask_al
from tests.support.helpers import records, write
from tests.support.processes import (
    BIN,
    ROOT,
    Standing,
    family,
    finish,
    hiding,
    interrupt,
    is_gone,
    kill,
    listening_addresses,
    start,
    until,
)
from tests.support.servers import assert_whole, cells_so_far

pytestmark = pytest.mark.servers


def status(out):
    return json.loads(finish("status", out, "--json")[0])


def test_tls_by_the_shipped_profile(pool, tmp_path, certificates):
    expected = pool.ask(4, dry_run=True).ids
    ask = ["ask", tmp_path / "pool", "-n", 4, "--dry-run", "--cluster"]
    with Standing(certificates) as cluster:
        text = (ROOT / "cluster/scheduler.toml").read_text()
        profile = write(tmp_path / "p.toml", text.replace("tls://127.0.0.1:8786", cluster.address))
        worker = cluster.add_worker()
        with dask_al.use_cluster(profile):
            assert pool.ask(4, dry_run=True).ids == expected
            dask_al.submit(
                {"runs": 2, "strategies": "opal", "datasets": "two-clouds"}, tmp_path / "o"
            )
        until(lambda: dask_al.job_status(tmp_path / "o")["state"] == "finished")
        assert listening_addresses(family(worker) + family(cluster.scheduler)) == {"127.0.0.1"}
        for address in (cluster.address, cluster.address.replace("tls", "tcp")):
            output, code = finish(*ask, address)
            assert (code, "needs tls:// and the certificates" in output) == (1, True)
            assert "Traceback" not in output


def test_no_scheduler_or_no_worker_is_an_error_and_no_hang(pool, tmp_path):
    with Standing() as cluster:
        profile = write(tmp_path / "p.toml", f'address = "{cluster.address}"\nwait = 3')
        with (
            pytest.raises(dask_al.ClusterError, match="no worker for 3 s"),
            dask_al.use_cluster(profile),
        ):
            pool.ask()
    with pytest.raises(dask_al.ClusterError, match="Cannot reach"), dask_al.use_cluster(profile):
        pass
    assert pool.status()["pending"] == 0


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("__init__.py", "raise ImportError('not installed')", "cannot import dask-al"),
        ("core/version.py", "__version__ = '0.0.1'", "has dask-al 0.0.1"),
        ("strategies/random.py", "", "has dask-al .*, source "),
    ],
)
def test_a_worker_with_another_dask_al_is_named(pool, tmp_path, file, text, message):
    other = shutil.copytree(Path(dask_al.__file__).parent, tmp_path / "other/dask_al")
    write(other / file, text)
    with Standing() as cluster:
        cluster.add_worker(PYTHONPATH=str(other.parent))
        with Client(cluster.address) as client:
            client.wait_for_workers(1, timeout=90)
            with pytest.raises(dask_al.ClusterError, match=f"worker tcp://127.0.0.1.* {message}"):
                pool.ask()
            assert len(client.nthreads()) == 1  # the check did not kill it


def test_a_worker_that_cannot_see_the_pool_is_named(pool, tmp_path):
    with Standing() as cluster, Client(cluster.address) as client:
        cluster.add_worker(prefix=hiding(tmp_path / "pool"))
        client.wait_for_workers(1, timeout=90)
        with pytest.raises(dask_al.ClusterError, match="cannot reach the pool at"):
            pool.ask()


def test_a_worker_dies_during_an_ask(pool, frame, tmp_path, standing):
    pool.label(dict(zip(frame.id[:30], frame.truth[:30], strict=True)))
    expected = pool.ask(5, dry_run=True, model="sklearn.naive_bayes.GaussianNB").ids
    with dask_al.use_cluster(standing.address):
        sheet = pool.ask(5, model=f"tests.support.poison.Poison(flag='{tmp_path}/died')")
    assert (sheet.ids, (tmp_path / "died").exists()) == (expected, True)


def test_a_cell_that_kills_its_workers_spares_its_neighbours(tmp_path, standing):
    job = {"runs": 1, "labels": 10, "first_labels": 1, "datasets": ["checkerboard", "two-clouds"]}
    healthy = ["opal", "zhao", "random", "uncertainty"]
    expected = dask_al.run(job | {"strategies": healthy}, tmp_path / "clean")
    poison = {"name": "entropy", "model": "tests.support.poison.Poison"}
    with dask_al.use_cluster(standing.address), pytest.raises(dask_al.InputError, match="2 cells"):
        dask_al.run(job | {"strategies": [poison, *healthy]}, tmp_path / "out")
    results = dask_al.open_results(tmp_path / "out")
    xr.testing.assert_equal(results.loss.sel(strategy=healthy), expected.loss)
    assert status(tmp_path / "out")["errors"] == {"WorkerDied: its worker died": 2}


def test_a_worker_the_scheduler_and_the_client_die_during_a_grid(long_job, tmp_path, standing):
    (job, expected), out = long_job, tmp_path / "out"
    with start("run", job, "--out", out, "--cluster", standing.address) as run:
        until(lambda: cells_so_far(out) > 2)
        kill(standing.workers[0])
        before = cells_so_far(out)
        until(lambda: cells_so_far(out) > before + 5)
        kill(standing.scheduler)
        output = run.communicate(timeout=90)[0]
    assert (run.returncode, "Error: Lost the Dask cluster" in output) == (1, True)
    assert status(out)["state"].startswith("stopped: Lost")
    with start("run", job, "--out", out, "--workers", 2) as run:
        before = cells_so_far(out)
        until(lambda: cells_so_far(out) > before)
        members = family(run)
        assert status(out)["alive"]
        run.kill()
        until(lambda: all(map(is_gone, members)))
    assert (status(out)["alive"], status(out)["state"]) == (False, "killed")
    assert finish("run", job, "--out", out)[1] == 0
    assert_whole(out, expected)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_leaves_no_process_behind(long_job, tmp_path, ending):
    out = tmp_path / "out"
    with start("run", long_job[0], "--out", out, "--cluster", ROOT / "cluster/local.toml") as run:
        until(lambda: cells_so_far(out))
        members = family(run)
        assert listening_addresses(members) == {"127.0.0.1"}
        if ending == signal.SIGINT:
            interrupt(run)
        else:
            run.send_signal(ending)
        output = run.communicate(timeout=60)[0]
        until(lambda: all(map(is_gone, members)), 10)
    assert "Dashboard, if bokeh is installed: http://127.0.0.1:" in output
    assert unusual_lines(output) == (["Aborted!"] if ending == signal.SIGINT else [])
    assert run.returncode != 0
    assert status(out)["state"] == "interrupted"


def unusual_lines(output):
    """A command's output, without its usual notes and progress bars."""
    usual = r"Dashboard|Strategy|.* to compute|[\w ]+: +\d+%"
    return [
        line for line in map(str.strip, output.splitlines()) if line and not re.match(usual, line)
    ]


@pytest.mark.parametrize("moment", ["starting", "scoring"])
def test_ctrl_c_of_an_ask_on_local_processes_is_one_line(labelled, tmp_path, moment):
    ask = ["ask", tmp_path / "pool", "--model", stalling(tmp_path, "asleep")]
    with start(*ask, "--cluster", "local", "--workers", 2) as run:
        until((tmp_path / "flag").exists if moment == "scoring" else lambda: len(family(run)) > 3)
        time.sleep(0.2)  # until the workers' Python handles signals
        members = family(run)
        interrupt(run)
        output = run.communicate(timeout=60)[0]
        until(lambda: all(map(is_gone, members)), 10)
    assert (run.returncode, unusual_lines(output)) == (1, ["Aborted!"])
    assert labelled.status()["pending"] == 0


@pytest.fixture
def labelled(pool, frame):
    pool.label(dict(zip(frame.id[:30], frame.truth[:30], strict=True)))
    return pool


def stalling(folder, way):
    return f"tests.support.poison.Stalling(flag='{folder}/flag', way='{way}')"


def test_a_worker_frozen_before_the_first_task_is_named(pool, tmp_path, standing):
    with Client(standing.address, set_as_default=False) as client:
        address, pid = client.run(os.getpid).popitem()
    interrupt(psutil.Process(pid).parent(), signal.SIGSTOP)  # with its nanny
    profile = write(tmp_path / "p.toml", f'address = "{standing.address}"\nwait = 10')
    with (
        pytest.raises(dask_al.ClusterError, match=f"worker {address} has not answered for 10 s"),
        dask_al.use_cluster(profile),
    ):
        pool.ask()


def test_a_worker_frozen_during_an_ask_is_named_and_ended(labelled, tmp_path):
    profile = write(tmp_path / "p.toml", 'class = "local"\nworkers = 2\nwait = 10')
    ask = ["ask", tmp_path / "pool", "--model", stalling(tmp_path, "frozen")]
    with start(*ask, "--cluster", profile) as run:
        until((tmp_path / "flag").exists)
        members = family(run)
        (line,) = unusual_lines(run.communicate(timeout=90)[0])
        until(lambda: all(map(is_gone, members)), 10)
    assert line.startswith(f"Error: The worker {(tmp_path / 'flag').read_text()} has not answered")
    assert labelled.status()["pending"] == 0


def test_a_worker_too_busy_for_heartbeats_is_waited_for(labelled, tmp_path, standing):
    expected = labelled.ask(5, dry_run=True, model="sklearn.naive_bayes.GaussianNB").ids
    profile = write(tmp_path / "p.toml", f'address = "{standing.address}"\nwait = 10')
    with dask_al.use_cluster(profile):
        assert labelled.ask(5, model=stalling(tmp_path, "busy")).ids == expected
    assert (tmp_path / "flag").exists()


def test_a_detached_job_is_cancelled_resumed_and_joined_by_a_second(long_job, tmp_path, standing):
    (job, expected), out = long_job, tmp_path / "out"
    run = ["run", job, "--out", out, "--cluster", standing.address]
    assert finish(*run, "--detach")[1] == 0
    until(lambda: cells_so_far(out))
    assert dask_al.job_status(out)["alive"]
    assert finish("cancel", out) == ("Cancelled 1 job.\n", 0)
    found = status(out)
    assert (found["state"], 0 < found["done"] < found["cells"]) == ("cancelled", True)
    assert finish(*run, "--detach")[1] == 0
    output, code = finish(*run)
    assert (code, "Another job runs into this folder" in output) == (0, True)
    until(lambda: not dask_al.job_status(out)["alive"])
    assert "No job is alive (finished)" in finish("status", out)[0]
    assert_whole(out, expected)
    assert "needs the address" in finish(*run[:-1], "local", "--detach")[0]


def test_dask_al_is_also_a_command_of_dask(pool, tmp_path):
    def dask(*arguments):
        return subprocess.run([BIN / "dask", "al", *arguments], capture_output=True, text=True)

    assert [row["id"] for row in records(dask("ask", tmp_path / "pool").stdout)] == pool.status()[
        "pending_ids"
    ]
    assert dask("ask", tmp_path / "nowhere").stderr.startswith("Error: There is no pool")
