"""The settings of an ask that belong to no strategy or model, and checks of single values."""

import math
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dask_al.core.errors import InputError, listed

AUTO_STRATEGY, AUTO_MODEL = "weighted-risk", "gaussian-process"
_WHOLE = {"seed": (0, 2**64 - 1), "sample": (2, 100_000), "refit_every": (1, 10**6)}
_BOOLEANS = {"true": True, "false": False}


@dataclass(frozen=True)
class Settings:
    """What a user can tune about an ask. See docs/reference/settings.md.

    `given` holds every setting that the caller named, including the parameters of the strategy and
    the model. `inherited` holds those that a pool stores or a job sets. `given` overrides them.
    """

    strategy: Any = "auto"  # a name or an object
    model: Any = "auto"  # a name, an object, or a class's import path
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
    refit_every: int = 1
    spread_batches: bool | None = None
    find: Any = None  # the class to search for; "" overrides a stored one
    share: Mapping[Any, float] | None = None  # of the pool, for some classes
    full_pass: bool = False
    given: Mapping[str, Any] = field(default_factory=dict)
    inherited: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Mapping[str, Any], inherited: Mapping[str, Any] | None = None) -> "Settings":
        """From keywords, of which those that are None count as not given."""
        if "tau" in given:
            raise InputError("tau is no setting of a pool. Set it with `dask-al costs`.")
        require_no_budget(given)
        given, inherited = _without_none(given), _without_none(inherited or {})
        own = {name: v for name, v in (inherited | given).items() if name in SHARED_SETTINGS}
        return cls(**own, given=given, inherited=inherited)

    def __post_init__(self) -> None:
        require_one_of("density", self.density, ["auto", "exact", "none"])
        require_one_of("neighbourhood", self.neighbourhood, ["gaussian", "counts"])
        for name, limits in _WHOLE.items():
            object.__setattr__(self, name, whole_number(name, getattr(self, name), *limits))
        if self.density_power is not None:
            number("density_power", self.density_power, 0, 10)
        for name in ("spread_batches", "full_pass"):
            if isinstance(word := getattr(self, name), str):  # as Python prints it
                object.__setattr__(self, name, _BOOLEANS.get(word.lower(), word))
            if getattr(self, name) not in (None, True, False):
                raise InputError(f"{name} must be true or false, not {word!r}.")
        if not isinstance(self.find, str | Real | np.bool_ | None):
            raise InputError(f"find must name one class, not {self.find!r}.")
        if not isinstance(self.share, Mapping | None):
            raise InputError(f"Give share by class, as in bad=0.05, not as {self.share!r}.")
        for name, share in (self.share or {}).items():
            number(f"The share of {name!r}", share, 1e-6, 1 - 1e-6)
        number("tolerance", self.tolerance, 0, 0.5)
        number("confidence", self.confidence, 0.5, 0.999999999)
        number("effort", self.effort, 0, math.inf)
        number("max_hours", self.max_hours, 0, math.inf)


SHARED_SETTINGS = [f.name for f in fields(Settings) if f.name not in ("given", "inherited")]


def require_no_budget(names: Container[str]) -> None:
    """Refuses the name `budget`, since whoever gives it may mean either of two things."""
    if "budget" in names:
        raise InputError(
            "There is no setting 'budget'. Use 'lookahead' for how many labels OPAL looks ahead. "
            "To limit what a pool spends on labels, use `dask-al budget` or Project.set_budget."
        )


def from_stored(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in a pool's log, where `lookahead` may be stored under the name `budget`."""
    return {"lookahead" if name == "budget" else name: value for name, value in stored.items()}


def _without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def is_import_path(model: Any) -> bool:
    """Whether a model is given as text that names code, as opposed to a registered name."""
    return isinstance(model, str) and bool(set(model) & set(".:"))


def is_sklearn_model(model: Any) -> bool:
    return is_import_path(model) or hasattr(model, "__sklearn_tags__")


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
