"""The priors of the Gaussian process, and their average by the evidence of the labels."""

import math
from typing import NamedTuple

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.classes import named_shares
from dask_al.core.costs import regrets
from dask_al.models import newton
from dask_al.models.logistic import fitted_classes
from dask_al.models.pool_context import PoolContext
from dask_al.models.probabilities import softmax

SHRINKAGES = 1 / np.array([1, 4, 16, 64])  # factors on the variance, which the labels weigh
_HYPERPRIOR = 1.2  # the standard deviation of their logarithm
_VARIANCE = 1.5  # a factor on the prior of kernel-logistic, under equal costs
_DOUBLING = 1.7  # the log of the cost ratio that doubles the prior's variance
_LARGEST_RATIO = 1e4  # larger ones still move the threshold, but no longer the prior
_HINTED_ODDS = 4.0  # that the hints are of use
_HINTED_VARIANCE = 0.25  # a factor on the variance in that case, since they explain a part
# With two classes, two more priors take the costly one to be as common as the other.
_COMMON_SHRINKAGES, _COMMON_ODDS = (1 / 4, 1 / 16), 5.0
_STATED_ODDS = 20.0  # for the priors that start nearer to a stated share
_MOST_COMMON_LABELS = 300  # with more, the start no longer matters
# In a larger pool, the chosen labels are so rich in a rare class that it would pass for common.
MOST_COMMON_ROWS = 5000


class Prior(NamedTuple):
    """One of the priors between which the labels decide. Its arrays have a line for each logit."""

    offsets: Floats
    variances: Floats
    has_hints: bool
    log_weight: float


class Posterior(NamedTuple):
    """For each logit: its weights, its offset, and the probability that the hints are of use."""

    modes: Floats
    offsets: Floats
    trust: Floats

    def logits(self, design: Floats, hinted: Floats | None) -> Floats:
        own = self.offsets[:, None] + self.modes @ design.T
        return own if hinted is None else own + self.trust[:, None] * hinted


def priors_for(pool: PoolContext, costs: Floats, labels: int, may_be_common: bool) -> list[Prior]:
    """`may_be_common` lets the labels show that the costly class is as common as the other."""
    offsets, variances = (values[fitted_classes(len(costs))] for values in _by_the_costs(costs))
    if len(costs) > newton.FEW_CLASSES:
        return [Prior(offsets, variances, bool(pool.hints), 0.0)]
    priors = [Prior(offsets, s * variances, False, _log_weight(s)) for s in SHRINKAGES]
    if pool.hints:
        odds = np.log(_HINTED_ODDS)
        return priors + [
            Prior(offsets, _HINTED_VARIANCE * prior.variances, True, prior.log_weight + odds)
            for prior in priors
        ]
    can_tell = pool.moments.count <= MOST_COMMON_ROWS or pool.settings.share
    is_open = may_be_common and can_tell and labels <= _MOST_COMMON_LABELS
    if is_open and len(costs) == 2 and offsets.any():
        even, odds = np.zeros_like(offsets), _log_odds_of_common(pool, offsets.item())
        priors += [Prior(even, even + s * _VARIANCE, False, odds) for s in _COMMON_SHRINKAGES]
    return priors


def _log_odds_of_common(pool: PoolContext, at_threshold: float) -> float:
    if not pool.settings.share:
        return math.log(_COMMON_ODDS)
    shares = named_shares(pool.classes, pool.settings.share)
    second = shares.get(pool.classes[1]) or 1 - shares[pool.classes[0]]
    stated = math.log(second / (1 - second))
    is_nearer_even = abs(stated) < abs(stated - at_threshold)
    return math.log(_COMMON_ODDS) + math.log(_STATED_ODDS) * (1 if is_nearer_even else -1)


def posterior(
    design: Floats, y: Ints, sample_weights: Floats, priors: list[Prior], hinted: Floats | None
) -> Posterior:
    """The average of the modes under the priors. Hints add `hinted` to the rows' logits."""
    count = max(len(sample_weights), 2)
    lines = np.tile(fitted_classes(count), (len(priors), 1))  # each class under each prior
    offsets, variances, has_hints, log_weights = map(np.array, zip(*priors, strict=True))
    means = offsets if hinted is None else offsets + has_hints[:, None, None] * hinted
    weights = np.tile(sample_weights, (len(priors), 1))
    problems = newton.Regressions(
        lines, np.concatenate(means), 1 / np.concatenate(variances), weights
    )
    if newton.is_exact(count, *design.shape):  # apart, since some need fewer steps
        parts = map(problems.__getitem__, np.split(np.arange(len(lines)), len(priors)))
        modes = np.vstack([newton.modes(design, y, part, True, damped=True) for part in parts])
    else:
        modes = newton.modes(design, y, problems, False, damped=True)
    if len(priors) == 1:
        return Posterior(modes, offsets[0, :, 0], np.full(count, float(has_hints[0])))
    evidence = newton.log_evidence(design, y, problems, modes).reshape(len(priors), -1)
    shares = softmax(np.transpose(evidence) + log_weights)
    modes = np.einsum("cs,scw->cw", shares, modes.reshape(*evidence.shape, -1))
    moved = np.einsum("cs,sc->c", shares, (offsets - offsets[0])[..., 0])
    return Posterior(modes, offsets[0, :, 0] + moved, shares @ has_hints)


def _log_weight(shrinkage: float) -> float:
    return float(-((np.log(shrinkage) / _HYPERPRIOR) ** 2) / 2)


def _by_the_costs(costs: Floats) -> tuple[Floats, Floats]:
    """Each class's mean logit, at which all predictions tie, and the factor on its variance."""
    misses = regrets(costs).sum(axis=1)
    misses = np.maximum(misses / misses.max(), 1 / _LARGEST_RATIO)
    shares = (1 / misses) / (1 / misses).sum()
    # Two classes share one logit, so the dearer one sets its variance.
    ratios = (misses if len(costs) > 2 else np.ones(2)) / misses.min()
    return np.log(shares / (1 - shares)), _VARIANCE * (1 + (np.log(ratios) / _DOUBLING) ** 2)
