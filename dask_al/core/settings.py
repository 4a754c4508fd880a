"""Everything a user can tune about an ask, checked once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from numbers import Real
from typing import Any

from numpy.typing import ArrayLike

from dask_al.core.errors import InputError, listed

AUTO_STRATEGY, AUTO_MODEL = "fresh-margin", "kernel-logistic"
LARGEST_BUDGET = 100_000
_WHOLE = {
    "budget": (1, LARGEST_BUDGET),
    "seed": (0, 2**64 - 1),
    "sample": (2, 100_000),
    "refit_every": (1, 10**6),
}


@dataclass(frozen=True)
class Settings:
    """Each field is a keyword in Python, and a flag or `--set` key. See docs/settings.md."""

    strategy: str = "auto"
    model: Any = "auto"  # a name, an import path or a scikit-learn classifier
    budget: int = 40
    bandwidth: ArrayLike | None = None
    density: str = "auto"
    seed: int = 0
    neighbourhood: str = "gaussian"
    tolerance: float = 0.01
    confidence: float = 0.999
    effort: float = 1.0
    max_hours: float = 1.0
    density_power: float | None = None
    sample: int = 4096
    regularisation: float = 1.0
    embedding: str = "auto"
    dimension: float = 1.0  # up to 1.0 a share of the classes, else a count
    reading: str = "bayes"
    eta: float = 0.05
    refit_every: int = 1

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Settings":
        known = [field.name for field in fields(cls)]
        if "tau" in values:
            raise InputError("tau is no setting of a pool. Set it with `dask-al costs`.")
        for name in values:
            require_one_of("setting", name, known)
        return cls(**{name: value for name, value in values.items() if value is not None})

    def __post_init__(self) -> None:
        require_one_of("density", self.density, ["auto", "exact", "none"])
        require_one_of("neighbourhood", self.neighbourhood, ["gaussian", "counts"])
        require_one_of("embedding", self.embedding, ["auto", "metric", "non-metric"])
        require_one_of("reading", self.reading, ["bayes", "most-probable"])
        for name, limits in _WHOLE.items():
            object.__setattr__(self, name, whole_number(name, getattr(self, name), *limits))
        if number("dimension", self.dimension, 1e-3, 1e6) > 1:
            whole_number("dimension, unless a share up to 1.0,", self.dimension, 1, 10**6)
        number("regularisation", self.regularisation, 1e-3, 1e6)
        if self.density_power is not None:
            number("density_power", self.density_power, 0, 10)
        number("eta", self.eta, 0, 1e6)
        number("tolerance", self.tolerance, 0, 0.5)
        number("confidence", self.confidence, 0.5, 0.999999999)
        number("effort", self.effort, 0, math.inf)
        number("max_hours", self.max_hours, 0, math.inf)


def is_import_path(model: Any) -> bool:
    """As opposed to the name of one of our models. A classifier object counts as one, too."""
    return not isinstance(model, str) or bool(set(model) & set(".:"))


def require_one_of(what: str, value: object, names: list[str]) -> None:
    if not isinstance(value, str) or value not in names:
        nearest = get_close_matches(str(value).casefold(), names, 1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise InputError(f"Unknown {what} {value!r}.{hint} Choose from {listed(names, most=40)}.")


def number(name: str, value: Any, low: float, high: float) -> float:
    if not isinstance(value, float | Real) or not low <= float(value) <= high:
        raise InputError(f"{name} must be a number from {low} to {high}, not {value!r}.")
    return float(value)


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    whole: int | None = int(value) if isinstance(value, int) or _is_whole(value) else None
    if whole is None or not low <= whole <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return whole


def _is_whole(value: object) -> bool:
    return isinstance(value, Real) and float(value).is_integer()
