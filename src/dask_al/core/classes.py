"""Class names are text. These rules turn what users give into them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from dask_al.core.costs import Costs, sorted_classes
from dask_al.core.errors import InputError, listed

PLAIN_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


def as_text(value: object) -> str:
    """A class or id given in Python. Any missing value becomes blank, and 1.0 becomes "1"."""
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode()
    missing = value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")
    return "" if missing else str(value).strip()


def as_texts(values: object) -> list[str]:
    """`as_text` of one value or of several."""
    if isinstance(values, Iterable) and not isinstance(values, str | bytes):
        return [as_text(value) for value in values]
    return [as_text(values)]


def costs_from_mapping(costs: Any) -> Costs:
    if not isinstance(costs, Mapping) or any(type(k) is not tuple or len(k) != 2 for k in costs):
        raise InputError("Give costs by class name, as {(truth, predicted): cost}.")
    return Costs.from_pairs({(as_text(t), as_text(p)): cost for (t, p), cost in costs.items()})


class Speller:
    """Maps answers to class names. Spreadsheets change letter case and turn 1 into 1.0."""

    def __init__(self, classes: Iterable[str], declared: bool) -> None:
        self._classes = set(classes)
        self._declared = declared

    def __call__(self, answer: str) -> str:
        if answer in self._classes:
            return answer
        alike = [name for name in sorted(self._classes) if loose(name) == loose(answer)]
        if self._declared and len(alike) == 1:
            return alike[0]
        if self._declared:
            raise InputError(
                f"Unknown class {answer!r}. The classes are {listed(sorted(self._classes))}."
            )
        if alike:
            raise InputError(
                f"Is {answer!r} the class {alike[0]!r}? Spell it one way, or declare the classes "
                "with `dask-al costs` before labelling."
            )
        self._classes = set(sorted_classes([*self._classes, answer]))
        return answer


def loose(name: str) -> str:
    """The same for spellings that a person would hardly mean as different names."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"^([+-]?\d+)[.,]0+$|^(.+)\.$", r"\1\2", plain)
