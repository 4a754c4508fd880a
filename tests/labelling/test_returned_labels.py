"""Labels as R, databases and labelling tools send them back."""

import numpy as np
import pandas as pd
import pytest

import dask_al
from dask_al.core import classes
from dask_al.experiments.table_data import read_dataset
from dask_al.features.roles import Roles
from dask_al.tables.opening import open_table
from dask_al.tables.table import Dialect
from tests.support.helpers import write

FROM_R = '"id","x","label"\n"a",1,"ham"\n"b",2,NA\n"c",3,"spam"\n'
UNQUOTED = FROM_R.replace('"', "")
TWO = {"a": "ham", "c": "spam"}

# Each file, its labels, and the class that it is warned of.
FILES = {
    "write.csv": (FROM_R, TWO, None),
    "write.csv2": (FROM_R.replace(",", ";"), TWO, None),
    "numbers": (FROM_R.replace('"ham"', "0").replace('"spam"', "1"), {"a": "0", "c": "1"}, None),
    "logical": (FROM_R.replace('"ham"', "TRUE").replace('"spam"', "NA"), {"a": "TRUE"}, None),
    "bare header": (FROM_R.replace('"id","x","label"', "id,x,label"), TWO, None),
    "mysql": (FROM_R.replace("NA", "NULL"), TWO, None),
    "postgres": (UNQUOTED.replace(",", "\t").replace("NA", r"\N"), TWO, None),
    "real NA too": (FROM_R.replace("spam", "NA"), {"a": "ham", "c": "NA"}, "NA"),
    "readr's real NA": (UNQUOTED.replace("spam", '"NA"'), {"a": "ham", "c": "NA"}, "NA"),
    "all quoted": (FROM_R.replace("NA", '"NA"'), TWO | {"b": "NA"}, "NA"),
    "a word": (UNQUOTED.replace("NA", "None"), TWO | {"b": "None"}, "None"),
}
AMBIGUOUS = {
    "readr": UNQUOTED,
    "excel": UNQUOTED.replace("NA", "#N/A"),
    "numpy": UNQUOTED.replace("NA", "nan"),
    "one bare word": FROM_R.replace('"spam"', "spam"),
    "needed quotes": UNQUOTED.replace("ham", '"a, b"').replace("spam", ""),
}


def exported(pool):
    table = pool.export()
    return dict(zip(table.id, table.label, strict=True))


@pytest.fixture
def letters(tmp_path):
    return dask_al.ingest(pd.DataFrame({"id": [*"abc"], "x": range(3)}), tmp_path / "p", id="id")


@pytest.mark.parametrize("as_sheet", [False, True])
@pytest.mark.parametrize("way", FILES)
def test_a_mark_is_missing_where_the_file_shows_it(way, as_sheet, tmp_path, notes, request):
    text, labels, warned = FILES[way]
    source = write(tmp_path / "d.csv", text)
    if as_sheet:
        (pool := request.getfixturevalue("letters")).label(source)
    else:
        pool = dask_al.ingest(source, tmp_path / "p", id="id", label="label")
    assert exported(pool) == labels
    warnings = [message.split("'")[1] for message in notes.messages if "as a class" in message]
    assert warnings == ([warned] if warned else [])


@pytest.mark.parametrize("way", AMBIGUOUS)
def test_a_mark_that_may_be_a_class_is_refused(way, letters, tmp_path):
    source = write(tmp_path / "d.csv", AMBIGUOUS[way])
    question = r"line 3: is the label \S+ a class, or is the label missing"
    with pytest.raises(dask_al.InputError, match=question):
        letters.label(source)
    with pytest.raises(dask_al.InputError, match=question):
        dask_al.ingest(source, tmp_path / "new", id="id", label="label")
    assert exported(letters) == {}


@pytest.mark.parametrize("name", ["NA", "null", "N/A"])
def test_an_exported_class_that_looks_like_a_mark_is_read_back(name, letters, tmp_path):
    letters.label({"a": name, "b": "EU"})
    letters.export(out=tmp_path / "labels.csv")
    table = pd.DataFrame({"id": [*"abc"], "x": range(3)})
    (other := dask_al.ingest(table, tmp_path / "other", id="id")).label(tmp_path / "labels.csv")
    assert exported(other) == {"a": name, "b": "EU"}


def test_a_quoted_mark_far_down_keeps_its_row(tmp_path):
    text = "x,y\n" + "1,NA\n\n,\n2,NA\n" * 100_000 + '3,"NA"\n4,NA\n'
    pool = dask_al.ingest(write(tmp_path / "d.csv", text), tmp_path / "p", label="y")
    assert exported(pool) == {"200000": "NA"}


def test_a_mark_among_declared_classes(letters, tmp_path, notes):
    letters.set_costs(positive="spam", negative="ham", tau=0.5)
    with pytest.raises(dask_al.InputError, match="line 3: is the label NA a class"):
        letters.label(write(tmp_path / "d.csv", UNQUOTED))
    names = ["ham", "spam", "NA"]
    letters.set_costs({(t, p): 1 for t in names for p in names if t != p})
    assert letters.label(write(tmp_path / "r.csv", FROM_R)) == 2
    assert letters.label(tmp_path / "d.csv") == 1
    assert "counts as a class" not in notes.text


def test_a_mark_in_the_data_set_of_a_job(tmp_path, notes):
    def read(text):
        table = open_table(write(tmp_path / "d.csv", text), Dialect())
        return read_dataset(table, Roles("id", "label"), "none", Dialect())[0]

    with pytest.raises(dask_al.InputError, match="line 3: the label is blank"):
        read(FROM_R)
    assert read(UNQUOTED.replace("NA", '"NA"')).classes == ("NA", "ham", "spam")
    assert "'NA' counts as a class" in notes.text


