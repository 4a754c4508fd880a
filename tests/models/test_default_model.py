"""The logistic models are those of docs/background/method.md, here solved in another way."""

import numpy as np
import pytest
from scipy.optimize import root
from scipy.spatial.distance import cdist
from scipy.special import expit, log_expit, logit, softmax

import dask_al
from dask_al.core.costs import Costs
from dask_al.query.label_state import LabelState
from tests.support.helpers import blobs, by_name, query_context

LABELS = 20


def probabilities(rows, truth, path, costs=None, **settings):
    pool = dask_al.ingest(rows, path, scale="none")
    pool.label(dict(enumerate(truth[:LABELS])))
    if costs is not None:
        pool.set_costs(by_name(costs))
    return pool.predict(**settings).filter(like="p_").to_numpy()


def kernel_of(rows, *views):
    """Between all rows and the labelled ones. The RBF term uses the first view."""
    v = rows.var(axis=0, dtype=float).sum()
    views = [view - rows.mean(axis=0, dtype=float) for view in views]
    linear = sum(8 * x @ x[:LABELS].T / v for x in views)
    return 12 * np.exp(-cdist(views[0], views[0][:LABELS], "sqeuclidean") / v) + linear + 4


def mode(kernel, members, mean=0.0):
    """Every row's logit, and the log evidence, as in Rasmussen and Williams's section 3.4."""
    own, start = kernel[:LABELS], np.broadcast_to(mean, len(kernel))[:LABELS]
    found = root(lambda w: members - expit(start + own @ w) - w, np.zeros(LABELS), method="lm")
    weights, logits = found.x, start + own @ found.x
    assert np.abs(found.fun).max() < 1e-8
    curvature = expit(logits) * expit(-logits)
    volume = np.linalg.slogdet(np.eye(LABELS) + curvature * own)[1]
    fit = log_expit(np.where(members, logits, -logits)).sum()
    return mean + kernel @ weights, fit - weights @ own @ weights / 2 - volume / 2


def transformed(rows):
    distances = rows - np.median(rows, axis=0).astype(float)
    z = distances / (4 * np.median(np.abs(distances), axis=0))
    z = z / (1 + z**2) ** (3 / 8)
    return (z - z.mean(axis=0)) / z.std(axis=0) * rows.std(axis=0) + rows.mean(axis=0)


@pytest.mark.parametrize("classes", [2, 3])
def test_kernel_logistic(classes, tmp_path):
    rows, truth, _ = blobs(80, classes)
    kernel = kernel_of(rows, rows)
    expected = expit([mode(kernel, truth[:LABELS] == c)[0] for c in range(classes)]).T
    found = probabilities(rows, truth, tmp_path / "pool", model="kernel-logistic")
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("misses", [(1, 1), (1, 50), (30, 1), (1, 1, 1), (2, 100, 10)])
def test_the_default(misses, noisy, tmp_path):
    classes, misses = len(misses), np.array(misses)
    rows, truth, _ = blobs(80, classes)
    rows[:, 0] = np.exp(rows[:, 0] / 2)
    truth = np.random.default_rng(0).permutation(truth) if noisy else truth
    kernel, shrinkages = kernel_of(rows, transformed(rows), rows), 0.25 ** np.arange(4)

    def chances(c):
        mean = logit((1 / misses[c]) / (1 / misses).sum())
        ratio = (misses.max() if classes == 2 else misses[c]) / misses.min()
        variance = 1.5 * (1 + (np.log(ratio) / 1.7) ** 2)
        fits = [mode(s * variance * kernel, truth[:LABELS] == c, mean) for s in shrinkages]
        weights = list(-((np.log(shrinkages) / 1.2) ** 2) / 2)
        if classes == 2 and ratio > 1:
            fits += [mode(s * 1.5 * kernel, truth[:LABELS] == c) for s in (1 / 4, 1 / 16)]
            weights += [np.log(5)] * 2
        logits, evidence = zip(*fits, strict=True)
        return expit(softmax(np.add(evidence, weights)) @ logits)

    expected = np.column_stack([chances(c) for c in range(classes)])
    costs = misses[:, None] * (1 - np.eye(classes))
    found = probabilities(rows, truth, tmp_path / "pool", costs)
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-3)


@pytest.mark.parametrize("seen", [1, 2])
def test_a_class_without_labels_is_never_predicted(seen, tmp_path):
    rows, truth, _ = blobs(300, 3)
    costs = np.array([[1], [1], [1000]]) * (1 - np.eye(3))
    found = probabilities(rows, truth % seen, tmp_path / "pool", costs)
    # With one class, the others share the chance that the rule of succession gives them.
    np.testing.assert_allclose(found[:, seen:], 1 / 44 if seen == 1 else 0)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert "2" not in set(dask_al.open_pool(tmp_path / "pool").predict().prediction)


@pytest.mark.parametrize("hinted", [0, 1])
def test_a_hint_is_a_prior_mean_that_the_evidence_weighs(hinted, tmp_path):
    rows, truth, _ = blobs(80, 2)
    examples = [row for row in range(LABELS) if truth[row] == 1][:3]  # misleading for the class 0
    pool = dask_al.ingest(rows, tmp_path / "pool", scale="none")
    pool.label(dict(enumerate(truth[:LABELS])))
    pool.hint(hinted, rows=rows[examples])
    kernel = kernel_of(rows, transformed(rows), rows)
    similarity = kernel[:, examples].mean(axis=1)
    mean = (2 * hinted - 1) * ((similarity - similarity.mean()) / similarity.std() - 1.5)
    logits, weights = [], []
    for s in 1 / np.array([1, 4, 16, 64]):
        for own, variance, chance in ((0 * mean, s, 0.2), (mean, s / 4, 0.8)):
            found, evidence = mode(1.5 * variance * kernel, truth[:LABELS] == 1, own)
            logits.append(found)
            weights.append(evidence + np.log(chance) - (np.log(s) / 1.2) ** 2 / 2)
    np.testing.assert_allclose(pool.predict().p_1, expit(softmax(weights) @ logits), atol=1e-3)


@pytest.mark.parametrize("costly", [0, 1])
def test_a_stated_share_weighs_the_priors_that_start_near_it(costly):
    rows, truth, _ = blobs(80, 2)
    state = LabelState.of(
        {row: str(truth[row]) for row in range(4)},
        Costs.from_misses({str(costly): 99, str(1 - costly): 1}),
    )
    spreads = []
    for share in (0.01, None, 0.4):
        model = query_context(rows, state, share=share and {costly: share}).model
        spreads.append(model.decision_function(rows).std())
    assert spreads[0] > spreads[1] > spreads[2]  # the prior for a rare class is the looser one
