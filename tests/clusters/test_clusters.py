import io
import shutil

import dask
import numpy as np
import psutil
import pytest
from dask.threaded import get
from distributed import LocalCluster, get_client

import dask_al
from dask_al.core.progress import _Bar
from dask_al.engine import stored_pool
from tests.support.helpers import clusters, write


def test_chunks_stay_in_worker_memory_between_asks(pool, tmp_path, client):
    first = pool.ask(3, dry_run=True)
    shutil.rmtree(tmp_path / "pool" / "features" / "c")
    assert pool.ask(3, dry_run=True) == first


def test_chunks_that_do_not_fit_are_read_for_each_ask(pool, tmp_path, client, monkeypatch):
    monkeypatch.setattr(stored_pool, "_SHARE_OF_WORKER_MEMORY", 0)
    pool.ask(3, dry_run=True)
    shutil.rmtree(tmp_path / "pool" / "features" / "c")
    with pytest.raises(dask_al.StorageError, match="missing or damaged"):
        pool.ask(3, dry_run=True)


@pytest.mark.slow
def test_held_chunks_outlive_a_worker_and_follow_an_append(pool, frame, tmp_path, client):
    first = pool.ask(3, dry_run=True)
    client.restart_workers(list(client.nthreads())[:1])
    assert pool.ask(3, dry_run=True) == first
    client.wait_for_workers(2, timeout=60)
    client.restart_workers(list(client.nthreads()))
    assert pool.ask(3, dry_run=True) == first
    dask_al.ingest(frame.assign(id="new" + frame["id"]), tmp_path / "pool", append=True)
    assert len(set(pool.ask(999).ids)) == 240


def test_progress_counts_every_row(pool, scheduler, monkeypatch):
    bars = []

    def recorded(*arguments, **options):
        bars.append(_Bar(*arguments, **options, file=io.StringIO()))
        return bars[-1]

    monkeypatch.setattr("dask_al.core.progress._Bar", recorded)
    pool.ask()
    pool.score()
    assert [(bar.n, bar.total) for bar in bars if bar.desc == "Scoring"] == [(120, 120)] * 2


def test_long_work_with_many_labels_is_announced(pool, monkeypatch, notes):
    pool.label({f"r{row}": "ham" for row in range(100)})
    monkeypatch.setattr("dask_al.core.work.pair_work", lambda width: 1.8e9)
    with dask_al.use_cluster("threads", 2):
        with pytest.raises(
            dask_al.InputError, match=r"120 rows with 100 .* about 3 hours on 2 cores"
        ):
            pool.ask(density="none")
        assert len(pool.predict(max_hours=4)) == 120
    assert "about 3 hours" in notes.text


@pytest.mark.slow
def test_thousands_of_chunks_make_a_few_hundred_tasks(tmp_path):
    rows, sizes = clusters(2000)[0], []
    pool = dask_al.ingest(rows, tmp_path / "p", scale="none", chunk_rows=1)

    def counting(graph, keys, **options):
        sizes.append(len(graph.__dask_graph__()))
        return get(graph, keys, **options)

    with dask.config.set(scheduler=counting, num_workers=2):
        ids = pool.ask(3, density="none").ids
    unscaled = dask_al.select(rows, n=3, density="none", strategy="weighted-risk")
    assert ids == [str(row) for row in unscaled]
    assert 100 < max(sizes) < 400


@pytest.mark.slow
def test_a_local_cluster_listens_on_loopback_alone_and_stops(pool):
    expected, me = pool.ask(4, dry_run=True), psutil.Process()
    with dask_al.use_cluster("local", workers=1):
        (worker,) = get_client().run(lambda: psutil.Process().pid).values()
        assert pool.ask(4, dry_run=True) == expected
        sockets = [*me.net_connections(), *psutil.Process(worker).net_connections()]
        assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}
    assert worker != me.pid
    assert not psutil.pid_exists(worker)


@pytest.mark.slow
def test_a_local_cluster_admits_nobody_without_its_certificate():
    from distributed import Client, get_client

    with dask_al.use_cluster("local", 1):
        client = get_client()
        addresses = [client.scheduler.address, *client.nthreads()]
        assert all(address.startswith("tls://127.0.0.1:") for address in addresses)
        with pytest.raises(OSError, match=r"Timed out|closed"):
            Client(addresses[0].replace("tls", "tcp"), timeout=1, set_as_default=False)


def test_a_worker_that_is_slow_to_vanish_does_not_fail_finished_work(tmp_path, monkeypatch):
    closed, close = [], LocalCluster.close

    def slow_close(cluster):
        close(cluster)
        closed.append(cluster.status.name)
        raise TimeoutError

    text = "class = 'local'\nworkers = 1\noptions = {processes = false}"
    with monkeypatch.context() as patch, dask_al.use_cluster(write(tmp_path / "p.toml", text)):
        patch.setattr(LocalCluster, "close", slow_close)
    assert closed == ["closed"]


def test_a_scheduler_by_address_or_from_dasks_configuration(pool, processes):
    expected, address = pool.score(), processes.scheduler_address
    with dask_al.use_cluster(address):
        assert get_client().scheduler.address == address
    with dask.config.set({"scheduler-address": address}), dask_al.use_cluster():
        assert get_client().scheduler.address == address
        assert np.array_equal(pool.score()["score"], expected["score"])


@pytest.mark.parametrize("arguments", [("locl",), ("threads", 0), ("tcp://127.0.0.1:1", 2)])
def test_bad_cluster_choices(arguments):
    with (
        pytest.raises(dask_al.InputError, match=r"cluster|workers"),
        dask_al.use_cluster(*arguments),
    ):
        pass


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("clas = 'local'", "Did you mean 'class'"),
        ("workers = 2", "'class' is missing"),
        ("class = 'local'\naddress = 'tcp://127.0.0.1:1'", "either 'address' or 'class'"),
        ("class = 'no.such.Cluster'", "Cannot import the cluster class"),
        ("class = 'local'\nadaptive = 'yes'", "adaptive true or false"),
        ("address = 'tls://127.0.0.1:1'\ntls = {ca = 'a', cert = 'b', key = 'c'}", "TLS file"),
        ("class = ", "not a TOML file"),
    ],
)
def test_bad_profiles(tmp_path, text, message):
    profile = write(tmp_path / "p.toml", text)
    with pytest.raises(dask_al.InputError, match=message), dask_al.use_cluster(profile):
        pass


def test_a_profile_names_a_cluster_class(pool, tmp_path):
    text = "class = 'distributed.LocalCluster'\nworkers = 1\noptions = {processes = false}"
    expected = pool.ask(4, dry_run=True)
    with dask_al.use_cluster(write(tmp_path / "p.toml", text)):
        assert pool.ask(4, dry_run=True) == expected
        assert get_client().dashboard_link.startswith("http://127.0.0.1:")
        with pytest.raises(dask_al.InputError, match="runs by itself"):
            dask_al.submit({"strategies": "random", "datasets": "two-clouds"}, tmp_path / "out")


def test_a_failed_connection_leaves_threads_usable(pool):
    with pytest.raises(dask_al.ClusterError) as kept, dask_al.use_cluster("tpc://127.0.0.1:1"):
        pass
    assert kept.traceback  # as in a notebook, it keeps the failed client alive
    assert len(pool.ask()) == 1
