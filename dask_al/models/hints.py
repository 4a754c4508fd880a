"""Turns hints into a prior mean for the logits of the Gaussian process."""

from collections.abc import Callable

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.hints import Hint
from dask_al.models import rbf
from dask_al.models.logistic import fitted_classes
from dask_al.models.logits import VARIANCES, Logits
from dask_al.models.pool_context import PoolContext

# A class's logit rises by the slope for each standard deviation of a row's similarity to its hints.
_SLOPE, _AT_MEAN = 1.0, -1.5

Views = Callable[[Floats], list[Floats]]


def prior_mean(pool: PoolContext, views: Views) -> Logits:
    """What the hints add to the logit of each of the `fitted_classes`."""
    assert pool.sample is not None
    sample, count = views(pool.sample), len(pool.classes)
    owners = np.equal.outer([hint.label for hint in pool.hints], pool.classes).astype(np.float64)
    # Each hint counts the same in its class, and each class the same as the others.
    by_hint = _standardised(_similarities(pool, views), sample)
    by_class = _standardised(by_hint.mapped(owners), sample)
    logits = by_class.mapped(_SLOPE * np.eye(count), _AT_MEAN * owners.any(axis=0))
    is_shared = len(fitted_classes(count)) == 1
    return logits.mapped(np.array([[-1.0], [1.0]])) if is_shared else logits


def _similarities(pool: PoolContext, views: Views) -> Logits:
    """For each hint, the model's kernel between a row and the hint's rows, as their mean.

    A sentence gets only the linear term, since it says nothing about the other columns.
    """
    width = len(pool.moments.mean)
    given = np.vstack([_widened(hint, width) for hint in pool.hints])
    sizes = [len(hint.features) for hint in pool.hints]
    shares = np.repeat(np.eye(len(sizes)) / sizes, sizes, axis=0)
    is_known = ~np.isnan(given)
    own = views(np.where(is_known, given, pool.moments.mean).astype(np.float32))
    rbf_weights = VARIANCES[0] * shares * [hint.text is None for hint in pool.hints]
    references = pool.rbf_kernel.whiten(own[0])
    term = rbf.Expansion(pool.rbf_kernel, references, rbf_weights, np.zeros(len(sizes)))
    coefs = [VARIANCES[1] * shares.T @ (is_known * pool.linear_kernel.whiten(view)) for view in own]
    return Logits(term, pool.linear_kernel, coefs)


def _widened(hint: Hint, width: int) -> Floats:
    """The hint's features, with NaN in the place of any row numbers."""
    return np.pad(
        hint.features, [(0, 0), (0, width - hint.features.shape[1])], constant_values=np.nan
    )


def _standardised(logits: Logits, sample: list[Floats]) -> Logits:
    """Columns that hardly vary in the sample become zero."""
    values = logits(sample)
    spread = values.std(axis=0)
    factors = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6)
    return logits.mapped(np.diag(factors), -factors * values.mean(axis=0))
