"""Neither a column's unit nor a few far values decide what the default picks and predicts."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import dask_al


def amounts(far, share, size=3000):
    generator = np.random.default_rng(0)
    amount = generator.normal(1, 0.2, size).round(4)
    truth = np.where(amount > 1.25, "fraud", "ok")
    amount[size - max(round(share * size), 1) :] = far
    return pd.DataFrame({"amount": amount, "noise": generator.normal(size=size)}), truth


@pytest.mark.parametrize(
    ("far", "share"), [(999_999_999, 0.01), (1e20, 0), (-9999, 0.05), (999_999_999, 0.3)]
)
def test_far_values_leave_the_others_their_resolution(far, share, tmp_path):
    table, truth = amounts(far, share)
    pool = dask_al.ingest(table, tmp_path / "p")
    pool.label(dict(enumerate(truth[:20])))
    for _ in range(4):
        pool.label({row: truth[int(row)] for row in pool.ask(10).ids})
    is_ordinary = table.amount != far
    assert (pool.predict(table).prediction != truth)[is_ordinary].mean() < 0.02
    sheet = pool.ask(50, show="amount", strategy="random", where="0 < amount < 1.1")
    assert list(map(float, sheet.kept["amount"])) == table.amount[map(int, sheet.ids)].tolist()
    pool.fit().save(tmp_path / "m")
    assert (
        dask_al.load_model(tmp_path / "m").predict(table) == pool.predict(table).prediction
    ).all()
    rebuilt = dask_al.ingest(table, tmp_path / "p", overwrite=True, scale="standard")
    assert len(rebuilt.export()) == 60


@pytest.mark.parametrize("kind", ["many far values", "two codes", "mostly blank"])
def test_a_column_with_few_ordinary_values_keeps_them_apart(kind, tmp_path):
    generator = np.random.default_rng(0)
    values = generator.integers(2, size=50_000).astype(float)
    values[:500] = 1e9 + generator.integers(10**9 if kind == "many far values" else 2, size=500)
    if kind == "mostly blank":
        values[np.arange(50_000) % 250 > 0] = np.nan
    dask_al.ingest(values[:, None], tmp_path / "p")
    stored = da.from_zarr(tmp_path / "p/features")[:, 0].compute()
    assert stored[values == 1].mean() - stored[values == 0].mean() > 0.5


def test_a_column_that_was_constant_cannot_swamp_the_others(tmp_path):
    table, truth = amounts(1, 0, 1000)
    dask_al.ingest(table.assign(fee=0), tmp_path / "p")
    pool = dask_al.ingest(table.assign(fee=np.arange(1000) * 50), tmp_path / "p", append=True)
    pool.label({row: truth[row % 1000] for row in range(0, 2000, 7)})
    assert (pool.predict().prediction != np.tile(truth, 2)).mean() < 0.03


def test_select_sees_an_amount_that_is_mostly_zero():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(3000, 4))
    X[:, 0] = np.where(generator.random(3000) < 0.93, 0, generator.lognormal(0, 1.5, 3000))
    y = {row: X[row, 0] > 1 for row in [*range(30), *np.flatnonzero(X[:, 0])[-10:]]}
    assert (X[dask_al.select(X, y, 20), 0] > 0).sum() > 10


def test_an_ordinary_heavy_tail_is_scaled_as_ever(tmp_path):
    values = np.random.default_rng(0).lognormal(0, 1.5, (5000, 1))
    dask_al.ingest(values, tmp_path / "p")
    stored = da.from_zarr(tmp_path / "p/features").compute()
    np.testing.assert_allclose(stored, (values - values.mean()) / values.std(), atol=1e-5)


def test_far_values_cannot_be_appended_but_shifted_rows_can(tmp_path, notes):
    table, _ = amounts(1, 0)
    dask_al.ingest(table, tmp_path / "p")
    with pytest.raises(dask_al.InputError, match="'amount' has values so far"):
        dask_al.ingest(amounts(9999, 0.01)[0], tmp_path / "p", append=True)
    dask_al.ingest(table[:500], tmp_path / "p", append=True)
    assert "drifted" not in notes.text
    dask_al.ingest(table.assign(amount=table.amount + 10), tmp_path / "p", append=True)
    assert "'amount' has the mean 10.99" in notes.text


FORMS = {
    "array": np.asarray,
    "frame": pd.DataFrame,
    "list": np.ndarray.tolist,
    "sparse": sparse.csr_array,
    "dask": lambda rows: da.from_array(rows, 300),
}


@pytest.fixture
def rows():
    table, truth = amounts(1, 0, 1000)
    return table.to_numpy(), dict(enumerate(truth[:30]))


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_defaults_picks_and_scores_do_not_depend_on_units(form, rows):
    X, y = rows
    other = form(X * [1, 20_000] + [0, 50_000])
    assert dask_al.select(other, y, 8).tolist() == dask_al.select(X, y, 8).tolist()
    np.testing.assert_allclose(dask_al.score(other, y), dask_al.score(X, y), rtol=1e-2, atol=1e-7)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_select_is_not_blinded_by_far_values(form):
    table, truth = amounts(999_999_999, 0.01)
    picks = dask_al.select(form(table.to_numpy()), dict(enumerate(truth[:60])), 10)
    assert np.median(np.abs(table.amount[picks] - 1.25)) < 0.06


@pytest.mark.parametrize("settings", [{"strategy": "margin"}, {"bandwidth": 0.5}])
def test_a_named_strategy_or_a_bandwidth_keeps_an_arrays_units(settings, rows):
    X, y = rows
    picks = [dask_al.select(own, y, 8, **settings).tolist() for own in (X, X * [1, 20_000])]
    assert picks[0] != picks[1]


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, FORMS["dask"]])
def test_a_scikit_learn_model_gets_the_rows_exactly_as_they_are(form, rows, monkeypatch):
    X, y = rows[0] * [1, 20_000], rows[1]
    seen, fit = [], LogisticRegression.fit
    monkeypatch.setattr(
        LogisticRegression, "fit", lambda *a, **k: seen.append(a[1]) or fit(*a, **k)
    )
    np.asarray(dask_al.score(form(X), y, model=LogisticRegression()))
    assert np.array_equal(seen[-1], X[:30])
