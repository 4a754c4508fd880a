"""How many of a class's rows have been found, and what it takes to show a recall."""

import os
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.stats import hypergeom

import dask_al
from dask_al import InputError
from dask_al.cli import group
from tests.support.rarities import answer, rare_clusters, search

SIZE = 2000


def searched(path, found, missed=0):
    """A pool whose first rows are finds, and whose last rows are rare ones without a label."""
    truth = np.full(SIZE, "ok", object)
    truth[:found] = truth[SIZE - missed :] = "rare"
    pool = dask_al.ingest(np.linspace(0, 1, SIZE)[:, None], path)
    pool.label(dict(enumerate(truth[: found + 20])))
    pool.set_settings(find="rare")
    return pool, truth


def progress(pool, recall=None):
    return pool.status(advice=False, recall=recall)["search"]["rare"]


def copies(path, count):
    for seed in range(count):
        copy = shutil.copytree(path, path.with_name(str(seed)), copy_function=os.link)
        yield seed, dask_al.open_pool(copy)


def said(path, *flags):
    return CliRunner().invoke(group, ["status", str(path), *flags], catch_exceptions=False).output


def test_an_audit_of_every_row_finds_all(tmp_path):
    pool, truth = searched(tmp_path / "pool", 14, missed=5)
    answer(pool, pool.audit(SIZE), truth)
    whole = {"estimate": 1, "low": 1, "high": 1}
    expected = {"rare": {"count": 19, "recall": whole}, "ok": {"count": SIZE - 19, "recall": whole}}
    assert pool.evaluate()["found"] == expected
    assert progress(pool, 1)["shown"]


@pytest.mark.parametrize(("drawn", "missed"), [(200, 0), (500, 12), (1200, 40)])
def test_the_interval_is_close_to_the_exact_hypergeometric_one(drawn, missed, tmp_path):
    pool, truth = searched(tmp_path / "pool", 100, missed)
    hits, rest = (answer(pool, pool.audit(drawn), truth) == "rare").sum(), SIZE - 120
    totals = np.arange(hits, 300)
    is_possible = hypergeom.cdf(hits, rest, totals, drawn) > 0.025
    is_possible &= hypergeom.sf(hits - 1, rest, totals, drawn) > 0.025
    found = pool.evaluate()["found"]["rare"]
    assert found["count"] == 100 + hits
    assert found["recall"] == progress(pool)["recall"]
    totals_found = {key: found["count"] / share - 100 for key, share in found["recall"].items()}
    assert totals_found["estimate"] == pytest.approx(hits * rest / drawn)
    assert totals_found["low"] == pytest.approx(totals[is_possible].max(), abs=2)
    assert totals_found["high"] == pytest.approx(totals[is_possible].min(), abs=2)


@pytest.mark.slow
def test_the_bound_holds_with_a_cluster_that_the_search_never_met(tmp_path):
    rows, truth = rare_clusters(SIZE, members=40)
    truth[np.argsort(np.linalg.norm(rows - [-1, 0, 0, 0], axis=1))[:20]] = "rare"
    pool = dask_al.ingest(rows, tmp_path / "pool")
    pool.label({SIZE - 1: "rare"})
    search(pool, truth, 4, find="rare")
    assert progress(pool)["count"] == 40
    assert pool.predict().p_rare[truth == "rare"][:20].max() < 0.02
    holds = []
    for seed, copy in copies(tmp_path / "pool", 60):
        answer(copy, copy.audit(400, seed=seed), truth)
        found = progress(copy)
        holds.append(found["recall"]["low"] <= found["count"] / 60)
        assert not found["shown"] or found["count"] > 50
    assert np.mean(holds) >= 0.95


def test_the_audit_after_a_search_is_a_uniform_draw(tmp_path):
    pool, _ = searched(tmp_path / "pool", 100)
    ((_, plain),) = copies(tmp_path / "pool", 1)
    plain.set_settings(find=None)
    pool.audit(50)
    plain.audit(50)
    assert len(set(pool._state.audit.inclusion.values())) == 1
    assert len(set(plain._state.audit.inclusion.values())) > 1


