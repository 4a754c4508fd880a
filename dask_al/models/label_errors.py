"""Which labels are probably wrong, by Dawid and Skene's method with a model as the prior.

Each labeller has a confusion matrix. The prior for a row's class is what a model would predict
without that row's label. docs/background/method.md has the formulas.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.votes import FallibleVotes
from dask_al.models import newton
from dask_al.models.probabilities import normalised, one_hot, sigmoid, softmax

_MOST_AXES = 128  # of the design; the finer ones would mostly fit the errors
_SHRINKAGE = 1 / 2  # a factor on the prior's variance
_RIVAL_SHRINKAGES = (1 / 2, 1 / 8)  # for the fits that take all labels to be right
_FIRST_STEPS, _ROUNDS, _RIVAL_STEPS = 3, 12, 8  # Newton steps; each round makes one
_RATE_UPDATES = 3  # in a round
_PRIOR_RATE, _PRIOR_VOTES = 0.05, 20  # a labeller's error rate, and how many votes that weighs
_HIGHEST_RATE = 0.45
_TINY = 1e-12


class LabelErrors(NamedTuple):
    """Each labelled row's chance of each class, and whether errors explain the labels best."""

    chances: Floats
    are_evident: bool


def label_errors(
    design: Floats, y: Ints, problems: newton.Regressions, votes: FallibleVotes
) -> LabelErrors:
    """`problems` has a line for each logit, with the model's loosest prior."""
    if design.shape[1] > _MOST_AXES:
        design = design @ np.linalg.eigh(design.T @ design)[1][:, -_MOST_AXES:]
    classes, unsure = max(len(problems.classes), 2), np.setdiff1d(votes.rows, votes.sure)
    stated = one_hot(y, classes)
    chances, labellers = stated.copy(), _Labellers(votes, classes)
    fit, targets = _Fit.starting(design, problems, _SHRINKAGE), stated.copy()
    prior = _probabilities(problems.offsets + np.zeros(len(y)))
    targets[unsure] = softmax(labellers.log_joint(prior))[unsure]
    for _ in range(_FIRST_STEPS):
        fit.step(targets)
    for _ in range(_ROUNDS):
        prior = fit.step(targets)
        for _ in range(_RATE_UPDATES):
            chances[unsure] = softmax(labellers.log_joint(prior))[unsure]
            labellers.update(chances)
        targets = (targets + chances) / 2  # undamped, neighbours would swap classes in turn
    if (y[votes.rows] != votes.classes)[np.isin(votes.rows, unsure)].any():
        return LabelErrors(chances, True)
    with_errors = np.logaddexp.reduce(labellers.log_joint(prior)[unsure], axis=1).sum()
    rivals = (_Fit.starting(design, problems, shrinkage) for shrinkage in _RIVAL_SHRINKAGES)
    without = max(np.log(fit.run(stated)[unsure, y[unsure]]).sum() for fit in rivals)
    return LabelErrors(chances, bool(with_errors > without))


class _Labellers:
    """The labellers' confusion matrices, by labeller, true class and answer."""

    def __init__(self, votes: FallibleVotes, classes: int) -> None:
        self._votes, self._right = votes, np.eye(classes)
        self._matrices = self._even(np.full(votes.labellers.max() + 1, _PRIOR_RATE))

    def log_joint(self, prior: Floats) -> Floats:
        """For each row and class, the log probability of that class and the row's votes."""
        votes, found = self._votes, np.log(prior)
        np.add.at(found, votes.rows, np.log(self._matrices[votes.labellers, :, votes.classes]))
        return found

    def update(self, chances: Floats) -> None:
        """A class with few votes stays near the labeller's overall rate."""
        votes, counts = self._votes, np.zeros_like(self._matrices)
        np.add.at(counts.transpose(0, 2, 1), (votes.labellers, votes.classes), chances[votes.rows])
        totals = counts.sum(axis=(1, 2))
        wrong = totals - np.einsum("lcc->l", counts)
        rates = (wrong + _PRIOR_RATE * _PRIOR_VOTES) / (totals + _PRIOR_VOTES)
        counts += _PRIOR_VOTES * self._even(np.minimum(rates, _HIGHEST_RATE))
        self._matrices = counts / counts.sum(axis=2, keepdims=True)

    def _even(self, rates: Floats) -> Floats:
        """Matrices in which all errors are equally likely."""
        wrong = (1 - self._right) / (len(self._right) - 1)
        return self._right + rates[:, None, None] * (wrong - self._right)


@dataclass(eq=False)
class _Fit:
    """Logistic regressions whose targets may change from one Newton step to the next."""

    design: Floats
    problems: newton.Regressions
    weights: Floats

    @classmethod
    def starting(cls, design: Floats, problems: newton.Regressions, shrinkage: float) -> "_Fit":
        tighter = replace(problems, precisions=problems.precisions / shrinkage)
        return cls(design, tighter, np.zeros((len(problems.classes), design.shape[1])))

    def step(self, targets: Floats) -> Floats:
        """Returns each row's class probabilities, as they would be without its own target."""
        self.weights, logits = newton.step_leaving_out(
            self.design, targets, self.problems, self.weights
        )
        return _probabilities(logits)

    def run(self, targets: Floats) -> Floats:
        for _ in range(_RIVAL_STEPS - 1):
            self.step(targets)
        return self.step(targets)


def _probabilities(logits: Floats) -> Floats:
    """From a line for each logit. Two classes share one."""
    both = np.vstack([-logits, logits]) if len(logits) == 1 else logits
    return normalised(sigmoid(both).T + _TINY)
