"""A source that many tasks read gives what it gives when read in one piece."""

import csv
import io
import re

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import dask_al
from dask_al.core.executor import IN_TURN
from dask_al.engine import graphs
from dask_al.tables.source import Sources
from dask_al.tables.table import Dialect
from tests.support.helpers import contents, pool_files, write
from tests.support.sources import ROLES, claims, columns, saved, stored

pytestmark = pytest.mark.usefixtures("small_partitions")


def parts_of(source):
    return Sources(source, Dialect()).partitions(IN_TURN).parts


FORMS = ["csv", "jsonl", "row groups", "glob", "folder", "dask", "pandas"]


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_table(form, tmp_path):
    table = claims()
    source = saved(table, tmp_path / "s", form)
    assert len(parts_of(source)) > 5
    pool = stored(tmp_path, source, **ROLES | {"scale": "standard"})
    features = pd.DataFrame(pool.features.values, columns=pool.feature.values.tolist())
    amount = (table.amount - table.amount.mean()) / table.amount.std(ddof=0)
    np.testing.assert_allclose(features.amount, amount.fillna(0), atol=1e-6)
    assert features["amount=missing"].tolist() == table.amount.isna().tolist()
    assert features["city=Köln"].tolist() == (table.city == "Köln").tolist()
    assert pool.id.values.tolist() == table.id.tolist()
    assert pool.kept.values[:, 0].tolist() == table.note.tolist()
    assert pool.price.values.tolist() == table.fee.tolist()
    labels = dask_al.open_pool(pool.encoding["source"]).export()
    assert (
        labels[["id", "label"]].values.tolist() == table[["id", "truth"]].dropna().values.tolist()
    )


@pytest.mark.parametrize("form", [pytest.param("csv", marks=pytest.mark.slow), "folder", "dask"])
@pytest.mark.slow
def test_the_pool_has_the_same_bits_for_any_workers(form, scheduler, tmp_path):
    first, later = (
        saved(table, tmp_path / name, form)
        for name, table in (("a", claims()[:150]), ("b", claims()[150:]))
    )

    def built(name):
        dask_al.ingest(first, tmp_path / name, **ROLES)
        dask_al.ingest(later, tmp_path / name, append=True)
        return pool_files(tmp_path / name)

    with dask.config.set(scheduler="sync"):
        expected = built("one")
    assert built("many") == expected


def test_tasks_that_run_twice_do_no_harm(tmp_path, monkeypatch):
    first, later = (claims()[:150], claims()[150:])

    def built(name):
        dask_al.ingest(first, tmp_path / name, **ROLES)
        pool = dask_al.ingest(later, tmp_path / name, append=True)
        pool.predict(first, f"{tmp_path}/{name}-out/")
        return pool_files(tmp_path / name), pd.read_parquet(tmp_path / f"{name}-out").to_csv()

    def twice(call):
        return lambda *arguments: (call(*arguments), call(*arguments))[1]

    expected = built("once")
    for name in ("_called", "_merged"):
        monkeypatch.setattr(graphs, name, twice(getattr(graphs, name)))
    assert built("twice") == expected


def test_a_task_that_outlives_its_ingest_changes_nothing(tmp_path, monkeypatch):
    calls, real = [], graphs._called
    monkeypatch.setattr(graphs, "_called", lambda *given: (calls.append(given), real(*given))[1])
    dask_al.ingest(claims(), tmp_path / "pool", **ROLES)
    before, refused = contents(tmp_path), 0
    for function, *arguments in calls:
        try:
            function(*arguments)
        except (dask_al.InputError, dask_al.StorageError):
            refused += 1
    assert refused > 10
    assert contents(tmp_path) == before


CELLS = st.lists(st.sampled_from(["a", "b c", ",", '"', "\n", "\r\n", "é", "x" * 70]), max_size=6)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=25),
    end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_blocks_never_cut_a_quoted_cell(rows, end, quoting, tmp_path):
    writer = csv.writer(text := io.StringIO(), lineterminator=end, quoting=quoting)
    text.write(f'"n","a","b"{end}')
    lines, cells = [], [[str(n), *map("".join, row)] for n, row in enumerate(rows)]
    for row in cells:
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow(row)
    batches = [
        batch
        for part in parts_of(write(tmp_path / "t.csv", text.getvalue()))
        for batch in part.batches(["n", "a", "b"])
    ]
    assert [list(row.values()) for batch in batches for row in batch.data.to_pylist()] == cells
    places = [batch.place(index) for batch in batches for index in range(len(batch))]
    assert [int(place.rpartition(" ")[2]) for place in places] == lines


@pytest.mark.parametrize(
    ("form", "place", "earlier"),
    [
        ("csv", "t.csv, line 362", "t.csv, line 12"),
        ("jsonl", "t.jsonl, line 181", "t.jsonl, line 6"),
        ("row groups", "t.parquet, row 180 (counting from 0)", "t.parquet, row 5 "),
        ("glob", "part-10.csv.gz, line 22", "part-0.csv.gz, line 12"),
        ("dask", "partition 8, row 2 (counting from 0)", "partition 0, row 5 "),
    ],
)
def test_errors_in_a_late_partition_name_their_place(form, place, earlier, tmp_path):
    table = claims().astype({"fee": str})
    table.loc[180, ["id", "fee"]] = table.id[5], "2 kr"
    source = saved(table, tmp_path / "s", form)
    before = contents(tmp_path)
    with pytest.raises(dask_al.InputError, match="Found 2 problems") as raised:
        dask_al.ingest(source, tmp_path / "pool", **ROLES)
    assert f"{place}: column 'fee' holds '2 kr'" in str(raised.value)
    repeat = rf"{re.escape(place)}: the id '0000005' is repeated.*{re.escape(earlier)}"
    assert re.search(repeat, str(raised.value))
    assert contents(tmp_path) == before


