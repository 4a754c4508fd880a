"""Places each class twice, as truth and as prediction, at distances that stand for the costs."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.costs import regrets
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest, uniform
from dask_al.core.settings import number, require_one_of, whole_number
from dask_al.kernels.classwise import product, squared_distances, two_smallest

MOST_CLASSES = 200
_FEWEST_TO_RANK = 12  # different costs of errors; the mere order of fewer says too little
_STARTS, _MOST_STEPS, _TOLERANCE = 8, 300, 1e-6


class ClassPoints(NamedTuple):
    """The distance from `truths[i]` to `predictions[j]` stands for predicting j for an i."""

    truths: Floats
    predictions: Floats

    def nearest(self, regressed: Floats) -> tuple[Ints, Floats]:
        """Each row's nearest prediction point and its distance, from ridge on one-hot labels.

        Ridge regression is linear in its targets, so that one regression serves any embedding.
        """
        hidden = product(regressed, self.truths)
        classes, squares, _ = two_smallest(squared_distances(hidden, self.predictions))
        return classes, np.sqrt(squares)


def require_options(kind: str, dimension: float) -> None:
    require_one_of("embedding", kind, ["auto", "metric", "non-metric", "original"])
    if number("dimension", dimension, 1e-3, 1e6) > 1:
        whole_number("dimension, unless a share up to 1.0,", dimension, 1, 10**6)


def embed(costs: Floats, kind: str = "auto", dimension: float = 1.0) -> ClassPoints:
    """The classes' points. A float `dimension` up to 1.0 is a share of the number of classes."""
    classes = len(costs)
    if classes > MOST_CLASSES:
        raise InputError(
            f"{classes:,} classes pass the limit of the cost embedding, {MOST_CLASSES}. Use the "
            "strategy 'cost-margin' with the model 'kernel-ridge'."
        )
    wanted = dimension * classes if isinstance(dimension, float) and dimension <= 1 else dimension
    # 2K points fit into 2K - 1 dimensions.
    return _embed(
        regrets(costs).tobytes(), classes, min(max(round(wanted), 1), 2 * classes - 1), kind
    )


@lru_cache(maxsize=16)
def _embed(matrix: bytes, classes: int, dimension: int, kind: str) -> ClassPoints:
    costs = np.frombuffer(matrix).reshape(classes, classes)
    few_costs = np.count_nonzero(np.unique(costs)) < _FEWEST_TO_RANK
    unit = np.sqrt(costs.mean())
    draws = uniform(digest("embedding"), np.arange(_STARTS * 2 * classes * dimension))
    one, other = draws.reshape(2, _STARTS, classes, dimension)
    if kind == "metric" or (kind == "auto" and few_costs):
        truths, predictions = _smacof(one, other, lambda _: np.sqrt(costs) / unit)
    elif kind == "original":
        truths, predictions = _smacof(
            one[:1], other[:1], lambda distances: _original_disparities(costs, distances[0])
        )
    else:
        # From a random start, non-metric scaling often ends in a simplex that ignores the costs.
        ranks = np.unique(costs, return_inverse=True)[1].reshape(costs.shape)
        start = _smacof(one, other, lambda _: np.sqrt(ranks / ranks.mean()))
        truths, predictions = _smacof(*start, lambda distances: _disparities(costs, distances[0]))
    return ClassPoints(unit * truths[0], unit * predictions[0])


def _smacof(
    truths: Floats, predictions: Floats, targets_for: Callable[[Floats], Floats]
) -> tuple[Floats, Floats]:
    """Runs SMACOF from several starts, and keeps the best. Only truth-prediction pairs count."""
    before = np.full(len(truths), np.inf)
    for _ in range(_MOST_STEPS):
        distances = _distances(truths, predictions)
        targets = targets_for(distances)
        stress = ((distances - targets) ** 2).mean(axis=(1, 2))
        truths, predictions = _guttman(truths, predictions, targets / np.maximum(distances, 1e-9))
        if (before - stress < _TOLERANCE).all():
            break
        before = stress
    best = [stress.argmin()]
    return truths[best], predictions[best]


def _distances(truths: Floats, predictions: Floats) -> Floats:
    norms = (truths**2).sum(axis=2)[:, :, None] + (predictions**2).sum(axis=2)[:, None, :]
    distances: Floats = np.sqrt(np.maximum(norms - 2 * truths @ predictions.mT, 0))
    return distances


def _disparities(costs: Floats, distances: Floats) -> Floats:
    """The numbers nearest to the distances that rise with the costs. Equal costs may part."""
    from scipy.optimize import isotonic_regression

    order, fitted = np.lexsort((distances.ravel(), costs.ravel())), np.empty(costs.size)
    fitted[order] = isotonic_regression(distances.ravel()[order]).x
    disparities: Floats = fitted.reshape(costs.shape) / np.sqrt(np.mean(fitted**2))
    return disparities


def _original_disparities(costs: Floats, distances: Floats) -> Floats:
    """As in the code of ALCE's first author, where a cost of zero asks for a distance of zero."""
    from scipy.optimize import isotonic_regression

    priced, fitted = costs > 0, np.zeros(costs.shape)
    _, ranks, counts = np.unique(costs[priced], return_inverse=True, return_counts=True)
    means = np.bincount(ranks, distances[priced]) / counts
    fitted[priced] = isotonic_regression(means, weights=counts).x[ranks]
    disparities: Floats = fitted / np.sqrt(np.mean(fitted**2))
    return disparities


def _guttman(truths: Floats, predictions: Floats, ratios: Floats) -> tuple[Floats, Floats]:
    """V⁺ B X. For these weights V⁺ has a closed form: divide by K, and halve each side's mean."""
    pulls = (
        ratios.sum(axis=2)[..., None] * truths - ratios @ predictions,
        ratios.sum(axis=1)[..., None] * predictions - ratios.mT @ truths,
    )
    one, other = ((p - p.mean(axis=1, keepdims=True) / 2) / p.shape[1] for p in pulls)
    return one, other
