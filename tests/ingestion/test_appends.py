"""An append costs what it adds, and a long log opens from its snapshot."""

import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dask_al
from dask_al.density.estimate import Density
from dask_al.storage import open_folder
from dask_al.storage.disk import Disk
from dask_al.store.state import State
from tests.support.helpers import FIXTURES, clusters


def numbered(start, stop):
    rows = clusters(30_000)[0][start:stop]
    return pd.DataFrame(rows, columns=[*"abc"]).assign(id=[f"r{n}" for n in range(start, stop)])


@pytest.fixture
def read_keys(monkeypatch):
    keys, real = [], Disk.read
    monkeypatch.setattr(Disk, "read", lambda self, key: (keys.append(key), real(self, key))[1])
    return keys


def test_an_append_reads_only_the_last_chunk_of_old_rows(tmp_path, read_keys):
    dask_al.ingest(numbered(0, 1050), tmp_path / "p", id="id", chunk_rows=100)
    read_keys.clear()
    dask_al.ingest(numbered(1050, 1051), tmp_path / "p", append=True)
    last = {"features/c/10/0", "id/c/10", "numbers/c/10/0", "long_numbers/c/10"}
    assert {key for key in read_keys if "/c/" in key} == last


@pytest.mark.parametrize("harm", [None, "lost", "flipped"])
def test_every_old_id_is_known_after_many_appends(harm, tmp_path, monkeypatch):
    monkeypatch.setattr("dask_al.ingestion.id_index._PAGE_HASHES", 4)
    monkeypatch.setattr("dask_al.ingestion.id_index._PAGES_PER_TASK", 8)
    edges = np.cumsum([0, 90, 1, 1, 7, 2, 30, 1, 1, 1, 5, 3])
    for start, stop in pairwise(edges):
        dask_al.ingest(numbered(start, stop), tmp_path / "p", id="id", append=start > 0)
    index = tmp_path / "p/derived/ids"
    assert len(list(index.iterdir())) <= 4
    for page in index.glob("0-*/*") if harm else ():
        data = page.read_bytes()
        page.unlink() if harm == "lost" else page.write_bytes(bytes([data[0] ^ 1]) + data[1:])
    for row in (0, 57, 90, 100, 133, 141):
        new = pd.concat([numbered(500, 502), numbered(row, row + 1)])
        with pytest.raises(dask_al.InputError, match=f"row 2 .*'r{row}' is repeated. The pool has"):
            dask_al.ingest(new, tmp_path / "p", append=True)
    assert dask_al.ingest(numbered(500, 502), tmp_path / "p", append=True).status()["rows"] == 144


def test_ids_with_equal_hashes_are_not_repeats(tmp_path, monkeypatch):
    for module in ("id_index", "repeated_ids"):
        monkeypatch.setattr(
            f"dask_al.ingestion.{module}.text_hashes", lambda text: np.zeros(len(text), np.uint64)
        )
    dask_al.ingest(numbered(0, 20), tmp_path / "p", id="id")
    assert dask_al.ingest(numbered(20, 25), tmp_path / "p", append=True).status()["rows"] == 25
    with pytest.raises(dask_al.InputError, match="'r22' is repeated"):
        dask_al.ingest(numbered(22, 23), tmp_path / "p", append=True)


@pytest.fixture
def densities_computed(monkeypatch):
    sizes, real = [], Density.__call__
    monkeypatch.setattr(
        Density,
        "__call__",
        lambda self, block: (sizes.append(len(block.rows)), real(self, block))[1],
    )
    return sizes


@pytest.mark.parametrize("size", [4100, 28_100], ids=["exact", "estimated"])
def test_a_small_append_keeps_the_stored_densities(size, tmp_path, densities_computed, notes):
    dask_al.ingest(numbered(0, size), tmp_path / "p", id="id", chunk_rows=1000).score()
    densities_computed.clear()
    pool = dask_al.ingest(numbered(size, size + 100), tmp_path / "p", append=True)
    assert "densities stay as they were" in notes.text
    cached = pool.score()
    assert densities_computed == [200]  # the last chunk
    picks = pool.ask(5, dry_run=True).ids
    shutil.rmtree(tmp_path / "p/derived")
    assert pool.ask(5, dry_run=True).ids == picks
    pd.testing.assert_frame_equal(pool.score(), cached, check_exact=True)


def test_appended_rows_count_in_the_density(tmp_path):
    """The scores are those of a pool that had all the rows from the start."""
    rows = clusters(1000)[0]
    rows[960:] = rows[0] + rows[960:] / 100
    dask_al.ingest(rows[:960], tmp_path / "grown", scale="none")
    grown = dask_al.ingest(rows[960:], tmp_path / "grown", append=True)
    assert State(open_folder(tmp_path / "grown")).measured.count == 960
    scores = []
    for pool in (grown, dask_al.ingest(rows, tmp_path / "whole", scale="none")):
        pool.label({5: "a", 6: "b"})
        scores.append(pool.score(strategy="opal", bandwidth=0.7).score)
    np.testing.assert_allclose(*scores, rtol=1e-4, atol=1e-12)


