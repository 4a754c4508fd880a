"""Several labellers: their names, skips and conflicts, and classes that get other names."""

import pandas as pd
import pytest

import dask_al
from dask_al import InputError
from tests.support.helpers import contents, write


def rows_of(table):
    return table.drop(columns="time").to_numpy().tolist()


def test_a_label_records_who_gave_it_and_a_comment(pool, tmp_path):
    pool.label({"r9": "ham"})
    assert list(pool.export()) == ["id", "label", "time"]
    file = write(
        tmp_path / "a.csv",
        "id,label,Labeller,comment\nr1,ham,,'=odd\nr2,spam,bo,\nr2,SPAM,cy,sure\n",
    )
    assert pool.label(file, labeller="al") == 2
    assert pool.label({"r1": "ham"}, labeller="di") == 0
    before = contents(tmp_path / "pool")
    assert pool.label(file, labeller="al") == 0
    assert contents(tmp_path / "pool") == before
    expected = [
        ["r9", "ham", "", ""],
        ["r2", "spam", "bo; cy", "sure"],
        ["r1", "ham", "al; di", "=odd"],
    ]
    assert rows_of(dask_al.open_pool(tmp_path / "pool").export()) == expected
    for _ in range(2):
        pool.export(tmp_path / "labels.csv")


def test_a_kept_column_is_not_taken_for_the_comment(frame, tmp_path, notes):
    table = frame.rename(columns={"truth": "comment"})
    pool = dask_al.ingest(table, tmp_path / "p", id="id", keep="comment")
    sheet = pool.ask(2).to_pandas().assign(label="ham")
    pool.label(sheet[:1])
    assert list(pool.export()) == ["id", "label", "time"]
    pool.label(sheet[1:].assign(comment_="mine"))
    assert pool.export().comment_.tolist() == ["", "mine"]


@pytest.mark.parametrize("name", ["comment", "annotator"])
def test_a_remark_is_stored_though_the_table_has_such_a_column(frame, tmp_path, name):
    table = frame.rename(columns={"truth": name.title()})
    pool = dask_al.ingest(table, tmp_path / "p", id="id", ignore=name.title())
    pool.label(table[:2].assign(label="ham"))  # here it is the table's own
    assert list(pool.export()) == ["id", "label", "time"]
    pool.label(pool.ask(2).to_pandas().assign(label="ham", **{name: "mine"}))
    assert rows_of(pool.export())[-1].count("mine") == 1


def test_a_question_mark_or_skip_skips_the_row_unless_someone_knows(pool):
    pool.label({"r4": "ham"})
    answers = pd.DataFrame(
        {"id": ["r1", "r2", "r3", "r3", "r4"], "label": ["?", "Skip", "?", "ham", "?"]}
    )
    assert pool.label(answers) == 1
    status = pool.status(advice=False)
    assert (status["labelled"], status["skipped"]) == (2, 2)
    pool.ask(3)
    assert pool.release(skipped=True) == 2
    status = pool.status(advice=False)
    assert (status["pending"], status["skipped"]) == (3, 0)


def test_a_class_may_be_called_skip(pool):
    pool.set_costs({"skip": 1, "play": 2})
    assert pool.label({"r1": "skip", "r2": "?"}) == 1
    assert rows_of(pool.export()) == [["r1", "skip"]]


def test_all_conflicts_are_listed_at_once(pool, tmp_path, notes):
    pool.label(dict.fromkeys([f"r{row}" for row in range(110)], "ham"), labeller="al")
    lines = [f"r{row},spam,al" for row in range(110)] + [
        "r115,ham,bo",
        "r115,spam,bo",
        "r116,ham,cy",
    ]
    file = write(tmp_path / "a.csv", "\n".join(["id,label,annotator", *lines]))
    before = contents(tmp_path / "pool")
    with pytest.raises(InputError, match="Found 111 conflicts") as caught:
        pool.label(file)
    assert str(caught.value).count("labelled 'ham' by 'al'. To change it to 'spam' by 'al'") == 110
    assert "'r115' is repeated, with another label: 'ham' by 'bo' against 'spam' by 'bo'" in str(
        caught.value
    )
    assert contents(tmp_path / "pool") == before
    assert pool.label(file, ignore_conflicts=True) == 1
    assert "Left out 111 conflicts" in notes.text


