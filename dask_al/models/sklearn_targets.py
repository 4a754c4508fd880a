"""The values of `y` that stand for the classes in a scikit-learn classifier."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dask_al.core.arrays import Ints
from dask_al.core.classes import PLAIN_NUMBER, as_text, loose
from dask_al.core.errors import InputError, listed

_BOOLEANS = {"false": 0.0, "true": 1.0}
# These encode `y` anew for the classifiers inside them, whose parameters thus name no class.
_ENCODERS = ("sklearn.ensemble", "sklearn.multiclass")


@dataclass(frozen=True, eq=False)
class Targets:
    names: Sequence[str]
    values: NDArray[Any]  # one for each name

    @classmethod
    def of(cls, names: Sequence[str]) -> "Targets":
        """Numbers if all the names are different numbers or booleans, and otherwise the names."""
        numbers = np.array([_number(name) for name in names])
        if not (np.abs(numbers) < 2**53).all() or len(np.unique(numbers)) < len(names):
            return cls(names, np.array(names, object))
        return cls(names, numbers if (numbers % 1).any() else numbers.astype(np.int64))

    def encoded(self, labelled: Ints) -> "Targets":
        """0, 1, 2 and so on for the labelled classes, in the order of their values."""
        unlabelled = ~np.isin(np.arange(len(self.names)), labelled)
        order = np.lexsort((np.argsort(np.argsort(self.values)), unlabelled))
        return Targets(self.names, np.argsort(order))

    def positions(self, values: NDArray[Any]) -> Ints:
        """The positions in `names` of a classifier's classes or predictions."""
        found = np.ravel(values).tolist()
        known = {value: self._by_value.get(value, self._named(value)) for value in set(found)}
        if unknown := [value for value, position in known.items() if position is None]:
            raise InputError(f"it has {listed(unknown)} among its classes")
        return np.array([known[value] for value in found], np.int64)

    def rename_in(self, estimator: Any, labelled: Ints) -> bool:
        """Respells the classes in its parameters as `values`, and says whether any changed."""
        found = estimator.get_params(deep=False)
        changed = {}
        for name, value in found.items():
            if (new := self._respelt(name, value, labelled)) is not value and new != value:
                changed[name] = new
        if changed:
            estimator.set_params(**changed)
        inner = [] if type(estimator).__module__.startswith(_ENCODERS) else _inside(found.values())
        renamed = [self.rename_in(part, labelled) for part in inner]
        return bool(changed) or any(renamed)

    def _respelt(self, name: str, value: Any, labelled: Ints) -> Any:
        name = name.rpartition("__")[2]
        if name in ("param_grid", "param_distributions") and isinstance(value, Mapping):
            return {key: self._respelt(key, each, labelled) for key, each in value.items()}
        if name in ("param_grid", "param_distributions", "class_weight") and type(value) is list:
            return [self._respelt(name, each, labelled) for each in value]
        if name == "class_weight" and isinstance(value, Mapping):
            absent = set(range(len(self.names))) - set(labelled.tolist())
            return {self._value(c): w for c, w in value.items() if self._named(c) not in absent}
        if name in ("constant", "pos_label") and np.isscalar(value):
            return self._value(value)
        return value

    def _value(self, given: Any) -> Any:
        position = self._named(given)
        return given if position is None else self.values.item(position)

    def _named(self, given: Any) -> int | None:
        text = as_text(given)
        spellings = (text, loose(text), _number(text))
        return next((self._by_name[key] for key in spellings if key in self._by_name), None)

    @cached_property
    def _by_value(self) -> dict[Any, int]:
        return {value: position for position, value in enumerate(self.values.tolist())}

    @cached_property
    def _by_name(self) -> dict[Any, int]:
        return {spell(n): at for spell in (_number, loose, str) for at, n in enumerate(self.names)}


def parts(estimator: Any) -> list[Any]:
    """The estimator and all those in its parameters, at any depth."""
    inner = _inside(estimator.get_params(deep=False).values())
    return [estimator, *(part for each in inner for part in parts(each))]


def _inside(values: Iterable[Any]) -> list[Any]:
    found = []
    for value in values:
        if isinstance(value, Mapping | list | tuple):
            found += _inside(value.values() if isinstance(value, Mapping) else value)
        elif hasattr(value, "get_params") and not isinstance(value, type):
            found.append(value)
    return found


def _number(name: str) -> float:
    if PLAIN_NUMBER.fullmatch(name) and "," not in name:
        return float(name)
    return _BOOLEANS.get(name.casefold(), float("nan"))
