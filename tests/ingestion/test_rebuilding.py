"""A pool that is made again takes over the labels, the costs and the audit."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dask_al
from dask_al import InputError
from dask_al.storage import log
from tests.support.helpers import contents, write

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


def test_an_overwrite_deletes_the_old_arrays_and_nothing_of_the_users(old, claims, tmp_path):
    path = tmp_path / "claims"
    sheet = write(path / "sheet.csv", "mine")
    (path / "price").mkdir()
    (tmp_path / "mine").mkdir()
    write(tmp_path / "mine" / "notes.txt", "mine")
    before = contents(tmp_path)
    for name, message in (("claims", "would delete 'price'"), ("mine", "not a dask-al pool")):
        with pytest.raises(InputError, match=message):
            dask_al.ingest(claims, tmp_path / name, overwrite=True, price="amount", **ROLES)
    assert contents(tmp_path) == before
    (path / "price").rmdir()
    dask_al.ingest(claims, path, overwrite=True, id="claim", ignore=["truth", "note"])
    assert sheet.read_text() == "mine"
    sheet.unlink()
    assert {"kept", "column"}.isdisjoint(xr.open_zarr(path, consolidated=False).variables)
    assert [file.name for file in (path / "features/c").iterdir()] == ["0"]
    assert not list((path / "log/staged").iterdir())


def before_the_next_entry(monkeypatch, action):
    def overtaken(*arguments, real=log.append):
        monkeypatch.setattr(log, "append", real)
        action()
        return real(*arguments)

    monkeypatch.setattr(log, "append", overtaken)


def test_a_label_that_arrives_during_an_overwrite_is_kept(old, claims, tmp_path, monkeypatch):
    before_the_next_entry(
        monkeypatch, lambda: old.label({"0002": "fraud"}, correct=True, comment="late")
    )
    new = dask_al.ingest(claims[::-1], tmp_path / "claims", overwrite=True, **ROLES)
    assert new.export().set_index("id").comment["0002"] == "late"


@pytest.mark.parametrize("command", ["ask", "audit"])
def test_a_sheet_that_is_ready_after_an_overwrite_is_not_stored(
    command, old, claims, tmp_path, monkeypatch
):
    status, path = old.status(advice=False), tmp_path / "claims"
    before_the_next_entry(
        monkeypatch, lambda: dask_al.ingest(claims, path, overwrite=True, **ROLES)
    )
    with pytest.raises(InputError, match="was replaced"):
        getattr(old, command)(3)
    assert dask_al.open_pool(path).status(advice=False) == status
    assert dask_al.verify(path)


@pytest.mark.parametrize("anew", [False, True])
@pytest.mark.parametrize("width", ["same", "other"])
@pytest.mark.parametrize("command", ["ask", "predict", "score", "fit", "evaluate"])
def test_nothing_is_computed_from_two_pools(
    command, width, anew, old, claims, tmp_path, monkeypatch
):
    path = tmp_path / "claims"
    table = claims[::-1] if width == "same" else claims.drop(columns="age")

    def replacing(*arguments):
        monkeypatch.undo()
        if anew:
            shutil.rmtree(path)
        dask_al.ingest(table, path, overwrite=True, chunk_rows=150, **ROLES)
        return old._pool.take(arguments[1])

    monkeypatch.setattr("dask_al.engine.stored_pool.StoredPool.take", replacing)
    with pytest.raises(InputError, match="was replaced"):
        getattr(old, command)()
    assert dask_al.verify(path)


@pytest.mark.slow
def test_after_a_kill_at_any_step_the_next_command_finds_all(old, claims, tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def dying(real):
        def call(*arguments, **options):
            calls.append(real)
            if len(calls) > step:
                raise Killed
            return real(*arguments, **options)

        return call

    expected, outcomes, table = everything(old), set(), claims.assign(extra=claims.age**2)
    for step in range(0, 1000, 2):
        path, calls = shutil.copytree(tmp_path / "claims", tmp_path / str(step) / "pool"), []
        with monkeypatch.context() as patch:
            for name in ("rename", "replace", "link", "unlink", "rmdir"):
                patch.setattr(os, name, dying(getattr(os, name)))
            try:
                dask_al.ingest(table, path, overwrite=True, **ROLES)
                break
            except Killed:
                pass
        status, tables = everything(dask_al.open_pool(path))
        assert (status | {"features": expected[0]["features"]}, tables) == expected
        assert dask_al.verify(path)
        assert list(path.parent.iterdir()) == [path]
        outcomes.add(status["features"])
    assert outcomes == {8, 10}


def test_a_pool_that_release_0_4_left_aside_comes_back(old, tmp_path):
    expected = everything(old)
    (tmp_path / "claims").rename(tmp_path / "claims.overwritten")
    assert everything(dask_al.open_pool(tmp_path / "claims")) == expected


@pytest.fixture
def numbered():
    generator = np.random.default_rng(0)
    columns = {"amount": generator.lognormal(size=1000), "flag": generator.random(1000) < 0.04}
    return pd.DataFrame({"id": range(1000), **columns, "site": "A", "line": range(1000)})


RENUMBERED = {
    "sorted": lambda table: table.sort_values("amount"),
    "sorted and renamed": lambda table: table.sort_values("amount").rename(columns={"amount": "a"}),
    "only the last rows move": lambda table: pd.concat([table.drop(990), table[990:991]]),
    "nothing shared": lambda table: table.sort_values("amount")[["amount"]].add_prefix("new"),
}


@pytest.mark.parametrize("form", ["{}", "2024-{:04}", None])
@pytest.mark.parametrize("change", RENUMBERED)
def test_labels_never_follow_a_running_number_to_other_rows(change, form, numbered, tmp_path):
    def ingest(table):
        table = table.assign(id=[(form or "{}").format(n) for n in range(1000)], line=range(1000))
        roles = {"id": "id"} if form else {"ignore": "id"}
        return dask_al.ingest(table, tmp_path / "p", overwrite=True, **roles)

    pool = ingest(numbered)
    pool.label({(form or "{}").format(n): "a" for n in range(4, 1000, 5)})
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"another value|share no column"):
        ingest(RENUMBERED[change](numbered))
    assert contents(tmp_path) == before


def test_a_column_may_change_where_the_others_or_the_ids_tell_the_row(numbered, tmp_path):
    dask_al.ingest(numbered, tmp_path / "p", id="id").label(dict.fromkeys(range(200), "a"))
    changed = numbered.assign(flag=~numbered.flag)
    assert len(dask_al.ingest(changed, tmp_path / "p", id="id", overwrite=True).export()) == 200
    named = numbered[["amount"]].assign(id=[f"{n * 7919 % 99991:x}q" for n in range(1000)])
    dask_al.ingest(named, tmp_path / "q", id="id").label(dict.fromkeys(named.id[:200], "a"))
    in_cents = named.assign(amount=100 * named.amount)
    assert len(dask_al.ingest(in_cents, tmp_path / "q", id="id", overwrite=True).export()) == 200


def test_labels_of_another_column_or_a_budget_in_other_prices_are_refused(tmp_path):
    table = pd.DataFrame({"x": [1, 2, 3], "spam": ["y", "n", None], "urgent": [None, "y", "n"]})
    pool = dask_al.ingest(table, tmp_path / "p", label="spam", ignore="urgent")
    with pytest.raises(InputError, match="'spam', and those in 'urgent' differ"):
        dask_al.ingest(table, tmp_path / "p", label="urgent", ignore="spam", overwrite=True)
    pool.set_budget(2)
    table = table[["x"]].assign(fee=5)
    with pytest.raises(InputError, match="budget would mean something else"):
        dask_al.ingest(table, tmp_path / "p", price="fee", overwrite=True)


@pytest.mark.parametrize("how", ["append", "overwrite"])
def test_a_tables_labels_follow_a_rename_and_are_refused_after_a_swap(how, tmp_path):
    table = pd.DataFrame({"x": range(6), "y": ["ok", "bad"] * 3})
    pool = dask_al.ingest(table[:2], tmp_path / "p", label="y")
    pool.set_costs(rename={"ok": "fine"})
    pool = dask_al.ingest(
        table[2 * (how == "append") : 4], tmp_path / "p", label="y", **{how: True}
    )
    assert pool.export().sort_values("id").label.tolist() == ["fine", "bad"] * 2
    pool.set_costs(rename={"fine": "bad", "bad": "fine"})
    with pytest.raises(InputError, match="'bad' may mean what is now called 'fine'"):
        dask_al.ingest(table[4 * (how == "append") :], tmp_path / "p", label="y", **{how: True})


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
    assert "Do not send any earlier file" in notes.text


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


@pytest.mark.parametrize("first", [None, "a"])
def test_a_persons_label_outlasts_tables_that_repeat_it_and_then_differ(first, tmp_path):
    def rebuilt(label):
        table = pd.DataFrame({"x": [1, 2], "y": [label, "b"]})
        return dask_al.ingest(table, tmp_path / "p", label="y", overwrite=True)

    rebuilt(first).label({0: "a"}, labeller="ann")
    before = rebuilt("a").export(history=True)
    for label in "abc":
        assert rebuilt(label).export(history=True).equals(before)
    assert rebuilt("c").export().set_index("id").label["0"] == "a"


def test_an_old_name_that_is_a_class_again_is_refused_in_a_table(tmp_path):
    table = pd.DataFrame({"x": [1, 2], "y": ["ok", "other"]})
    pool = dask_al.ingest(table, tmp_path / "p", label="y")
    pool.set_costs(dict.fromkeys(["ok", "error", "other"], 1), rename={"other": "error"})
    with pytest.raises(InputError, match="'other' may mean what is now called 'error'"):
        dask_al.ingest(table, tmp_path / "p", append=True)
