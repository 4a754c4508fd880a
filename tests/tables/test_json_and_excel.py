import datetime as dt
import gzip
import subprocess

import openpyxl
import pandas as pd
import pytest
import xarray as xr

import dask_al
from tests.support.helpers import write
from tests.support.sources import columns, stored

LINES = """\
{"id": 12345678901234567891, "age": 30, "place": {"city": "Oslo"}, "member": true}

{"member": false, "id": "007", "age": null, "place": {"city": "K\\u00f6ln"}}
{"id": 7, "age": 5e1, "place": {"city": "Oslo"}, "member": true, "late": 1.500}
"""
IDS = ["007", "=1+1", "1e3", "12345678901234567891", "2024-01-31", "TRUE"]


@pytest.mark.parametrize("name", ["t.jsonl", "t.NDJSON", "t.json", "t.jsonl.gz"])
@pytest.mark.parametrize("saved", [LINES, "\ufeff" + LINES.replace("\n", "\r\n").rstrip()])
def test_json_lines(name, saved, tmp_path):
    path = write(tmp_path / name, gzip.compress(saved.encode()) if "gz" in name else saved)
    assert stored(tmp_path, path, id="id").id.values.tolist() == [IDS[3], "007", "7"]
    found = columns(tmp_path, path, id="id")
    assert (found["age"], found["age=missing"]) == ([30, 40, 50], [0, 1, 0])
    assert (found["place.city=Köln"], found["member"]) == ([0, 1, 0], [1, 0, 1])
    assert found["late=missing"] == [1, 1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a": 2\n', "line 2: this is not one JSON object"),
        ('[{"a": 1}, {"a": 2}]', "line 1: this is not one JSON object.*lines=True"),
        ('{"a": 1}\n\n{"a": "5 kg"}\n', "line 3: column 'a' holds '5 kg'"),
        ('{"a": 1}\n{"a": 2, "a": 3}\n', "line 2: .*'a' twice"),
        ('{"a": {"b": 1}, "a.b": 2}\n{}', r"line 1: .*'a\.b' twice"),
        ('{"a": {"0": 1, "1": 5}, "b": {"0": 2, "1": 7}}', "lines=True"),
        ("[" * 100_000, "nested too deeply"),
        ("\n \n", "has no rows"),
    ],
    ids=range(8),
)
def test_faulty_json_lines_are_named(text, message, tmp_path):
    with pytest.raises(dask_al.InputError, match=message):
        stored(tmp_path, write(tmp_path / "t.json", text))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for row in rows:
            sheet.append(row)
    book.active = len(sheets) - 1
    book.save(path)
    return path


def test_a_worksheet_as_people_keep_it(tmp_path, notes):
    rows = [
        ["Claims of 2024"],
        [],
        ["ID", "Amount", "Day", "Member"],
        [1, 1.234, dt.date(2024, 1, 31), True],
        [],
        ["007", None, dt.datetime(2024, 2, 1, 12), False],
        [3.0, "2.766", dt.date(2024, 2, 3), True],
    ]
    path = workbook(tmp_path / "t.xlsx", hidden=[["x"], [1]], empty=[], cover=[["y"]], claims=rows)
    assert stored(tmp_path, path, id="id").id.values.tolist() == ["1", "007", "3"]
    found = columns(tmp_path, path, id="id")
    assert found["Amount"] == pytest.approx([1.234, 2, 2.766])
    assert [day - found["Day"][0] for day in found["Day"]] == [0, 1.5, 3]
    assert found["Member"] == [1, 0, 1]
    assert "only the worksheet 'claims' is read, not 'cover'" in notes.text


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["a", "b"], [1, 2], [3, "=A3*2"]], "row 3: the formula in B3 has no stored value"),
        ([["a", "b"], [1, 2], [3, "#DIV/0!"]], "row 3: B3 holds the error #DIV/0!"),
        ([["a", "b"], ["#REF!", 2], ["#REF!", 3]], "row 2: A2 holds the error #REF!"),
        ([["a", "b"], ["x", 2], ["x", 3], ["Total", 5], ["A note"]], "row 4: .* row of totals"),
        ([["a", "b", "c"], ["x", 2, 1], ["x", 3, 2], ["A note"]], "row 4: only the first cell"),
        ([["a", "b"], ["x", 2], ["x", 3], ["Total", 5]], "row 4: this looks like a row of totals"),
        ([], "is empty"),
    ],
)
def test_a_faulty_worksheet_is_named(rows, message, tmp_path):
    with pytest.raises(dask_al.InputError, match=message):
        stored(tmp_path, workbook(tmp_path / "t.xlsx", sheet=rows))


