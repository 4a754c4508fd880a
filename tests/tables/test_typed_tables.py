"""Parquet files, their folders and data frames mean what their formats say."""

import datetime as dt
import json
import shutil
import uuid

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dask_al
from dask_al import InputError
from dask_al.features.rows import RowReader
from dask_al.kernels.columns import measured
from dask_al.storage import open_folder
from dask_al.store.state import State
from dask_al.tables import typed
from dask_al.tables.opening import open_table
from dask_al.tables.table import Dialect
from tests.support.helpers import FIXTURES, python, write
from tests.support.sources import columns, stored


def part(path, *values):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"x": values}), path)
    return path


@pytest.fixture(params=["frame", "parquet"])
def as_source(request, tmp_path):
    def convert(frame):
        if request.param == "frame":
            return frame
        frame.to_parquet(tmp_path / "d.parquet")
        return tmp_path / "d.parquet"

    return convert


@pytest.mark.parametrize(
    ("name", "marker", "data"),
    [
        ("Delta", "_delta_log/00000000000000000000.json", "year=2024/month=1"),
        ("Iceberg", "metadata/00001-ab.metadata.json", "data/year=2024"),
        ("Hudi", ".hoodie/hoodie.properties", "2024/01"),
    ],
)
def test_tables_with_a_log_are_refused_by_name(tmp_path, notes, name, marker, data):
    table = tmp_path / "lake/table"
    file = part(table / data / "0.parquet", 1, 2)
    (table / marker).parent.mkdir()
    write(table / marker, "{}")
    (tmp_path / "link").symlink_to(file.parent)
    for folder in (table.parent, table, file.parent.parent, file.parent, tmp_path / "link"):
        with pytest.raises(InputError, match=f"the {name} table"):
            stored(tmp_path, folder)
    with pytest.raises(InputError, match=f"the {name} table"):
        stored(tmp_path, [file, file])
    assert columns(tmp_path, file)["x"] == [1, 2]
    assert f"belongs to the {name} table" in notes.text
    assert columns(tmp_path, part(table.parent / "export/0.parquet", 3).parent) == {"x": [3]}


def delta_log(*actions):
    return "_delta_log/00000000000000000000.json", "\n".join(map(json.dumps, actions))


def iceberg_metadata(data_files, delete_files):
    summary = {"total-data-files": str(data_files), "total-delete-files": str(delete_files)}
    table = {"last-updated-ms": 1, "current-snapshot-id": 7}
    table["snapshots"] = [{"snapshot-id": 7, "summary": summary}]
    return "metadata/00001-ab.metadata.json", json.dumps(table)


ADD, OTHER = ({"add": {"path": f"data/{number}.parquet"}} for number in range(2))


@pytest.mark.parametrize(
    ("record", "is_read"),
    [
        (delta_log(ADD, OTHER), True),
        (delta_log(ADD, ADD), False),
        (delta_log(ADD), False),
        (delta_log(ADD, OTHER, {"remove": {"path": "data/0.parquet"}}), False),
        (delta_log(ADD, {"add": {"deletionVector": {"cardinality": 1}}}), False),
        (iceberg_metadata(2, 0), True),
        (iceberg_metadata(1, 0), False),
        (iceberg_metadata(2, 1), False),
    ],
)
def test_a_table_is_read_only_if_all_its_files_count_whole(tmp_path, record, is_read):
    for number in range(2):
        part(tmp_path / f"table/data/{number}.parquet", number)
    (marker := tmp_path / "table" / record[0]).parent.mkdir()
    write(marker, record[1])
    if is_read:
        assert columns(tmp_path, tmp_path / "table") == {"x": [0, 1]}
    else:
        with pytest.raises(InputError, match="may hold rows that were deleted"):
            stored(tmp_path, tmp_path / "table")


def test_dasks_index_is_left_out_unless_named(tmp_path):
    frame = dd.from_pandas(pd.DataFrame({"x": [1, 0, 2, 3]}), npartitions=2)
    frame[frame.x > 0].to_parquet(tmp_path / "d")
    index = "__null_dask_index__"
    assert columns(tmp_path, tmp_path / "d") == {"x": [1, 2, 3]}
    assert columns(tmp_path, tmp_path / "d", ignore=index) == {"x": [1, 2, 3]}
    assert stored(tmp_path, tmp_path / "d", id=index).id.values.tolist() == ["0", "2", "3"]


def test_pandas_metadata_says_which_index_has_no_name(tmp_path):
    described = [
        {"name": name, "field_name": field, "pandas_type": "int64"}
        for name, field in ((None, "index"), ("year", "year"), ("x", "x"))
    ]
    metadata = {"pandas": json.dumps({"index_columns": ["index", "year"], "columns": described})}
    table = pa.table({"index": [7, 9], "year": [0, 1], "x": [1, 2]}, metadata=metadata)
    pq.write_table(table, tmp_path / "d.parquet")
    assert columns(tmp_path, tmp_path / "d.parquet") == {"year": [0, 1], "x": [1, 2]}


