import logging
import signal
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import settings

import dask_al
from tests.support.helpers import clusters
from tests.support.servers import certificates, long_job, s3, standing  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Background jobs and nohup ignore these signals, and the commands that tests interrupt would
# inherit that. A handler is not inherited.
signal.signal(signal.SIGINT, signal.default_int_handler)
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(scope="session")
def processes():
    loopback = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", protocol="tcp", **loopback
    ) as cluster:
        yield cluster


@pytest.fixture
def client(processes):
    """An active client on two real worker processes."""
    with Client(processes) as active:
        active.wait_for_workers(2, timeout=60)
        yield active


@pytest.fixture(
    params=["one thread", "four threads", pytest.param("processes", marks=pytest.mark.slow)]
)
def scheduler(request):
    if request.param == "processes":
        yield request.getfixturevalue("client")
    else:
        with dask.config.set(scheduler="threads", num_workers=1 if "one" in request.param else 4):
            yield None


@pytest.fixture
def small_partitions(monkeypatch):
    """Cuts even a table of a few kilobytes into many partitions."""
    monkeypatch.setattr("dask_al.tables.text_file.BLOCK_BYTES", 64)
    monkeypatch.setattr("dask_al.tables.source._LEAST_PARTITION_BYTES", 64)


@pytest.fixture
def notes(caplog):
    caplog.set_level(logging.INFO, "dask_al")
    return caplog


@pytest.fixture
def frame():
    """120 rows with the ids r0 to r119, three features and their true class."""
    rows, positive = clusters(120)
    return pd.DataFrame(rows, columns=["a", "b", "c"]).assign(
        id=[f"r{row}" for row in range(120)], truth=["spam" if p else "ham" for p in positive]
    )


@pytest.fixture
def pool(frame, tmp_path):
    project = dask_al.ingest(frame, tmp_path / "pool", id="id", ignore="truth", chunk_rows=50)
    project.set_costs(positive="spam", negative="ham", tau=0.25)
    return project


@pytest.fixture
def claims():
    """400 rows with every plain kind of column, and with gaps."""
    generator, size = np.random.default_rng(3), 400
    amount = np.round(generator.lognormal(5, 1, size), 2)
    return pd.DataFrame(
        {
            "claim": [f"{row:04}" for row in range(size)],
            "amount": amount,
            "age": np.where(np.arange(size) % 9 == 4, np.nan, generator.integers(18, 90, size)),
            "city": generator.choice(["Oslo", "Bergen", "Tromsø"], size),
            "member": generator.random(size) < 0.3,
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(generator.integers(700, size=size), "D"),
            "note": [f"note {row % 7} of {row}" for row in range(size)],
            "truth": np.where(amount * generator.lognormal(0, 0.3, size) > 400, "fraud", "ok"),
        }
    )


@pytest.fixture
def claims_pool(claims, tmp_path):
    """A pool of the claims, with labels for the first 60."""
    roles = {"id": "claim", "keep": "note", "ignore": "truth"}
    project = dask_al.ingest(claims, tmp_path / "claims", chunk_rows=150, **roles)
    project.set_costs({"fraud": 5, "ok": 1})
    project.label(claims.set_index("claim").truth[:60])
    return project


@pytest.fixture
def server(tmp_path):
    """A web server on loopback, for the files in `.folder`. It notes each path in `.asked`."""
    folder, asked = tmp_path / "served", []
    folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as web:
        Thread(target=web.serve_forever, args=[0.01], daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{web.server_port}", folder=folder, asked=asked)
        web.shutdown()
