"""Pools and results on S3, and storage that fails."""

import os
import pickle
import select
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from socketserver import ThreadingTCPServer
from threading import Thread

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from obstore.store import S3Store
from zarr.storage import ObjectStore

import dask_al
from dask_al.storage import open_folder
from tests.support.helpers import clusters, write
from tests.support.processes import Standing, finish, start, until

pytestmark = pytest.mark.servers

JOB = {"runs": 3, "labels": 8, "strategies": ["opal", "random"], "datasets": "two-clouds"}


def test_a_pool_on_s3_equals_one_on_disk(s3, frame, tmp_path):
    table, found = frame.assign(fee=1 + np.arange(120) % 3), []
    options = {"id": "id", "keep": "truth", "price": "fee", "chunk_rows": 32}
    with Standing() as cluster:
        cluster.add_worker()
        for place in (tmp_path / "pool", "s3://test/some/pool"):
            dask_al.ingest(table[:70], place, **options)
            pool = dask_al.ingest(table[70:], place, append=True)
            pool.set_costs(positive="spam", negative="ham", tau=0.2)
            with dask_al.use_cluster(cluster.address):
                for _ in range(3):
                    sheet = pool.ask(8).to_pandas()
                    pool.label(sheet.assign(label=sheet.truth))
            found.append((pool.predict(), pool.status(), dask_al.verify(place)))
    assert found[0][0].equals(found[1][0])
    assert found[0][1:] == found[1][1:]
    assert dask_al.report("s3://test/some/pool") == "s3://test/some/pool/derived/report.html"
    store = S3Store("test", prefix="some/pool", client_options={"allow_http": True})
    assert xr.open_zarr(ObjectStore(store), consolidated=False).features.shape == (120, 3)
    with pytest.raises(dask_al.InputError, match="already exists"):
        dask_al.ingest(table, "s3://test/some/pool", **options)
    with pytest.raises(dask_al.InputError, match="There is no pool"):
        dask_al.open_pool("s3://test/some/poo")


def test_results_on_s3_and_no_secret_anywhere(s3, tmp_path):
    expected = dask_al.run(JOB, tmp_path / "out").drop_vars("seconds")
    dask_al.run(JOB | {"runs": 2}, "s3://test/out")
    assert dask_al.forecast(JOB, "s3://test/out")["to_compute"] == 2
    xr.testing.assert_identical(dask_al.run(JOB, "s3://test/out").drop_vars("seconds"), expected)
    dask_al.report("s3://test/out")
    dask_al.ingest(np.eye(3), "s3://test/pool").ask()
    folder = open_folder("s3://test")
    stored = list(folder.read_each(folder.walk("")))
    said = [
        finish("status", place)[0]
        for place in ("s3://no-bucket/x", "s3://a:very-secret-7319@test/x")
    ]
    assert "NoSuchBucket" in said[0]
    everything = b"".join([*stored, pickle.dumps(folder), "".join(said).encode()])
    assert len(stored) > 20
    assert os.environ["AWS_SECRET_ACCESS_KEY"].encode() not in everything


def test_people_on_s3_lose_no_label_and_share_no_row(s3):
    dask_al.ingest(clusters(200)[0], "s3://test/p")

    def work(_):
        pool = dask_al.open_pool("s3://test/p")
        ids = pool.ask(3, strategy="random").ids
        return ids if pool.label(dict.fromkeys(ids, "a")) == 3 else []

    with ThreadPoolExecutor(4) as threads:
        ids = [row for some in threads.map(work, range(12)) for row in some]
    assert sorted(ids) == sorted(dask_al.open_pool("s3://test/p").export().id)
    assert len(set(ids)) == 36


