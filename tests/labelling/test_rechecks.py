"""Rechecks find wrong labels, and the model allows for a labeller's errors."""

import numpy as np
import pandas as pd
import pytest

import dask_al
from dask_al import InputError
from dask_al.query.rechecks import rechecks

GENERATOR = np.random.default_rng(0)
TABLE = pd.DataFrame(GENERATOR.normal(size=(1500, 2)), columns=["x", "y"])
TRUTH = pd.Series(np.where(TABLE.x > 1.5, "rare", "ok"), TABLE.index.astype(str))
IS_WRONG = pd.Series(GENERATOR.random(1500) < 0.1, TRUTH.index)
ANSWERS = TRUTH.mask(IS_WRONG, TRUTH.map({"ok": "rare", "rare": "ok"}))


def labelled(path, answers, **options):
    pool = dask_al.ingest(TABLE, path)
    pool.set_costs({"rare": 20, "ok": 1})
    pool.label(answers, **options)
    return pool


def answered(sheet):
    return sheet.to_pandas().assign(label=TRUTH[sheet.ids].to_numpy())


def loss(pool):
    predicted = pool.predict(TABLE).prediction.to_numpy()
    return np.where(TRUTH == "rare", 20, 1)[predicted != TRUTH].sum()


def test_rechecks_find_the_wrong_labels_blindly_and_do_not_come_back(tmp_path):
    pool = labelled(tmp_path / "p", ANSWERS[:300], labeller="machine")
    sheet = pool.ask(40, recheck=True)
    assert list(sheet.to_pandas()) == ["id", "label", "ref"]
    assert IS_WRONG[sheet.ids].sum() >= 0.85 * min(IS_WRONG[:300].sum(), 32)
    assert set(pool.ask(10, recheck=True, dry_run=True).ids).isdisjoint(sheet.ids)
    assert pool.label(answered(sheet)) == IS_WRONG[sheet.ids].sum()
    assert set(pool.export(votes=True)["rank"]) == {"machine", "person"}
    rest = pool.ask(1000, recheck=True)
    assert sorted(rest.ids + sheet.ids) == sorted(ANSWERS.index[:300])
    assert pool.status()["spent"] == 600
    assert pool.release(pending=True) == 260
    status = pool.status()
    assert (status["spent"], status["labelled"], status["recheck_ids"]) == (340, 300, [])


def test_the_model_allows_for_a_machines_errors_and_for_a_persons_once_they_show(tmp_path):
    trusted = labelled(tmp_path / "trusted", ANSWERS[:300], labeller="ann")
    doubted = labelled(tmp_path / "doubted", ANSWERS[:300], labeller="machine")
    assert loss(doubted) < (before := loss(trusted)) / 3
    trusted.label(answered(trusted.ask(4, recheck=True)), labeller="ann")
    assert loss(trusted) < before / 3


def test_right_labels_give_the_same_model_whoever_gave_them(tmp_path):
    pools = [labelled(tmp_path / name, TRUTH[:300], labeller=name) for name in ("ann", "machine")]
    pd.testing.assert_frame_equal(*(pool.predict() for pool in pools))


def test_the_random_share_shows_errors_that_the_model_has_learnt(tmp_path):
    answers = TRUTH.mask(TABLE.y.to_numpy() > 0.8, "rare")[:600]
    pool = labelled(tmp_path / "p", answers, labeller="machine")
    pool.label(answered(pool.ask(200, recheck=True)), labeller="ann")
    rate = pool.status(advice=False)["labellers"]["machine"]["errors"]["ok"]
    assert 0 < rate["low"] < (answers != "ok")[TRUTH == "ok"].mean() < rate["high"]


def test_an_error_rate_is_not_raised_by_the_suspects(tmp_path):
    pool = labelled(tmp_path / "p", ANSWERS[:500], labeller="machine")
    for _ in range(3):
        pool.label(answered(pool.ask(30, recheck=True)), labeller="ann")
    agreement = pool.status(advice=False)["agreement"]
    assert agreement["rows"] < 30
    assert agreement["low"] < 1 - IS_WRONG[:500].mean() < agreement["high"]


def test_the_random_draw_is_fair_though_suspects_were_taken_out():
    rows, shares = np.arange(200), []
    is_wrong = rows < 40
    for seed in range(300):
        left, suspects, sample = rows, rows[:0], []
        for earlier in (0, 25, 50):
            found = rechecks(left, is_wrong[left].astype(float), suspects, 25, earlier, seed)
            sample += [*found.drawn, *found.passed]
            suspects = np.union1d(np.setdiff1d(suspects, found.passed), found.suspected)
            left = np.setdiff1d(left, [*found.drawn, *found.suspected])
        shares.append(is_wrong[sample].mean())
    assert np.mean(shares) == pytest.approx(0.2, abs=0.025)


def test_an_old_sheet_that_is_sent_again_confirms_nothing(pool):
    first = pool.ask(3).to_pandas().assign(label="ham")
    pool.label(first)
    again = pool.ask(3, recheck=True).to_pandas()
    pool.label(first)
    assert len(pool.status()["recheck_ids"]) == 3
    assert pool.label(again.assign(label=["ham", "spam", "?"])) == 1
    pool.label(first)
    assert pool.status()["classes"] == {"ham": 2, "spam": 1}
    assert len(pool.ask(3, recheck=True)) == 0


def test_ties_come_first_and_a_third_vote_ends_them(pool, frame):
    pool.label(frame.set_index("id").truth[:30], labeller="ann")
    other = "ham" if frame.truth[7] == "spam" else "spam"
    pool.label({"r7": other}, labeller="bob")
    sheet = pool.ask(1, recheck=True)
    assert sheet.ids == ["r7"]
    with pytest.raises(InputError, match="already labelled"):
        pool.label({"r7": other})
    pool.label({"r7": other}, labeller="cy")
    assert pool.status()["tied"] == 0
    assert "r7" not in pool.ask(100, recheck=True).ids


def test_rechecks_keep_to_a_condition_and_to_the_budget(tmp_path):
    pool = labelled(tmp_path / "p", ANSWERS[:100], labeller="machine")
    pool.set_budget(107)
    ids = pool.ask(10, recheck=True, where="y > 0").ids
    assert len(ids) == 7
    assert (TABLE.y[list(map(int, ids))] > 0).all()
