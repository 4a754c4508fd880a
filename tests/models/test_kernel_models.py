"""Kernel ridge, the SVMs and foreign classifiers, against scikit-learn."""

from functools import partial

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import dask_al
from dask_al import models
from dask_al.core.costs import Costs
from dask_al.core.pool import MemoryPool
from dask_al.experiments.refitting import RunBlock, RunFitter
from dask_al.models import ridge, svm
from dask_al.query.label_state import LabelState
from tests.support.helpers import blobs, by_name, query_context

pytestmark = pytest.mark.filterwarnings("error::FutureWarning", "error::DeprecationWarning")

ROWS, TRUTH, MATRIX = blobs(400)
POOL, COSTS = MemoryPool(ROWS), Costs.from_pairs(by_name(MATRIX))
WHOLE = RunBlock.starting_at(0, ROWS)
GAMMA = 0.5 / 1.3**2


def context(labelled, **settings):
    known = LabelState(np.sort(labelled), TRUTH[np.sort(labelled)], COSTS)
    return query_context(ROWS, known, bandwidth=1.3, **settings)


@pytest.fixture
def pool(tmp_path):
    project = dask_al.ingest(ROWS, tmp_path / "pool", scale="none", chunk_rows=150)
    project.set_costs(by_name(MATRIX))
    project.label(dict(enumerate(TRUTH[:60])))
    return project


def in_pieces(method):
    """Its values for the pool's rows, asked for as a run's scorer does."""
    return np.concatenate([method(piece.features) for piece in WHOLE.pieces(150)])


def chances(predictions):
    return predictions.filter(like="p_").to_numpy()


@pytest.mark.parametrize("strength", [0.01, 1, 10])
def test_ridge_and_its_variance_fitted_or_incremental(strength):
    order, model = np.random.default_rng(0).permutation(400), ridge.KernelRidge(strength)
    incremental = RunFitter(WHOLE, model, 1)
    for labelled in (order[:1], order[:2], order[:70], order[:71], order[:150]):
        peer = KernelRidge(strength, kernel="rbf", gamma=GAMMA)
        expected = peer.fit(ROWS[labelled].astype(float), np.eye(4)[TRUTH[labelled]]).predict(ROWS)
        process = GaussianProcessRegressor(kernels.RBF(1.3), alpha=strength, optimizer=None)
        _, spread = process.fit(ROWS[labelled], TRUTH[labelled]).predict(ROWS, return_std=True)
        posed = context(labelled)
        for fit in (posed.fit, partial(incremental, context=posed)):
            fitted, variance = fit(model), fit(ridge.RidgeVariance(strength)).decision_function
            np.testing.assert_allclose(in_pieces(fitted.decision_function), expected, atol=2e-4)
            np.testing.assert_allclose(in_pieces(variance), spread**2, atol=2e-5)
            assert ("estimator" in vars(fitted)) == (fit == posed.fit)  # updating solves nothing
            np.testing.assert_allclose(fitted.decision_function(ROWS[9:]), expected[9:], atol=2e-4)
            np.testing.assert_allclose(variance(ROWS[9:]), spread[9:] ** 2, atol=2e-5)


@pytest.mark.parametrize("labelled", [np.arange(80), np.r_[0:80:4, 2:80:4]], ids=["all", "two"])
def test_the_machines_are_one_against_the_rest(labelled):
    peer = OneVsRestClassifier(SVC(C=2, gamma=GAMMA, tol=1e-6)).fit(ROWS[labelled], TRUTH[labelled])
    fitted = context(labelled, model="svm", regularisation=0.5).model
    outputs, expected = fitted.decision_function(ROWS), peer.decision_function(ROWS)
    np.testing.assert_allclose(
        outputs[:, 2] if expected.ndim == 1 else outputs, expected, atol=1e-3
    )
    assert np.mean(fitted.predict(ROWS) == peer.predict(ROWS)) > 0.995
    assert fitted.predict_proba(ROWS)[:, peer.classes_].sum(axis=1) == pytest.approx(1)


def test_platts_sigmoid_is_a_logistic_regression_on_smoothed_targets():
    generator = np.random.default_rng(0)
    members = (generator.random((90, 3)) < [0.05, 0.3, 0.5]).astype(float)
    values = [0.001, 1, 50] * (members + generator.normal(size=(90, 3)) * [1, 0.01, 0.5]) - 1
    for value, member, *found in zip(values.T, members.T, *svm.platt(values, members), strict=True):
        inside = member.sum()
        target = np.where(member, (inside + 1) / (inside + 2), 1 / (92 - inside))
        scaled = (value - value.mean()) / value.std()
        peer = LogisticRegression(tol=1e-12)  # the large weights below outweigh its penalty
        peer.fit(np.tile(scaled, 2)[:, None], [1] * 90 + [0] * 90, 1e9 * np.r_[target, 1 - target])
        expected = peer.decision_function(scaled[:, None])
        np.testing.assert_allclose(found[0] * value + found[1], expected, atol=1e-3)


@pytest.mark.parametrize("model", list(models.MODELS))
def test_with_one_label_each_a_class_is_likeliest_at_its_label(model):
    fitted = context(np.arange(3), model=model).model
    shares = fitted.predict_proba(ROWS)
    assert shares[:3].argmax(axis=1).tolist() == [0, 1, 2]
    assert shares.min() >= 0
    assert shares.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("model", [*models.MODELS, "sklearn.naive_bayes.GaussianNB"])
