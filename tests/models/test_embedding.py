import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from sklearn.isotonic import IsotonicRegression

import dask_al
from dask_al.core.costs import Costs
from dask_al.models import embedding
from dask_al.models.embedding import embed
from tests.support.helpers import blobs, by_name


def distances(matrix, embedding="metric", dimension=1.0):
    return cdist(*embed(np.asarray(matrix, float), embedding, dimension))


@given(classes=st.integers(2, 6), dimension=st.integers(1, 4), seed=st.integers(0, 99))
def test_a_step_is_the_guttman_transform_with_the_papers_weights(classes, dimension, seed):
    generator = np.random.default_rng(seed)
    points, targets = generator.random((2 * classes, dimension)), generator.random((classes,) * 2)
    weights = np.kron([[0, 1], [1, 0]], np.ones((classes, classes)))
    mirrored = np.block([[0 * targets, targets], [targets.T, 0 * targets]])
    ratios = weights * mirrored / (cdist(points, points) + np.eye(2 * classes))
    v, b = (np.diag(m.sum(axis=1)) - m for m in (weights, ratios))
    halves = points[None, :classes], points[None, classes:]
    moved = np.concatenate(embedding._guttman(*halves, ratios[None, :classes, classes:]), axis=1)
    np.testing.assert_allclose(moved[0], np.linalg.pinv(v) @ b @ points, rtol=1e-7, atol=1e-7)


def test_costs_that_are_squared_distances_are_embedded_exactly():
    points = np.random.default_rng(0).normal(size=(5, 2))
    np.testing.assert_allclose(
        distances(cdist(points, points) ** 2), cdist(points, points), atol=0.1
    )


@pytest.mark.parametrize("classes", [3, 6, 10])
def test_metric_stress_is_as_low_as_a_general_optimiser_gets_it(classes):
    *_, matrix = blobs(1, classes)

    def stress(flat):
        return ((cdist(*flat.reshape(2, classes, classes)) - np.sqrt(matrix)) ** 2).sum()

    best = minimize(stress, np.random.default_rng(0).normal(size=2 * classes**2), method="L-BFGS-B")
    assert ((distances(matrix) - np.sqrt(matrix)) ** 2).sum() <= 1.02 * best.fun + 1e-3


@pytest.mark.parametrize("kind", ["metric", "non-metric"])
@pytest.mark.parametrize("seed", range(4))
def test_distances_follow_the_costs_and_not_their_transpose(kind, seed):
    *_, matrix = blobs(1, 6, seed=seed)
    found, errors = distances(matrix, embedding=kind), matrix > 0
    assert spearmanr(found[errors], matrix[errors])[0] > 0.85
    assert spearmanr(found[errors], matrix.T[errors])[0] < 0.7


@pytest.mark.parametrize("kind", ["non-metric", "original"])
def test_non_metric_scaling_sees_only_the_order(kind):
    *_, matrix = blobs(1, 5)
    one, other = (distances(m, embedding=kind) for m in (matrix, matrix**2))
    np.testing.assert_allclose(one / one.max(), other / other.max(), atol=1e-9)


@given(classes=st.integers(2, 6), seed=st.integers(0, 99))
def test_the_original_disparities_are_scikit_learns_isotonic_fit(classes, seed):
    generator = np.random.default_rng(seed)
    costs = generator.integers(1, 5, (classes, classes)) * (1.0 - np.eye(classes))
    lengths, expected = generator.random(costs.shape), np.zeros(costs.shape)
    expected[costs > 0] = IsotonicRegression().fit_transform(costs[costs > 0], lengths[costs > 0])
    np.testing.assert_allclose(
        embedding._original_disparities(costs, lengths), expected / np.sqrt(np.mean(expected**2))
    )


@pytest.mark.parametrize("seed", range(3))
def test_only_the_original_embedding_joins_a_truth_to_its_right_prediction(seed):
    *_, matrix = blobs(1, 6, seed=seed)
    original, ours = (distances(matrix, embedding=kind) for kind in ("original", "non-metric"))
    assert np.diag(original).mean() < 0.1 * original.mean()
    assert np.diag(ours).mean() > 0.3 * ours.mean()


@pytest.mark.parametrize(
    ("wanted", "got"), [(1.0, 5), (0.6, 3), (1, 1), (7, 7), (50, 9), (0.01, 1)]
)
def test_any_dimension(wanted, got):
    costs = Costs.from_pairs(by_name(blobs(1, 5)[2]))
    assert embed(costs.matrix, dimension=wanted).truths.shape == (5, got)


@pytest.mark.parametrize("kind", ["auto", "metric", "non-metric"])
@pytest.mark.parametrize("classes", [2, 4])
def test_costs_move_the_decisions(classes, kind, tmp_path):
    rows, truth, _ = blobs(1500, classes, width=2, seed=3)
    pool = dask_al.ingest(rows, tmp_path / "pool")
    pool.label(dict(enumerate(truth[:100])))
    counts = []
    for price in (1 / 30, 1, 30):  # of missing the class 0
        matrix = 1 - np.eye(classes)
        matrix[0] *= price
        pool.set_costs(by_name(matrix))
        counts.append(
            (pool.predict(model="cost-embedding", embedding=kind).prediction == "0").sum()
        )
    assert counts[0] < counts[1] < counts[2]
    if kind != "non-metric":  # which cannot tell a price of 30 from one of 2
        assert counts[0] < 0.9 * counts[1] < 0.8 * counts[2]


def test_too_many_classes_are_refused():
    with pytest.raises(dask_al.InputError, match=r"201 classes pass the limit.*cost-margin"):
        distances(1 - np.eye(201))
