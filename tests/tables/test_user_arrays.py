"""Arrays of any library read like the dense NumPy array that they stand for."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from dask import delayed
from scipy import sparse

import dask_al
from dask_al import InputError
from dask_al.tables import user_arrays, user_zarr
from dask_al.tables.opening import open_table
from dask_al.tables.table import Dialect
from tests.support.sources import columns, peak_bytes, stored

DENSE = np.random.default_rng(0).integers(-4, 5, (60, 4)).clip(0).astype(float)
Y = {0: 0, 1: 1, 2: 0}


def blocks(convert, chunks=(25, 3)):
    return da.from_array(DENSE, chunks).map_blocks(convert)


def undeclared(convert):
    """Dask takes these blocks for NumPy's."""
    halves = (delayed(convert)(half) for half in np.split(DENSE, 2))
    return da.concatenate([da.from_delayed(half, (30, 4), float) for half in halves])


ARRAYS = {
    "matrix": lambda: DENSE.view(np.matrix),
    "csr": lambda: sparse.csr_matrix(DENSE),
    "csc of integers": lambda: sparse.csc_array(DENSE.astype(int)),
    "coo": lambda: sparse.coo_matrix(DENSE),
    "dok": lambda: sparse.dok_array(DENSE),
    "csr blocks": lambda: blocks(sparse.csr_array),
    "coo blocks": lambda: blocks(sparse.coo_matrix),
    "undeclared blocks": lambda: undeclared(sparse.csr_matrix),
    "xarray": lambda: xr.DataArray(DENSE, dims=["rows", "columns"]),
}


@pytest.fixture(scope="module")
def dense_pool(tmp_path_factory):
    pool = dask_al.ingest(DENSE, tmp_path_factory.mktemp("dense") / "pool")
    pool.label(Y)
    return pool


@pytest.mark.parametrize("kind", ARRAYS)
def test_like_the_dense_array(kind, tmp_path, dense_pool):
    X = ARRAYS[kind]()
    np.testing.assert_array_equal(stored(tmp_path, X).features, DENSE)
    pd.testing.assert_frame_equal(dense_pool.predict(X), dense_pool.predict(DENSE))
    np.testing.assert_array_equal(dask_al.score(X, Y), dask_al.score(DENSE, Y))
    assert dask_al.select(X, Y, 3).tolist() == dask_al.select(DENSE, Y, 3).tolist()


@pytest.mark.parametrize("kind", ["csr", "dask", "frame"])
def test_a_sparse_array_is_never_dense_as_a_whole(kind, monkeypatch):
    monkeypatch.setattr("dask_al.core.pool._CHUNK_BYTES", 2**19)
    X = sparse.random_array((10_000, 200), density=0.001, random_state=0, format="csr")
    if kind == "dask":
        X = da.from_array(sparse.csr_matrix(X), -1, asarray=False)
    if kind == "frame":
        X = pd.DataFrame.sparse.from_spmatrix(X.astype(bool))
    with dask_al.use_cluster("threads", 1):
        dask_al.select(np.eye(3), {0: 0}, strategy="random")
        assert peak_bytes(lambda: dask_al.select(X, Y, strategy="random")) < 10_000 * 200 * 4


def test_masks_survive_dask(tmp_path):
    X = da.ma.masked_equal(da.from_array(np.array([[1], [-999], [3]]), 2), -999)
    assert columns(tmp_path, X) == {"x0": [1, 2, 3], "x0=missing": [0, 1, 0]}
    y = da.ma.masked_equal(da.from_array(np.array([0, 1, 0] + [9] * 57)), 9)
    np.testing.assert_array_equal(dask_al.score(DENSE, y), dask_al.score(DENSE, Y))


def test_a_dask_chunk_is_not_computed_for_every_batch(tmp_path):
    calls = []

    def chunk():
        calls.append(1)
        return np.ones((20_000, 512), np.uint8)

    table = open_table(da.from_delayed(delayed(chunk)(), (20_000, 512), np.uint8), Dialect())
    assert sum(map(len, table.batches(table.columns))) == 20_000
    assert len(calls) == 1


