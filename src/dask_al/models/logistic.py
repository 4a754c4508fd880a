"""Logistic regression of each class against the rest, on an RBF, a linear and a constant kernel.

The linear part carries a trend beyond the labels, and the RBF part bends it where they ask for it.
"""

from dataclasses import dataclass, replace

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest, sampled
from dask_al.core.problem import Problem
from dask_al.kernels import gaussian
from dask_al.kernels.classwise import dots, product
from dask_al.models import rbf
from dask_al.models.classifier import Classifier, normalised, one_hot, sigmoid
from dask_al.neighbourhoods import Gaussian

MOST_LABELS = 100_000
# The prior variance of a logit from each kernel. The linear one's is that of an average row.
_RBF, _LINEAR, _CONSTANT = 12.0, 8.0, 4.0
_MOST_CENTRES = 512  # with more labels, the function is built on a sample of them
_NEWTON_STEPS, _TOLERANCE = 50, 1e-3
_PIECE_VALUES = 2**24


@dataclass(frozen=True, eq=False)
class _Logits:
    bends: rbf.Expansion
    axes: Gaussian  # whose whitening gives the linear kernel's coordinates
    slopes: Floats
    mirrored: bool  # for two classes, one logit serves both

    def __call__(self, features: Floats) -> Floats:
        logits = self.bends(features)
        logits += dots(self.axes.whiten(features), self.slopes)
        return product(logits, np.array([[-1.0, 1.0]])) if self.mirrored else logits


def fit(problem: Problem) -> Classifier:
    if len(problem.classes) == 0:
        return Classifier.constant(problem)
    if len(problem.classes) > MOST_LABELS:
        raise InputError(
            f"{len(problem.classes):,} labels pass kernel-logistic's limit of {MOST_LABELS:,}. "
            "Use --model parzen, or a scikit-learn classifier."
        )
    kernel, axes = rbf.kernel_of(problem), problem.memo.keep("axes", lambda: _axes(problem))
    near, along = kernel.whiten(problem.features), axes.whiten(problem.features).astype(np.float64)
    centres = sampled(digest("centres"), len(near), _MOST_CENTRES)
    variances = np.array([_RBF, _LINEAR / rbf.DEFAULT_VARIANCE, _CONSTANT])
    bend, slope, level = variances / problem.settings.regularisation
    matrix = (
        bend * gaussian.matrix(near, near[centres]).T + slope * along @ along[centres].T + level
    )
    # In these coordinates the prior is a unit normal. The smallest ones are float32's rounding.
    sizes, directions = np.linalg.eigh(matrix[centres])
    kept = sizes > 1e-5 * bend
    basis, mirrored = directions[:, kept] / np.sqrt(sizes[kept]), len(problem.costs.classes) == 2
    design, members = matrix @ basis, one_hot(problem).T[int(mirrored) :]
    step = max(_PIECE_VALUES // design.size, 1)
    pieces = [_newton(design, members[at : at + step]) for at in range(0, len(members), step)]
    weights = basis @ np.concatenate(pieces).T
    bends = rbf.Expansion(kernel, near[centres], bend * weights, level * weights.sum(axis=0))
    logits = _Logits(bends, axes, slope * weights.T @ along[centres], mirrored)
    return Classifier(logits, _shares)


def _axes(problem: Problem) -> Gaussian:
    """Unlike the RBF kernel, the linear one depends on where exactly the centre lies."""
    return replace(rbf.default_kernel(problem), centre=problem.moments.centre(coarseness=2**-20))


def _newton(design: Floats, members: Floats) -> Floats:
    """The most probable weights, with a line for each line of `members`."""
    weights, identity = np.zeros((len(members), design.shape[1])), np.eye(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = sigmoid(weights @ design.T)
        slope = (members - chances) @ design - weights
        curvature = (design.T * (chances * (1 - chances))[:, None, :]) @ design + identity
        step = np.linalg.solve(curvature, slope[..., None])[..., 0]
        weights += step
        if (slope * step).sum(axis=1).max() < _TOLERANCE**2:
            break
    return weights


def _shares(logits: Floats) -> Floats:
    return normalised(sigmoid(logits))
