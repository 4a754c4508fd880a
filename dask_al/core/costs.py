"""What each wrong prediction costs, by class name."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError, listed
from dask_al.core.settings import number

MOST_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Costs:
    """`matrix[i, j]` is the cost of predicting class j when the truth is class i.

    Classes are sorted by name, so the order in which a user lists them never matters.
    """

    classes: tuple[str, ...]
    matrix: Floats

    @classmethod
    def equal(cls, classes: Iterable[str]) -> "Costs":
        names = sorted_classes(classes)
        return cls(names, 1 - np.eye(len(names)))

    @classmethod
    def from_tau(cls, positive: str, negative: str, tau: float | str) -> "Costs":
        tau = number("tau", as_fraction(tau), 0, 1)
        if positive == negative:
            raise InputError(f"The positive and the negative class are both {positive!r}.")
        return cls.from_pairs({(negative, positive): tau, (positive, negative): 1 - tau})

    @classmethod
    def from_misses(cls, misses: Mapping[str, float]) -> "Costs":
        """From the cost of missing each class, whatever is predicted in its place."""
        if len(classes := sorted_classes(misses)) < 2:
            raise InputError(f"Give the cost of missing every class, not only {listed(classes)}.")
        return cls.from_pairs({(t, p): misses[t] for t in classes for p in classes if t != p})

    @classmethod
    def from_pairs(cls, pairs: Mapping[tuple[str, str], float]) -> "Costs":
        """From {(truth, predicted): cost}. A right prediction that is not listed costs nothing."""
        classes = sorted_classes(name for pair in pairs for name in pair)
        if len(classes) < 2:
            raise InputError("Costs need at least two classes.")
        matrix = np.array([[_cost(pairs, t, p) for p in classes] for t in classes])
        for index, truth in enumerate(classes):
            if matrix[index].min() < matrix[index, index]:
                raise InputError(
                    f"When the truth is {truth!r}, the right prediction costs more than a wrong "
                    "one. Give costs, not benefits."
                )
        if (matrix == matrix.diagonal()[:, None]).all():
            raise InputError("No error costs more than the right prediction, so no label can help.")
        return cls(classes, matrix)

    def pairs(self) -> dict[tuple[str, str], float]:
        """The inverse of `from_pairs`."""
        matrix = self.matrix.astype(float).tolist()
        return {
            (truth, predicted): matrix[i][j]
            for i, truth in enumerate(self.classes)
            for j, predicted in enumerate(self.classes)
            if i != j or matrix[i][j]
        }


def as_fraction(value: Any) -> Any:
    """The number that text such as 1/11 or 0.1 stands for. Any other value stays as it is."""
    if isinstance(value, str):
        above, slash, below = value.partition("/")
        with suppress(ValueError, ZeroDivisionError):
            return float(above) / float(below) if slash else float(above)
    return value


def regrets(costs: Floats) -> Floats:
    """A cost matrix without the part that no prediction avoids, which changes no decision."""
    return costs - costs.diagonal()[:, None]


def tau_of(costs: Floats) -> float:
    """The OPAL paper's τ, with the second of two classes as the positive one."""
    false_positive, false_negative = costs[0, 1] - costs[0, 0], costs[1, 0] - costs[1, 1]
    return float(false_positive / (false_positive + false_negative))


def are_equal(costs: Floats) -> bool:
    """Whether all errors cost the same, so that the likeliest class is the cheapest."""
    errors = regrets(costs)[~np.eye(len(costs), dtype=bool)]
    return bool((errors == errors[0]).all())


def sorted_classes(names: Iterable[str]) -> tuple[str, ...]:
    classes = tuple(sorted(set(names)))
    if len(classes) > MOST_CLASSES:
        raise InputError(f"{len(classes):,} classes are more than the limit of {MOST_CLASSES:,}.")
    for name in classes:
        if not name or min(name) < " ":
            raise InputError(
                f"{name!r} is no class name: it is blank or holds a control character."
            )
    return classes


def _cost(pairs: Mapping[tuple[str, str], float], truth: str, predicted: str) -> float:
    given = pairs.get((truth, predicted))
    if isinstance(given, float) and 0 <= given < math.inf:  # spares a million wordings
        return given
    case = f"The cost of predicting {predicted!r} when the truth is {truth!r}"
    if (truth, predicted) not in pairs and truth != predicted:
        raise InputError(f"{case} is missing.")
    cost = number(case, pairs.get((truth, predicted), 0), 0, math.inf)
    if math.isinf(cost):
        raise InputError(f"{case} must be finite.")
    return cost
