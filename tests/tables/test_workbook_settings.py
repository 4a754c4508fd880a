"""What a workbook says about its own cells, as XlsxWriter writes it."""

import zipfile
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import dask_al
from dask_al import InputError
from dask_al.tables import worksheets
from tests.support.sources import columns, stored


@contextmanager
def worksheet(path, *rows):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        yield book, sheet


def test_a_formula_with_a_placeholder_is_refused_and_one_with_a_value_is_read(tmp_path):
    with worksheet(path := tmp_path / "t.xlsx", ["x", "y"], [1, "=A2*2"], [2, 4]):
        pass
    with pytest.raises(InputError, match="the formula in B2 has no stored value"):
        stored(tmp_path, path)
    with worksheet(path, ["x", "y"], [1], [2, 0]) as (_, sheet):
        sheet.write_formula("B2", "=A2*2", None, 2)
    assert columns(tmp_path, path)["y"] == [2, 0]


@pytest.mark.parametrize("formula", ["SUBTOTAL(109,A2:A3)", "SUM(A2:A3)"])
def test_a_row_of_totals_is_refused_and_a_running_total_is_not(formula, tmp_path):
    with worksheet(path := tmp_path / "t.xlsx", ["x"], [1], [2]) as (_, sheet):
        sheet.write_formula("A4", formula, None, 3)
    with pytest.raises(InputError, match="A4 makes this a row of totals"):
        stored(tmp_path, path)
    with worksheet(path, ["x", "so far"], [1, 1], [2]) as (_, sheet):
        sheet.write_formula("B3", formula, None, 3)
    assert columns(tmp_path, path)["so far"] == [1, 3]


def test_escapes_in_text_are_decoded_once(tmp_path):
    texts = ["ok\r", "ok", "a_x000D_b", "ax005F_1"]
    with worksheet(path := tmp_path / "t.xlsx", ["x", "y"], *enumerate(texts)):
        pass
    labels = dask_al.ingest(path, tmp_path / "p", label="y").export().label
    assert labels.tolist() == ["ok", *texts[1:]]


def test_hours_past_a_day_are_a_duration_and_an_east_asian_format_is_a_date(tmp_path):
    with worksheet(path := tmp_path / "t.xlsx", ["took", "day"]) as (book, sheet):
        for row, (days, date) in enumerate([(0.25, 45322), (1.5, 45323), (60.5, 45324)], 1):
            sheet.write(row, 0, days, book.add_format({"num_format": "h:mm"}))
            sheet.write(row, 1, date, book.add_format({"num_format": 31}))
    pool = stored(tmp_path, path, keep="day")
    assert pool.features.values[:, 0].tolist() == [0.25, 1.5, 60.5]
    assert pool.kept.values[0, 0] == "2024-01-31"


def test_formatted_empty_cells_far_to_the_right_are_never_made(tmp_path):
    with worksheet(path := tmp_path / "t.xlsx", ["x"], *([n] for n in range(50))) as (book, sheet):
        for row in range(60):
            sheet.write_blank(row, 16_383, None, book.add_format({"bold": True}))
    assert columns(tmp_path, path) == {"x": list(range(50))}
    with worksheets.opened(dask_al.storage.user_files.find_file(path)) as book:
        assert max(len(cells) for _, cells in book.rows("Sheet1")) == 1


def test_worksheets_with_the_same_columns_are_refused_as_a_source(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        for month in ("Jan", "Feb"):
            pd.DataFrame({"x": [1, 2]}).to_excel(book, sheet_name=month, index=False)
    with pytest.raises(InputError, match="'Jan', 'Feb' have the same columns"):
        stored(tmp_path, path)


def test_a_saved_sheet_is_valid_xml_within_excels_limit(tmp_path):
    table = pd.DataFrame({"x": [1, 2, 3], "note": ["a\ufffe\uffff", "😀" * 20_000, "a_x000D_"]})
    dask_al.ingest(table, tmp_path / "p", keep="note").ask(3).save(path := tmp_path / "s.xlsx")
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            ElementTree.fromstring(archive.read(name))
    others = ["id", "score", "label", "prediction", "nearby", "gain", "ref"]
    notes = stored(tmp_path, path, keep="note", ignore=others).kept.values[:, 0]
    assert sorted(notes) == ["a_x000D_", "a\ufffd\ufffd", "😀" * 16_383]


@pytest.mark.parametrize("work", ["predict", "score", "new rows"])
def test_too_many_rows_for_a_worksheet_are_refused_before_any_work(work, tmp_path, monkeypatch):
    rows = np.arange(30.0)[:, None]
    pool = dask_al.ingest(rows, tmp_path / "p")
    pool.label({0: "a", 29: "b"})
    monkeypatch.setattr("dask_al.sheets.export._WORKSHEET_ROWS", 20)
    monkeypatch.setattr("dask_al.query.predict.Predictor.__call__", None)
    monkeypatch.setattr("dask_al.query.scoring.ChunkScorer.scores", None)
    command = pool.score if work == "score" else pool.predict
    with pytest.raises(InputError, match="A worksheet holds 20 rows"):
        command(*[rows] * (work == "new rows"), out=tmp_path / "out.xlsx")
    assert not (tmp_path / "out.xlsx").exists()
