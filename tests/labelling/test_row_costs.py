"""Costs that come from columns: how they are given and checked, and what they change."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression

import dask_al
from dask_al import InputError
from dask_al.cli import group
from dask_al.core.formulas import Formula
from tests.support.helpers import contents, write
from tests.support.loans import COSTS, expected_costs, loan_pool, loans

TABLE, TRUTH = loans()


@pytest.fixture
def pool(tmp_path):
    return loan_pool(tmp_path / "pool", TABLE, TRUTH, chunk_rows=128)


def run(*arguments):
    return CliRunner().invoke(group, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize(
    "text", ["a", "0.75 * a + 20", "(a - 1) / (2 * b)", "-a + 1e3", "max(a, max(b, 3)) - min(a, 2)"]
)
def test_a_formula_is_the_arithmetic_that_python_does(text):
    columns = {"a": np.array([1.5, 4, 9]), "b": np.array([2.0, 7, 1])}
    expected = [eval(text, {"a": a, "b": b}) for a, b in zip(*columns.values(), strict=True)]
    assert Formula(text)(columns).tolist() == expected


@pytest.mark.parametrize(
    "text",
    ["__import__('os').getcwd()", "amount.real", "9 ** 9 ** 9", "amount > 3", "1,500", "", "True",
     "min(amount,10,000)",
     "'amount'", "max(amount)", "amount +", "amount + " * 100 + "1", "1" + "0" * 400],
)  # fmt: skip
def test_anything_else_is_refused(pool, text):
    with pytest.raises(InputError, match=r"Cannot read the cost|must be finite"):
        pool.set_costs({"bad": text, "good": 1})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("amont", "Unknown column 'amont'. Did you mean 'amount'"),
        ("loan", "'loan' does not hold amounts"),
        ("amount - 5000", f"The row 'L0-0'.*is {TABLE.amount[0] - 5000:g}.*not negative"),
        ("amount / fee", f"The row '{TABLE.loan[(TABLE.fee == 0).argmax()]}'.*is inf"),
        ("0 * amount", "No error costs more"),
    ],
)
def test_a_bad_cost_is_refused_with_its_row(pool, tmp_path, text, message):
    before = contents(tmp_path / "pool")
    with pytest.raises(InputError, match=message):
        pool.set_costs({"bad": text, "good": 0})
    assert contents(tmp_path / "pool") == before


@pytest.mark.parametrize(("column", "value"), [("amount", np.nan), ("amount", -1), ("fee", np.nan)])
def test_so_it_is_in_appended_new_and_rebuilt_rows(pool, tmp_path, column, value):
    more = loans(30, seed=1)[0].astype({"fee": float})
    more.loc[7, column] = value
    more.to_csv(path := tmp_path / "more.csv", index=False)
    before, model = contents(tmp_path / "pool"), pool.fit()
    calls = [
        lambda: dask_al.ingest(path, tmp_path / "pool", append=True),
        lambda: pool.predict(path),
        lambda: pool.predict(path, top=3),
        lambda: model.predict(path),
    ]
    for call in calls:
        with pytest.raises(InputError, match=rf"more.csv, line 9: the cost '.*{column}'"):
            call()
    with pytest.raises(InputError, match="do not fit the new table: The row 'L1-7'"):
        dask_al.ingest(
            pd.concat([TABLE, more]), tmp_path / "pool", id="loan", keep="fee", overwrite=True
        )
    assert contents(tmp_path / "pool") == before


@pytest.mark.parametrize("model", ["auto", "parzen", LogisticRegression()])
def test_each_row_gets_the_class_that_is_cheapest_for_it(pool, model):
    new = loans(200, seed=1)[0]
    for table, found in ((TABLE, pool.predict(model=model)), (new, pool.predict(new, model=model))):
        expected = expected_costs(table, found.p_bad)
        assert found.prediction[80:].tolist() == expected.idxmin(axis=1)[80:].tolist()
        own = np.where(found.prediction == "bad", expected.bad, expected.good)
        np.testing.assert_allclose(found.expected_cost, own)


def test_the_sheet_shows_those_predictions(pool):
    sheet, found = pool.ask(40), pool.predict().set_index("id").prediction
    assert sheet.reasons["prediction"] == found[sheet.ids].tolist()


def test_a_saved_model_uses_them_and_names_their_columns(pool, tmp_path):
    new = loans(200, seed=1)[0]
    pool.fit().save(tmp_path / "model")
    model, expected = dask_al.load_model(tmp_path / "model"), pool.predict(new).prediction.tolist()
    assert model.feature_names_in_.tolist() == ["risk", "amount", "month", "fee"]
    assert model.predict(new).tolist() == expected
    assert model.predict(new[model.feature_names_in_].to_numpy()).tolist() == expected
    with pytest.raises(InputError, match="'fee'"):
        model.predict(new.drop(columns="fee"))


def test_they_outlast_a_snapshot_a_rename_and_a_rebuild(pool, tmp_path):
    expected = pool.predict().expected_cost
    for amount in range(200):
        pool.set_budget(1000 + amount)
    assert dask_al.open_pool(tmp_path / "pool").predict().expected_cost.equals(expected)
    pool.set_costs(rename={"good": "sound"})
    pool = dask_al.ingest(TABLE, tmp_path / "pool", id="loan", keep="fee", overwrite=True)
    np.testing.assert_allclose(pool.predict().expected_cost, expected)
    pool.set_costs({"bad": 5, "sound": 1})
    assert [entry["cost"] for entry in pool.status()["costs"]] == [5, 1]


def test_the_command_and_every_layout_of_a_file_give_the_same_costs(tmp_path):
    table = TABLE.rename(columns={"amount": "Amount due"})
    pool = dask_al.ingest(table, path := tmp_path / "pool", id="loan", price="month")
    printed = run(
        "costs", path, "--miss", "bad=max(`amount due`, 9) / 2", "--miss", "good=1.5"
    ).output
    expected = pool.status()["costs"]
    mean = pytest.approx(TABLE.amount.mean() / 2)
    assert (expected[0]["cost"], expected[0]["formula"]) == (mean, "max(`amount due`, 9) / 2")
    files = [
        printed,
        "truth;predicted;cost\nbad;good;max(`amount due`, 9) / 2\ngood;bad;1,5\n",
        'truth,bad,good\nbad,,"max(`amount due`, 9) / 2"\ngood,1.5,0\n',
    ]
    for text in files:
        pool.set_costs({"bad": "month", "good": 1})
        pool.set_costs(write(tmp_path / "costs.csv", text))
        assert pool.status()["costs"] == expected


def test_the_default_strategy_takes_the_root_of_each_rows_own_costs(pool):
    scores = pool.score(density="none", bandwidth=0.5).score
    p, rows = pool.predict(bandwidth=0.5).p_bad[80:].to_numpy(), TABLE[80:]
    miss, alarm = 0.75 * rows.amount - 20, 150 + rows.fee
    risk = np.minimum(
        p * np.sqrt(miss.clip(0)), (1 - p) * np.sqrt(alarm) + p * np.sqrt((-miss).clip(0))
    )
    X = TABLE[["risk", "amount", "month"]]
    X = (X - X.mean()) / X.std(ddof=0)
    nearby = np.exp(-cdist(X[80:], X[:80], "sqeuclidean") / 0.5).sum(axis=1)
    ratios = scores / (risk / (1 + nearby) ** 2).to_numpy()
    np.testing.assert_allclose(ratios[risk.to_numpy() > 0], ratios.median(), rtol=1e-3)


def test_opal_takes_each_rows_own_tau():
    X, y = TABLE[["risk", "amount"]].assign(amount=TABLE.amount / 1000), dict(enumerate(TRUTH[:40]))
    costs = {"bad": "amount", "good": 0.3}
    scores = dask_al.score(X, y, costs=costs, strategy="opal", bandwidth=0.4, density="none")
    kernel = np.exp(-cdist(X, X[:40], "sqeuclidean") / 0.32)
    n, is_near = kernel.sum(axis=1), kernel.sum(axis=1) > 1e-6
    p = kernel @ (TRUTH[:40] == "bad") / np.maximum(n, 1e-300)
    gains = dask_al.best_gain(n, p.clip(0, 1), 0.3 / (0.3 + X.amount), 40)[0]
    expected = gains * (0.3 + X.amount) / (0.3 + X.amount.mean())
    np.testing.assert_allclose(scores[40:][is_near[40:]], expected[40:][is_near[40:]], 2e-3, 1e-7)


@pytest.mark.parametrize("strategy", ["auto", "fresh-margin", "opal", "opal-centred"])
def test_bounds_and_chunks_change_no_pick(strategy, tmp_path, monkeypatch):
    table, truth = loans(3000, spread=2)
    settings = {"strategy": strategy, "dry_run": True, "spread_batches": False}
    whole = loan_pool(tmp_path / "whole", table, truth).ask(5, **settings)
    monkeypatch.setattr("dask_al.query.plan.FEWEST_BOUNDED_ROWS", 0)
    monkeypatch.setattr("dask_al.selection.rankings._FIRST_ROWS", 1)
    bounded = loan_pool(tmp_path / "bounded", table, truth, chunk_rows=700).ask(5, **settings)
    assert (bounded.ids, bounded.scores) == (whole.ids, whole.scores)


def test_another_strategy_says_which_means_it_took(pool, notes):
    pool.ask(1)
    pool.ask(1, strategy="random")
    assert "takes their means" not in notes.text
    pool.ask(1, strategy="cost-margin")
    miss, alarm = (float(f"{v:.7g}") for v in (0.75 * TABLE.amount.mean(), 150 + TABLE.fee.mean()))
    assert f"takes their means: {[[20.0, miss], [alarm, 0.0]]}" in notes.text


def test_select_reads_the_columns_of_a_frame_or_an_array():
    X, y = TABLE[["risk", "amount"]], dict(enumerate(TRUTH[:80]))
    by_name = dask_al.select(X, y, 20, costs={"bad": "amount", "good": 100})
    assert dask_al.select(X.to_numpy(), y, 20, costs={"bad": "x1", "good": 100}).tolist() == list(
        by_name
    )
    assert dask_al.select(X, y, 20, costs={"bad": X.amount.mean(), "good": 100}).tolist() != list(
        by_name
    )
    with pytest.raises(InputError, match="Did you mean 'amount'"):
        dask_al.select(X, y, costs=COSTS | {("good", "bad"): "amont"})
    with pytest.raises(InputError, match=rf"Row {(X.risk < 0).argmax()}: the cost 'risk'"):
        dask_al.select(X, y, costs={"bad": "risk", "good": 1})


@pytest.mark.parametrize(
    ("cost", "message"),
    [
        ("0,75*amount", "line 2: Cannot read the cost.*decimal point"),
        ("amount+1.000", "line 2: 1.000 is ambiguous"),
        ("amonut", "line 2: the cost 'amonut' is not a number.*'amount'"),
    ],
)
def test_a_formula_among_decimal_commas_is_never_misread(cost, message, tmp_path):
    pool = loan_pool(tmp_path / "pool", *loans(100))
    (path := tmp_path / "costs.csv").write_text(f"truth;cost\nbad;{cost}\ngood;1,5\n")
    with pytest.raises(InputError, match=message):
        pool.set_costs(path)


def test_cached_amounts_are_those_of_the_table_after_an_append_and_a_rebuild(pool, tmp_path):
    def require_costs_of(table):
        for _ in range(2):  # the second call finds the cache
            found = dask_al.open_pool(tmp_path / "pool").predict()[80:]
            expected = expected_costs(table[80:], found.p_bad.to_numpy()).min(axis=1)
            np.testing.assert_allclose(found.expected_cost, expected)

    require_costs_of(TABLE)
    assert len(list(tmp_path.glob("pool/derived/*/amounts-*/*"))) == 2 * (len(TABLE) // 128)
    more = loans(60, seed=1)[0]
    dask_al.ingest(more, tmp_path / "pool", append=True)
    require_costs_of(both := pd.concat([TABLE, more], ignore_index=True))
    changed = both.assign(fee=both.fee + 7)
    dask_al.ingest(
        changed, tmp_path / "pool", id="loan", keep="fee", chunk_rows=128, overwrite=True
    )
    require_costs_of(changed)


def test_a_search_sheet_has_the_probabilities_of_predict_under_a_stated_share(pool):
    sheet = pool.ask(5, find="bad", share={"bad": 0.01}).to_pandas()
    predicted = pool.predict(share={"bad": 0.01}).set_index("id")
    np.testing.assert_allclose(sheet.probability, predicted.p_bad[sheet.id])