def test_an_index_stored_as_a_range_is_pointed_out(tmp_path):
    pd.DataFrame({"x": [1, 2]}, pd.RangeIndex(5, 7, name="key")).to_parquet(tmp_path / "d.pq")
    with pytest.raises(InputError, match="reset_index"):
        stored(tmp_path, tmp_path / "d.pq", id="key")


def test_linked_folders_are_read_once(tmp_path, notes):
    folder = tmp_path / "d"
    part(folder / "k=a/0.parquet", 1)
    (folder / "k=b").symlink_to(part(tmp_path / "elsewhere/0.parquet", 2).parent)
    part(tmp_path / "unrelated.parquet", 9)
    for link, target in (("alias", folder / "k=a"), ("k=a/loop", folder), ("up", tmp_path)):
        (folder / link).symlink_to(target)
    assert columns(tmp_path, folder) == {"x": [1, 2], "k=a": [1, 0], "k=b": [0, 1]}
    assert notes.text.count("is left out") == 3
    (folder / "k=c").symlink_to(tmp_path / "unmounted")
    with pytest.raises(InputError, match="k=c is a link that leads nowhere"):
        stored(tmp_path, folder)


def test_parquet_is_known_by_its_content(tmp_path, notes):
    first = part(tmp_path / "hive/000000_0", 1)
    part(tmp_path / "hive/000001_0.parquet", 2)
    shutil.copy(first, tmp_path / "hive/000001_0.parquet.bak")
    assert columns(tmp_path, first.parent) == {"x": [1, 2]}
    assert "not '000001_0.parquet.bak'" in notes.text
    assert columns(tmp_path, part(tmp_path / "other/d.parquet.gz", 3)) == {"x": [3]}
    assert columns(tmp_path, part(tmp_path / "odd/d.bin", 4).parent) == {"x": [4]}
    assert columns(tmp_path, write(tmp_path / "d.txt", "PAR1,b\n1,2\n")) == {"PAR1": [1], "b": [2]}
    write(first, first.read_bytes()[:-9])
    with pytest.raises(InputError, match="000000_0 as a Parquet file"):
        stored(tmp_path, first.parent)


@pytest.mark.parametrize("store_schema", [False, True])
def test_int96_dates_beyond_nanoseconds(tmp_path, store_schema):
    days = [dt.datetime(9999, 12, 31), dt.datetime(1970, 1, 2, 12), dt.datetime(1600, 1, 1)]
    options = {"use_deprecated_int96_timestamps": True, "store_schema": store_schema}
    pq.write_table(pa.table({"day": days}), tmp_path / "d.parquet", **options)
    expected = [(day - dt.datetime(1970, 1, 1)) / dt.timedelta(1) for day in days]
    assert columns(tmp_path, tmp_path / "d.parquet") == {"day": expected}


def test_uuids_are_spelt_as_usual(tmp_path, as_source):
    ids = [uuid.UUID(int=2**127 + 255), uuid.UUID(int=0)]
    keys = pd.arrays.ArrowExtensionArray(pa.array([one.bytes for one in ids], pa.uuid()))
    source = as_source(pd.DataFrame({"key": keys, "x": [1, 2]}))
    assert stored(tmp_path, source, id="key").id.values.tolist() == list(map(str, ids))


def test_pandas_and_arrow_types(tmp_path, as_source):
    frame = pd.DataFrame(
        {
            " month": pd.PeriodIndex(["1970-01", None, "1970-03"], freq="M"),
            "span": pd.arrays.IntervalArray.from_tuples([(0.5, 1.0), None, (0.5, 1.0)]),
            "code": pd.Categorical([10, 30, 10]),
            "flag": pd.arrays.ArrowExtensionArray(pa.array([2, 0, 1], pa.int8()).cast(pa.bool8())),
        }
    )
    assert columns(tmp_path, as_source(frame)) == {
        "month": [0, 29.5, 59],
        "month=missing": [0, 1, 0],
        "span=": [0, 1, 0],
        "span=(0.5, 1.0]": [1, 0, 1],
        "code=10": [1, 0, 1],
        "code=30": [0, 1, 0],
        "flag": [1, 0, 1],
    }
    numbers = columns(tmp_path, as_source(frame), number=["month", "flag", "code"])
    assert [numbers[n] for n in ("month", "flag", "code")] == [[0, 1, 2], [1, 0, 1], [10, 30, 10]]
    kept = stored(tmp_path, as_source(frame), keep="month").kept.values.ravel()
    assert kept.tolist() == ["1970-01", "", "1970-03"]


