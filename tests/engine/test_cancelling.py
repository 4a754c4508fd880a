"""A job that is asked to stop ends in the middle of a fold."""

import operator
import time
from threading import Event

import pytest

from dask_al.clusters.workers import active_client
from dask_al.core.progress import Cancelled, Follower, advance, followed_by
from dask_al.engine.executor import DaskExecutor


def one_row(_):
    time.sleep(0.1)
    advance(1)
    return 1


def test_a_cancelled_fold_does_not_finish(scheduler):
    stop = Event()
    stop.set()
    with followed_by(Follower(stop)), pytest.raises(Cancelled):
        DaskExecutor(active_client()).fold("Counting", one_row, operator.add, range(20), rows=20)
