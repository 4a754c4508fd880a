"""The report on a pool, for whoever pays: the decision, the savings and what drives them."""

import html
import re
from pathlib import Path

import numpy as np
import pytest

import dask_al
from dask_al.inference.fitting import fitted
from dask_al.reporting.drivers import importances
from dask_al.reporting.savings import saving_curve
from tests.support.loans import loan_pool, loans, true_costs

TABLE, TRUTH = loans()


def opening(path):
    page = Path(dask_al.report(path)).read_text()
    return html.unescape(re.sub("<[^>]*>", "", page.partition("</h1>")[2].partition("<h2>")[0]))


def numbers(text):
    return [float(each.replace(",", "")) for each in re.findall(r"-?\d[\d,]*\.?\d*\b", text)]


def test_the_page_opens_with_the_saving_its_certainty_and_the_next_step(tmp_path):
    pool = loan_pool(path := tmp_path / "pool", TABLE, TRUTH, labels=0)
    assert "no model to decide with yet.\n\nNext: Label the sheet of dask-al ask" in opening(path)
    pool.label(TRUTH[:80])
    listed, said = pool.predict(top=600).query("saving > 0"), opening(path)
    assert numbers(said) == pytest.approx([listed.saving.sum(), len(listed)], rel=0.005)
    assert "only its own belief" in said
    assert "dask-al audit" in said
    pool.label(TRUTH[pool.audit(300).ids])
    saving, said = pool.evaluate()["saving"], opening(path)
    estimate, low, high = (520 * saving[key] for key in ("estimate", "low", "high"))
    assert numbers(said) == pytest.approx(
        [520, estimate, 300, low, high, 95, len(listed)], rel=0.005
    )
    assert "So the model is of use.\nNext: Act on its predictions." in said
    assert f"dask-al predict --top {len(listed)}" in said


def test_a_model_that_loses_money_is_not_recommended(tmp_path):
    pool = loan_pool(tmp_path / "pool", TABLE, TRUTH, labels=0)
    pool.label(
        dict(zip(TABLE.loan[:80], np.where(TABLE.risk[:80] < -1, "bad", "good"), strict=True))
    )
    pool.label(TRUTH[pool.audit(400).ids])
    said = opening(tmp_path / "pool")
    assert "the model loses about" in said
    assert "of no use yet.\nNext: Improve the model" in said


def test_the_curve_adds_up_the_review_list(tmp_path):
    pool = loan_pool(tmp_path / "pool", TABLE, TRUTH, chunk_rows=100)
    listed = pool.predict(top=600)
    pool.label(TRUTH[pool.audit(600).ids])
    curve = saving_curve(pool._state, pool._pool, fitted(pool._state, pool._pool, {}).predictor, 1)
    rows, answers = TABLE.set_index("loan").loc[listed.id], TRUTH[listed.id]
    real = true_costs(rows, answers, "good") - true_costs(rows, answers, "bad")
    assert len(np.unique(curve.rows)) > 100
    for found, savings in ((curve.believed, listed.saving), (curve.audited, real)):
        np.testing.assert_allclose(found, np.append(0, savings.cumsum())[curve.rows.astype(int)])


def test_the_column_that_decides_the_class_drives_the_predictions(tmp_path):
    pool = loan_pool(tmp_path / "pool", TABLE, TRUTH, labels=300)
    model = fitted(pool._state, pool._pool, {})
    found = importances(model.schema, model.predictor, pool._pool.take(np.arange(600)))
    assert found["risk"] > 3 * max(found["amount"], found["month"]) > 0
