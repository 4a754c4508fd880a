"""The evaluation where each row has its own costs, and that of a part of the pool."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import dask_al
from dask_al import InputError
from dask_al.cli import group
from tests.support.loans import expected_costs, loan_pool, loans, true_costs


def exactly(value):
    return pytest.approx(dict.fromkeys(("estimate", "low", "high"), value), rel=1e-6)


@pytest.mark.parametrize("where", [None, "month >= 7"])
def test_an_audit_of_every_row_gives_the_exact_money(where, tmp_path):
    table, truth = loans()
    pool = loan_pool(tmp_path / "pool", table, truth, chunk_rows=128)
    pool.label(truth[pool.audit(600).ids])
    found = pool.evaluate(where=where)
    part = table.query(where or "month > 0")
    rows = part.loc[80:]
    answers, predicted = truth[rows.loan], pool.predict().prediction[rows.index]
    cost = true_costs(rows, answers, predicted)
    rules = (expected_costs(rows, p).idxmin(axis=1) for p in (np.mean(answers == "bad"), 0, 1))
    baseline = min(true_costs(rows, answers, rule).mean() for rule in rules)
    assert (found["rows"], found["audit"]["answered"]) == (len(rows), len(rows))
    assert (found["rows_not_covered"], found["labels_to_halve"]) == (0, 0)
    assert (found["cost"], found["total_cost"]) == (exactly(cost.mean()), exactly(cost.sum()))
    assert found["constant"] == {"class": None, "cost": exactly(baseline)}
    assert found["saving"] == exactly(baseline - cost.mean())
    assert found["classes"]["bad"]["share"] == exactly(np.mean(answers == "bad"))
    assert found["found"]["bad"] == {
        "count": (truth[part.loan] == "bad").sum(),
        "recall": exactly(1),
    }


def test_a_formula_that_is_constant_gives_the_figures_of_that_number(tmp_path):
    table, truth = loans(1500)
    pool = loan_pool(tmp_path / "pool", table, truth)
    pool.set_costs({"bad": 8, "good": 1})
    pool.label(truth[pool.audit(200).ids])
    expected = pool.evaluate()
    pool.set_costs({"bad": "8 + 0 * amount", "good": 1})
    found = pool.evaluate()
    for name in ("cost", "saving"):
        assert found[name] == pytest.approx(expected[name], rel=0.02)
    assert found["labels_to_halve"] == pytest.approx(expected["labels_to_halve"], rel=0.1)


def test_the_rows_with_most_of_the_money_are_certain_to_be_audited(tmp_path):
    """The model flags them among many others, so they matter for the saving and not its cost."""
    table, truth = loans(2000)
    largest = table.risk[80:].nlargest(3).index
    table.loc[largest, "amount"] = 1e7
    pool = loan_pool(tmp_path / "pool", table, truth, keep=["fee", "amount"])
    pool.set_costs({"bad": "amount", "good": 500})
    assert set(table.loan[largest]) <= set(pool.audit(50).ids)


@pytest.mark.slow
@pytest.mark.parametrize("has_model", [True, False])
def test_the_interval_holds_when_a_few_rows_carry_most_of_the_money(has_model, tmp_path):
    """Without a model at the time, the draw is uniform, and mostly lacks those rows."""
    table, truth = loans(2000, spread=3)
    truth[table.loan[table.amount[80:].nlargest(3).index]] = "bad"
    assert table.amount.nlargest(20).sum() > table.amount.sum() / 2
    loan_pool(tmp_path / "pool", table, truth, 80 * has_model).set_costs(
        {"bad": "amount", "good": 1e7}
    )
    holds = []
    for seed in range(100):
        copy = shutil.copytree(tmp_path / "pool", tmp_path / str(seed), copy_function=os.link)
        pool = dask_al.open_pool(copy)
        pool.label(truth[pool.audit(150, seed=seed).ids])
        pool.label(truth[:80])
        rest = ~table.loan.isin(pool.export().id)
        is_flagged, is_bad = pool.predict().prediction == "bad", (truth == "bad").to_numpy()
        cost = np.where(is_flagged, 1e7 * ~is_bad, table.amount * is_bad)[rest].sum()
        found = pool.evaluate()["total_cost"]
        holds.append(found["low"] <= cost <= found["high"])
    assert sum(holds) >= 93


def test_unanswered_money_widens_the_interval(tmp_path):
    table, truth = loans()
    pool = loan_pool(tmp_path / "pool", table, truth)
    accepted = pool.predict()[80:].query("prediction == 'good'").index
    largest = table.loc[table.amount[accepted].idxmax()]
    pool.label(truth[pool.audit(600).ids].drop(largest.loan))
    found = pool.evaluate()["total_cost"]
    assert found["high"] - found["low"] == pytest.approx(0.75 * largest.amount)


def test_a_part_without_an_answer_is_refused(claims_pool, claims):
    claims_pool.label(claims.set_index("claim").truth[claims_pool.audit(20).ids])
    with pytest.raises(InputError, match="No row that the audit has an answer for"):
        claims_pool.evaluate(where="amount < 0")


def test_after_an_append_the_status_says_how_the_new_rows_differ(tmp_path):
    table, truth = loans()
    path = tmp_path / "pool"
    assert loan_pool(path, table, truth).status()["appended"] is None
    dask_al.ingest(loans(100, seed=1)[0], path, append=True)
    assert "added 100 rows, which have 0 labels. No column" in said(path)
    new, answers = loans(200, seed=2)
    pool = dask_al.ingest(new.assign(month=13, risk=new.risk + 2), path, append=True)
    pool.label(answers[:7])
    audited = pool.audit(100).ids
    pool.label(dict.fromkeys(audited, "good"))
    for amount in range(200):
        pool.set_budget(1000 + amount)
    found, count = dask_al.open_pool(path).status()["appended"], answers.index.isin(audited).sum()
    assert [found[key] for key in ("rows", "labelled", "audited")] == [200, 7, count]
    assert [sentence.split("'")[1] for sentence in found["drift"]] == ["risk", "month"]
    assert "- The column 'risk' has the mean 2." in said(path).replace("1.9", "2.")
    assert pool.evaluate(where="month == 13")["audit"]["answered"] == count


def said(path):
    return CliRunner().invoke(group, ["status", str(path)]).output


def test_a_job_judges_by_each_rows_own_cost(tmp_path):
    table, truth = loans(400)
    table.assign(outcome=truth.to_numpy()).to_csv(tmp_path / "loans.csv", index=False)
    dask_al.ingest(tmp_path / "loans.csv", tmp_path / "pool", id="loan", keep=["outcome", "fee"])
    (tmp_path / "costs.csv").write_text("truth,bad,good\nbad,20,0.75 * amount\ngood,150 + fee,0\n")
    test = loans(200, seed=1)
    test[0].assign(outcome=test[1].to_numpy()).to_csv(tmp_path / "test.csv", index=False)
    roles = {"id": "loan", "ignore": "fee", "label": "outcome", "test": str(tmp_path / "test.csv")}
    datasets = [
        roles | {"path": str(tmp_path / "loans.csv")},
        {"pool": str(tmp_path / "pool"), "label": "outcome"},
    ]
    job = {
        "runs": 1,
        "checkpoints": [60],
        "batch": 20,
        "strategies": ["auto"],
        "datasets": datasets,
    }
    results = dask_al.run(
        job | {"costs": str(tmp_path / "costs.csv")}, tmp_path / "results"
    ).squeeze()
    assert (results.loss < results.baseline).all()
    rules = (expected_costs(test[0], p).idxmin(axis=1) for p in (np.mean(test[1] == "bad"), 0, 1))
    assert results.baseline[0] == pytest.approx(
        min(true_costs(*test, rule).mean() for rule in rules)
    )
    pool = loan_pool(tmp_path / "same", table, truth.iloc[results.picks[0]])
    mean = pd.concat([table, test[0]])[["amount", "fee"]].mean()
    assert results.cost_matrix[0, 0, 1] == pytest.approx(0.75 * mean.amount)
    cost = true_costs(*test, pool.predict(test[0]).prediction).mean()
    assert results.loss[0] == pytest.approx(cost, rel=0.03)  # the job's means include the test rows
