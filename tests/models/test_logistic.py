import numpy as np
import pytest
from scipy.special import expit
from sklearn.gaussian_process import GaussianProcessClassifier, kernels

import dask_al
from dask_al.models import newton
from dask_al.query.label_state import LabelState
from tests.support.helpers import blobs, query_context


def fitted(rows, truth, **settings):
    known = LabelState.of(dict(enumerate(map(str, truth))), None)
    return query_context(rows, known, model="kernel-logistic", **settings).model


@pytest.mark.parametrize(("classes", "width"), [(2, 1), (2, 40), (4, 3)])
@pytest.mark.parametrize("settings", [{}, {"bandwidth": 0.7, "regularisation": 3}])
def test_the_logits_are_the_mode_of_a_gaussian_process_classifier(classes, width, settings):
    rows, truth, _ = blobs(200, classes, width)
    logits = fitted(rows, truth[:50], **settings).decision_function(rows)
    centred = rows - rows.mean(axis=0, dtype=float)
    total, shrink = centred.var(axis=0).sum(), settings.get("regularisation", 1)
    bend = kernels.RBF(settings.get("bandwidth", np.sqrt(total / 2)))
    kernel = 12 * bend + 8 / total * kernels.DotProduct(1e-9)
    kernel = (kernel + 4) * (1 / shrink)
    for index in range(classes):
        peer = GaussianProcessClassifier(kernel, optimizer=None).fit(
            centred[:50], truth[:50] == index
        )
        expected = kernel(centred, centred[:50]) @ (
            peer.base_estimator_.y_train_ - peer.base_estimator_.pi_
        )
        np.testing.assert_allclose(logits[:, index], expected, atol=0.01)


def test_thousands_of_labels_recover_the_true_probabilities():
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(6000, 2))
    chances = expit(2 * rows[:, 0] - rows[:, 1] ** 2)
    model = fitted(rows, (generator.random(6000) < chances).astype(int))
    assert np.abs(model.predict_proba(rows)[:, 1] - chances).mean() < 0.02
    assert len(model.logits_.rbf_term.references) == 512


def test_outliers_and_copies_give_finite_probabilities():
    rows = np.r_[np.zeros((600, 2)), [[1e6, -1e6], [1, 1]]]
    model = fitted(rows, np.arange(602) % 2)
    assert model.predict_proba(np.r_[rows, 1e9 * rows]).sum(axis=1) == pytest.approx(1)


def test_past_its_limit_auto_means_the_parzen_window(monkeypatch, notes):
    monkeypatch.setattr("dask_al.models.auto.MOST_LOGISTIC_LABELS", 10)
    rows, truth, _ = blobs(50)
    dask_al.select(rows, dict(enumerate(truth[:11])))
    assert "model parzen" in notes.text
    with pytest.raises(dask_al.InputError, match="11 labels pass"):
        dask_al.select(rows, dict(enumerate(truth[:11])), model="kernel-logistic")


def test_rough_steps_end_at_the_mode_of_exact_ones(tmp_path, monkeypatch):
    rows, truth, _ = blobs(400, classes=5)
    pool = dask_al.ingest(rows, tmp_path / "p")
    pool.label(dict(enumerate(truth[:200])))
    rough = pool.fit().predict_proba(rows)
    monkeypatch.setattr("dask_al.models.newton._MOST_EXACT_WEIGHTS", 512)
    exact = pool.fit().predict_proba(rows)
    assert 0 < np.abs(rough - exact).max() < 1e-3


def test_a_sampled_hessian_leads_to_the_mode_and_the_evidence_of_exact_steps(monkeypatch):
    generator = np.random.default_rng(0)
    design = generator.normal(size=(3000, 70)) * np.geomspace(10, 0.1, 70)
    y = (design[:, :9].sum(axis=1) + generator.logistic(size=3000) > 20).astype(int)
    ones = np.ones((2, 1))
    problems = newton.Regressions(ones.astype(int), -ones, np.array([[0.1], [10]]), ones)
    monkeypatch.setattr(newton, "_HESSIAN_ROWS", 300)
    found = newton.modes(design, y, problems, exact=False, damped=True)
    evidence = newton.log_evidence(design, y, problems, found)
    monkeypatch.setattr(newton, "_FEW_ROWS", 3000)
    exact = newton.modes(design, y, problems, exact=True, damped=True)
    np.testing.assert_allclose(found @ design.T, exact @ design.T, atol=0.01)
    np.testing.assert_allclose(evidence, newton.log_evidence(design, y, problems, exact), atol=0.01)
