"""A pool stores its table exactly. Conditions, sheets, rebuilds and xarray all read that."""

import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xarray as xr
import zarr
from hypothesis import given
from hypothesis import strategies as st

import dask_al
from dask_al import InputError
from dask_al.store.arrays import Array, text_rows
from tests.support.helpers import FIXTURES, write


def meeting(pool, condition):
    return sorted(map(int, pool.ask(1000, dry_run=True, where=condition, strategy="random").ids))


def shown(pool, name):
    sheet = pool.ask(1000, dry_run=True, show=name, strategy="random")
    return [cell for _, cell in sorted(zip(map(int, sheet.ids), sheet.kept[name], strict=True))]


def people(ages, cities):
    return pd.DataFrame({"age": ages, "city": cities})


def test_appended_blanks_and_new_categories_are_what_they_were(tmp_path, scheduler, monkeypatch):
    monkeypatch.setattr("dask_al.store.state._SNAPSHOT_EVERY", 1)
    first = people([20, 41, 70, 65, 33, 29], ["Oslo", "Bergen"] * 3)
    dask_al.ingest(first, tmp_path / "p", chunk_rows=4)
    later = people([None, 50, 43], ["Tromsø", None, "OSLO"])
    dask_al.ingest(later, tmp_path / "p", append=True)
    pool = dask_al.open_pool(tmp_path / "p")
    assert shown(pool, "age")[6:] == ["", "50", "43"]
    assert shown(pool, "city")[6:] == ["Tromsø", "", "OSLO"]
    assert meeting(pool, "age is None") == meeting(pool, "city == 'tromsø'") == [6]
    assert meeting(pool, "age < 65") == [0, 1, 4, 5, 7, 8]
    assert meeting(pool, "city is None") == [7]
    assert meeting(pool, "city == 'Oslo'") == meeting(pool, "'sl' in city") == [0, 2, 4, 8]
    assert meeting(pool, "city in ['Bergen', 'Tromsø']") == [1, 3, 5, 6]
    assert meeting(pool, "city in []") == []
    with pytest.raises(InputError, match="Did you mean 'Oslo'"):
        meeting(pool, "city != 'Osloo'")


@pytest.mark.parametrize("start", [2**24, 2**53 - 2, 2**63 - 9, 10**24, -(10**18)])
@pytest.mark.parametrize("role", [{}, {"keep": "account"}])
def test_long_account_numbers_stay_apart(tmp_path, start, role):
    accounts = [start + step for step in range(5)] + [7]
    lines = "".join(f"{account},{at}\n" for at, account in enumerate(accounts))
    pool = dask_al.ingest(write(tmp_path / "t.csv", f"account,x\n{lines}"), tmp_path / "p", **role)
    assert shown(pool, "account") == list(map(str, accounts))
    for row, account in enumerate(accounts):
        assert meeting(pool, f"account == {account}") == [row]
        larger = [at for at, other in enumerate(accounts) if other > account]
        assert meeting(pool, f"account > {account}") == larger


def test_typed_columns_keep_their_precision(tmp_path):
    table = {
        "key": pa.array([2**64 - 1, 2**64 - 2, None], pa.uint64()),
        "share": pa.array([0.1, 0.25, 0.7], pa.float32()),
        "when": pa.array([1_700_000_000_000_001, 1_700_000_000_000_002, 0], pa.timestamp("us")),
        "took": pa.array([90, 36 * 3600, -1], pa.duration("s")),
    }
    pq.write_table(pa.table(table), tmp_path / "t.parquet")
    pool = dask_al.ingest(tmp_path / "t.parquet", tmp_path / "p")
    assert shown(pool, "key") == [str(2**64 - 1), str(2**64 - 2), ""]
    assert shown(pool, "share") == ["0.1", "0.25", "0.7"]
    assert shown(pool, "when")[::2] == ["2023-11-14 22:13:20.000001", "1970-01-01"]
    assert shown(pool, "took") == ["0:01:30", "36:00:00", "-0:00:01"]
    for condition in (
        f"key == {2**64 - 1}",
        "share == 0.1",
        "share <= 0.1",
        "when == '2023-11-14T23:13:20.000001+01:00'",
        "'0:00:00' < took <= '0:01:30'",
    ):
        assert meeting(pool, condition) == [0]


def test_a_kept_column_is_compared_by_the_decimal_mark_of_its_own_file(tmp_path, monkeypatch):
    monkeypatch.setattr("dask_al.store.state._SNAPSHOT_EVERY", 1)
    german = "x;betrag\n" + "".join(f"{n};{n}.250\n" for n in range(1, 9))
    dask_al.ingest(write(tmp_path / "a.csv", german), tmp_path / "p", keep="betrag", decimal=",")
    english = write(tmp_path / "b.csv", 'x,betrag\n1.5,7.250\n2.5,"6,000"\n3.5,NA\n')
    dask_al.ingest(english, tmp_path / "p", append=True)
    pool = dask_al.open_pool(tmp_path / "p")
    assert meeting(pool, "betrag > 5000") == [4, 5, 6, 7, 9]
    assert meeting(pool, "betrag == 7.25") == [8]
    typed = pd.DataFrame({"x": [1], "betrag": [1.125]})
    both = dask_al.ingest([tmp_path / "a.csv", typed], tmp_path / "r", keep="betrag", decimal=",")
    assert meeting(both, "betrag < 2000") == [0, 8]
    doubtful = dask_al.ingest(tmp_path / "a.csv", tmp_path / "q", keep="betrag")
    with pytest.raises(InputError, match="mark decimals or thousands"):
        meeting(doubtful, "betrag > 5000")


