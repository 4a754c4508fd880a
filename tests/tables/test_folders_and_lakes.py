"""Sources that are many files, or whose columns come from their folders or their table's log."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xarray as xr
import zarr

import dask_al
from dask_al import InputError
from dask_al.core.executor import IN_TURN
from dask_al.tables.source import Sources
from dask_al.tables.table import Dialect
from tests.support.helpers import write
from tests.support.sources import columns, stored


def part(path, **values):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(values).to_parquet(path)
    return path


@pytest.mark.parametrize("pattern", ["table", "table/*", "table/*/*", "table/*/*/*.parquet"])
@pytest.mark.parametrize("is_expanded", [False, True])
def test_partition_columns_are_the_same_however_the_folders_are_named(
    pattern, is_expanded, tmp_path
):
    for day in (1, 2):
        part(tmp_path / f"table/day={day}/all/0.parquet", x=[10 * day])
    write(tmp_path / "table/_SUCCESS", "")
    source = sorted(tmp_path.glob(pattern)) if is_expanded else f"{tmp_path}/{pattern}"
    dask_al.ingest(source, tmp_path / "p", scale="none")
    dask_al.ingest(
        part(tmp_path / "table/day=3/0.parquet", x=[30]).parent, tmp_path / "p", append=True
    )
    assert zarr.open_array(tmp_path / "p/features")[:].tolist() == [[10, 1], [20, 2], [30, 3]]


def test_a_pool_without_the_column_takes_rows_from_such_a_folder(tmp_path):
    first = part(tmp_path / "seed=2/0.parquet", x=[1, 2])
    assert dask_al.ingest(first, tmp_path / "p").status()["features"] == 1
    assert list(columns(tmp_path, first.parent)) == ["x", "seed"]
    source = part(tmp_path / "seed=3/0.parquet", x=[3]).parent
    assert dask_al.ingest(source, tmp_path / "p", append=True).status()["rows"] == 3


@pytest.mark.parametrize("has_checkpoint", [False, True])
def test_a_delta_tables_partition_column_comes_from_its_log(has_checkpoint, tmp_path):
    table = tmp_path / "table"
    adds = []
    for folder, city in (("a b", "Oslo"), ("xy", "Rome")):
        part(table / folder / "0.parquet", x=[len(folder)])
        path = f"{folder.replace(' ', '%20')}/0.parquet"
        adds.append({"path": path, "partitionValues": {"city": city}})
    (log := table / "_delta_log").mkdir()
    if has_checkpoint:
        text = pa.map_(pa.string(), pa.string())
        kinds = {"add": pa.struct({"path": pa.string(), "partitionValues": text})}
        kinds["metaData"] = pa.struct({"configuration": text})
        first = pa.Table.from_pylist([{"add": adds.pop(0)}], pa.schema(kinds))
        pyarrow.parquet.write_table(first, log / f"{5:020}.checkpoint.parquet")
    write(log / f"{6:020}.json", "\n".join(json.dumps({"add": add}) for add in adds))
    expected = {"x": [3, 2], "city=Oslo": [1, 0], "city=Rome": [0, 1]}
    assert columns(tmp_path, table, category="city") == expected
    assert columns(tmp_path, sorted(table.glob("[ax]*")), category="city") == expected


def test_a_column_that_a_table_gained_is_blank_in_its_older_files(tmp_path):
    part(tmp_path / "table/0.parquet", x=[1])
    part(tmp_path / "table/1.parquet", x=[2], y=[5])
    (log := tmp_path / "table/_delta_log").mkdir()
    write(log / f"{0:020}.json", '{"add": {"path": "0.parquet"}}\n{"add": {"path": "1.parquet"}}')
    for source in (tmp_path / "table", sorted(tmp_path.glob("table/*"))):
        assert columns(tmp_path, source) == {"x": [1, 2], "y": [5, 5], "y=missing": [1, 0]}


def iceberg(table, *schemas):
    file = part(table / "data/day_bucket=3/0.parquet", x=[1, 2], y=[3, 4])
    summary = {"total-data-files": 1, "total-delete-files": 0}
    summary["total-files-size"] = file.stat().st_size
    metadata = {
        "last-updated-ms": 1,
        "current-snapshot-id": 7,
        "current-schema-id": len(schemas) - 1,
    }
    metadata["snapshots"] = [{"snapshot-id": 7, "summary": summary}]
    metadata["schemas"] = [
        {"schema-id": at, "fields": [{"id": n, "name": name} for n, name in enumerate(names)]}
        for at, names in enumerate(schemas)
    ]
    (table / "metadata").mkdir()
    write(table / "metadata/00001-ab.metadata.json", json.dumps(metadata))
    return table


def test_an_iceberg_tables_hidden_partition_is_no_column(tmp_path):
    assert columns(tmp_path, iceberg(tmp_path / "table", "xy")) == {"x": [1, 2], "y": [3, 4]}


@pytest.mark.parametrize("now", ["x", "xz", "yx"])
def test_an_iceberg_table_with_dropped_or_renamed_columns_is_refused(now, tmp_path):
    with pytest.raises(InputError, match="columns that were dropped or renamed"):
        stored(tmp_path, iceberg(tmp_path / "table", "xy", now))


def test_json_lines_that_never_mention_a_key_have_blank_cells(tmp_path):
    first = write(tmp_path / "1.jsonl", '{"id": "a", "x": 1, "tip": 5}\n{"id": "b", "x": 2}')
    pool = dask_al.ingest(first, tmp_path / "p", id="id")
    pool.label({"a": "yes", "b": "no"})
    later = write(tmp_path / "2.jsonl", '{"id": "c", "x": 2}')
    assert pool.predict(later).p_no[0] == pool.predict().p_no[1]
    assert pool.predict(write(tmp_path / "3.jsonl", '{"x": 2}')).id.tolist() == ["0"]
    dask_al.ingest(later, tmp_path / "p", append=True)
    features = zarr.open_array(tmp_path / "p/features")[:]
    assert features[2].tolist() == features[1].tolist()
    with pytest.raises(InputError, match="has no column 'tip'"):
        pool.predict(write(tmp_path / "4.jsonl", '{"id": "c", "x": 2, "tipp": 5}'))


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_an_append_keeps_consolidated_metadata_up_to_date(frame, pool, tmp_path):
    zarr.consolidate_metadata(tmp_path / "pool")
    dask_al.ingest(frame.assign(id="new" + frame.id), tmp_path / "pool", append=True)
    assert xr.open_zarr(tmp_path / "pool", consolidated=True).sizes["row"] == 240
    assert pool.status(advice=False)["rows"] == 240


@pytest.mark.parametrize(
    "days",
    [
        pa.array([2**63 - 1, 0, 2 * 86_400_000_000, -(2**63) + 1], pa.timestamp("us")),
        pa.array([2**31 - 1, 0, 2, -(2**31) + 1], pa.date32()),
        pa.array(["infinity", "1970-01-01", "1970-01-03", "-infinity"]),
    ],
)
def test_an_infinite_date_is_missing(days, tmp_path):
    pyarrow.parquet.write_table(pa.table({"day": days}), path := tmp_path / "t.parquet")
    assert columns(tmp_path, path) == {"day": [1, 0, 2, 1], "day=missing": [1, 0, 0, 1]}


def test_hugging_faces_minus_one_is_no_label(tmp_path):
    info = {"info": {"features": {"y": {"_type": "ClassLabel", "names": ["no", "yes"]}}}}
    table = pa.table({"x": [1, 2, 3], "y": [0, -1, 1]}, metadata={"huggingface": json.dumps(info)})
    pyarrow.parquet.write_table(table, path := tmp_path / "t.parquet")
    assert dask_al.ingest(path, tmp_path / "p", label="y").export().id.tolist() == ["0", "2"]


def test_a_file_with_several_arrays_is_refused(tmp_path):
    with (tmp_path / "t.npy").open("wb") as file:
        np.save(file, np.eye(2))
        np.save(file, np.eye(2))
    with pytest.raises(InputError, match="several arrays"):
        stored(tmp_path, tmp_path / "t.npy")


def in_small_files(table, folder, suffix):
    folder.mkdir()
    for start in range(0, len(table), 4):
        rows, path = table[start : start + 4], folder / f"{start}.{suffix}"
        if suffix == "jsonl":
            rows.to_json(path, orient="records", lines=True, date_format="iso")
        else:
            getattr(rows, f"to_{suffix}")(path, index=False)
    return folder


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_many_small_files_share_partitions_and_give_the_same_pool(suffix, claims, tmp_path):
    folder = in_small_files(claims, tmp_path / "parts", suffix)
    assert len(Sources(folder, Dialect()).partitions(IN_TURN).parts) == 2
    roles = {"id": "claim", "keep": "note", "label": "truth", "scale": "minmax"}
    xr.testing.assert_allclose(stored(tmp_path, folder, **roles), stored(tmp_path, claims, **roles))


def test_each_small_file_keeps_its_lines_its_quotes_and_its_end(claims, tmp_path):
    folder = in_small_files(claims[["claim", "amount", "truth"]], tmp_path / "parts", "csv")
    roles, header = {"id": "claim", "label": "truth"}, "claim,amount,truth\n"
    write(folder / "20.csv", f'{header}a,1,NA\nb,2,"ok"')
    assert "a" not in set(dask_al.ingest(folder, tmp_path / "p", **roles).export().id)
    for lines, message in (("a,1,ok\nb,5 kg,ok", "holds '5 kg'"), ("a,1,ok\nTotal,1,", "totals")):
        write(folder / "20.csv", header + lines)
        with pytest.raises(InputError, match=rf"20\.csv, line 3: .*{message}"):
            stored(tmp_path, folder, **roles)
