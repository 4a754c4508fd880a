"""What each wrong prediction costs, by class name."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats, Mask
from dask_al.core.errors import InputError, listed
from dask_al.core.formulas import Formula
from dask_al.core.settings import number

MOST_CLASSES = 1000
_MOST_WITH_FORMULAS = 100  # classes; each row then has a matrix

Cost = float | str  # a number, or the text of a formula


@dataclass(frozen=True, eq=False)
class Costs:
    """`matrix[i, j]` is the cost of predicting class j when the truth is class i.

    Classes are sorted by name, so the order in which a user lists them never matters. Where one
    of the `formulas` gives a cost, the matrix has its mean over the pool, or NaN until that is
    measured. `cells` has a mask of the matrix for each formula.
    """

    classes: tuple[str, ...]
    matrix: Floats
    formulas: tuple[Formula, ...] = ()
    cells: tuple[Mask, ...] = ()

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
    def from_misses(cls, misses: Mapping[str, Cost]) -> "Costs":
        """From the cost of missing each class, whatever is predicted in its place."""
        if len(classes := sorted_classes(misses)) < 2:
            raise InputError(f"Give the cost of missing every class, not only {listed(classes)}.")
        return cls.from_pairs({(t, p): misses[t] for t in classes for p in classes if t != p})

    @classmethod
    def from_pairs(cls, pairs: Mapping[tuple[str, str], Cost]) -> "Costs":
        """From {(truth, predicted): cost}. A right prediction that is not listed costs nothing."""
        classes = sorted_classes(name for pair in pairs for name in pair)
        if len(classes) < 2:
            raise InputError("Costs need at least two classes.")
        entries = [[_cost(pairs, t, p) for p in classes] for t in classes]
        texts = sorted({cost for line in entries for cost in line if isinstance(cost, str)})
        if not texts:
            return cls(classes, np.array(entries))._checked()
        if len(classes) > _MOST_WITH_FORMULAS:
            raise InputError(f"Costs from columns take at most {_MOST_WITH_FORMULAS} classes.")
        cells = tuple(np.array(entries, object) == text for text in texts)
        matrix = np.where(np.any(cells, axis=0), np.nan, np.array(entries, object)).astype(float)
        return cls(classes, matrix, tuple(map(Formula, texts)), cells)

    def with_means(self, means: Iterable[float]) -> "Costs":
        """The costs, given each formula's mean. Rounding those hides the order of their sums."""
        matrix = self.matrix.copy()
        for cells, mean in zip(self.cells, means, strict=True):
            matrix[cells] = float(f"{mean:.7g}")
        return replace(self, matrix=matrix)._checked()

    @property
    def columns(self) -> list[str]:
        """Those that the formulas name."""
        return list(dict.fromkeys(name for formula in self.formulas for name in formula.columns))

    def pairs(self) -> dict[tuple[str, str], Cost]:
        """The inverse of `from_pairs`."""
        matrix = self.matrix.astype(float).tolist()
        for formula, cells in zip(self.formulas, self.cells, strict=True):
            for i, j in np.argwhere(cells):
                matrix[i][j] = formula.text
        return {
            (truth, predicted): matrix[i][j]
            for i, truth in enumerate(self.classes)
            for j, predicted in enumerate(self.classes)
            if i != j or matrix[i][j]
        }

    def formula_entries(self) -> list[list[Any]]:
        """As they are stored beside the matrix: each text with its [truth, predicted] places."""
        both = zip(self.formulas, self.cells, strict=True)
        return [[formula.text, np.argwhere(cells).tolist()] for formula, cells in both]

    def with_formula_entries(self, entries: list[list[Any]]) -> "Costs":
        cells = tuple(np.zeros(self.matrix.shape, bool) for _ in entries)
        for own, (_, places) in zip(cells, entries, strict=True):
            own[tuple(np.transpose(places))] = True
        return replace(self, formulas=tuple(Formula(text) for text, _ in entries), cells=cells)

    def _checked(self) -> "Costs":
        on_average = " on average" if self.formulas else ""
        for index, truth in enumerate(self.classes):
            if self.matrix[index].min() < self.matrix[index, index]:
                raise InputError(
                    f"When the truth is {truth!r}, the right prediction costs more than a wrong "
                    f"one{on_average}. Give costs, not benefits."
                )
        if (self.matrix == self.matrix.diagonal()[:, None]).all():
            raise InputError("No error costs more than the right prediction, so no label can help.")
        return self


def as_fraction(value: Any) -> Any:
    """The number that text such as 1/11 or 0.1 stands for. Any other value stays as it is."""
    if isinstance(value, str):
        above, slash, below = value.partition("/")
        with suppress(ValueError, ZeroDivisionError):
            return float(above) / float(below) if slash else float(above)
    return value


def as_share(value: Any) -> Any:
    """Like `as_fraction`, but it reads a percentage such as 5% too."""
    is_percent = isinstance(value, str) and value.strip().endswith("%")
    share = as_fraction(f"{value.strip()[:-1]}/100" if is_percent else value)
    return value if isinstance(share, str) else share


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


def _cost(pairs: Mapping[tuple[str, str], Cost], truth: str, predicted: str) -> Cost:
    given = as_fraction(pairs.get((truth, predicted), 0))
    if isinstance(given, str):
        if (formula := Formula(given)).columns:
            return formula.text
        given = float(formula({}))
    if isinstance(given, float) and 0 <= given < math.inf:  # spares a million wordings
        return given
    case = f"The cost of predicting {predicted!r} when the truth is {truth!r}"
    if (truth, predicted) not in pairs and truth != predicted:
        raise InputError(f"{case} is missing.")
    cost = number(case, given, 0, math.inf)
    if math.isinf(cost):
        raise InputError(f"{case} must be finite.")
    return cost
