"""Tables as people save them give the clean file's pool, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr

import dask_al
from tests.support.helpers import write

CLEAN = "id,x,y,city\n007,1.5,10,Köln\n7,-2.25,20,NA\n1e3,3,30,Köln\nNA,0.5,45,NA\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
FEATURES = [[1.5, 10, 1, 0], [-2.25, 20, 0, 1], [3, 30, 1, 0], [0.5, 45, 0, 1]]

SAVED = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN[:-1],
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS,
    "excel's sep line": "sep=;\n" + SEMICOLONS,
    "spaces": CLEAN.replace(",", " , "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "capitals": CLEAN.replace("id,", "ID,"),
    "empty rows": "\n" + CLEAN.replace("\n7", "\n\n,,,\n  \n7") + ",,,\n\n",
    "title": "Export of 3 May, by hand\n\n" + CLEAN,
    "padded title": "Export,,,\n,,,\n" + CLEAN,
    "numeric title": "2024 export\n" + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",,\n"),
}


def ingested(source, tmp_path, **options):
    dask_al.ingest(source, tmp_path / "pool", scale="none", **options)
    return xr.open_zarr(tmp_path / "pool", consolidated=False)


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving_a_csv(way, tmp_path):
    pool = ingested(write(tmp_path / "d[1].csv", SAVED[way]), tmp_path, id="id")
    assert pool["id"].values.tolist() == ["007", "7", "1e3", "NA"]
    assert pool["feature"].values.tolist() == ["x", "y", "city=Köln", "city=NA"]
    assert pool["features"].values.tolist() == FEATURES


@pytest.mark.parametrize(
    ("name", "data", "options"),
    [
        ("d.csv.gz", gzip.compress(CLEAN.encode(), mtime=0), {}),
        ("d.csv", CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        ("d.txt", CLEAN.replace(",", " "), {"separator": " "}),
    ],
)
def test_gzip_and_named_dialects(name, data, options, tmp_path):
    pool = ingested(write(tmp_path / name, data), tmp_path, id="id", **options)
    assert pool["features"].values.tolist() == FEATURES
    assert "city=Köln" in pool["feature"].values


@pytest.mark.parametrize("kind", ["parquet", "npy", "fortran", "zarr", "array", "frame", "csv"])
def test_every_kind_of_source_gives_the_same_features(kind, tmp_path):
    values = np.random.default_rng(0).standard_normal((50, 3)).astype(np.float32)
    frame, path = (
        pd.DataFrame(values.astype(float)),
        tmp_path / f"d.{kind.replace('fortran', 'npy')}",
    )
    {
        "parquet": lambda: frame.rename(columns=str).to_parquet(path, row_group_size=7),
        "npy": lambda: np.save(path, values),
        "fortran": lambda: np.save(path, np.asfortranarray(values.astype(">f8"))),
        "zarr": lambda: zarr.create_array(path, data=values, chunks=(7, 2)),
        "csv": lambda: frame.to_csv(path, index=False),
    }.get(kind, list)()
    pool = ingested({"array": values, "frame": frame}.get(kind, path), tmp_path, chunk_rows=10)
    assert np.array_equal(pool["features"].values, values)


def test_a_late_decimal_is_not_rounded(tmp_path):
    pool = ingested(write(tmp_path / "d.csv", "x\n" + "1\n2\n" * 300_000 + "2.5\n"), tmp_path)
    assert pool["features"].values[-3:, 0].tolist() == [1, 2, 2.5]


def test_text_may_span_lines(tmp_path):
    source = write(tmp_path / "d.csv", 'x,note\n1,"two\nlines, ""quoted"""\n2,plain\n')
    assert ingested(source, tmp_path, keep="note")["kept"].values.tolist() == [
        ['two\nlines, "quoted"'],
        ["plain"],
    ]


def test_a_doubtful_comma_is_settled_by_the_file_or_the_user(tmp_path):
    doubtful = "x;y\n1,234;1\n2,500;2\n"
    assert (
        ingested(write(tmp_path / "d.csv", doubtful + "3;0,5\n"), tmp_path)["features"][1, 0] == 2.5
    )
    assert (
        ingested(write(tmp_path / "d.csv", doubtful), tmp_path / "b", decimal=",")["features"][1, 0]
        == 2.5
    )