def test_a_late_partition_settles_what_the_first_leaves_open(tmp_path):
    early = "".join(f"{row};1,500;03/04/2024;\n" for row in range(40))
    text = f"n;amount;day;rare\n{early}40;2,25;25/04/2024;7\n"
    found = columns(tmp_path, write(tmp_path / "t.csv", text))
    assert (found["amount"][0], found["amount"][-1]) == (1.5, 2.25)
    assert found["day"][-1] - found["day"][0] == 22
    assert found["rare=missing"] == [1] * 40 + [0]
    text = text.replace("2,25", "1,200,000.5")
    assert columns(tmp_path, write(tmp_path / "u.csv", text))["amount"][0] == 1500


def test_a_dask_array_is_read_by_tasks(tmp_path, scheduler):
    values = np.random.default_rng(0).standard_normal((300, 5)).astype(np.float32)
    pool = stored(tmp_path, da.from_array(values, chunks=(37, 2)), chunk_rows=16)
    assert np.array_equal(pool.features, values)


def test_a_collection_that_changes_between_the_passes_is_refused(tmp_path):
    fresh = dd.from_map(lambda n: claims(20).assign(id=np.random.default_rng().random(20)), [0, 1])
    with pytest.raises(dask_al.InputError, match="changed while it was being read"):
        dask_al.ingest(fresh, tmp_path / "pool", **ROLES)
    assert not (tmp_path / "pool").exists()


@pytest.mark.parametrize("form", FORMS)
def test_new_rows_are_predicted_like_the_pools_own(form, tmp_path):
    pool = dask_al.ingest(claims(), tmp_path / "pool", **ROLES)
    source = saved(claims().drop(columns=["truth", "fee"]), tmp_path / "s", form)
    pd.testing.assert_frame_equal(pool.predict(source), pool.predict())
    pool.predict(source, f"{tmp_path}/out/")
    assert len(list((tmp_path / "out").glob("*.parquet"))) > 5
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), pool.predict())


@pytest.mark.slow
def test_on_a_cluster_the_client_reads_no_row(client, tmp_path, monkeypatch):
    """The workers are other processes, so these patches reach only the client."""
    source = saved(claims(), tmp_path / "s", "csv")
    for name in ("tables.csv.delimited.DelimitedTable._read", "features.rows.RowReader.features"):
        monkeypatch.setattr(f"dask_al.{name}", None)
    pool = dask_al.ingest(source, tmp_path / "pool", **ROLES)
    monkeypatch.setattr("dask_al.storage.output_parts.OutputParts.write_part", None)
    pool.predict(source, f"{tmp_path}/out/")
    assert pd.read_parquet(tmp_path / "out").id.tolist() == claims().id.tolist()


@pytest.mark.parametrize("pattern", ["*", "**/*.csv"])
def test_a_glob_reads_no_folder_twice(pattern, tmp_path, notes):
    (tmp_path / "d/year").mkdir(parents=True)
    write(tmp_path / "d/year/a.csv", "x,y\n1,2\n3,4\n")
    (tmp_path / "d/latest").symlink_to("year")
    assert columns(tmp_path, f"{tmp_path}/d/{pattern}")["x"] == [1, 3]
    assert "latest is left out" in notes.text


def test_a_column_without_values_in_the_first_file_gets_its_type_later(tmp_path):
    for name, cells in (("a", [np.nan] * 3), ("b", ["x", "y", "x"])):
        pd.DataFrame({"c": cells}).to_parquet(tmp_path / f"{name}.parquet")
    assert columns(tmp_path, f"{tmp_path}/*.parquet")["c=x"] == [0, 0, 0, 1, 0, 1]


def test_a_text_file_keeps_its_doubts_in_a_glob_with_parquet(tmp_path):
    pd.DataFrame({"x": [1.5], "y": [2]}).to_parquet(tmp_path / "t1.parquet")
    write(tmp_path / "t2.csv", "x;y\n1.125;3\n")
    with pytest.raises(dask_al.InputError, match="decimals or thousands"):
        dask_al.ingest(f"{tmp_path}/t*", tmp_path / "p")


def test_predict_computes_a_dask_frame_once_for_each_pass(pool, frame):
    def load(start):
        loaded.append(start)
        return frame[start : start + 5]

    loaded = []
    pool.label({"r0": "spam", "r1": "ham"})
    lazy = dd.from_delayed([dask.delayed(load)(at) for at in range(0, 120, 5)], meta=frame[:0])
    assert len(pool.predict(lazy.assign(a=lazy.a - lazy.a.mean()))) == 120
    assert len(loaded) == 2 * 24
