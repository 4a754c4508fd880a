"""Labels that came with the table, and shares that a user states."""

import re

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression

import dask_al
from dask_al import InputError
from dask_al.cli import group
from dask_al.models import priors
from tests.support.helpers import blobs, records
from tests.support.loans import loans

TABLE, TRUTH = loans(3000)
TABLE, IS_BAD = TABLE.drop(columns="fee"), (TRUTH == "bad").to_numpy()
# As after a review of suspicious loans: half of these are bad, against a sixth of all.
BIASED = np.r_[np.flatnonzero(IS_BAD)[:120], np.flatnonzero(~IS_BAD)[:120]]


def with_old_labels(path, rows):
    old = TRUTH.where(np.isin(np.arange(len(TRUTH)), rows)).to_numpy()
    return dask_al.ingest(TABLE.assign(old=old), path, id="loan", label="old")


@pytest.mark.slow
def test_asked_labels_correct_the_bias_of_old_ones(tmp_path):
    pool = with_old_labels(tmp_path / "old", BIASED)
    as_asked = dask_al.ingest(TABLE, tmp_path / "asked", id="loan")
    as_asked.label(TRUTH.iloc[BIASED])
    assert pool.predict().p_bad.equals(as_asked.predict().p_bad)
    for each in (pool, as_asked):
        each.label(TRUTH[-100:])
    assert as_asked.predict().p_bad.mean() > 1.4 * IS_BAD.mean()
    assert pool.predict().p_bad.mean() == pytest.approx(IS_BAD.mean(), abs=0.04)
    pool.fit().save(tmp_path / "model")
    saved = dask_al.load_model(tmp_path / "model").predict_proba(TABLE)[:, 0]
    assert saved.tolist() == pool.predict().p_bad.tolist()


def test_known_examples_of_one_class_are_ordinary_labels(tmp_path):
    pool = with_old_labels(tmp_path / "old", BIASED[:30])
    as_asked = dask_al.ingest(TABLE, tmp_path / "asked", id="loan")
    as_asked.label(TRUTH.iloc[BIASED[:30]])
    for each in (pool, as_asked):
        each.label(TRUTH[-40:])
    assert pool.predict().p_bad.equals(as_asked.predict().p_bad)


def test_with_mostly_old_labels_it_says_which_share_it_assumes(tmp_path, notes):
    pool = with_old_labels(tmp_path / "pool", BIASED)
    share = pool.predict().p_bad.mean()
    pool.fit()
    said = re.findall(r"assumes that 'bad' is (\S+) % of the pool.*--share", notes.text)
    assert list(map(float, said)) == pytest.approx([100 * share] * 2, abs=0.1)
    notes.clear()
    pool.label(TRUTH[-1:])
    pool.predict()
    assert "240 of the labels came with the table, and may be biased" in notes.text
    notes.clear()
    pool.label(TRUTH[-240:])
    pool.predict()
    assert "assumes" not in notes.text


def test_old_labels_do_not_make_a_costly_class_look_common(tmp_path):
    rows = np.r_[BIASED[:80], BIASED[-120:]]
    pool = with_old_labels(tmp_path / "pool", rows)
    pool.set_costs({"bad": 15, "good": 1})
    pool.label(TRUTH[TRUTH == "good"][-5:])
    assert pool.predict().p_bad.mean() < 0.2


@pytest.mark.parametrize("model", ["auto", LogisticRegression()])
def test_a_stated_share_moves_all_odds_alike(model, tmp_path):
    pool = with_old_labels(tmp_path / "pool", BIASED)
    plain, stated = (pool.predict(model=model, share=s)[1000:] for s in (None, {"Bad": 0.1}))
    assert pool.predict(model=model, share={"good": 0.9}).p_bad.mean() == pytest.approx(0.1, 1e-4)
    ratios = (stated.p_bad / stated.p_good) / (plain.p_bad / plain.p_good)
    np.testing.assert_allclose(ratios, ratios.iloc[0])
    assert ((stated.prediction == "bad") == (stated.p_bad > 0.5)).all()


def test_the_share_is_stored_saved_and_renamed(tmp_path):
    pool = with_old_labels(path := tmp_path / "pool", BIASED)
    expected = pool.predict(share={"bad": 0.1}).p_bad.tolist()
    printed = CliRunner().invoke(group, ["predict", str(path), "--share", "bad=10%"]).stdout
    assert [float(row["p_bad"]) for row in records(printed)] == expected
    assert CliRunner().invoke(group, ["settings", str(path), "share=BAD=0.1"]).exit_code == 0
    pool.set_costs(rename={"bad": "default"})
    pool.fit().save(tmp_path / "model")
    assert dask_al.load_model(tmp_path / "model").predict_proba(TABLE)[:, 0].tolist() == expected


def test_the_other_classes_keep_their_odds(tmp_path):
    rows, truth, _ = blobs(300, 3)
    pool = dask_al.ingest(rows, tmp_path / "pool")
    pool.label(dict(enumerate(truth[:60])))
    plain, stated = pool.predict(), pool.predict(share={0: 0.05})
    assert stated.p_0.mean() == pytest.approx(0.05, 1e-4)
    np.testing.assert_allclose(stated.p_1 / stated.p_2, plain.p_1 / plain.p_2)


@pytest.mark.parametrize(
    ("share", "message"),
    [
        (0.1, "by class"),
        ({"fraud": 5}, "The share of 'fraud' must be"),
        ({"frod": 0.1}, "share: Unknown class 'frod'"),
        ({"fraud": 0.1, "ok": 0.8}, "add up to 0.9"),
    ],
)
def test_a_bad_share_is_refused(claims_pool, share, message):
    for call in (claims_pool.predict, claims_pool.set_settings):
        with pytest.raises(InputError, match=message):
            call(share=share)


@pytest.mark.parametrize(
    ("rows", "share", "is_common"), [(5000, None, True), (5001, None, False), (5001, 0.5, True)]
)
def test_labels_show_that_a_costly_class_is_common_only_in_a_small_pool(
    rows, share, is_common, tmp_path, monkeypatch
):
    X = np.random.default_rng(0).normal(size=(rows, 30))
    pool = dask_al.ingest(X, tmp_path / "pool")
    pool.set_costs({"bad": 50, "good": 1})
    pool.label(dict(enumerate(["bad", "good"] * 5)))
    found = pool.predict(share=share and {"bad": share}).p_bad
    monkeypatch.setattr(priors, "_COMMON_SHRINKAGES", ())
    as_rare = pool.predict(share=share and {"bad": share}).p_bad
    assert found.equals(as_rare) != is_common
    if is_common:
        assert found.mean() == pytest.approx(0.5, abs=0.1)
