"""Messy columns become features by the rules in docs/reference/tables.md."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dask_al
from dask_al.experiments.data_entry import DataEntry
from tests.support.helpers import write

PEOPLE = """name,age,income,city,member,joined,note
al,30,1000,Oslo,yes,2024-01-01,
bo,,3000,Rome,No,2024-01-03,
cy,50,N/A,,YES,,
di,40,2000,Oslo,,2024-01-11,
ed,20,6000,Lima,yes,2024-01-05,
"""


def features(path):
    pool = xr.open_zarr(path, consolidated=False)
    return pd.DataFrame(pool.features.values, columns=pool.feature.values.tolist())


def ingested(tmp_path, source, **options):
    source = write(tmp_path / "d.csv", source) if isinstance(source, str) else source
    dask_al.ingest(source, tmp_path / "pool", **{"scale": "minmax"} | options)
    return features(tmp_path / "pool")


@pytest.mark.parametrize("typed", [False, True])
def test_a_blank_in_each_column(tmp_path, notes, typed):
    source = PEOPLE
    if typed:
        frame = pd.read_csv(io.StringIO(PEOPLE), parse_dates=["joined"])
        source = tmp_path / "d.parquet"
        frame.assign(member=pd.array([1, 0, 1, None, 1], "boolean")).to_parquet(source)
    expected = {
        "age": [1 / 3, 0.5, 1, 2 / 3, 0],
        "age=missing": [0, 1, 0, 0, 0],
        "income": [0, 0.4, 0.4, 0.2, 1],
        "income=missing": [0, 0, 1, 0, 0],
        "city=": [0, 0, 1, 0, 0],
        "city=Lima": [0, 0, 0, 0, 1],
        "city=Oslo": [1, 0, 0, 1, 0],
        "city=Rome": [0, 1, 0, 0, 0],
        "member": [1, 0, 1, 0.75, 1],
        "member=missing": [0, 0, 0, 1, 0],
        "joined": [0, 0.2, 0.4, 1, 0.4],
        "joined=missing": [0, 0, 1, 0, 0],
    }
    found = ingested(tmp_path, source, id="name")
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected, dtype="float32"))
    for said in ("Booleans: 'member'", "Date 'joined'", "'age' 1, 'income' 1", "no value: 'note'"):
        assert said in notes.text
    assert np.isfinite(dask_al.open_pool(tmp_path / "pool").score().score).sum() == 5


def test_predict_and_append_reuse_the_encoding_by_name(tmp_path, notes):
    ingested(tmp_path, PEOPLE.replace("N/A", "3000"), id="name")
    pool = dask_al.open_pool(tmp_path / "pool")
    pool.label({"al": "ok", "bo": "bad", "ed": "bad"})
    text = "JOINED;member;city;income;age;name\n2024-01-21 12:00;0;Kyiv;?;NA;fay\n"
    text += "2024/1/1;TRUE;oslo;1000;30;gus\n"
    new = pool.predict(write(tmp_path / "new.csv", text))
    assert new.iloc[1, 1:].tolist() == pool.predict().iloc[0, 1:].tolist()
    assert "'income' has missing values" in notes.text
    dask_al.ingest(tmp_path / "new.csv", tmp_path / "pool", append=True)
    found = features(tmp_path / "pool")
    assert found.iloc[5].tolist() == pytest.approx([0.5, 1, 0.4, 0, 0, 0, 0, 0, 0, 2.05, 0])
    assert found.iloc[6].equals(found.iloc[0].rename(6))
    with pytest.raises(dask_al.InputError, match="line 2: column 'member' holds 'maybe'"):
        pool.predict(write(tmp_path / "new.csv", text.replace(";0;", ";maybe;")))


def test_statistics_leave_out_gaps_across_batches(tmp_path):
    values = np.random.default_rng(0).normal(5, 2, (300_000, 2)).round(3)
    values[:200_000, 1], values[::7, 0] = np.nan, np.nan  # the second starts with an empty batch
    pd.DataFrame(values, columns=["a", "b"]).assign(c=1).to_csv(tmp_path / "big.csv", index=False)
    found = ingested(tmp_path, tmp_path / "big.csv", scale="standard")
    expected = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0))
    np.testing.assert_allclose(found[["a", "b"]], expected, atol=1e-5)


def test_masked_values_and_durations(tmp_path):
    masked = np.ma.masked_equal([[1], [-999], [3]], -999)
    assert ingested(tmp_path / "a", masked).values.tolist() == [[0, 0], [0.5, 1], [1, 0]]
    waits = pd.DataFrame({"wait": pd.to_timedelta([36, 12], "h")})
    assert ingested(tmp_path / "b", waits, scale="none").wait.tolist() == [1.5, 0.5]


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S.%f+01:00", "%d.%m.%Y"),
        *("%d/%m/%Y", "%m/%d/%Y", "%-m/%-d/%y %-I:%M %p", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y"),
        *("%d-%m-%Y %H:%M", "%B %-d, %Y", "%d.%m.%y", "%Y-%m-%d %H:%M:%S UTC"),
    ],
)
def test_dates_as_people_write_them(tmp_path, form):
    days = pd.to_datetime(["2023-05-04", "2023-06-03", "2023-06-13"])
    text = pd.DataFrame({"x": 1, "day": days.strftime(form)}).to_csv(index=False)
    assert ingested(tmp_path, text).day.tolist() == [0, 0.75, 1]


@pytest.mark.parametrize(
    ("cells", "flag", "result"),
    [
        ("01/02/2024 01/03/2024 02/02/2024", (), r"day or the month.*--date 'day=%d/%m/%Y'"),
        ("01/02/2024 01/03/2024 02/02/2024", "day=%d/%m/%Y", [0, 1, 1 / 29]),
        ("01/02/2024 01/03/2024 02/02/2024", "DAY=%m/%d/%Y", [0, 1 / 31, 1]),
        ("20240131 20240201 20240202", "day=%Y%m%d", [0, 0.5, 1]),
        ("13/02/2024 02/13/2024 14/02/2024", (), "line 3: column 'day' holds '02/13/2024'"),
        ("2024-01-31 2024-02-30 2024-03-01", (), "line 3: column 'day' holds '2024-02-30'"),
        ("2024-01-31 2024 2024-03-01", (), "line 3: column 'day' holds '2024'"),
        ("24-01-31 24-02-15 23-12-01", (), "or the year"),
        ("1 2 3", "day=YYYYMMDD", "as for strptime"),
        ("1 2 3", "day", "line 2: column 'day' holds '1', which is no date"),
        ("1 2 3", "day=%Q", "Cannot use the date format"),
    ],
)
def test_doubtful_dates(tmp_path, cells, flag, result):
    text = "x,day\n" + "".join(f"1,{cell}\n" for cell in cells.split())
    if isinstance(result, str):
        with pytest.raises(dask_al.InputError, match=result):
            ingested(tmp_path, text, date=flag)
    else:
        assert ingested(tmp_path, text, date=flag).day.tolist() == pytest.approx(result)


def test_times_are_optional_and_predict_takes_another_form(tmp_path):
    found = ingested(tmp_path, "x,day\n1,31/01/2024 12:00\n1,01/02/2024\n1,02/02/2024 12:00\n")
    assert found.day.tolist() == [0, 0.25, 1]
    pool = dask_al.open_pool(tmp_path / "pool")
    pool.label({0: "a", 2: "b"})
    new = pool.predict(write(tmp_path / "n.csv", "x,day\n1,20240201\n"), date="day=%Y%m%d")
    assert new.p_a[0] == pool.predict().p_a[1]


def test_a_point_that_may_mark_thousands_is_asked_about(tmp_path):
    with pytest.raises(dask_al.InputError, match=r"does the point in '1\.200' mark decimals"):
        ingested(tmp_path, "x;y\n1.200;1\n950;2\n")
    assert ingested(tmp_path, "x;y\n1.200;1\n9;2\n", decimal=".", scale="none").x[0] == np.float32(
        1.2
    )


def test_the_index_that_pandas_stores_is_left_out(tmp_path):
    pd.DataFrame({"x": [1, 3, 2]}, index=[5, 9, 2]).to_parquet(tmp_path / "d.parquet")
    assert ingested(tmp_path, tmp_path / "d.parquet").to_dict("list") == {"x": [0, 1, 0.5]}


def test_a_job_encodes_its_table_as_a_pool_does(tmp_path):
    found = ingested(tmp_path, PEOPLE, label="name")
    entry = DataEntry({"path": "d.csv", "label": "name", "scale": "minmax"}, tmp_path)
    np.testing.assert_array_equal(entry.load().features, found)


def test_flags_override_what_was_found(tmp_path):
    frame = pd.DataFrame({"size": pd.Categorical([1, 3, 2]), "ok": ["yes", "no", "no"]})
    found = ingested(tmp_path, frame, number="size", category="ok")
    assert found.to_dict("list") == {"size": [0, 1, 0.5], "ok=no": [0, 1, 1], "ok=yes": [1, 0, 0]}


def test_a_category_called_na_stays_text(tmp_path):
    found = ingested(tmp_path, "x,region\n1,NA\n2,EU\n3,None\n4,NA\n")
    assert found.columns.tolist() == ["x", "region=EU", "region=NA", "region=None"]


@pytest.mark.parametrize("column", [{"serial": range(100, 140)}, {"userId": range(0, 280, 7)}])
def test_a_column_of_numbers_that_looks_like_an_id_is_named(tmp_path, notes, column):
    frame = pd.DataFrame({"paid": np.arange(40) ** 2, **column})
    ingested(tmp_path, frame.to_csv(index=False))
    assert notes.text.count("looks like an id") == 1
    assert f"{next(iter(column))!r} looks like an id" in notes.text


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    folder = tmp_path / "export"
    for part in range(12):
        (place := folder / f"city={'New%20York' if part < 11 else 'Oslo'}").mkdir(
            parents=True, exist_ok=True
        )
        columns = ["x", "y"][:: (-1) ** part]
        pd.DataFrame({"x": [part], "y": [-part]})[columns].to_parquet(
            place / f"part.{part}.parquet"
        )
    write(folder / "_SUCCESS", "")
    found = ingested(tmp_path, folder, scale="none")
    assert found.x.tolist() == (-found.y).tolist() == list(range(12))
    assert found["city=New York"].tolist() == [1] * 11 + [0]
    pd.DataFrame({"x": [1], "z": [2]}).to_parquet(folder / "city=Oslo/part.12.parquet")
    with pytest.raises(dask_al.InputError, match=r"part\.12\.parquet and .* differ in .*'y', 'z'"):
        dask_al.ingest(folder, tmp_path / "other")
