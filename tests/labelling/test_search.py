"""An ask with `find`, and the predictions that follow from its labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import dask_al
from dask_al import InputError
from dask_al.cli import group
from tests.support.helpers import records
from tests.support.rarities import answer, rare_clusters, search, text_pool


def started(path, rows, truth, **options):
    """A pool in which the last row has its label."""
    pool = dask_al.ingest(rows, path, **options)
    pool.label({len(truth) - 1: truth[-1]})
    return pool


@pytest.mark.parametrize("model", ["auto", "parzen", LogisticRegression(), KNeighborsClassifier(3)])
def test_it_finds_a_cluster_from_one_example_with_any_model(model, tmp_path):
    rows, truth = rare_clusters()
    pool = started(tmp_path / "pool", rows, truth)
    assert (search(pool, truth, 3, find="rare", model=model) == "rare").sum() == 29


def test_the_sheet_has_the_likeliest_rows_and_their_probabilities(tmp_path):
    pool, truth = text_pool(tmp_path / "pool")
    pool.hint("food", text="soup")
    search(pool, truth, 1, find="food")
    expected = pool.predict().set_index("id").p_food.drop(pool.export().id)
    scores = pool.score(find="food").set_index("id").score
    np.testing.assert_allclose(scores, expected)
    sheet = pool.ask(7, find="food", spread_batches=False).to_pandas()
    assert sheet.probability.tolist() == pytest.approx(expected.nlargest(7).tolist())
    assert sheet.probability.tolist() == pytest.approx(expected[sheet.id].tolist())
    assert "probability" not in pool.ask(1).reasons


@pytest.mark.parametrize("batch", [pytest.param(1, marks=pytest.mark.slow), 16])
def test_it_leaves_the_first_cluster(batch, tmp_path):
    rows, truth = rare_clusters(1000, clusters=3, members=100)
    pool = started(tmp_path / "pool", rows, truth)
    search(pool, truth, 96 // batch, batch, find="rare")
    found = pool.export().query("label == 'rare'").id.astype(int)
    assert len(set((found - 700) // 100)) > 1  # although the first is not exhausted


@pytest.mark.parametrize("jitter", [0, 0.001])
def test_copies_of_the_likeliest_row_do_not_fill_a_sheet(jitter, tmp_path):
    rows, truth = rare_clusters()
    rows[:40] = [8, 0, 0, 0] + jitter * rows[:40]
    pool = dask_al.ingest(rows, tmp_path / "pool")
    pool.hint("rare", rows=rows[:1])
    assert max(map(int, pool.ask(7, find="rare", dry_run=True, spread_batches=False).ids)) < 40
    picked = np.array([pool.ask(count, find="rare").ids for count in (3, 3)], int)
    assert (picked < 40).sum() == 1
    assert set(truth[picked[picked >= 40]]) == {"rare"}


@pytest.mark.parametrize("rare", ["a", "z"])
@pytest.mark.parametrize("miss", [1, 20])
def test_predictions_after_a_search_beat_a_constant(rare, miss, tmp_path):
    generator = np.random.default_rng(0)
    rows, is_rare = generator.standard_normal((3000, 40)), np.arange(3000) >= 2940
    rows[is_rare] += 0.8
    truth = np.where(is_rare, rare, "ok")
    pool = started(tmp_path / "pool", rows, truth)
    pool.set_costs({rare: miss, "ok": 1})
    assert np.mean(search(pool, truth, 2, batch=12, find=rare) == rare) > 0.7
    wrong = pool.predict().prediction != truth
    assert (wrong * np.where(is_rare, miss, 1)).sum() < 0.6 * 60 * miss


def test_a_search_for_a_common_class_does_not_make_it_rare(tmp_path):
    rows = np.random.default_rng(0).standard_normal((3000, 3))
    rows[-1, 0] = 2
    truth = np.where(rows[:, 0] > 0, "high", "low")
    pool = started(tmp_path / "pool", rows, truth)
    search(pool, truth, 8, batch=24, find="high")
    assert np.mean(pool.predict().prediction == truth) > 0.9


def test_a_search_leaves_the_odds_between_other_classes_alone(tmp_path):
    rows, truth = rare_clusters()
    truth = np.where(truth == "rare", "rare", np.where(rows[:, 1] > 0, "up", "down"))
    pool = started(tmp_path / "pool", rows, truth)
    other = started(tmp_path / "other", rows, truth)
    pool.ask(1, find="rare")
    for each in (pool, other):
        each.label(dict(enumerate(truth[:60])))
    plain, searched = other.predict(), pool.predict()
    np.testing.assert_allclose(
        *(p.p_up / (p.p_up + p.p_down) for p in (plain, searched)), atol=0.02
    )
    assert searched.p_rare[:2970].mean() < plain.p_rare[:2970].mean()


def test_a_search_after_many_ordinary_labels_changes_no_prediction(claims_pool):
    before = claims_pool.predict()
    claims_pool.ask(5, find="fraud")
    pd.testing.assert_frame_equal(claims_pool.predict(), before)


def test_the_default_model_searches_while_the_finds_outnumber_few_other_labels(tmp_path, notes):
    rows, truth = rare_clusters()
    pool = dask_al.ingest(rows, tmp_path / "pool")
    for others, name in ((1, "gaussian-process"), (7, "LogisticRegression()")):
        pool.label({row: truth[row] for row in [*range(others), *range(2993, 3000)]})
        pool.ask(1, find="rare", model=LogisticRegression(), dry_run=True)
        assert notes.messages[-1].endswith(f"by the model {name}.")


def test_it_says_that_finds_in_the_audit_train_nothing(pool, frame, notes):
    pool.label(frame.set_index("id").truth[pool.audit(20).ids])
    pool.ask(1, find="spam")
    assert "The audit has found 'spam'" in notes.text


def test_it_keeps_to_a_condition_prices_and_the_budget(tmp_path):
    rows, truth = rare_clusters(members=60)
    table = pd.DataFrame(rows, columns=list("abcd")).assign(fee=np.tile([1, 9], 1500))
    pool = started(tmp_path / "pool", table, truth, price="fee")
    pool.set_budget(9 + 10)
    sheet = pool.ask(16, find="rare", where="b > 0")
    picked = np.array(sheet.ids, int)
    assert sheet.reasons["price"] == [1] * 10
    assert (rows[picked, 1] > 0).all()
    assert set(truth[picked]) == {"rare"}


def test_the_picks_depend_on_neither_chunks_nor_workers(tmp_path, scheduler):
    rows, truth = rare_clusters(1000)
    sheets = []
    for size in (100, 1000):
        pool = started(tmp_path / str(size), rows, truth, chunk_rows=size)
        pool.hint("rare", rows=rows[-3:] + 0.1)
        search(pool, truth, 1, find="rare")
        sheets.append(pool.ask(16, find="rare").to_pandas())
    pd.testing.assert_frame_equal(*sheets, check_exact=True)


def test_it_hands_out_every_row_once(tmp_path):
    rows, truth = rare_clusters(20, members=5)
    pool = started(tmp_path / "pool", rows, truth)
    assert sorted(map(int, pool.ask(50, find="rare").ids)) == list(range(19))


@pytest.mark.parametrize("labels", [{2999: 1}, {2999: True, 0: False}])
def test_select_and_score_search_too(labels):
    rows, truth = rare_clusters()
    find = labels[2999]
    assert set(truth[dask_al.select(rows, labels, 5, find=find)]) == {"rare"}
    scores = dask_al.score(rows, labels, find=find)
    assert np.nanmin(scores[truth == "rare"]) > np.nanquantile(scores[truth == "ok"], 0.99)


def test_a_stored_class_is_searched_until_a_call_says_otherwise(tmp_path):
    rows, truth = rare_clusters()
    pool = started(path := tmp_path / "pool", rows, np.where(truth == "rare", "007", "7.0"))
    pool.label({0: "other"})

    def ask(*flags):
        arguments = ["ask", str(path), "-n", "5", "--dry-run", *flags]
        return records(CliRunner().invoke(group, arguments, catch_exceptions=False).stdout)

    plain, by_flag = ask(), ask("--find", "007")
    assert pool.status()["search"] == {}  # a dry run is no search
    assert CliRunner().invoke(group, ["settings", str(path), "find=007"]).exit_code == 0
    assert ask() == by_flag != plain
    assert "probability" in by_flag[0]
    assert "probability" not in ask("--find", "")[0]


def test_a_class_that_nothing_describes_is_left_to_the_strategy(pool, notes):
    assert pool.ask(5, find="Spam", dry_run=True).ids == pool.ask(5, dry_run=True).ids
    assert "No label or hint shows what 'spam' looks like" in notes.text


def test_an_unknown_class_is_refused(pool):
    for call in (pool.ask, pool.set_settings):
        with pytest.raises(InputError, match=r"Cannot find the class 'sapm'.*'ham', 'spam'"):
            call(find="sapm")
    with pytest.raises(InputError, match="one class"):
        pool.ask(find=["spam", "ham"])


@pytest.mark.slow
def test_the_report_draws_the_finds(tmp_path):
    rows, truth = rare_clusters(500)
    pool = started(tmp_path / "pool", rows, truth)
    pool.hint("rare", rows=rows[-1:])
    for step in (lambda: pool.ask(7, find="rare"), lambda: pool.audit(300)):
        answer(pool, step(), truth)
        page = Path(dask_al.report(tmp_path / "pool")).read_text()
        assert f"Found {pool.status()['search']['rare']['count']} rows of" in page
        assert 'alt="The rows that were found' in page
        assert "1 example row" in page