@pytest.mark.parametrize("top_up", [0, 300])
@pytest.mark.slow
def test_finds_after_the_audit_are_no_longer_counted_as_missed(top_up, tmp_path):
    _, truth = searched(tmp_path / "pool", 20, missed=300)
    errors, holds = [], []
    for seed, pool in copies(tmp_path / "pool", 30):
        audited = pool.audit(300, seed=seed)
        answer(pool, audited, truth)
        pool.label({row: "rare" for row in range(1700, 1950) if str(row) not in audited.ids})
        if top_up:
            answer(pool, pool.audit(top_up), truth)
        found = progress(pool)
        true, recall = found["count"] / 320, found["recall"]
        errors.append(recall["estimate"] - true)
        holds.append(recall["low"] <= true <= recall["high"])
    assert abs(np.mean(errors)) < 0.04
    assert sum(holds) >= 28
    for amount in range(200):
        pool.set_budget(SIZE + amount)
    assert progress(dask_al.open_pool(tmp_path / "29")) == found  # from a snapshot
    again = dask_al.ingest(np.linspace(0, 1, SIZE)[:, None], tmp_path / "29", overwrite=True)
    assert progress(again) == found


def test_later_finds_cannot_talk_the_bound_down_to_nothing(tmp_path):
    pool, truth = searched(tmp_path / "pool", 100)
    audited = pool.audit(200)
    answer(pool, audited, truth)
    pool.label({row: "rare" for row in range(1900, 1970) if str(row) not in audited.ids})
    assert progress(pool)["recall"]["low"] < 0.85


@pytest.mark.parametrize("target", [0.8, 0.9, "95 %"])
@pytest.mark.parametrize(("drawn", "missed"), [(0, 0), (100, 0), (300, 15)])
def test_the_price_of_showing_a_target_is_exact(target, drawn, missed, tmp_path):
    pool, truth = searched(tmp_path / "pool", 100, missed)
    if drawn:
        answer(pool, pool.audit(drawn), truth)
    nothing, price = np.full(SIZE, "ok"), progress(pool, target)["audit_labels"]
    answer(pool, pool.audit(price - 3), nothing)
    assert not progress(pool, target)["shown"]
    waiting = pool.audit(3)
    assert progress(pool, target)["audit_labels"] == 3
    answer(pool, waiting, nothing)
    found = progress(pool, target)
    assert (found["shown"], found["audit_labels"]) == (True, 0)
    assert found["recall"]["low"] >= found["target"]


def test_the_price_is_given_beyond_the_limit_of_an_audit(tmp_path, monkeypatch):
    pool, _ = searched(tmp_path / "pool", 300)
    exact = progress(pool)["audit_labels"]
    for module in ("recall", "search_wording"):
        monkeypatch.setattr(f"dask_al.auditing.{module}.MOST_AUDIT_ROWS", 100)
    assert progress(pool)["audit_labels"] == pytest.approx(exact, rel=0.1)
    assert "past an audit's limit" in said(tmp_path / "pool")


def test_rows_that_the_audit_could_not_draw_count_as_possible_finds(tmp_path):
    pool, truth = searched(tmp_path / "pool", 100)
    pool.skip(range(500, 530))
    assert progress(pool)["audit_labels"] is None
    assert "more of the 30 pending and skipped rows" in said(tmp_path / "pool")
    answer(pool, pool.audit(SIZE), truth)
    assert progress(pool)["recall"]["low"] == 100 / 130
    pool = dask_al.ingest(np.zeros((70, 1)), tmp_path / "pool", append=True)
    assert progress(pool)["recall"]["low"] == 100 / 200


@pytest.mark.slow
def test_empty_sheets_never_show_a_recall(tmp_path):
    pool, truth = searched(tmp_path / "pool", 100)
    assert "rare" not in search(pool, truth, 3, batch=100)
    status = pool.status()
    assert not status["stop"]["advised"]
    assert status["search"]["rare"]["recall"] == {"estimate": None, "low": 100 / 1680, "high": 1}
    assert "Only an audit can tell how many are left.\nA recall of 90 % is not shown." in said(
        tmp_path / "pool"
    )
    answer(pool, pool.audit(300), truth)
    assert "A recall of 80 % is shown." in said(tmp_path / "pool", "--recall", "0.8")


@pytest.mark.parametrize("target", [90, 0, "high", "-5%"])
def test_a_bad_target_is_refused(target, pool):
    with pytest.raises(InputError, match="as a share such as"):
        pool.status(recall=target)


def test_a_target_needs_a_search(pool):
    with pytest.raises(InputError, match="find=CLASS"):
        pool.status(recall=0.9)


def test_an_audit_names_the_other_class_for_a_model_of_hints(tmp_path):
    rows, truth = rare_clusters(300)
    pool = dask_al.ingest(rows, tmp_path / "pool")
    pool.hint("rare", rows=rows[-1:])
    hits = (answer(pool, pool.audit(100), truth) == "rare").sum()
    found = pool.evaluate()
    assert list(found["classes"]) == ["ok", "rare"]
    assert found["classes"]["rare"]["recall"]["estimate"] == 1
    assert found["found"]["rare"]["count"] == hits
    assert found["found"]["rare"]["recall"]["estimate"] == pytest.approx(1 / 3)
