"""The shipped profile and script, on a SLURM of one node."""

import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dask
import pytest
from distributed import get_client

import dask_al
from dask_al.clusters import batch_jobs, queues
from dask_al.clusters import slurm as commands
from tests.support.helpers import write
from tests.support.processes import BIN, ROOT, finish, free_port, interrupt, running, start, until
from tests.support.servers import assert_whole, cells_so_far

pytestmark = pytest.mark.servers


def say(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options).stdout


def queue():
    clean = {name: os.environ[name] for name in ("PATH", "SLURM_CONF")}
    return say(
        "squeue", "--all", "-h", "--states=pending,running", "--format=%i", env=clean
    ).split()


@pytest.fixture(scope="module")
def slurm():
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        home.chmod(0o755)
        settings = {
            "ClusterName": "test",
            "SlurmctldHost": "localhost(127.0.0.1)",
            "SlurmctldPort": free_port(),
            "SlurmdPort": free_port(),
            "SlurmUser": "root",
            "AuthInfo": f"socket={home}/munge.sock",
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
            "ProctrackType": "proctrack/linuxproc",
            "SelectType": "select/cons_tres",
            "SlurmdParameters": "config_overrides",
            "SchedulerParameters": "sched_interval=1",
            "StateSaveLocation": home,
            "SlurmdSpoolDir": home,
            "SlurmctldPidFile": home / "controller.pid",
            "SlurmdPidFile": home / "node.pid",
            "NodeName": "n1 NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=3 RealMemory=8000",
            "PartitionName": "debug Nodes=n1 Default=YES State=UP\n"
            "PartitionName=stopped Nodes=n1 Hidden=YES State=DOWN",  # takes jobs, and starts none
            "MessageTimeout": 3,
        }
        write(home / "slurm.conf", "".join(f"{key}={value}\n" for key, value in settings.items()))
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("SLURM_CONF", str(home / "slurm.conf"))
        patch.setenv("PATH", f"{BIN}:{os.environ['PATH']}:/usr/sbin")
        subprocess.run(["mungekey", "--create", "--keyfile", home / "munge.key"], check=True)
        files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
        stack.enter_context(
            running("munged", "--foreground", f"--socket={home}/munge.sock", *files)
        )
        until((home / "munge.sock").exists)
        controller = stack.enter_context(running("slurmctld", "-D", "-i", "-c"))
        stack.enter_context(running("slurmd", "-D", "-N", "n1"))
        until(lambda: "idle" in say("sinfo"))
        yield controller
        say("scancel", "--user=root")
        until(lambda: not say("squeue", "--noheader"))


@pytest.fixture
def profile(slurm, tmp_path, monkeypatch):
    """The shipped profile, limited to loopback and two workers."""
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "cluster/slurm.toml").read_text().replace("workers = 16", "workers = 2")
    text = text.replace("{ dashboard_address", '{ host = "127.0.0.1", dashboard_address')
    text = text.replace('"--dashboard-address', '"--host 127.0.0.1", "--dashboard-address')

    def changed(*changes):
        own = text.replace("wait = 1800", "wait = 60")
        for old, new in changes:
            assert old in own
            own = own.replace(old, new)
        return write(tmp_path / "slurm.toml", own)

    yield changed
    until(lambda: not queue(), 30)  # closing the cluster empties the queue


def test_an_ask_over_tls_and_workers_whose_time_runs_out(profile, pool):
    expected, seen = pool.ask(3, dry_run=True).ids, set()
    with dask_al.use_cluster(
        profile(("lifetime 55m", "lifetime 8s"), ("stagger 2m", "stagger 1s"))
    ):
        assert get_client().scheduler.address.startswith("tls://127.0.0.1")
        while len(seen) < 3:
            assert pool.ask(3, dry_run=True).ids == expected
            seen |= set(get_client().nthreads())
        assert {file.stat().st_mode & 0o777 for file in Path().glob("*key*")} == {0o600}