def test_codes_can_be_declared_a_category(tmp_path):
    pool = ingested(write(tmp_path / "d.csv", "zip\n10\n02\n10\n02\n"), tmp_path, category="zip")
    assert pool["feature"].values.tolist() == ["zip=02", "zip=10"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\n \n", {}, "is empty"),
        ("x,y\n", {}, "has no rows"),
        ("x,y", {}, "has no rows"),
        ("x,y\n,\n", {}, "has no rows"),
        ("74,85\n1,2\n3,4\n", {}, "line 1: this looks like data"),
        ("5.1,setosa\n4.9,setosa\n", {}, "line 1: this looks like data"),
        ("1,2,3,x\n2,3,4,y\n", {}, "line 1: this looks like data"),
        ("x,u\ny,v\nx,v\ny,u\n", {}, "line 1: this looks like data"),
        ("x,d\n" + "1,01-Foo-2024\n" * 4, {}, "line 2: column 'd' holds '01-Foo-2024'"),
        ("x,note\n" + "1,\n" * 9 + "1,a\n1,b\n1,c\n", {}, "hardly repeat"),
        ("x,x\n1,2\n", {}, "repeats 'x'"),
        ("x,y\n1,2\n\n3,inf\n", {}, "line 4: column 'y' is infinite"),
        ("x,y\n1,2\n3,1e999\n", {}, "line 3: column 'y' is infinite"),
        ("x,p\n1,2\n3,\n", {"price": "p"}, "line 3: column 'p' has no value"),
        ("x,p\n1,2\n3,0\n", {"price": "p"}, "line 3: the price in column 'p' must be above"),
        ("x,p\n1,-2\n3,1\n", {"price": "p"}, "line 2: the price in column 'p' must be above"),
        pytest.param(
            "x,y\n" + "1,a\n" * 400_000 + "2,5\n",
            {},
            "line 400002: column 'y' holds '5', which looks like a number",
            id="late number",
        ),
        ("x,y\n1,2\n3,?\n4,few\n5,few\n", {}, "line 4: column 'y' holds 'few'"),
        ("x,y\n1,5 %\n3,5 %\n", {}, "line 2: column 'y' holds '5 %'"),
        ("x,y\n1,2\n3\n4,5\n", {}, "line 3: found 1 cell"),
        ("x,y\n1,2\n4,5\n6,7,8\n", {}, "line 4: found 3 cells"),
        ("x,y\n1,2,3\n4,5,6\n7,8,9\n", {}, "line 2: found 3 cells"),
        ('x,y\n"1,234",1\n"2,500",2\n', {}, "line 2: does the comma in '1,234' mark decimals"),
        ("x;y\n1,5;1.200\n", {}, "disagree on the decimal mark"),
        ('x,note\n1,"open\n2,b\n3,c\n', {"keep": "note"}, "line 2: is a quote left open"),
        (",x\n0,1.5\n1,2.5\n", {}, "column 1 has values but no name"),
        ("x,name\n1,al\n2,bo\n3,cy\n", {}, "'name' holds text with values that hardly repeat"),
        (CLEAN.encode("cp1252"), {"id": "id"}, "--encoding cp1252"),
        (CLEAN + "7,1,1,NA\n", {"id": "id"}, "line 6: the id '7' is repeated"),
        (CLEAN + ",1,1,NA\n", {"id": "id"}, "line 6: the id is blank"),
        (CLEAN, {"id": "key"}, "no column 'key'. Its columns are 'id', 'x'"),
        (CLEAN, {"id": "id", "keep": "id"}, "two roles"),
        ("id,score\n1,2\n", {"id": "id", "keep": "score"}, "its own column 'score'"),
        ("id\n1\n", {"id": "id"}, "from 1 to 16,384 features, not 0"),
        ("x,y\n1,Ham\n2,ham\n", {"label": "y"}, "line 3: Is 'ham' the class 'Ham'"),
        (CLEAN + "Source: ours,,,\n", {"id": "id"}, "line 6: only the first cell"),
        (CLEAN + "Total,2.75,105,\n", {"id": "id"}, "line 6: this looks like a row of totals"),
        ("x,y\n1,é\n2,e\u0301\n", {"label": "y"}, "line 3: Is .* the class"),
        ("x,y\n1,ok\n2,ok.\n", {"label": "y"}, "line 3: Is 'ok.' the class 'ok'"),
        ("x,y\n1,ok\x00\n", {"label": "y"}, "control character"),
        (CLEAN, {"scale": "robust"}, "Unknown scale"),
        (CLEAN, {"chunk_rows": 0}, "rows in a chunk"),
    ],
)
def test_bad_tables_are_named_and_leave_nothing(text, options, message, tmp_path):
    source = write(tmp_path / "d.csv", text)
    with pytest.raises(dask_al.InputError, match=message):
        dask_al.ingest(source, tmp_path / "pool", **options)
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("d.parquet", b"not parquet"),
        ("d.npy", b"not numpy"),
        ("d.xlsx", b"PK"),
        ("d.csv.gz", gzip.compress(b"x,y\n" + b"1,2\n" * 999, mtime=0)[:-12]),
    ],
)
def test_unreadable_files(name, data, tmp_path):
    with pytest.raises(dask_al.InputError, match=f"Cannot read .*{name}"):
        dask_al.ingest(write(tmp_path / name, data), tmp_path / "pool")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones(5), "rows by features"),
        (np.ones((0, 2)), "no rows"),
        (np.ones((2, 2), complex), "rows by features"),
        (np.array([[1, 2], [3, -np.inf]]), "row 1 .* column 'x1' is infinite"),
    ],
)
def test_bad_arrays(array, message, tmp_path):
    np.save(tmp_path / "d.npy", array)
    with pytest.raises(dask_al.InputError, match=message):
        dask_al.ingest(tmp_path / "d.npy", tmp_path / "pool")