LAYOUTS = {
    "v2": {"zarr_format": 2},
    "v3": {},
    "sharded": {"shards": (40, 4)},
    "index first": {"shards": {"shape": (40, 4), "index_location": "start"}},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_chunks_never_written_get_a_warning(layout, tmp_path, notes, dense_pool):
    path = tmp_path / "x.zarr"
    X = zarr.create_array(path, shape=(55, 4), chunks=(10, 2), dtype=float, **LAYOUTS[layout])
    X[:30] = 1 + DENSE[:30]
    for read in (
        lambda: stored(tmp_path, path),
        lambda: dense_pool.predict(X),
        lambda: dask_al.select(X, Y),
        lambda: dask_al.score(da.from_zarr(X), Y),
    ):
        notes.clear()
        read()
        assert notes.text.count("6 of 12 Zarr chunks are not stored") == 1
    X[30:] = 1
    notes.clear()
    stored(tmp_path, path)
    assert "not stored" not in notes.text


@pytest.mark.parametrize("chunks", [None, {}])
def test_chunks_never_written_behind_xarray(tmp_path, notes, chunks):
    lazy = xr.Dataset({"x": (("row", "dim"), da.ones((4, 2), chunks=2))})
    lazy.to_zarr(tmp_path / "g", compute=False, consolidated=False)
    stored_values = xr.open_zarr(tmp_path / "g", consolidated=False, chunks=chunks).x
    stored(tmp_path, [stored_values, np.eye(2)])
    assert "2 of 2 Zarr chunks are not stored" in notes.text


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize(
    "encoding",
    [
        {"dtype": "int16", "scale_factor": 0.5, "add_offset": 10, "_FillValue": -99},
        {"dtype": "uint8", "scale_factor": 0.5, "_FillValue": 0},
        {"_FillValue": -9999.0},
        {"missing_value": -1.0, "_FillValue": None},
    ],
)
def test_packed_and_masked_values(tmp_path, zarr_format, encoding):
    whole = np.array([[1.5], [2.5], [3.5], [7]])
    values = xr.Dataset({"a": (("i", "j"), [[1.5], [np.nan], [3.5]]), "b": (("k", "j"), whole)})
    options = {"zarr_format": zarr_format, "consolidated": False}
    values.to_zarr(tmp_path / "g", encoding={"a": encoding, "b": encoding}, **options)
    assert columns(tmp_path, tmp_path / "g/a") == {"x0": [1.5, 2.5, 3.5], "x0=missing": [0, 1, 0]}
    found = dask_al.score(zarr.open_array(tmp_path / "g/b"), Y, bandwidth=2)
    np.testing.assert_array_equal(found, dask_al.score(whole, Y, bandwidth=2))


def test_zarrs_default_fill_value_masks_nothing(tmp_path, notes):
    names = {"_ARRAY_DIMENSIONS": ["sample", "feature"]}
    X = zarr.create_array({}, data=DENSE, zarr_format=2, attributes=names)
    np.testing.assert_array_equal(stored(tmp_path, X).features, DENSE)
    assert "zeros are read as numbers" in notes.text


def test_an_array_with_its_features_first_is_refused(tmp_path):
    X = zarr.create_array({}, data=DENSE, dimension_names=["feature", "sample"])
    with pytest.raises(InputError, match=r"'sample'\), but the first must be the rows"):
        stored(tmp_path, X)


def test_huge_zarr_chunks(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"chunks of 32\.0 GiB"):
        stored(tmp_path, zarr.create_array({}, shape=(2**31, 4), chunks=(2**31, 4), dtype="f4"))
    monkeypatch.setattr(user_arrays, "_READ_BYTES", 2**18)
    monkeypatch.setattr(user_zarr, "_DECODED_BYTES", 2**18)
    values = np.random.default_rng(0).normal(size=(80_000, 16))
    table = open_table(zarr.create_array({}, data=values, chunks=(80_000, 1)), Dialect())
    table.batch_rows = 2000

    def compare():
        for batch in table.batches(table.columns):
            np.testing.assert_array_equal(batch.data.to_tensor(), values[batch.records])

    assert peak_bytes(compare) < values.nbytes * 0.7


def test_a_store_that_is_still_open_for_writing(tmp_path):
    with zarr.storage.ZipStore(tmp_path / "x.zip", mode="w") as store:
        X = zarr.create_array(store, data=DENSE)
        np.testing.assert_array_equal(stored(tmp_path, X).features, DENSE)
