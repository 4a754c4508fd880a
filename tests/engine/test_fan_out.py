import time

from distributed import Client, LocalCluster

from dask_al.engine.fan_out import FanOut


def sleep(_, seconds):
    time.sleep(seconds)


def test_an_adaptive_cluster_sees_that_many_short_tasks_need_more_workers():
    ports = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    one = {"n_workers": 1, "threads_per_worker": 1, "processes": False}
    with (
        LocalCluster(**one, protocol="tcp", host="127.0.0.1", **ports) as cluster,
        Client(cluster, set_as_default=False) as client,
        FanOut(None, client) as workers,
    ):
        outcomes = workers.each(sleep, [0.1] * 200)
        for _ in range(5):
            next(outcomes)
        # Twenty seconds of work, and Dask aims at five for each worker.
        assert client.sync(client.scheduler.adaptive_target) >= 3
