"""One RBF support vector machine for each class against the rest, with Platt's probabilities."""

from dataclasses import replace
from functools import partial

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.problem import Problem
from dask_al.core.work import Shape, Work
from dask_al.models import rbf
from dask_al.models.classifier import UNSEEN, Classifier, largest, normalised, one_hot, sigmoid

_NEWTON_STEPS = 50


def blind(problem: Problem) -> Classifier:
    """Predicts the class with the largest decision value, whatever the costs."""
    return replace(bayes(problem), choice=largest)


def bayes(problem: Problem) -> Classifier:
    seen = np.unique(problem.classes)
    if len(seen) < 2:
        return Classifier.constant(problem)
    (references, matrix), members = rbf.gram(problem), one_hot(problem)
    weights, offsets = np.zeros(members.shape), np.full(members.shape[1], UNSEEN)
    for index in seen[len(seen) == 2 :]:
        weights[:, index], offsets[index] = _machine(
            matrix, members[:, index], 1 / problem.settings.regularisation
        )
    if len(seen) == 2:  # the two machines mirror each other
        weights[:, seen[0]], offsets[seen[0]] = -weights[:, seen[1]], -offsets[seen[1]]
    slopes, intercepts = np.ones(len(offsets)), np.zeros(len(offsets))
    values = (matrix @ weights + offsets)[:, seen]
    slopes[seen], intercepts[seen] = platt(values, members[:, seen])
    support = weights.any(axis=1)
    expansion = rbf.Expansion(
        rbf.kernel_of(problem), references[support], weights[support], offsets
    )
    return Classifier(expansion, partial(_shares, slopes, intercepts))


def work(shape: Shape) -> Work:
    machines = Work(fit=shape.classes * shape.labels * (2000 + shape.labels))
    return machines.plus(rbf.expansion_work(shape.labels, shape.classes))


def platt(values: Floats, members: Floats) -> tuple[Floats, Floats]:
    """For each column, the sigmoid that best fits Platt's smoothed targets.

    It is fitted on the labels themselves. Held-out folds would turn it upside down while a class
    has one or two labels.
    """
    inside = members.sum(axis=0)
    targets = np.where(members, (inside + 1) / (inside + 2), 1 / (len(values) - inside + 2))
    centre, unit = values.mean(axis=0), np.maximum(values.std(axis=0), 1e-6)
    design = np.stack([(values - centre) / unit, np.ones(values.shape)])
    mean = targets.mean(axis=0)
    line = np.stack([np.zeros(len(mean)), np.log(mean / (1 - mean))])
    for _ in range(_NEWTON_STEPS):
        chances = sigmoid(design[0] * line[0] + line[1])
        slope = (design * (targets - chances)).sum(axis=1)
        curvature = np.einsum("alc,blc->cab", design * (chances * (1 - chances)), design)
        step = np.linalg.solve(curvature + 1e-6 * np.eye(2), slope.T[..., None])[..., 0].T
        # No logit moves by more than 2, which keeps Newton's method from overshooting.
        reach = np.abs(design[0] * step[0] + step[1]).max(axis=0)
        line += step * (2 / np.maximum(reach, 2))
        if reach.max() < 1e-4:
            break
    return line[0] / unit, line[1] - line[0] * centre / unit


def _machine(matrix: Floats, members: Floats, penalty: float) -> tuple[Floats, float]:
    from sklearn import config_context
    from sklearn.svm import SVC

    with config_context(assume_finite=True, skip_parameter_validation=True):
        machine = SVC(C=penalty, kernel="precomputed", tol=1e-5, random_state=0).fit(
            matrix, members > 0
        )
    weights = np.zeros(len(matrix))
    weights[machine.support_] = machine.dual_coef_[0]
    return weights, float(machine.intercept_[0])


def _shares(slopes: Floats, intercepts: Floats, outputs: Floats) -> Floats:
    return normalised(sigmoid(outputs * slopes + intercepts))
