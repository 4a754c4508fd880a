"""The default model: a Gaussian process classifier whose prior follows the costs and the labels.

A class that is costly to miss is flagged at a low probability. The prior starts each row at that
threshold, and is loose enough for a few labels to move it well away. The labels then tighten the
prior as far as they are noisy, and decide how far any hints count. docs/background/method.md has
the formulas.
"""

import numpy as np

from dask_al.core.arrays import Floats, Ints, Mask
from dask_al.core.hashing import digest, row_hashes, sampled
from dask_al.core.work import Shape, Work
from dask_al.kernels.tails import PowerTransform
from dask_al.models import newton
from dask_al.models.base import Model
from dask_al.models.hints import prior_mean
from dask_al.models.label_errors import label_errors
from dask_al.models.logistic import KernelLogistic, centres_among, fitted_classes
from dask_al.models.logits import KernelBasis, Logits
from dask_al.models.pool_context import PoolContext
from dask_al.models.presumed import PresumedLabels
from dask_al.models.priors import SHRINKAGES, Prior, posterior, priors_for
from dask_al.models.probabilities import UNSEEN, normalised, sigmoid
from dask_al.models.saving import Arrays, StoredArrays

_SAMPLE_CENTRES = 64  # random rows that join the basis, where hints or a search leave few labels
_OLD_VARIANCE = 8.0  # of the old labels' own intercept
_TRANSFORM = ("median", "factor", "gain", "offset")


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
        fits = len(SHRINKAGES) if shape.classes <= newton.FEW_CLASSES else 1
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
            others = pool.sample[min(len(pool.sample) - 1, 1) :: 2]  # than the presumed rows
            extra = others[sampled(digest("basis"), len(others), _SAMPLE_CENTRES)]
            rows = np.vstack([rows, extra])
            centres = np.append(centres, np.arange(count, len(rows)))
        views = self._views(rows)
        basis = KernelBasis(pool, views, centres, self.regularisation)
        own = _own_intercept(pool, X, count) / np.sqrt(self.regularisation)
        design = np.hstack([basis.design[:count], own]) if own.size else basis.design[:count]
        hinted = prior_mean(pool, self._views) if pool.hints else None
        means = hinted(views)[:count].T if hinted else None
        # A search presumes its class to be rare, and old labels only make theirs look common.
        priors = priors_for(pool, costs, len(y), presumed.is_empty and not own.size)
        targets = presumed.y
        if pool.votes and len(y) == pool.votes.labels:  # or a strategy has made up other labels
            targets = self._without_errors(design, presumed, priors[0], means)
        while True:
            found = posterior(design, targets, presumed.sample_weights, priors, means)
            if presumed.is_empty or not presumed.weaken(found.logits(design, means)):
                break
        fitted = basis.logits(found.modes[:, : basis.design.shape[1]], found.offsets)
        return fitted + hinted.mapped(np.diag(found.trust)) if hinted else fitted

    def _without_errors(
        self, design: Floats, presumed: PresumedLabels, prior: Prior, means: Floats | None
    ) -> Ints:
        """The labels, with the likeliest class in the place of each that is probably wrong.

        Training on the chances themselves did much worse, since the many small chances of a rare
        class add up to more than its threshold.
        """
        assert self.pool_context.votes
        votes, targets = self.pool_context.votes, presumed.y.copy()
        offsets = prior.offsets if means is None else prior.offsets + means
        lines = fitted_classes(len(self.seen_))
        problems = newton.Regressions(lines, offsets, 1 / prior.variances, presumed.sample_weights)
        chances, are_evident = label_errors(design, targets, problems, votes)
        self.chances_ = chances[: votes.labels]
        if are_evident:
            targets[: votes.labels] = self.chances_.argmax(axis=1)
        return targets


def _own_intercept(pool: PoolContext, X: Floats, rows: int) -> Floats:
    """A column of the design for old labels, or none. Predictions leave it out.

    It takes up the bias of labels that were picked because their rows looked suspicious.
    """
    if pool.old_labels is None:
        return np.empty((rows, 0))
    is_old = np.isin(row_hashes(X), pool.old_labels)
    if is_old.all():  # then nothing could tell the two intercepts apart
        return np.empty((rows, 0))
    column: Floats = np.sqrt(_OLD_VARIANCE) * np.pad(is_old, (0, rows - len(X)))
    return column[:, None]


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