def test_a_cancelled_worker_is_replaced(profile, long_job, tmp_path):
    (job, expected), out = long_job, tmp_path / "out"
    with start("run", job, "--out", out, "--cluster", profile()) as run:
        until(lambda: (cells_so_far(out) and len(queue()) == 2) or run.poll() is not None)
        assert run.poll() is None, f"The cluster did not grow with the work: {run.stdout.read()}"
        say("scancel", "--signal=KILL", "--full", *queue())
        status = dask_al.job_status(out)
        assert status["done"] < status["cells"]
        said = run.communicate(timeout=240)[0]
    assert run.returncode == 0, said
    assert_whole(out, expected)


def test_a_rejected_sbatch_is_an_error_at_once(profile, pool, tmp_path):
    rejected = profile(('# queue = "normal"', 'queue = "nowhere"'))
    said, code = finish("ask", tmp_path / "pool", "--cluster", rejected)
    assert code == 1
    assert "Error: Cannot start the cluster dask_jobqueue.SLURMCluster: sbatch: error" in said
    assert "Traceback" not in said


FIXED = ("adaptive = true", "adaptive = false")
NEVER_STARTING = ('# queue = "normal"', 'queue = "stopped"')


@pytest.fixture
def site(profile, tmp_path, monkeypatch):
    """Wraps a SLURM command in a script, as sites do. In it, `$real` is the real command."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setattr(queues, "_REPLACE_SECONDS", 0.3)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def wrap(command, script):
        text = f'#!/bin/bash\nreal={shutil.which(command)}\n{script}\nexec $real "$@"\n'
        write(folder / command, text).chmod(0o755)

    return wrap


@contextmanager
def waiting_cluster(path, monkeypatch):
    """A cluster whose jobs need not start."""
    monkeypatch.setattr("dask_al.clusters.cluster.require_fit", lambda _: 1)
    with dask_al.use_cluster(path):
        yield get_client().cluster


def stays(jobs, seconds=2):
    """Checks several times that the queue holds this many jobs, and always the same ones."""
    until(lambda: len(queue()) == jobs, 20)
    first, end = queue(), time.monotonic() + seconds
    while time.monotonic() < end:
        assert queue() == first
        time.sleep(0.1)
    return first


def test_the_shells_settings_change_no_count_of_jobs(profile, site, monkeypatch):
    variables = {
        "SQUEUE_PARTITION": "debug",
        "SQUEUE_STATES": "running",
        "SQUEUE_NAMES": "other",
        "SCANCEL_PARTITION": "debug",
        "SCANCEL_STATE": "running",
        "SBATCH_WAIT": "1",
        "SBATCH_ARRAY_INX": "1-3",
    }
    others = say(
        "sbatch", "--parsable", "-p", "stopped", "-J", "dask-worker", "--wrap=true"
    ).strip()
    site("sbatch", "echo You have 500 hours left")
    # Root sees hidden partitions without --all. Other users see nothing there.
    site("squeue", '[[ " $* " == *" --all "* ]] || exit 0')
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with waiting_cluster(profile(FIXED, NEVER_STARTING), monkeypatch):
        first = stays(3)
        say("scancel", max(first, key=int), env=commands.environment())
        assert stays(3) != first
    assert queue() == [others]
    say("scancel", others, env=commands.environment())


def test_a_job_runs_on_what_a_submit_limit_allows(profile, site, tmp_path):
    limit = (
        "echo refused >> refusals; echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1"
    )
    site("sbatch", f'if [ -n "$(squeue -h)" ]; then {limit}; fi')
    job = write(tmp_path / "job.toml", 'runs = 4\nstrategies = "opal"\ndatasets = "two-clouds"')
    cluster = ["--cluster", profile(FIXED), "--workers", 50]
    said, code = finish("run", job, "--out", tmp_path / "out", *cluster)
    assert (code, said.count("QOSMaxSubmitJobPerUserLimit"), "Traceback" in said) == (0, 1, False)
    assert dask_al.job_status(tmp_path / "out")["done"] == 4
    assert len((tmp_path / "refusals").read_text().split()) < 10


def test_a_growing_cluster_waits_for_a_submit_limit_to_lift(profile, site, tmp_path, monkeypatch):
    site("sbatch", '[ -e lifted ] || [ -z "$(squeue -h --all)" ] || exit 1')
    with waiting_cluster(profile(NEVER_STARTING), monkeypatch) as cluster:
        cluster.adapt(minimum=3, maximum=3, interval="100ms")
        stays(1)
        (tmp_path / "lifted").touch()
        stays(3)


def test_a_controller_that_pauses_gets_no_job_too_many(slurm, profile, site, monkeypatch):
    with waiting_cluster(profile(FIXED, NEVER_STARTING), monkeypatch) as cluster:
        first = stays(2, 0)
        # The request times out, and the controller carries it out when it wakes.
        site("sbatch", f"[ -e paused ] || {{ touch paused; kill -STOP {slurm.pid}; }}")
        try:
            cluster.scale(3)
            until(lambda: len(cluster.workers) == 3, 30)
        finally:
            slurm.send_signal(signal.SIGCONT)
        until(lambda: sum(bool(job.job_id) for job in list(cluster.workers.values())) == 3, 30)
        assert set(first) < set(stays(3))
        slurm.send_signal(signal.SIGSTOP)
        threading.Timer(8, slurm.send_signal, [signal.SIGCONT]).start()
    assert queue() == []


def test_jobs_that_cannot_be_cancelled_are_reported(profile, site, monkeypatch, notes):
    monkeypatch.setattr(batch_jobs, "_CLEANUP_SECONDS", 0)
    site("scancel", '[ "$1" = --user=root ] || exit 1')
    with waiting_cluster(profile(FIXED, NEVER_STARTING), monkeypatch):
        stays(2, 0)
    say("scancel", "--user=root")
    assert "may still be queued" in notes.text


def test_jobs_sent_to_another_cluster_are_followed_there(profile, site, monkeypatch):
    # Real clusters need SLURM's database, so the scripts play the other one.
    site("sbatch", 'echo "$($real "$@") on cluster far"; exit')
    there = '[ "$1" = --clusters=far ] && shift || [ "$1" = --all ] || exit 0'
    site("squeue", there)
    site("scancel", there)
    with waiting_cluster(profile(FIXED, NEVER_STARTING), monkeypatch):
        stays(2)
    assert queue() == []


@pytest.mark.parametrize("processes", ["processes = 2", ""])
def test_a_waiting_job_of_several_processes_keeps_its_place(profile, site, monkeypatch, processes):
    path = profile(NEVER_STARTING, ("cores = 1", "cores = 2"), ("processes = 1", processes))
    with (
        dask.config.set({"distributed.adaptive.interval": "100ms"}),
        waiting_cluster(path, monkeypatch),
    ):
        stays(1)


def test_ctrl_c_while_jobs_are_submitted_leaves_none(profile, site, pool, tmp_path):
    site("sbatch", '$real "$@"; sleep 1; exit')
    with start("ask", tmp_path / "pool", "--cluster", profile(FIXED, NEVER_STARTING)) as run:
        until(queue)
        interrupt(run)
        said = run.communicate(timeout=60)[0]
    assert (said.split(), queue()) == (["Aborted!"], [])


def test_the_batch_script_is_cancelled_and_submitted_again(profile, long_job, tmp_path):
    (job, expected), out = long_job, tmp_path / "out"
    script = shutil.copy(ROOT / "cluster/run.sbatch", tmp_path)
    submit = ["sbatch", "--parsable", script, job, "--out", out, "--cluster", profile()]
    number = say(*submit).strip()
    until(lambda: cells_so_far(out))
    say("scancel", number)
    until(lambda: not queue())  # with the workers that it submitted
    assert dask_al.job_status(out)["state"] == "interrupted"
    say(*submit)
    until(lambda: dask_al.job_status(out)["state"] == "finished", 240)
    assert_whole(out, expected)
