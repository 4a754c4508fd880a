"""Strategies that compare the expected costs of a row's two leading predictions."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dask_al import models
from dask_al.core.arrays import Floats
from dask_al.core.costs import Costs
from dask_al.core.pool import Block, Column
from dask_al.core.problem import Problem
from dask_al.kernels.classwise import two_smallest
from dask_al.models import ridge
from dask_al.models.classifier import Classifier, risks
from dask_al.strategies import random

_MARGIN_UNIT = 0.05  # of the mean cost. It orders nothing, but weighs a batch's margin and spread.

Leading = Callable[[Block], tuple[Floats, Floats]]


def max_expected_cost(problem: Problem) -> Column:
    """MEC (Chen and Lin 2013)."""
    return partial(_first, _leading(problem, problem.settings.reading))


def cost_margin(problem: Problem) -> Column:
    """CWMM (Chen and Lin 2013): the smallest margin, as a positive score that is 1 at zero."""
    unit = _MARGIN_UNIT * float(problem.costs.matrix.mean())
    return partial(_closeness, _leading(problem, problem.settings.reading), unit)


def dgs(problem: Problem) -> Column:
    """A draw among the rows whose margin is small for their novelty. Those score from 1 to 2."""
    reach = 2 * problem.settings.eta * float(problem.costs.matrix.max())
    parts = (_leading(problem, "bayes"), ridge.novelty(problem), random.prepare(problem))
    return partial(_accepted, *parts, reach)


def _leading(problem: Problem, reading: str) -> Leading:
    lead = _cheapest_two if reading == "bayes" else _likeliest_two
    return partial(lead, models.fit(problem), problem.costs)


def _cheapest_two(classifier: Classifier, costs: Costs, block: Block) -> tuple[Floats, Floats]:
    return two_smallest(risks(classifier.shares_for(block), costs))[1:]


def _likeliest_two(classifier: Classifier, costs: Costs, block: Block) -> tuple[Floats, Floats]:
    shares, rows = classifier.shares_for(block), np.arange(len(block.rows))
    expected, ranks = risks(shares, costs), -shares
    first = two_smallest(ranks)[0]
    ranks[rows, first] = np.inf
    return expected[rows, first], expected[rows, two_smallest(ranks)[0]]


def _first(leading: Leading, block: Block) -> Floats:
    return leading(block)[0]


def _closeness(leading: Leading, unit: float, block: Block) -> Floats:
    first, second = leading(block)
    lengths = 1 + np.abs(second - first) / unit
    return np.where(second < first, lengths, 1 / lengths)


def _accepted(
    leading: Leading, novelty: Column, draw: Column, reach: float, block: Block
) -> Floats:
    first, second = leading(block)
    margin, allowed = second - first, reach * np.sqrt(np.maximum(novelty(block), 0))
    scores: Floats = np.divide(allowed, margin, out=1 + draw(block), where=margin > allowed)
    return scores