@pytest.fixture
def three(pool):
    costs = pd.DataFrame([[0, 1, 2], [3, 0, 4], [5, 6, 0]], [*"abc"], [*"abc"])
    pool.set_costs(costs.rename_axis(columns="predicted"))
    pool.label({"r0": "a", "r1": "b", "r2": "c"}, labeller="al")
    pool.label({pool.audit(1).ids[0]: "c"})
    return pool


def costs_of(pool):
    return {e["truth"] + e["predicted"]: e["cost"] for e in pool.status(advice=False)["costs"]}


def test_two_classes_can_swap_their_names(three):
    before = three.predict()
    three.set_costs(rename={"a": "c", "c": "a"})
    assert costs_of(three) == {"cb": 1, "ca": 2, "bc": 3, "ba": 4, "ac": 5, "ab": 6}
    assert three.predict().p_c.to_numpy() == pytest.approx(before.p_a, abs=1e-6)
    assert three.export(audit=True).label.tolist() == ["a"]
    assert set(three.export().labeller) == {"al"}


def test_a_class_that_another_merges_into_keeps_its_costs(three):
    three.set_costs(rename={"c": "b"})
    assert costs_of(three) == {"ab": 1, "ba": 3}
    assert three.status()["classes"] == {"a": 1, "b": 2}
    assert three.export(history=True).label.tolist() == [*"abcb"]


def test_a_new_class_from_two_with_unequal_costs_needs_costs(three, tmp_path):
    before = contents(tmp_path / "pool")
    for rename, message in [
        ({"b": "d", "c": "d"}, "differ"),
        ({"x": "a"}, "Unknown class"),
        ({"b": "A"}, "Spell"),
        ({"b": ""}, "blank"),
    ]:
        with pytest.raises(InputError, match=message):
            three.set_costs(rename=rename)
    assert contents(tmp_path / "pool") == before
    three.set_costs({"a": 1, "d": 7}, rename={"b": "d", "c": "d"})
    assert costs_of(three) == {"ad": 1, "da": 7}


def test_classes_are_renamed_without_costs(tmp_path, frame):
    pool = dask_al.ingest(frame, tmp_path / "p", id="id", label="truth")
    pool.set_costs(rename={"ham": "good"})
    status = pool.status(advice=False)
    assert (list(status["classes"]), status["costs"], status["spent"]) == (["good", "spam"], [], 0)


def test_a_pool_and_a_sheet_have_readable_reprs(claims_pool, claims, tmp_path):
    sheet = claims_pool.ask(2, show="city")
    assert "400 rows: 8 features, 60 labelled ('fraud': " in repr(claims_pool)
    assert repr(sheet).splitlines()[1].split()[:5] == ["id", "score", "label", "note", "city"]
    assert len(repr(claims_pool.ask(200)).splitlines()) < 40
    marked = dask_al.ingest(claims[["amount"]].assign(note="<b>"), tmp_path / "p", keep="note")
    assert "<td>&lt;b&gt;</td>" in marked.ask(1)._repr_html_()


def test_a_folder_of_unlike_files_is_compared(pool, tmp_path):
    (folder := tmp_path / "answers").mkdir()
    write(folder / "al.csv", "id,label,comment\nr1,ham,sure\nr2,ham,\n")
    write(folder / "bo.csv", "Label;ID\nspam;r1\n")
    write(folder / "cy.csv", "id,label\nr3,spam\n")
    with pytest.raises(InputError, match=r"bo.csv, line 2: .* The first is in .*al.csv, line 2"):
        pool.label(folder)
    assert pool.label(folder, ignore_conflicts=True) == 2