def test_predictions_state_their_expected_cost(pool, model):
    found = pool.predict(model=model)
    risks, classes = chances(found) @ MATRIX, found.prediction.astype(int).to_numpy()
    np.testing.assert_allclose(found.expected_cost, risks[np.arange(400), classes])
    assert (classes == risks.argmin(axis=1))[60:].all() == (model not in ("svm", "cost-embedding"))
    if model not in ("svm", "cost-embedding"):
        assert MATRIX[TRUTH, classes].mean() < MATRIX[TRUTH].mean(axis=0).min()


def test_a_slow_model_is_refitted_every_so_many_labels():
    fitter = RunFitter(WHOLE, model := svm.Svm(), refit_every=3)
    fits = [fitter(model, context(np.arange(n))) for n in range(8, 15)]
    assert [fits.index(fit) for fit in fits] == [0, 0, 0, 3, 3, 3, 6]
    fresh = context(np.arange(11), model="svm").model
    np.testing.assert_array_equal(in_pieces(fits[4].predict_proba), fresh.predict_proba(ROWS))


def test_a_run_rates_its_pool_once_for_each_fit(tmp_path, monkeypatch):
    calls, rate = [], svm.Svm.predict_proba
    monkeypatch.setattr(svm.Svm, "predict_proba", lambda *a: calls.append(1) or rate(*a))
    job = {"runs": 1, "checkpoints": [10], "first_labels": 2, "refit_every": 3}
    dask_al.run(job | {"datasets": "two-clouds", "strategies": "entropy"}, tmp_path)
    assert len(calls) == 2  # in six rounds


@pytest.mark.parametrize("model", [*models.MODELS, RandomForestClassifier(3)], ids=str)
def test_the_public_contract_holds(model):
    dask_al.testing.check_model(model)


def test_too_many_labels_are_refused(monkeypatch):
    monkeypatch.setattr("dask_al.models.rbf.MOST_LABELS", 50)
    with pytest.raises(dask_al.InputError, match="51 labels pass the limit of kernel ridge"):
        context(np.arange(51)).fit(ridge.KernelRidge())


def test_a_scikit_learn_classifier_as_an_object_or_a_path(pool, scheduler):
    expected = (
        LogisticRegression(fit_intercept=False)
        .fit(ROWS[:60].astype(float), TRUTH[:60])
        .predict_proba(ROWS)
    )
    mine = LogisticRegression(fit_intercept=False)
    for model in (mine, "sklearn.linear_model.LogisticRegression(fit_intercept=False)"):
        np.testing.assert_allclose(chances(pool.predict(model=model)), expected, atol=1e-9)
        sheet = pool.ask(5, dry_run=True, strategy="max-expected-cost", model=model)
        assert int(sheet.ids[0]) == 60 + (expected @ MATRIX).min(axis=1)[60:].argmax()
    assert not hasattr(mine, "coef_")


def test_it_is_fitted_once_and_seeded(pool, monkeypatch):
    fits, fit = [], RandomForestClassifier.fit
    monkeypatch.setattr(
        RandomForestClassifier, "fit", lambda *a, **k: fits.append(1) or fit(*a, **k)
    )
    model = make_pipeline(StandardScaler(), RandomForestClassifier(5))
    one, again, other = (pool.score(strategy="entropy", model=model, seed=s) for s in (1, 1, 2))
    assert (len(fits), one.equals(again), one.equals(other)) == (3, True, False)


def test_a_classifier_without_probabilities_keeps_its_own_predictions(pool, notes):
    expected = RidgeClassifier().fit(ROWS[:60].astype(float), TRUTH[:60]).predict(ROWS)
    assert (pool.predict(model=RidgeClassifier()).prediction.astype(int) == expected)[60:].all()
    assert "ignores the costs" in notes.text


def test_a_class_with_no_label_keeps_its_column():
    fitted = context(np.r_[1:40:4, 3:40:4], model=LogisticRegression()).model
    assert fitted.decision_function(ROWS).any(axis=0).tolist() == [False, True, False, True]


def test_a_refusal_is_bridged_only_while_labels_are_few(notes):
    model = "sklearn.neighbors:KNeighborsClassifier(n_neighbors=70)"
    fitted = context(np.arange(4), model=model).model
    assert (fitted.predict_proba(ROWS) == 0.25).all()
    assert "all rows are rated alike" in notes.text
    with pytest.raises(dask_al.InputError, match=r"cannot use these labels.*n_neighbors"):
        fitted.fit(ROWS[:60], TRUTH[:60])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("sklearn.svm.SVM", "Cannot import"),
        ("sklearn.svm.SVC(3)", "Give plain values by name"),
        ("sklearn.svm.SVC(C=float(3))", "Give plain values by name"),
        ("sklearn.svm.SVC(D=3)", "unexpected keyword argument 'D'"),
        ("sklearn.svm.SVC(C=-3)", "'C' parameter"),
        ("builtins.print(end='x')", "not a scikit-learn classifier"),
        (LinearRegression(), "must be a name or a scikit-learn classifier"),
        (SVC, "must be a name or a scikit-learn classifier"),
        (3, "must be a name"),
    ],
    ids=str,
)
def test_a_bad_model_is_named(model, message):
    with pytest.raises(dask_al.InputError, match=message):
        dask_al.select(ROWS, {0: "a", 1: "b"}, model=model)
