"""The default model: a Gaussian process classifier whose prior follows the costs and the labels.

A class that is costly to miss is flagged at a low probability. The prior starts each row at that
threshold, and is loose enough for a few labels to move it well away. The labels then tighten the
prior as far as they are noisy. docs/background/method.md has the formulas.
"""

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.costs import regrets
from dask_al.core.work import Shape, Work
from dask_al.kernels.tails import PowerTransform
from dask_al.models import newton
from dask_al.models.base import Model
from dask_al.models.logistic import KernelLogistic, fitted_classes
from dask_al.models.probabilities import UNSEEN, normalised, sigmoid, softmax
from dask_al.models.saving import Arrays, StoredArrays

_VARIANCE = 1.5  # a factor on the prior of kernel-logistic, under equal costs
_DOUBLING = 1.7  # the log of the cost ratio that doubles the prior's variance
_LARGEST_RATIO = 1e4  # larger ones still move the threshold, but no longer the prior
_SHRINKAGES = 1 / np.array([1, 4, 16, 64])  # factors on the variance, which the labels weigh
_HYPERPRIOR = 1.2  # the standard deviation of their logarithm
_TRANSFORM = ("median", "factor", "gain", "offset")


class GaussianProcess(KernelLogistic):
    """Kernel logistic regression with a prior that follows the costs and the labels' noise."""

    uses_power_transform = True

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        assert self.pool_context.power_transform is not None
        self.transform_ = self.pool_context.power_transform
        self.seen_ = np.bincount(y, minlength=len(costs)) > 0
        return super().fit(X, y, costs)

    def decision_function(self, X: Floats) -> Floats:
        logits = super().decision_function(X)
        logits[:, ~self.seen_] = UNSEEN
        return logits

    def predict_proba(self, X: Floats) -> Floats:
        odds = sigmoid(self.decision_function(X))
        odds[:, ~self.seen_] = 0
        return normalised(odds)

    def to_arrays(self) -> Arrays:
        transform = {f"transform_{name}": getattr(self.transform_, name) for name in _TRANSFORM}
        return super().to_arrays() | {"seen": self.seen_} | transform

    def restore(self, stored: StoredArrays) -> None:
        super().restore(stored)
        self.seen_ = stored.array("seen", stored.classes).astype(bool)
        parts = (stored.array(f"transform_{name}", stored.width) for name in _TRANSFORM)
        self.transform_ = PowerTransform(*parts)

    def work(self, shape: Shape) -> Work:
        work = super().work(shape)
        fits = len(_SHRINKAGES) if shape.classes <= newton.FEW_CLASSES else 1
        return work._replace(fit=fits * work.fit, row=work.row + 2 * shape.width)

    def _views(self, X: Floats) -> list[Floats]:
        # A heavy tail hides the bulk of its column, but may also be what marks the class.
        return [self.transform_(X), X]

    def _solved(self, design: Floats, y: Ints, costs: Floats) -> tuple[Floats, Floats]:
        classes = fitted_classes(len(costs))
        offsets, variances = _prior(costs)
        shrinkages = _SHRINKAGES if len(costs) <= newton.FEW_CLASSES else _SHRINKAGES[:1]
        lines = np.tile(classes, (len(shrinkages), 1))  # each class under each shrinkage
        precisions = 1 / (np.repeat(shrinkages, len(classes))[:, None] * variances[lines])
        problems = newton.Regressions(lines, offsets[lines], precisions)
        if newton.is_exact(len(costs), design.shape[1]):  # apart, since some need fewer steps
            parts = map(problems.__getitem__, np.split(np.arange(len(lines)), len(shrinkages)))
            modes = np.vstack([newton.modes(design, y, part, True, damped=True) for part in parts])
        else:
            modes = newton.modes(design, y, problems, False, damped=True)
        if len(shrinkages) == 1:
            return modes, offsets[classes[:, 0]]
        evidence = newton.log_evidence(design, y, problems, modes).reshape(len(shrinkages), -1)
        fits = modes.reshape(*evidence.shape, -1)
        shares = softmax(np.transpose(evidence) - (np.log(shrinkages) / _HYPERPRIOR) ** 2 / 2)
        return np.einsum("cs,scw->cw", shares, fits), offsets[classes[:, 0]]


def _prior(costs: Floats) -> tuple[Floats, Floats]:
    """Each class's mean logit, at which all predictions tie, and the factor on its variance."""
    misses = regrets(costs).sum(axis=1)
    misses = np.maximum(misses / misses.max(), 1 / _LARGEST_RATIO)
    shares = (1 / misses) / (1 / misses).sum()
    # Two classes share one logit, so the dearer one sets its variance.
    ratios = (misses if len(costs) > 2 else np.ones(2)) / misses.min()
    return np.log(shares / (1 - shares)), _VARIANCE * (1 + (np.log(ratios) / _DOUBLING) ** 2)