def test_periods_in_a_process_that_has_seen_none(tmp_path):
    quarters = pd.period_range("2024Q1", periods=2, freq="Q")
    pd.DataFrame({"q": quarters}).to_parquet(tmp_path / "0.parquet")
    code = (
        "import sys; from dask_al.tables.opening import *\n"
        "print(next(open_table(sys.argv[1], Dialect()).batches(['q'])).text('q').to_pylist())"
    )
    assert python("-c", code, tmp_path).stdout == "['2024Q1', '2024Q2']\n"


def test_columns_that_only_frames_have(tmp_path):
    frame = pd.DataFrame(
        {
            "sparse": pd.arrays.SparseArray([0, 2.0], fill_value=0),
            "swapped": np.array([1, 2], ">f8"),
            "bin": pd.cut([1, 5], [0, 2, 9]),
            "mixed": pd.Categorical([3, "a"]),
        }
    )
    assert columns(tmp_path, frame) == {
        "sparse": [0, 2],
        "swapped": [1, 2],
        "bin=(0, 2]": [1, 0],
        "bin=(2, 9]": [0, 1],
        "mixed=3": [1, 0],
        "mixed=a": [0, 1],
    }
    with pytest.raises(InputError, match="the column 'z'"):
        stored(tmp_path, frame.assign(z=1j))


def test_files_whose_types_differ(tmp_path):
    cells = [([2**60 + 1], [1]), (["b"], [2.5]), ([7.0], ["3"]), ([2**64 - 1], [True])]
    (tmp_path / "d").mkdir()
    for at, (key, x) in enumerate(cells):
        key = pa.array(key, pa.uint64()) if at == 3 else key
        pq.write_table(pa.table({"key": key, "x": x}), tmp_path / f"d/{at}.parquet")
    pool = stored(tmp_path, tmp_path / "d", id="key")
    assert pool.id.values.tolist() == [str(2**60 + 1), "b", "7", str(2**64 - 1)]
    assert pool.features.values.ravel().tolist() == [1, 2.5, 3, 1]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_long_text_makes_short_batches(monkeypatch, as_source, dtype):
    monkeypatch.setattr(typed, "_TEXT_BYTES", 2**18)
    notes = ["short"] * 3000 + [f"{row % 3}" * 1000 for row in range(3000)]
    frame = pd.DataFrame({"x": range(6000), "note": pd.Series(notes, dtype=dtype)})
    batches = list(open_table(as_source(frame), Dialect()).batches(["x", "note"]))
    assert max(batch.text("note").nbytes for batch in batches) < 2**20
    assert [cell for batch in batches for cell in batch.text("note").to_pylist()] == notes
    for batch in batches:
        assert batch.data["x"].to_pylist() == list(batch.records)


def test_short_text_leaves_the_statistics_of_one_batch(tmp_path, as_source):
    x = np.random.default_rng(0).normal(size=(5000, 1))
    frame = pd.DataFrame({"x": x[:, 0], "key": [f"r{row}" for row in range(5000)]})
    dask_al.ingest(as_source(frame), tmp_path / "pool", id="key")
    (column,) = State(open_folder(tmp_path / "pool")).schema.columns
    whole = measured(x)[0]
    assert (column.centre, column.scale) == (whole.mean[0], whole.variance[0] ** 0.5)
    assert (column.centre, column.scale) == pytest.approx((x.mean(), x.std()), rel=1e-12)


def test_batches_shrink_with_the_encoded_width(tmp_path):
    frame = pd.DataFrame({"x": np.arange(40_000.0), "code": np.arange(40_000) % 1000})
    dask_al.ingest(frame[:1000], tmp_path / "pool", category="code", scale="none")
    schema, start = State(open_folder(tmp_path / "pool")).schema, 0
    levels = np.array(schema.columns[1].levels, int)
    reader = RowReader(open_table(frame, Dialect()), schema, None)
    for rows in reader.rows():
        features, expected = reader.features(rows), frame[start : start + len(rows)]
        assert features.nbytes <= 2**26
        assert rows.batch.place(0).endswith(f"row {start} (counting from 0)")
        np.testing.assert_array_equal(features[:, 0], expected.x)
        np.testing.assert_array_equal(levels[features[:, 1:].argmax(axis=1)], expected.code)
        start += len(rows)
    assert start == len(frame)


def test_parquets_intervals_are_durations(tmp_path):
    """Arrow cannot write this type, so DuckDB did: waits of 36 hours, none and 3 days."""
    path = FIXTURES / "intervals.parquet"
    found = columns(tmp_path, path, ignore="term")
    assert found == {"wait": [1.5, 2.25, 3], "wait=missing": [0, 1, 0]}
    with pytest.raises(InputError, match="counts months"):
        stored(tmp_path, path)


@pytest.mark.parametrize("text", ["{", '{"columns": [{}], "index_columns": null}'])
def test_broken_pandas_metadata_is_passed_over(tmp_path, text):
    pq.write_table(pa.table({"x": [1, 2]}, metadata={"pandas": text}), tmp_path / "d.parquet")
    assert columns(tmp_path, tmp_path / "d.parquet") == {"x": [1, 2]}
