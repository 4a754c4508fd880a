"""The OPAL paper's confidence baselines, on cost-weighted frequencies: U.S., U.S. st and C.S."""

from functools import partial

import numpy as np

from dask_al import models
from dask_al.core.arrays import Floats
from dask_al.core.pool import Block, Column
from dask_al.core.problem import Frequencies, FrequencyEstimator, Problem
from dask_al.models.classifier import cheapest
from dask_al.strategies.random import indifferent


def uncertainty(problem: Problem) -> Column:
    return partial(_uncertainty, models.frequencies(problem), problem.costs.tau)


def certainty(problem: Problem) -> Column:
    return partial(_complement, uncertainty(problem))


def self_training(problem: Problem) -> Column:
    """Uncertainty once every unlabelled row counts as a label of its predicted class."""
    rows = problem.unlabelled.features
    if len(problem.classes) == 0 or len(rows) == 0:
        return indifferent
    labelled = models.frequencies(problem)
    guesses = cheapest(labelled(rows).shares, problem.costs)
    # A sampled row stands in for the rows that were left out.
    weights = np.eye(2)[guesses] * ((problem.moments.count - len(problem.classes)) / len(rows))
    guessed = partial(problem.neighbourhood.frequencies, references=rows, weights=weights)
    return partial(_uncertainty, partial(_together, labelled, guessed), problem.costs.tau)


def _uncertainty(estimator: FrequencyEstimator, tau: float, block: Block) -> Floats:
    """1 - 2 |q - ½|, where q = (1 - τ) F₊ / ((1 - τ) F₊ + τ F₋), and ½ for 0/0."""
    total, shares = estimator(block.features)
    negative, positive = tau * shares[:, 0], (1 - tau) * shares[:, 1]
    both = negative + positive
    known = (total > 0) & (both > 0)
    scores: Floats = np.divide(
        2 * np.minimum(negative, positive), both, out=np.ones(len(both)), where=known
    )
    return scores


def _complement(scorer: Column, block: Block) -> Floats:
    return 1 - scorer(block)


def _together(one: FrequencyEstimator, other: FrequencyEstimator, features: Floats) -> Frequencies:
    first, second = one(features), other(features)
    total = first.total + second.total
    weight = np.divide(first.total, total, out=np.ones(len(total)), where=total > 0)[:, None]
    return Frequencies(total, weight * first.shares + (1 - weight) * second.shares)