def test_spelling_an_answer_does_not_go_through_all_classes(monkeypatch):
    normaliser, calls = (
        classes.LabelNormaliser([f"class {n}" for n in range(1000)], declared=True),
        [],
    )
    monkeypatch.setattr(classes, "loose", lambda name: calls.append(name) or name.lower())
    assert (normaliser("CLASS 7"), len(calls)) == ("class 7", 1)


@pytest.fixture
def numbered(tmp_path):
    """A pool whose ids are row numbers, and its filled sheet of six rows."""
    pool = dask_al.ingest(np.random.default_rng(0).normal(size=(500, 2)), tmp_path / "p")
    sheet = pool.ask(6, strategy="random").to_pandas()
    return pool, sheet.assign(label=[*"abcdef"])


@pytest.mark.parametrize(
    ("ids", "lines"),
    [(range(1, 7), 6), (range(6), 1), (range(9006, 9000, -1), 6), ([2, 5, 1, 3, 4, 6], 2), ("", 6)],
)
def test_a_renumbered_sheet_goes_by_its_refs(numbered, ids, lines, notes):
    pool, sheet = numbered
    assert pool.label(sheet.assign(id=ids)[:lines]) == lines
    assert exported(pool) == dict(zip(sheet.id[:lines], sheet.label, strict=False))
    assert ("renumbered" in notes.text) == bool(ids)


@pytest.mark.parametrize("released", [False, True])
@pytest.mark.parametrize("filled", [10, 3, 1])
def test_sorted_ids_are_not_taken_for_renumbered_ones(filled, released, tmp_path):
    pool = dask_al.ingest(np.arange(10.0)[:, None], tmp_path / "p")
    sheet = pool.ask(10, strategy="random").to_pandas().sort_values("id", ascending=False)
    if released:
        pool.release(sheet.id)
    with pytest.raises(dask_al.InputError, match="Were only some columns sorted"):
        pool.label(sheet.assign(id=range(10), label="a")[:filled])


def test_ids_that_were_typed_over_are_not_taken_for_renumbered_ones(numbered):
    pool, sheet = numbered
    for ids in ([1, *sheet.id[1:]], range(10, 490, 80), [1, 1, 2, 3, 4, 5]):
        with pytest.raises(dask_al.InputError, match="the line's ref belongs to"):
            pool.label(sheet.assign(id=ids))
    with pytest.raises(dask_al.InputError, match="the line's ref belongs to"):
        pool.label(sheet.assign(id=range(1, 7), ref=["", *sheet.ref[1:]]))


def test_answers_that_all_miss_the_pending_rows_get_a_warning(numbered, notes):
    pool, sheet = numbered
    others = sorted({*map(str, range(9))} - set(sheet.id))
    pool.label({sheet.id[0]: "a", others[0]: "b"})
    pool.label({others[0]: "a"}, correct=True)
    assert "None of these answers" not in notes.text
    pool.label(pd.DataFrame({"id": others[1:], "label": "a"}))
    assert "None of these answers is for a pending row, and 5 rows will stay" in notes.text


def test_ids_that_count_the_lines_and_miss_all_pending_rows_are_refused(numbered):
    pool, sheet = numbered
    counted = sheet[["label"]].assign(id=range(1, 7))
    with pytest.raises(dask_al.InputError, match="count the lines"):
        pool.label(counted)
    assert pool.label(counted, correct=True) == 6


def test_labels_by_the_users_own_numbering_are_refused(tmp_path):
    table = pd.DataFrame({"id": range(1, 7), "x": [3, 1, 4, 1, 5, 9]})
    labels = pd.Series([None, "a", "b", None, None, None])
    pool = dask_al.ingest(table[["x"]][::-1], tmp_path / "reversed")
    with pytest.raises(dask_al.InputError, match="not the index of the frame"):
        pool.label(labels)
    pool = dask_al.ingest(table, tmp_path / "with ids", id="id")
    with pytest.raises(dask_al.InputError, match="counts its rows"):
        pool.label(labels)
    assert pool.label(labels.set_axis(table.id)) == 2
    pool = dask_al.ingest(table, tmp_path / "without")
    with pytest.raises(dask_al.InputError, match="not those in its table's column 'id'"):
        pool.label(table.assign(label=labels))


def test_a_history_gives_only_the_labels_that_stand(letters, tmp_path):
    letters.label({"a": "ham", "b": "ham", "c": "ham"})
    letters.release(["a"], correct=True)
    letters.label({"b": "spam"}, correct=True)
    other = dask_al.ingest(pd.DataFrame({"id": [*"abc"], "x": range(3)}), tmp_path / "q", id="id")
    other.label(letters.export(history=True))
    assert exported(other) == {"b": "spam", "c": "ham"}


def test_every_worksheet_and_every_file_of_a_folder_is_read(letters, tmp_path):
    (folder := tmp_path / "answers").mkdir()
    with pd.ExcelWriter(folder / "team.xlsx") as book:
        for name, row_id in (("Ann", "a"), ("Bob", "b")):
            pd.DataFrame({"id": [row_id], "label": "ham"}).to_excel(
                book, sheet_name=name, index=False
            )
    pd.DataFrame({"id": ["c"], "label": "spam"}).to_parquet(folder / "export.parquet")
    assert letters.label(folder) == 3
