"""The default model: a Gaussian process classifier whose prior follows the costs and the labels.

A class that is costly to miss is flagged at a low probability. The prior starts each row at that
threshold, and is loose enough for a few labels to move it well away. The labels then tighten the
prior as far as they are noisy, and decide how far any hints count. docs/background/method.md has
the formulas.
"""

from typing import NamedTuple

import numpy as np

from dask_al.core.arrays import Floats, Ints, Mask
from dask_al.core.costs import regrets
from dask_al.core.hashing import digest, sampled
from dask_al.core.work import Shape, Work
from dask_al.kernels.tails import PowerTransform
from dask_al.models import newton
from dask_al.models.base import Model
from dask_al.models.hints import prior_mean
from dask_al.models.logistic import KernelLogistic, centres_among, fitted_classes
from dask_al.models.logits import KernelBasis, Logits
from dask_al.models.pool_context import PoolContext
from dask_al.models.presumed import PresumedLabels
from dask_al.models.probabilities import UNSEEN, normalised, sigmoid, softmax
from dask_al.models.saving import Arrays, StoredArrays

_VARIANCE = 1.5  # a factor on the prior of kernel-logistic, under equal costs
_DOUBLING = 1.7  # the log of the cost ratio that doubles the prior's variance
_LARGEST_RATIO = 1e4  # larger ones still move the threshold, but no longer the prior
_SHRINKAGES = 1 / np.array([1, 4, 16, 64])  # factors on the variance, which the labels weigh
_HYPERPRIOR = 1.2  # the standard deviation of their logarithm
_TRUST = 0.8  # the prior probability that the hints are of use
_HINTED_VARIANCE = 0.25  # a factor on the variance in that case, since they explain a part
_SAMPLE_CENTRES = 64  # random rows that join the basis, where hints or a search leave few labels
_TRANSFORM = ("median", "factor", "gain", "offset")


class _Prior(NamedTuple):
    """One of the priors between which the labels decide."""

    shrinkage: float
    has_hints: bool
    log_weight: float


class GaussianProcess(KernelLogistic):
    """Kernel logistic regression with a prior that follows the costs and the labels' noise."""

    uses_power_transform = True
    uses_hints = True

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        assert self.pool_context.power_transform is not None
        self.transform_ = self.pool_context.power_transform
        self.seen_ = _seen_classes(self.pool_context, y, len(costs))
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

    def _fitted_logits(self, X: Floats, y: Ints, costs: Floats) -> Logits:
        pool, centres = self.pool_context, centres_among(len(X))
        presumed = PresumedLabels(pool, y, len(costs))
        rows = X if presumed.is_empty else np.vstack([X, presumed.features])
        count = len(rows)
        if pool.hints or not presumed.is_empty:
            assert pool.sample is not None
            extra = pool.sample[1::2][
                sampled(digest("basis"), len(pool.sample) // 2, _SAMPLE_CENTRES)
            ]
            rows = np.vstack([rows, extra if len(extra) else pool.sample])
            centres = np.append(centres, np.arange(count, len(rows)))
        views = self._views(rows)
        basis = KernelBasis(pool, views, centres, self.regularisation)
        design, offsets = (
            basis.design[:count],
            _offsets_and_variances(costs)[0][fitted_classes(len(costs))],
        )
        hinted = prior_mean(pool, self._views) if pool.hints else None
        means = hinted(views)[:count].T if hinted else None
        while True:
            modes, trust = _posterior(design, presumed.y, presumed.sample_weights, costs, means)
            if presumed.is_empty:
                break
            logits = offsets + modes @ design.T + (0 if means is None else trust[:, None] * means)
            if not presumed.weaken(logits):
                break
        fitted = basis.logits(modes, offsets[:, 0])
        return fitted + hinted.mapped(np.diag(trust)) if hinted else fitted


def _seen_classes(pool: PoolContext, y: Ints, classes: int) -> Mask:
    """The classes that can be predicted: those with a label or a hint.

    If all of those have a hint or were searched for, the other classes stand for the other rows.
    """
    seen = np.bincount(y, minlength=classes) > 0
    if not (pool.hints or pool.searched):
        return seen
    is_hinted = np.isin(pool.classes, [hint.label for hint in pool.hints])
    is_other = ~is_hinted & ~np.isin(pool.classes, list(pool.searched))
    return seen | is_hinted | (is_other & ~(seen & is_other).any())


def _posterior(
    design: Floats, y: Ints, sample_weights: Floats, costs: Floats, means: Floats | None
) -> tuple[Floats, Floats]:
    """For each fitted class, its weights, and the probability that its hinted `means` hold.

    The weights are an average of the modes under several priors, weighed by their evidence.
    """
    classes, priors = fitted_classes(len(costs)), _priors(len(costs), means is not None)
    shrinkages, has_hints, log_weights = map(np.array, zip(*priors, strict=True))
    lines = np.tile(classes, (len(priors), 1))  # each class under each prior
    offsets, variances = (values[lines] for values in _offsets_and_variances(costs))
    if means is not None:
        offsets = offsets + np.vstack([prior.has_hints * means for prior in priors])
    precisions = 1 / (np.repeat(shrinkages, len(classes))[:, None] * variances)
    weights = np.tile(sample_weights, (len(priors), 1))
    problems = newton.Regressions(lines, offsets, precisions, weights)
    if newton.is_exact(len(costs), design.shape[1]):  # apart, since some need fewer steps
        parts = map(problems.__getitem__, np.split(np.arange(len(lines)), len(priors)))
        modes = np.vstack([newton.modes(design, y, part, True, damped=True) for part in parts])
    else:
        modes = newton.modes(design, y, problems, False, damped=True)
    if len(priors) == 1:
        return modes, np.full(len(classes), float(has_hints[0]))
    evidence = newton.log_evidence(design, y, problems, modes).reshape(len(priors), -1)
    shares = softmax(np.transpose(evidence) + log_weights)
    return np.einsum("cs,scw->cw", shares, modes.reshape(*evidence.shape, -1)), shares @ has_hints


def _priors(classes: int, has_hints: bool) -> list[_Prior]:
    if classes > newton.FEW_CLASSES:
        return [_Prior(1.0, has_hints, 0.0)]
    plain = [_Prior(s, False, -((np.log(s) / _HYPERPRIOR) ** 2) / 2) for s in _SHRINKAGES]
    if not has_hints:
        return plain
    odds = np.log(_TRUST / (1 - _TRUST))
    return plain + [_Prior(_HINTED_VARIANCE * s, True, weight + odds) for s, _, weight in plain]


def _offsets_and_variances(costs: Floats) -> tuple[Floats, Floats]:
    """Each class's mean logit, at which all predictions tie, and the factor on its variance."""
    misses = regrets(costs).sum(axis=1)
    misses = np.maximum(misses / misses.max(), 1 / _LARGEST_RATIO)
    shares = (1 / misses) / (1 / misses).sum()
    # Two classes share one logit, so the dearer one sets its variance.
    ratios = (misses if len(costs) > 2 else np.ones(2)) / misses.min()
    return np.log(shares / (1 - shares)), _VARIANCE * (1 + (np.log(ratios) / _DOUBLING) ** 2)