def test_values_of_another_format_are_appended_exactly(tmp_path):
    first = {"a": np.float32([1250000, 0.1, 3e7]), "took": pd.to_timedelta([1, 2, 3], "h")}
    dask_al.ingest(pd.DataFrame(first).assign(day="2024-01-01"), tmp_path / "p")
    lines = ["16777217,1:30:00,2099-12-31 23:59:59.999999", "16777216,,2024-01-02"]
    later = write(tmp_path / "t.csv", "\n".join(["a,took,day", *lines]))
    pool = dask_al.ingest(later, tmp_path / "p", append=True)
    assert shown(pool, "a") == ["1250000", "0.1", "30000000", "16777217", "16777216"]
    assert meeting(pool, "a == 16777217") == meeting(pool, "took == '1:30:00'") == [3]
    assert shown(pool, "day")[3:] == [line.rpartition(",")[2] for line in lines]
    last = pd.DataFrame(first)[:1].assign(day=np.array(["9999-12-31T23:59:59"], "M8[s]"))
    pool = dask_al.ingest(last, tmp_path / "q")
    assert shown(pool, "day") == ["9999-12-31 23:59:59"]


def test_kept_dates_durations_and_gaps_are_compared_as_such(tmp_path):
    kept = {
        "day": pd.to_datetime(["2024-01-02", "2024-01-03", None]),
        "took": pd.to_timedelta([1, 2, None], "h"),
        "size": ["007", "7", "NA"],
        "land": ["NO", "NA", ""],
    }
    pool = dask_al.ingest(pd.DataFrame(kept).assign(x=1), tmp_path / "p", keep=list(kept))
    assert shown(pool, "took") == ["1:00:00", "2:00:00", ""]
    for condition in ("day == '2024-01-02'", "took < '1:30:00'", "size == '007'"):
        assert meeting(pool, condition) == [0]
    for name in kept:
        assert meeting(pool, f"{name} is None") == [2]
    later = pd.DataFrame(kept)[:1].assign(x=1, day="soon")
    assert meeting(dask_al.ingest(later, tmp_path / "p", append=True), "day != '2024-01-02'") == [
        1,
        2,
        3,
    ]


def test_a_column_that_was_empty_at_first_keeps_later_values(tmp_path, notes):
    dask_al.ingest(pd.DataFrame({"x": [1, 2], "late": None}), tmp_path / "p")
    dask_al.ingest(pd.DataFrame({"x": [3]}), tmp_path / "p", append=True)
    assert "no value in 'late'" not in notes.text
    pool = dask_al.ingest(pd.DataFrame({"x": [4], "late": [5]}), tmp_path / "p", append=True)
    assert "no value in 'late'" in notes.text
    assert (shown(pool, "late"), meeting(pool, "late > 4")) == (["", "", "", "5"], [3])


def test_a_rebuild_takes_kept_columns_from_another_format(tmp_path):
    table = pd.DataFrame(
        {"x": 1, "k": np.arange(40.0) ** 2, "day": pd.date_range("2024", periods=40)}
    )
    table.to_csv(tmp_path / "t.csv", index=False)
    dask_al.ingest(tmp_path / "t.csv", tmp_path / "p", keep=["k", "day"]).label({3: "a"})
    with pytest.raises(InputError, match="another value"):
        dask_al.ingest(table[::-1], tmp_path / "p", keep=["k", "day"], overwrite=True)
    assert (
        len(dask_al.ingest(table, tmp_path / "p", keep=["k", "day"], overwrite=True).export()) == 1
    )


def test_a_blank_that_features_cannot_tell_from_the_mean_stops_no_rebuild(tmp_path):
    values = np.column_stack([[30.0, 40, 50] * 10, np.arange(30) ** 2])
    dask_al.ingest(values, tmp_path / "p")
    later = np.array([[np.nan, 7]])
    dask_al.ingest(later, tmp_path / "p", append=True).label({30: "a"})
    assert len(dask_al.ingest([values, later], tmp_path / "p", overwrite=True).export()) == 1


