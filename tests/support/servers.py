import shutil
import subprocess

import pytest
import xarray as xr
from distributed import Client

import dask_al
from tests.support.helpers import write
from tests.support.processes import ROOT, Standing, s3_server

JOB = """
runs = 200
tau = 0.25
model = "parzen"
strategies = ["opal", "zhao", "random"]
datasets = ["checkerboard", "two-clouds"]
"""


@pytest.fixture(scope="session")
def long_job(tmp_path_factory):
    """A job of some tens of seconds, which tests interrupt, and its undisturbed numbers."""
    folder = tmp_path_factory.mktemp("job")
    with dask_al.use_cluster("local", 2):
        results = dask_al.run(path := write(folder / "job.toml", JOB), folder / "out")
    return path, results.drop_vars("seconds")


@pytest.fixture
def standing():
    with Standing() as cluster:
        cluster.workers = [cluster.add_worker(), cluster.add_worker()]
        with Client(cluster.address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=90)
        yield cluster


@pytest.fixture
def certificates(tmp_path):
    script = shutil.copy(ROOT / "cluster/make-certificates.sh", tmp_path)
    subprocess.run([script], check=True, capture_output=True)
    return tmp_path / "tls"


@pytest.fixture
def s3(monkeypatch):
    monkeypatch.delenv("AWS_SESSION_TOKEN", raising=False)
    with s3_server() as (process, variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield process


def cells_so_far(out):
    return len(list(out.glob("cells/*.parquet")))


def assert_whole(out, expected):
    xr.testing.assert_equal(dask_al.open_results(out).drop_vars("seconds"), expected)