@pytest.mark.parametrize(
    ("appends", "factor", "measured"), [([50], 1, 1000), ([30, 21], 1, 1051), ([5], 30, 1005)]
)
def test_a_pool_is_measured_anew_once_it_has_changed_by_five_percent(
    appends, factor, measured, tmp_path
):
    rows = clusters(1000)[0]
    dask_al.ingest(rows, tmp_path / "p").score()
    for size in appends:
        dask_al.ingest(factor * rows[:size], tmp_path / "p", append=True)
    assert State(open_folder(tmp_path / "p")).measured.count == measured
    assert any((tmp_path / "p/derived").glob("*/*/0")) == (measured == 1000)


@pytest.mark.parametrize(
    ("name", "new"),
    [
        ("pool-format-1", {"city": ["Oslo"], "amount": [20], "note": ["nine"]}),
        ("pool-format-2", {"age": [30], "member": ["yes"], "day": ["14/01/2024"]}),
    ],
)
def test_pools_of_earlier_formats_take_appends(name, new, tmp_path):
    path = shutil.copytree(FIXTURES / name, tmp_path / "p")
    before = xr.open_zarr(path, consolidated=False).load()
    schema, labels = State(open_folder(path)).schema, dask_al.open_pool(path).export()
    new = pd.DataFrame(new | {column: [2] for column in [schema.price_column] if column})
    with pytest.raises(dask_al.InputError, match="'b' is repeated"):
        dask_al.ingest(new.assign(**{schema.id_column: "b"}), path, append=True)
    pool = dask_al.ingest(new.assign(**{schema.id_column: "z"}), path, append=True)
    after = xr.open_zarr(path, consolidated=False).load()
    xr.testing.assert_identical(after.isel(row=slice(-1)), before)
    assert pool.predict().iloc[-1, 1:].tolist() == pool.predict(new).iloc[0, 1:].tolist()
    assert "z" in pool.score().id.tolist()
    assert pool.export().equals(labels)
    assert dask_al.verify(path)


@pytest.fixture
def long_log(tmp_path, monkeypatch):
    monkeypatch.setattr("dask_al.store.state._SNAPSHOT_EVERY", 10)
    table = numbered(0, 100).assign(truth=["a", "b", "a", *[None] * 97])
    pool = dask_al.ingest(table, tmp_path / "p", id="id", label="truth")
    pool.set_costs(positive="a", negative="b", tau=0.2)
    pool.set_budget(90)
    pool.set_settings(seed=4)
    dask_al.ingest(numbered(100, 102), tmp_path / "p", append=True)
    pool.release(["r2"], correct=True)
    pool.skip(["r70"])
    pool.ask(2, strategy="random")
    for row in range(40, 15, -1):
        pool.label({f"r{row}": "ab"[row % 2]})
    return tmp_path / "p"


def described(state):
    fields = ("schema", "data_version", "measured_version", "given", "budget", "settings", "size")
    others = [*state.annotations.items(), state.costs.pairs(), state.measured.variance.tolist()]
    return [*(getattr(state, name) for name in fields), *others]


def test_a_snapshot_stands_for_the_entries_before_it(long_log, read_keys):
    quick = State(open_folder(long_log))
    assert len({key for key in read_keys if key.endswith(".jsonl")}) < 10
    assert described(quick) == described(State(open_folder(long_log), whole_log=True))


@pytest.mark.parametrize("harm", ["cut", "newer than the log"])
def test_a_snapshot_that_does_not_fit_is_passed_over(harm, long_log):
    snapshot = long_log / "derived/snapshot-5"
    if harm == "cut":
        snapshot.write_bytes(snapshot.read_bytes()[:-20])
    else:  # as when the log is restored from an older copy
        for pattern in ("log/0*", "log/.done/0*"):
            for entry in sorted(long_log.glob(pattern))[15:]:
                entry.unlink()
    quick = described(State(open_folder(long_log)))
    assert quick == described(State(open_folder(long_log), whole_log=True))


def test_verify_reads_the_entries_before_the_snapshot(long_log):
    (long_log / "log/00000003.jsonl").write_text("damaged")
    with pytest.raises(dask_al.StorageError, match="00000003"):
        dask_al.verify(long_log)


def test_an_append_may_ignore_the_label_column(frame, tmp_path):
    dask_al.ingest(frame[:5], tmp_path / "p", id="id", label="truth")
    pool = dask_al.ingest(frame[5:], tmp_path / "p", append=True, ignore="TRUTH")
    assert pool.export().id.tolist() == frame.id[:5].tolist()


def test_a_label_lists_no_log_and_reads_no_earlier_entry(pool, monkeypatch, read_keys):
    monkeypatch.setattr("dask_al.storage.disk.Disk.names_after", None)
    read_keys.clear()
    pool.label({"r0": "ham"})
    assert {key for key in read_keys if key.endswith(".jsonl")} == {"log/00000002.jsonl"}