def test_xarray_shows_the_table(claims, tmp_path, monkeypatch):
    monkeypatch.setattr("dask_al.tables.text_file.BLOCK_BYTES", 4000)
    monkeypatch.setattr("dask_al.tables.source._LEAST_PARTITION_BYTES", 4000)
    monkeypatch.setattr("dask_al.store.arrays._TABLE_CHUNK_VALUES", 100)
    table = claims.assign(zone=claims.city[::-1].to_numpy(), size=claims.amount / 3)
    table[:310].to_csv(tmp_path / "t.csv", index=False)
    dask_al.ingest(tmp_path / "t.csv", tmp_path / "p", id="claim", keep="note", chunk_rows=37)
    dask_al.ingest(table[310:], tmp_path / "p", append=True)
    found = xr.open_zarr(tmp_path / "p", consolidated=False)
    assert {zarr.open_array(tmp_path / "p" / n).chunks for n in ("numbers", "strings")} == {(37, 2)}
    assert found.number.values.tolist() == ["amount", "age", "member", "day", "size"]
    for name in ("amount", "age", "member", "size"):
        np.testing.assert_array_equal(found.numbers.sel(number=name), table[name].astype(float))
    assert (found.numbers.sel(number="day") == table.day.to_numpy("M8[D]").astype(int)).all()
    assert found.strings.values.tolist() == table[["city", "truth", "zone"]].to_numpy().tolist()
    (tmp_path / "p/numbers/c/3/2").unlink()
    with pytest.raises(dask_al.StorageError, match="numbers/c/3/2"):
        dask_al.verify(tmp_path / "p")


def test_an_array_and_an_embedding_are_not_stored_twice(tmp_path, notes):
    values = np.random.default_rng(0).standard_normal((50, 3)).round(3)
    pool = dask_al.ingest(values, tmp_path / "p")
    lists = dask_al.ingest(pd.DataFrame({"vector": list(values)}), tmp_path / "q")
    for name in "pq":
        assert list(xr.open_zarr(tmp_path / name, consolidated=False).data_vars) == ["features"]
    assert list(map(float, shown(pool, "x1"))) == values[:, 1].tolist()
    assert meeting(pool, f"x1 <= {values[7, 1]}") == [*np.flatnonzero(values[:, 1] <= values[7, 1])]
    assert "An array is not stored twice" in notes.text
    for call in ({"show": "vector"}, {"where": "vector == 1"}):
        with pytest.raises(InputError, match="is an embedding"):
            lists.ask(**call)


@given(st.lists(st.tuples(st.text(), st.text()), min_size=3))
def test_text_is_encoded_as_the_codec_does(rows):
    array, cells = Array("a", "string", ("row", "column"), (8, 2)), np.array(rows, object)
    fast = text_rows([pa.array(column, pa.string())[1:] for column in cells.T])
    assert array.encoded(fast[1:]) == array.encoded(cells[2:])


def test_a_rebuild_tells_neighbouring_account_numbers_apart(tmp_path):
    table = pd.DataFrame({"account": [*(10**12 + np.arange(40)), 0], "x": 1})
    dask_al.ingest(table, tmp_path / "p").label({0: "a", 1: "b"})
    with pytest.raises(InputError, match="Row 0 has another value of 'account'"):
        dask_al.ingest(table.iloc[[1, 0, *range(2, 41)]], tmp_path / "p", overwrite=True)
    assert dask_al.ingest(table, tmp_path / "p", overwrite=True).status()["labelled"] == 2


def test_a_rebuild_allows_for_the_rounding_of_another_format(tmp_path):
    table = pd.DataFrame({"x": np.random.default_rng(0).random(30)})
    dask_al.ingest(table, tmp_path / "p").label({0: "a", 1: "b"})
    for rounded in (table.map("{:.15g}".format), table.round(10), table.astype(np.float32)):
        assert dask_al.ingest(rounded, tmp_path / "p", overwrite=True).status()["labelled"] == 2


@pytest.fixture
def earlier(tmp_path):
    """A pool of format 3, with two rows appended."""
    shutil.unpack_archive(FIXTURES / "pool-without-table.tar.xz", tmp_path, filter="data")
    later = pd.read_csv(tmp_path / "table.csv")[:2].assign(age=[None, 50], city=["Tromsø", "Oslo"])
    later.to_csv(tmp_path / "later.csv", index=False)
    return dask_al.ingest(tmp_path / "later.csv", tmp_path / "pool", append=True)


def test_an_earlier_format_recovers_what_it_can_and_says_so(earlier, tmp_path, notes):
    table = pd.read_csv(tmp_path / "table.csv")
    assert not (tmp_path / "pool/numbers").exists()
    assert shown(earlier, "age") == [*map(str, table.age), "", "50"]
    assert "the values of 'age' are worked back from the features" in notes.text
    assert meeting(earlier, "age is None") == [300]
    assert meeting(earlier, "shop == 's7' and age > 0") == [7, 127, 247]
    with pytest.raises(InputError, match="only as hashed"):
        earlier.ask(show="shop")


def test_an_overwrite_gives_an_earlier_format_its_table(earlier, tmp_path):
    earlier.label({0: "a", 300: "b"})
    sources = [tmp_path / "table.csv", tmp_path / "later.csv"]
    pool = dask_al.ingest(sources, tmp_path / "pool", overwrite=True)
    assert pool.export().id.tolist() == ["0", "300"]
    assert pool.ask(where="shop == 's7' and id < 9", show="shop").kept == {"shop": ["s7"]}
