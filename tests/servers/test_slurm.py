"""The shipped profile and script, on a SLURM of one node."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from distributed import get_client

import dask_al
from tests.helpers import write
from tests.servers.processes import BIN, ROOT, finish, free_port, running, start, until
from tests.servers.test_dask import assert_whole, cells_so_far

pytestmark = pytest.mark.servers


def say(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options).stdout


def queue():
    return say("squeue", "--noheader", "--states=pending,running", "--format=%i").split()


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
            "PartitionName": "debug Nodes=n1 Default=YES State=UP",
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
        stack.enter_context(running("slurmctld", "-D", "-i", "-c"))
        stack.enter_context(running("slurmd", "-D", "-N", "n1"))
        until(lambda: "idle" in say("sinfo"))
        yield
        say("scancel", "--user=root")
        until(lambda: not say("squeue", "--noheader"))


@pytest.fixture
def profile(slurm, tmp_path, monkeypatch):
    """The shipped one, held to loopback and two workers."""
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
        until(lambda: cells_so_far(out) and len(queue()) == 2)  # it has grown with the work
        say("scancel", "--signal=KILL", "--full", *queue())
        said = run.communicate(timeout=240)[0]
    assert run.returncode == 0, said
    assert_whole(out, expected)


def test_a_rejected_sbatch_is_an_error_at_once(profile, pool, tmp_path):
    rejected = profile(('# queue = "normal"', 'queue = "nowhere"'))
    said, code = finish("ask", tmp_path / "pool", "--cluster", rejected)
    assert code == 1
    assert "Error: Cannot start the cluster dask_jobqueue.SLURMCluster: sbatch: error" in said
    assert "Traceback" not in said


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
