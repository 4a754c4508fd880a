"""`score` and `select` on a user's own arrays."""

import tracemalloc

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr

import dask_al
from dask_al import InputError
from dask_al.density import estimate
from tests.support.helpers import clusters

ROWS, POSITIVE = clusters(600, width=384)
ROWS = ROWS.astype(np.float16)
Y = np.where(np.arange(600) < 12, POSITIVE, np.nan)


def as_zarr(path):
    zarr.create_array(path / "x.zarr", data=ROWS, chunks=(70, 100))
    return zarr.open_array(path / "x.zarr", mode="r")


def as_xarray_on_disk(path):
    xr.Dataset({"x": (("item", "dim"), ROWS)}).to_zarr(path / "x.zarr", consolidated=False)
    return xr.open_zarr(path / "x.zarr", consolidated=False, chunks=None)["x"]


CONTAINERS = {
    "zarr": as_zarr,
    "dask": lambda _: da.from_array(ROWS, ((1, 0, 299, 300), 100)),
    "xarray": as_xarray_on_disk,
    "xarray over dask": lambda _: xr.DataArray(ROWS).chunk(dim_0=250),
    "frame": lambda _: pd.DataFrame(ROWS.astype(np.float32)).astype("Float32"),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_numpys_answer(container, tmp_path, scheduler):
    X, plain = CONTAINERS[container](tmp_path), ROWS.astype(np.float32)
    np.testing.assert_array_equal(dask_al.score(X, Y, tau=0.2), dask_al.score(plain, Y, tau=0.2))
    assert dask_al.select(X, Y, 5).tolist() == dask_al.select(plain, Y, 5).tolist()


@pytest.mark.parametrize("quick_work", [0, estimate.QUICK_WORK])
def test_a_dask_array_is_scored_lazily(monkeypatch, quick_work):
    monkeypatch.setattr(estimate, "QUICK_WORK", quick_work)

    def forbidden(*_, **__):
        raise AssertionError("something was computed")

    with dask.config.set(scheduler=forbidden):
        scores = dask_al.score(da.from_array(ROWS, (250, -1)), Y)
    assert scores.chunks == ((250, 250, 100),)
    np.testing.assert_array_equal(scores.compute(), dask_al.score(ROWS, Y))


@pytest.mark.slow
def test_workers_find_a_zarr_array_or_say_that_they_cannot(tmp_path, client, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = zarr.create_array("x.zarr", data=ROWS, chunks=(200, 384))
    assert dask_al.select(X, Y, 3).tolist() == dask_al.select(ROWS, Y, 3).tolist()
    (tmp_path / "x.zarr").rename(tmp_path / "moved.zarr")
    with pytest.raises(InputError, match="cannot find the Zarr array"):
        dask_al.select(X, Y)


def test_an_xarray_keeps_its_row_coordinate():
    X = xr.DataArray(ROWS, {"item": np.arange(600) * 2, "dim": np.arange(384)})
    scores = dask_al.score(X, Y)
    assert list(scores.coords) == ["item"]
    assert np.isnan(scores.sel(item=22))
    assert scores.sel(item=24) > 0


@pytest.mark.slow
def test_a_large_array_is_never_copied_whole():
    X = np.random.default_rng(0).integers(9, size=(200_000, 384), dtype=np.uint8).astype(np.float16)
    with dask_al.use_cluster("threads", 1):
        dask_al.select(X[:99], {0: 0, 1: 1})
        tracemalloc.start()
        dask_al.select(X, {0: 0, 1: 1}, density="none")
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_ways_of_giving_labels_and_costs_agree():
    names = [None if np.isnan(y) else ["ok", "fraud"][int(y)] for y in Y]
    expected = dask_al.score(ROWS, Y, tau=0.1)
    assert not np.allclose(expected[12:], dask_al.score(ROWS, Y, tau=0.9)[12:])
    for y, costs in [
        (dict(enumerate(POSITIVE[:12])), {"tau": 0.1}),
        (np.ma.array(POSITIVE.astype(int), mask=np.isnan(Y)), {"tau": 0.1}),
        ({**dict(enumerate(POSITIVE[:12])), 20: pd.NA}, {"tau": 0.1, "positive": 1}),
        (names, {"tau": 0.1, "positive": "Fraud"}),
        (1 - 2 * Y, {"tau": 0.1, "positive": -1}),
        (da.from_array(Y, 100), {"tau": 0.9, "positive": 0}),
        ([name or np.nan for name in names], {"tau": 0.1, "positive": "fraud"}),
        (np.array([name or "" for name in names]), {"tau": 0.1, "positive": "fraud"}),
        (pd.Series(names, dtype="string"), {"costs": {("fraud", "ok"): 9, ("ok", "fraud"): 1}}),
    ]:
        np.testing.assert_allclose(dask_al.score(ROWS, y, **costs), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": np.ones(5)}, "rows by features"),
        ({"X": [[1, 2], [np.inf, 3]]}, "Row 1, feature 0 is inf"),
        ({"X": da.ones((4, 2))[da.arange(4) > 1]}, "unknown size"),
        ({"y": [0, 1]}, "one entry for each of the 3 rows"),
        ({"y": {3: 1}}, "A row in y"),
        ({"y": [0, 1, -1]}, "Mark .*NaN|mark .*NaN"),
        ({"y": ["a", "b", None], "tau": 0.1}, "Which of 'a', 'b' is the positive class"),
        ({"y": ["a", "b", None], "tau": 0.1, "positive": "c"}, "'c' is not among 'a', 'b'"),
        ({"positive": 1}, "`tau` with `positive`"),
        ({"X": da.ma.masked_equal(da.eye(3), 1)}, "Row 0, feature 0 is nan"),
        ({"X": np.ma.masked_equal(np.eye(3, dtype=int), 1)}, "Row 0, feature 0 is nan"),
        ({"costs": [[0, 1], [9, 0]]}, "by class name"),
        ({"tau": 1.5}, "tau must be a number from 0 to 1"),
        ({"stratgy": "opal"}, "Unknown setting 'stratgy'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        dask_al.select(**{"X": np.eye(3), **arguments})