def test_a_merged_cell_holds_for_all_its_rows_and_a_long_id_keeps_its_digits(tmp_path):
    rows = [["id", "budget"], [1.23456789012345e18, 100], [2], [3], [4, 900], [5], [6, 5], [7]]
    book = openpyxl.load_workbook(path := workbook(tmp_path / "t.xlsx", sheet=rows))
    for cells in ("B2:B4", "B5:B6"):
        book.active.merge_cells(cells)
    book.save(path)
    pool = stored(tmp_path, path, id="id")
    assert pool.id.values[0] == "1234567890123450000"
    assert pool.features.values[:6, 0].tolist() == [100, 100, 100, 900, 900, 5]
    assert pool.features.values[:, 1].tolist() == [0] * 6 + [1]  # which flags a missing value


def test_files_of_json_lines_may_lack_keys_or_rows(tmp_path):
    (tmp_path / "parts").mkdir()
    texts = ['{"a": 1}', "", '{"b": 4, "a": 2, "v": [1, 2]}\n{"b": 6, "a": 3}', '{"a": 4}']
    for number, text in enumerate(texts):
        write(tmp_path / f"parts/part-{number}.jsonl", text)
    whole = write(tmp_path / "whole.jsonl", "\n".join(texts))
    assert columns(tmp_path, tmp_path / "parts") == columns(tmp_path, whole)


def test_empty_objects_null_objects_and_half_an_emoji(tmp_path):
    first = write(tmp_path / "a.jsonl", '{"u": {"age": 1}, "t": "a"}\n{"u": {"age": 3}, "t": "b"}')
    later = write(tmp_path / "b.jsonl", '{}\n{"u": null}\n{"u": {"age": 5}, "t": "x\\ud83d"}')
    dask_al.ingest(first, tmp_path / "p", keep="t", scale="none")
    dask_al.ingest(later, tmp_path / "p", append=True)
    pool = xr.open_zarr(tmp_path / "p", consolidated=False)
    assert pool.features.values[:, 0].tolist() == [1, 3, 2, 2, 5]
    assert pool.kept.values[-1, 0] == "x?"


def test_a_file_that_is_no_workbook_is_named(tmp_path):
    with pytest.raises(dask_al.InputError, match=r"Cannot read .* as an Excel workbook"):
        stored(tmp_path, write(tmp_path / "t.xlsx", "a,b\n1,2\n"))


@pytest.fixture
def filled(tmp_path):
    """A pool, and its sheet in which every row but the last has the label `l` and then its id."""
    table = pd.DataFrame({"id": IDS, "x": range(6), "note": ["=2+2", "a\x07b", *"cdef"]})
    pool = dask_al.ingest(table, tmp_path / "p", id="id", keep="note")
    (sheet := pool.ask(6)).save(path := tmp_path / "sheet.xlsx")
    book = openpyxl.load_workbook(path)
    assert [cell.value for cell in book.active["A"]] == ["id", *sheet.ids]
    assert all(cell.data_type != "f" for row in book.active for cell in row)
    for row in book.active["A2:C6"]:
        row[2].value = f"l{row[0].value}"
    book.save(path)
    return pool, path, {row: f"l{row}" for row in sheet.ids[:5]}


def labels_of(pool):
    return dict(pool.export()[["id", "label"]].values.tolist())


def test_a_sheet_goes_out_and_comes_back(filled):
    pool, path, expected = filled
    assert pool.label(path) == 5
    assert (labels_of(pool), pool.status()["pending"]) == (expected, 1)
    with pytest.raises(dask_al.InputError, match="may hold answers"):
        pool.ask(1).save(path)


@pytest.mark.office
def test_a_sheet_survives_libreoffice(filled, tmp_path):
    pool, path, expected = filled
    source = workbook(tmp_path / "t.xlsx", sheet=[["a", "b"], [1, "=A2*2"], [3, '=IF(A3>1,"",0)']])
    office = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    options = ["--convert-to", "xlsx", "--outdir", tmp_path / "saved"]
    subprocess.run([*office, *options, path, source], check=True, timeout=200)
    pool.label(tmp_path / "saved/sheet.xlsx")
    assert labels_of(pool) == expected
    assert columns(tmp_path, tmp_path / "saved/t.xlsx")["b=missing"] == [0, 1]


def test_outputs_and_costs_as_workbooks(filled, tmp_path):
    pool = filled[0]
    costs = [["truth", "predicted", "cost"], ["a", "b", 1.125], ["b", "a", 9]]
    pool.set_costs(workbook(tmp_path / "costs.xlsx", costs=costs))
    assert [pair["cost"] for pair in pool.status()["costs"]] == [1.125, 9]
    pool.label({IDS[0]: "a", IDS[1]: "b"})
    pool.predict(out=tmp_path / "out.xlsx")
    found = pd.read_excel(tmp_path / "out.xlsx", dtype={"id": str})
    assert found.id.tolist() == IDS
    assert found.p_a.tolist() == pytest.approx(pool.predict().p_a.tolist())
    with pytest.raises(dask_al.InputError, match=r"may hold more than dask-al wrote.*--force"):
        pool.predict(out=tmp_path / "out.xlsx")