def test_a_killed_ingest_on_s3_is_no_pool_and_blocks_nobody(s3, tmp_path):
    np.save(tmp_path / "d.npy", rows := clusters(60_000)[0])
    folder = open_folder("s3://test/p")
    with start("ingest", tmp_path / "d.npy", folder, "--chunk-rows", 100) as ingest:
        until(lambda: any("features/c" in key for key in folder.walk("log/staged")))
        with pytest.raises(dask_al.InputError, match="Another ingest"):
            dask_al.ingest(rows[:50], "s3://test/p")
        ingest.kill()
    with pytest.raises(dask_al.InputError, match="There is no pool"):
        dask_al.open_pool("s3://test/p")
    assert dask_al.ingest(rows[:50], "s3://test/p").status()["rows"] == 50
    assert folder.names("features/c") == ["0"]
    assert folder.names("log/staged") == []


class Relay:
    """Stands between dask-al and S3, and can take S3 away after some more writes."""

    def __init__(self, port):
        self.port, self.allowance = port, np.inf

    def serve(self, near):
        with near, socket.create_connection(("127.0.0.1", self.port)) as far, suppress(OSError):
            while self.allowance > 0:
                source = select.select([near, far], [], [])[0][0]
                if not (data := source.recv(65536)):
                    break
                self.allowance -= data.startswith(b"PUT ")
                (far if source is near else near).sendall(data)


@pytest.fixture(params=["full disk", "lost S3"])
def failing(request, tmp_path, monkeypatch):
    """A place, and a context in which it fails after about so many more files."""
    if request.param == "lost S3":
        request.getfixturevalue("s3")
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "3")
        relay = Relay(int(os.environ["AWS_ENDPOINT_URL"].rpartition(":")[2]))
        with ThreadingTCPServer(("127.0.0.1", 0), lambda near, *_: relay.serve(near)) as server:
            server.daemon_threads, server.block_on_close = True, False
            Thread(target=server.serve_forever, daemon=True).start()
            monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_address[1]}")

            @contextmanager
            def lost(files):
                relay.allowance = files
                with pytest.raises(dask_al.StorageError, match="Cannot use s3://test"):
                    yield
                relay.allowance = np.inf

            yield "s3://test", lost
            server.shutdown()
        return
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "none", disk], check=True)

    @contextmanager
    def full(files):
        write(disk / "ballast", bytes(shutil.disk_usage(disk).free - 4096 * files))
        with pytest.raises(OSError, match="No space left on device"):
            yield
        (disk / "ballast").unlink()

    yield disk, full
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_failing_storage_loses_nothing(failing, tmp_path):
    (place, fault), table = failing, pd.DataFrame(clusters(3000)[0]).add_prefix("x")
    with fault(15):
        dask_al.ingest(table[:2000], f"{place}/p", chunk_rows=64)
    with pytest.raises(dask_al.InputError, match="There is no pool"):
        dask_al.open_pool(f"{place}/p")
    pool = dask_al.ingest(table[:2000], f"{place}/p", chunk_rows=64)
    pool.label({0: "a", 1: "b"})
    before = pool.predict()
    with fault(0):
        pool.label(dict.fromkeys(range(2, 500), "a"))
    with fault(6):
        dask_al.ingest(table[2000:], f"{place}/p", append=True)
    assert pool.predict().equals(before)
    assert dask_al.verify(f"{place}/p")
    assert dask_al.ingest(table[2000:], f"{place}/p", append=True).status()["rows"] == 3000
    job = JOB | {"strategies": ["opal", "cspal", "zhao", "chapelle", "uncertainty", "random"]}
    with fault(6):
        dask_al.run(job, f"{place}/out")
    assert 0 < dask_al.job_status(f"{place}/out")["done"] < 18
    xr.testing.assert_equal(
        dask_al.run(job, f"{place}/out").loss, dask_al.run(job, tmp_path / "o").loss
    )


def test_a_mount_point_takes_a_pool(tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "none", tmp_path], check=True)
    try:
        (tmp_path / "lost+found").mkdir()
        assert dask_al.ingest(np.eye(3), tmp_path).status()["rows"] == 3
        assert dask_al.verify(tmp_path)
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
