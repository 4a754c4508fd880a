"""Users' text stays text in a spreadsheet, whichever separator it expects."""

import csv
import io
import re
import subprocess
from itertools import product

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dask_al
from dask_al.sheets.export import open_output
from dask_al.sheets.formulas import csv_line, escaped, unescaped
from tests.support.helpers import records, write

TEXTS = ["a;=1+1;", "b,=1+1,", 'g;"=1+1";', "h; =1+1;=1+1", "i;'=1+1"]


@pytest.fixture
def odd(tmp_path):
    table = pd.DataFrame({"id": TEXTS, "x": range(len(TEXTS)), "n;=1+1;": "c\t=1+1\td\n=1+1\ne"})
    return dask_al.ingest(table, tmp_path / "p", id="id", keep="n;=1+1;")


@pytest.fixture
def files(odd, tmp_path):
    found = [write(tmp_path / "sheet.csv", odd.ask(5, strategy="random").to_csv())]
    odd.label(dict(zip(TEXTS, TEXTS, strict=True)))
    for suffix in ("csv", "tsv"):
        found += [tmp_path / f"labels-{suffix}.{suffix}", tmp_path / f"all-{suffix}.{suffix}"]
        odd.export(found[-2])
        odd.predict(out=found[-1], model="parzen")
    return found


def test_no_separator_makes_a_formula(files):
    for file, separator in product(files, ",;\t"):
        lines = csv.reader(io.StringIO(file.read_text()), delimiter=separator)
        assert [cell for line in lines for cell in line if cell.strip().startswith("=")] == []


def test_a_sheet_and_an_export_come_back_unchanged(odd, tmp_path):
    sheet = pd.DataFrame(records(odd.ask(5, strategy="random").to_csv()))
    sheet.assign(label=sheet.id).to_csv(path := tmp_path / "sheet.csv", index=False)
    assert odd.label(path) == 5
    assert sorted(odd.export().label) == sorted(odd.export().id) == TEXTS
    for _ in range(2):
        odd.export(path := tmp_path / "labels.tsv")
    assert odd.label(path) == 0


@given(st.text("=+-@'\" ,;\t\r\na1(", min_size=1, max_size=8))
def test_both_writers_agree_and_can_be_undone(text):
    output = open_output(file := io.BytesIO(), None, False)
    output.write([output.prepare(0, {"id": [text]})])
    for written in (file.getvalue().decode(), "id\n" + csv_line([text])):
        _, (cell,) = csv.reader(io.StringIO(written, newline=""))
        assert (cell, unescaped(cell)) == (escaped(text), text)


def test_harmless_text_is_left_alone():
    for text in ["-7", "@ada", "a;b", "x=1, y=2", "3, -4", "it's, 'quoted'"]:
        assert escaped(text) == text


@pytest.mark.office
@pytest.mark.parametrize("separators", ["44", "59", "9", "44/59/9"])
def test_libreoffice_runs_no_formula(files, tmp_path, separators):
    """The control shows that quotes alone would not do."""
    control = write(tmp_path / "control.csv", '1,"a;=1+1;","b\t=1+1\t",=1+1\n')
    office = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    options = [f"--infilter=CSV:{separators},34,76", "--convert-to", "fods", "--outdir", tmp_path]
    subprocess.run([*office, *options, control, *files], check=True, timeout=200)
    counts = [
        len(re.findall("table:formula=", file.with_suffix(".fods").read_text()))
        for file in (control, *files)
    ]
    assert counts == [1, 0, 0, 0, 0, 0]
