"""Real servers as separate processes, all on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

ROOT, BIN = Path(__file__).parent.parent.parent, Path(sys.executable).parent
QUIET = ["--dashboard-address", "127.0.0.1:0", "--no-dashboard"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return found


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


def family(process):
    with suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def listening_addresses(processes):
    sockets = (s for process in processes for s in process.net_connections())
    return {s.laddr.ip for s in sockets if s.status == "LISTEN"}


@contextmanager
def running(*command, cwd=None, output=subprocess.DEVNULL, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    options = {"stdout": output, "stderr": subprocess.STDOUT, "text": True, "cwd": cwd}
    with psutil.Popen(list(map(str, command)), env=environment, **options) as process:
        try:
            yield process
        finally:
            kill(process)


def interrupt(process, ending=signal.SIGINT):
    """Sends the signal to the process and all its children, as a terminal does."""
    for member in family(process):
        with suppress(psutil.NoSuchProcess):
            member.send_signal(ending)


def kill(process):
    interrupt(process, signal.SIGKILL)


def start(*arguments, **options):
    """The command line, in the background."""
    return running(BIN / "dask-al", *arguments, output=subprocess.PIPE, **options)


def finish(*arguments, **options):
    with start(*arguments, **options) as process:
        return process.communicate(timeout=240)[0], process.returncode


def hiding(folder):
    """A prefix for a command, which then finds this folder empty."""
    return ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs none {folder} && exec "$@"', "-"]


class Standing(ExitStack):
    """`dask scheduler`, to which `dask worker`s can be added."""

    def __init__(self, tls=None):
        super().__init__()
        port, self._tls = free_port(), []
        if tls:
            files = {"ca-file": "ca.pem", "cert": "node.pem", "key": "node.key"}
            self._tls = [f"--tls-{flag}={tls / name}" for flag, name in files.items()]
        self.address = f"{'tls' if tls else 'tcp'}://127.0.0.1:{port}"
        place = ["--host", self.address, *self._tls, *QUIET]
        self.scheduler = self.enter_context(running(BIN / "dask", "scheduler", *place))
        until(lambda: listens(port))

    def add_worker(self, *flags, prefix=(), **variables):
        options = [self.address, "--host", "127.0.0.1", "--nthreads", 1, *self._tls, *QUIET, *flags]
        return self.enter_context(running(*prefix, BIN / "dask", "worker", *options, **variables))


@contextmanager
def s3_server():
    """Yields the process, and the variables by which its bucket `test` is found."""
    import boto3

    port = free_port()
    secrets = {"aws_access_key_id": "test-key", "aws_secret_access_key": "very-secret-7319"}
    variables = {name.upper(): value for name, value in secrets.items()} | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    with running(BIN / "moto_server", "-H", "127.0.0.1", "-p", port) as process:
        until(lambda: listens(port))
        place = {"endpoint_url": variables["AWS_ENDPOINT_URL"], "region_name": "us-east-1"}
        boto3.client("s3", **place, **secrets).create_bucket(Bucket="test")
        yield process, variables
