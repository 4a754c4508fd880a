"""One RBF support vector machine for each class against the rest, with Platt's probabilities."""

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.work import Shape, Work
from dask_al.models import rbf
from dask_al.models.base import Model
from dask_al.models.probabilities import UNSEEN, largest, normalised, one_hot, sigmoid
from dask_al.models.saving import Arrays, StoredArrays

_NEWTON_STEPS = 50


class BayesSvm(rbf.KernelModel):
    """RBF support vector machines with Platt's probabilities."""

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        kernel, seen = self.pool_context.rbf_kernel, np.unique(y)
        references, matrix = rbf.gram(kernel, X)
        members = one_hot(y, len(costs))
        weights, offsets = np.zeros(members.shape), np.full(len(costs), UNSEEN)
        mirrored = len(seen) == 2  # then the first machine is the second's negative
        for index in seen[1:] if mirrored else seen:
            weights[:, index], offsets[index] = _machine(
                matrix, members[:, index], 1 / self.regularisation
            )
        if mirrored:
            weights[:, seen[0]], offsets[seen[0]] = -weights[:, seen[1]], -offsets[seen[1]]
        self.slopes_, self.intercepts_ = np.ones(len(costs)), np.zeros(len(costs))
        values = (matrix @ weights + offsets)[:, seen]
        self.slopes_[seen], self.intercepts_[seen] = platt(values, members[:, seen])
        support = weights.any(axis=1)
        self.expansion_ = rbf.Expansion(kernel, references[support], weights[support], offsets)
        return self

    def decision_function(self, X: Floats) -> Floats:
        return self.expansion_(X)

    def predict_proba(self, X: Floats) -> Floats:
        return normalised(sigmoid(self.decision_function(X) * self.slopes_ + self.intercepts_))

    def to_arrays(self) -> Arrays:
        return self.expansion_.to_arrays() | {
            "slopes": self.slopes_,
            "intercepts": self.intercepts_,
        }

    def restore(self, stored: StoredArrays) -> None:
        self.expansion_ = rbf.Expansion.restored(stored, stored.classes)
        self.slopes_ = stored.array("slopes", stored.classes)
        self.intercepts_ = stored.array("intercepts", stored.classes)

    def work(self, shape: Shape) -> Work:
        machines = Work(fit=shape.classes * shape.labels * (2000 + shape.labels))
        return machines.plus(rbf.expansion_work(shape.labels, shape.classes))


class Svm(BayesSvm):
    """The same machines, predicting the class with the top decision value whatever the costs."""

    bayes_variant = "svm-bayes"

    def predict(self, X: Floats) -> Ints:
        return largest(self.decision_function(X))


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
        fitted = sigmoid(design[0] * line[0] + line[1])
        gradient = (design * (targets - fitted)).sum(axis=1)
        hessian = np.einsum("alc,blc->cab", design * (fitted * (1 - fitted)), design)
        step = np.linalg.solve(hessian + 1e-6 * np.eye(2), gradient.T[..., None])[..., 0].T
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
