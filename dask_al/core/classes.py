"""Converts the labels and ids that users give to text, and matches labels to class names."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dask_al.core.costs import MOST_CLASSES, Costs, sorted_classes
from dask_al.core.errors import InputError, listed
from dask_al.core.progress import notes
from dask_al.core.section import within

PLAIN_NUMBER = re.compile(r"[+-]?(\d++[.,]?\d*+|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
# What programs write in place of a missing label. Each can also be the name of a class.
MISSING_MARKERS = ("NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N")
_IF_MISSING = 'If it marks a missing label, leave those cells blank (in R, write with na = "")'


def as_text(value: object) -> str:
    """A class or id as text. Any missing value becomes "", and 1.0 becomes "1"."""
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


def typed_classes(names: Sequence[str]) -> NDArray[Any]:
    """The classes as integers or booleans if all are written as such, and otherwise as text."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
        return np.array(list(map(int, names)))
    if set(names) <= {"False", "True"}:
        return np.array([name == "True" for name in names])
    return np.array(names, object)


def costs_from_mapping(costs: Any) -> Costs:
    """From {(truth, predicted): cost}, or from {class: the cost of missing it}."""
    items = costs.items() if isinstance(costs, Mapping) else ()
    if items and not any(type(key) is tuple or isinstance(cost, Mapping) for key, cost in items):
        return Costs.from_misses({as_text(name): cost for name, cost in items})
    if not isinstance(costs, Mapping) or any(type(k) is not tuple or len(k) != 2 for k in costs):
        raise InputError(
            "Give costs by class name, as {(truth, predicted): cost}, or as {class: the cost of "
            "missing it}."
        )
    return Costs.from_pairs({(as_text(t), as_text(p)): cost for (t, p), cost in costs.items()})


class LabelNormaliser:
    """Maps answers to class names, since spreadsheets change case and turn 1 into 1.0.

    If the classes are `declared`, another spelling of one is accepted and a new class is refused.
    Otherwise a new class is accepted and another spelling is refused.
    """

    def __init__(self, classes: Iterable[str], declared: bool) -> None:
        self._classes = set(classes)
        self._declared = declared
        self._warned: set[str] = set()
        self._alike: dict[str, list[str]] = {}
        for name in sorted(self._classes):
            self._alike.setdefault(loose(name), []).append(name)

    def __contains__(self, answer: str) -> bool:
        return loose(answer) in self._alike

    def __call__(self, answer: str) -> str:
        if answer in self._classes:
            return answer
        alike = self._alike.get(loose(answer), [])
        if self._declared and len(alike) == 1:
            return alike[0]
        if self._declared:
            hint = f" {_IF_MISSING}." if answer in MISSING_MARKERS else ""
            raise InputError(
                f"Unknown class {answer!r}. The classes are {listed(sorted(self._classes))}.{hint}"
            )
        if alike:
            raise InputError(
                f"Is {answer!r} the class {alike[0]!r}? Spell it one way. In a pool, you can also "
                "declare the classes with `dask-al costs` before labelling."
            )
        # This refuses a bad name, or one class too many.
        sorted_classes([answer] if len(self._classes) < MOST_CLASSES else [*self._classes, answer])
        self._classes.add(answer)
        self._alike[loose(answer)] = [answer]
        return answer

    def warn_of_missing_markers(self, answers: Iterable[str]) -> None:
        """Warn once of each class named like a missing value, unless the classes are declared."""
        if self._declared:
            return
        for marker in sorted(set(MISSING_MARKERS).intersection(answers) - self._warned):
            notes.warning(
                f"The label '{marker}' counts as a class. {_IF_MISSING} and read the table again. "
                "`dask-al release --correct` withdraws labels that are already stored."
            )
            self._warned.add(marker)


def named_shares(classes: tuple[str, ...], stated: Mapping[Any, float]) -> dict[str, float]:
    """The shares by the classes' own spelling. They must leave room for the other classes."""
    with within("share"):
        spelt = LabelNormaliser(classes, declared=True)
        shares = {spelt(as_text(name)): float(share) for name, share in stated.items()}
    total, are_all = sum(shares.values()), len(shares) == len(classes)
    if abs(total - 1) > 1e-6 if are_all else total >= 1:
        must = "they must add up to 1" if are_all else "that leaves none for the other classes"
        raise InputError(f"The shares add up to {total:g}, but {must}.")
    return shares


def loose(name: str) -> str:
    """A key that ignores case, Unicode form, a final full stop and the ".0" of a whole number."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"^([+-]?\d+)[.,]0+$|^(.+)\.$", r"\1\2", plain)
