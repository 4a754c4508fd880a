import time
from threading import Event

from distributed import get_client

import dask_al
from dask_al.engine.executor import DaskExecutor
from tests.support.helpers import write


def sleep(_, seconds):
    time.sleep(seconds)


def test_an_adaptive_cluster_sees_that_many_short_tasks_need_more_workers(tmp_path):
    text = "class = 'local'\nworkers = 1\noptions = {processes = false}"
    with dask_al.use_cluster(write(tmp_path / "p.toml", text)):
        client = get_client()
        outcomes = DaskExecutor(client).each(sleep, None, [0.1] * 200, Event())
        for _ in range(5):
            next(outcomes)
        # Twenty seconds of work, and Dask aims at five for each worker.
        assert client.sync(client.scheduler.adaptive_target) >= 3
        outcomes.close()
