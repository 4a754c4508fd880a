"""A pool that is made again takes over the labels, the costs and the audit."""

from pathlib import Path

import pandas as pd
import pytest

import dask_al
from dask_al import InputError
from dask_al.labelling import overwriting
from tests.helpers import contents, write

ROLES = {"id": "claim", "keep": "note", "ignore": "truth"}


@pytest.fixture
def old(claims_pool, claims):
    truth = claims.set_index("claim").truth
    claims_pool.label(
        {"0001": "fraud" if truth["0001"] == "ok" else "ok"}, correct=True, labeller="al"
    )
    claims_pool.set_budget(300)
    claims_pool.set_settings(model="parzen")
    claims_pool.ask(3)
    claims_pool.label(truth[claims_pool.audit(80).ids[:75]])
    return claims_pool


def everything(pool):
    tables = [pool.export(history=True), pool.export(audit=True, history=True)]
    return pool.status(advice=False), [table.to_dict("list") for table in tables]


def test_rows_are_found_by_id_in_any_order(old, claims, tmp_path, monkeypatch):
    monkeypatch.setattr("dask_al.store.state._SNAPSHOT_EVERY", 1)
    new = dask_al.ingest(claims[::-1], tmp_path / "new", **ROLES)
    assert new.take_over(tmp_path / "claims") == 135
    new = dask_al.open_pool(tmp_path / "new")
    assert everything(new) == everything(old)
    assert new.evaluate()["cost"] == pytest.approx(old.evaluate()["cost"])
    with pytest.raises(InputError, match="another order"):
        new.audit(5)
    with pytest.raises(InputError, match="of its own"):
        new.take_over(old)


def test_overwriting_keeps_everything_and_the_audit_goes_on(old, claims, tmp_path):
    status, tables = everything(old)
    new = dask_al.ingest(
        claims.assign(extra=claims.age**2), tmp_path / "claims", overwrite=True, **ROLES
    )
    assert everything(new) == (status | {"features": 10}, tables)
    assert len(new.audit(20)) == 20
    assert [path.name for path in tmp_path.iterdir()] == ["claims"]
    dask_al.verify(tmp_path / "claims")
    with pytest.raises(InputError, match="was replaced"):
        old.status()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows[1:], {}, "lacks 1 row with a label.*'0000'"),
        (lambda rows: pd.concat([rows[:1].assign(claim="new"), rows]), {}, "does not begin"),
        (lambda rows: rows, {"label": "truth", "ignore": ()}, "must train nothing"),
        (lambda rows: rows[::-1], {"id": None, "ignore": ["truth", "claim"]}, "another value"),
        (lambda rows: rows.assign(age=["old", *rows.age[1:]]), {}, "age"),
    ],
)
def test_an_overwrite_that_would_lose_anything_changes_nothing(
    old, claims, tmp_path, change, options, message
):
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        dask_al.ingest(change(claims), tmp_path / "claims", overwrite=True, **ROLES | options)
    assert contents(tmp_path) == before


def test_without_ids_the_columns_must_confirm_the_rows(claims, tmp_path):
    for columns in (["amount", "city"], ["amount", "age", "day"], ["age", "day", "member"]):
        pool = dask_al.ingest(
            claims[columns],
            tmp_path / "p",
            overwrite=True,
            scale="minmax" if "age" in columns else None,
        )
        pool.label(claims.truth[:9])
    assert len(pool.export(history=True)) == 9
    with pytest.raises(InputError, match="share no column"):
        dask_al.ingest(claims[["amount"]], tmp_path / "p", overwrite=True)


def test_a_tables_label_replaces_a_tables_but_no_persons(tmp_path):
    def rebuilt(labels):
        table = pd.DataFrame({"x": [1, 2, 3, 4], "y": labels})
        return dask_al.ingest(table, tmp_path / "p", label="y", overwrite=True)

    rebuilt(["a", "a", "a", None]).label({1: "b", 3: "b"}, correct=True)
    for _ in range(2):
        pool = rebuilt(["b", "a", None, None])
    assert pool.export().set_index("id").label.to_dict() == {"0": "b", "1": "b", "2": "a", "3": "b"}
    assert pool.status(advice=False)["spent"] == 1


def test_only_a_pool_without_other_files_is_overwritten(old, claims, tmp_path):
    write(tmp_path / "claims" / "sheet.csv", "mine")
    (tmp_path / "mine").mkdir()
    write(tmp_path / "mine" / "notes.txt", "mine")
    before = contents(tmp_path)
    for name, message in (("claims", "would delete 'sheet.csv'"), ("mine", "not a dask-al pool")):
        with pytest.raises(InputError, match=message):
            dask_al.ingest(claims, tmp_path / name, overwrite=True, **ROLES)
    assert contents(tmp_path) == before


def test_a_label_that_arrives_during_an_overwrite_is_kept(old, claims, tmp_path, monkeypatch):
    take_over = overwriting.take_over
    monkeypatch.setattr(
        overwriting,
        "take_over",
        lambda *pools: (
            take_over(*pools),
            old.label({"0002": "fraud"}, correct=True, comment="late"),
        ),
    )
    with pytest.raises(InputError, match="while it was rebuilt"):
        dask_al.ingest(claims, tmp_path / "claims", overwrite=True, **ROLES)
    assert "late" in dask_al.open_pool(tmp_path / "claims").export().comment.tolist()


def test_a_pool_that_a_kill_left_aside_is_not_forgotten(old, claims, tmp_path):
    Path(tmp_path / "claims").rename(tmp_path / "claims.overwritten")
    with pytest.raises(InputError, match="interrupted"):
        dask_al.ingest(claims, tmp_path / "claims", overwrite=True, **ROLES)


def test_other_ids_go_by_position_and_wait_for_open_sheets(claims, tmp_path, notes):
    table = claims[["amount"]].assign(up=range(400), down=range(399, -1, -1))
    pool = dask_al.ingest(table, tmp_path / "p", id="up", ignore="down")
    pool.label({0: "a", 1: "b"})
    pool.ask(2)
    with pytest.raises(InputError, match="would land on the wrong ones"):
        dask_al.ingest(table, tmp_path / "p", id="down", ignore="up", overwrite=True)
    pool.release(pending=True)
    pool = dask_al.ingest(table, tmp_path / "p", id="down", ignore="up", overwrite=True)
    assert pool.export().id.tolist() == ["399", "398"]
    assert "Do not send any earlier sheet" in notes.text
    dask_al.ingest(
        table.assign(down=table.up), tmp_path / "p", id="down", ignore="up", overwrite=True
    )
    assert "No column confirms" in notes.text


def test_a_withdrawal_and_a_new_name_outlast_the_tables_labels(claims, tmp_path):
    table = claims[["amount", "age"]].assign(y=claims.truth[:30])
    pool = dask_al.ingest(table, tmp_path / "p", label="y")
    pool.release([3], correct=True)
    pool.set_costs({"bad": 5, "good": 1}, rename={"fraud": "bad", "ok": "good"})
    pool.set_settings(bandwidth=[1, 1, 1])
    before = pool.export()
    pool = dask_al.ingest(table, tmp_path / "p", label="y", ignore="age", overwrite=True)
    assert pool.export().equals(before)
    assert len(pool.ask(1)) == 1
