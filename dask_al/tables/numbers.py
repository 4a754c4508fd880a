"""Parses numbers with a decimal point or a decimal comma, and refuses ambiguous ones."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.core.arrays import Floats
from dask_al.core.classes import MISSING_MARKERS
from dask_al.core.moments import LARGEST_VALUE
from dask_al.tables.table import Batch

# A digit before any letter, as in 5 kg, $3 or 01-Jan-2024: meant as a number, not a category.
_NUMBER_LIKE = r"(?i)^[^\pL]*\d|^[+-]?inf(inity)?$"
_MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_MARK_NAMES = {",": "comma", ".": "point"}
# How people and programs write that a number, a date or a boolean is missing, in lower case.
MISSING = {marker.lower() for marker in MISSING_MARKERS} | {"", "nat", "?", "-", "."}


def without_missing(text: pa.Array) -> pa.Array:
    """The text, with nulls in place of missing-value markers such as `NA`."""
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(MISSING)), None, text)


def is_plain_number(cell: str) -> bool:
    return _parses(pa.scalar(cell.replace(",", ".")))


def first_number_like(text: pa.Array) -> int:
    """The position of the first cell that is meant as a number, or -1."""
    # Arrow compiles a pattern at each call, which for all letters is slow in a wide table.
    if len(text) and re.match(r"[+-]?[0-9]", text[0].as_py() or ""):
        return 0
    if not pc.any(pc.match_substring_regex(text, r"\d|(?i:inf)")).as_py():
        return -1
    return int(pc.index(pc.match_substring_regex(text, _NUMBER_LIKE), True).as_py())


class NumberReader:
    """A parser that checks for one consistent decimal mark during one pass over a table.

    Call `finish` after the last batch. `remedy` is added to the message about a cell that is not a
    number.
    """

    def __init__(self, decimal: str | None, remedy: str = "") -> None:
        self._decimal = decimal
        self._remedy = remedy
        self._first_use: dict[str, tuple[Batch, int, str]] = {}  # of each decimal mark
        self._unambiguous = {decimal}  # the marks that cannot be thousands separators

    def read(self, batch: Batch, name: str) -> Floats:
        """A column as floats, with NaN where the value is missing."""
        column = batch.data.column(name)
        if not is_number_type(column.type):
            column = self._parsed(batch, name)
        values: Floats = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if len(huge := np.flatnonzero(np.abs(values) > LARGEST_VALUE)):
            problem = f"is infinite or beyond ±{LARGEST_VALUE:g} ({values[huge[0]]:g})."
            raise batch.error(huge[0], f"column {name!r} {problem}")
        return values

    def read_all(self, batch: Batch, name: str) -> Floats:
        """Like `read`, but a missing value is an error."""
        values = self.read(batch, name)
        batch.refuse(pa.array(np.isnan(values)), f"column {name!r} has no value. Fill it in.")
        return values

    def finish(self) -> None:
        """Raise if a point or comma could still be either a decimal or a thousands separator."""
        for mark, (batch, index, cell) in self._first_use.items():
            if mark not in self._unambiguous:
                raise batch.error(
                    index,
                    f"does the {_MARK_NAMES[mark]} in {cell!r} mark decimals or thousands? Pass "
                    f"--decimal '{mark}' or remove the thousands separators.",
                )

    def _parsed(self, batch: Batch, name: str) -> pa.Array:
        try:
            return self._cast(batch, batch.text(name))
        except pa.ArrowInvalid:  # only now look for missing values, which takes as long again
            text = without_missing(batch.text(name))
        try:
            return self._cast(batch, text)
        except pa.ArrowInvalid:
            cells = text if self._decimal == "." else pc.replace_substring(text, ",", ".")
            index = next(i for i, cell in enumerate(cells) if not _parses(cell))
            problem = "is not a plain number. Remove any unit or thousands separator."
            raise batch.cell_error(index, name, problem + self._remedy) from None

    def _cast(self, batch: Batch, text: pa.Array) -> pa.Array:
        original = text
        raw = bytes(text.buffers()[2] or b"")  # all the cells' characters
        if b"," in raw and self._decimal != ".":
            text = pc.replace_substring(text, ",", ".")
        values = text.cast(pa.float64())
        for mark in ".,":
            if mark.encode() in raw:
                self._note_mark(batch, original, mark)
        return values

    def _note_mark(self, batch: Batch, text: pa.Array, mark: str) -> None:
        if mark in self._first_use and mark in self._unambiguous:
            return
        has_mark = pc.match_substring(text, mark)
        index = pc.index(has_mark, True).as_py()
        if index < 0:
            return
        cell = text[index].as_py()
        others = [example for used, (_, _, example) in self._first_use.items() if used != mark]
        if others or self._decimal not in (None, mark):
            raise batch.error(
                index,
                f"{cell!r} and {others[0] if others else '--decimal'!r} disagree on the decimal "
                "mark. Use one mark throughout, and no thousands separators.",
            )
        self._first_use.setdefault(mark, (batch, index, cell))
        ambiguous = pc.match_substring_regex(text.filter(has_mark), _MAYBE_THOUSANDS)
        # Only files with semicolons come from locales in which a point separates thousands.
        if not pc.all(ambiguous).as_py() or (mark == "." and batch.table.separator != ";"):
            self._unambiguous.add(mark)


def is_number_type(kind: pa.DataType) -> bool:
    checks = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal)
    return any(check(kind) for check in checks)


def _parses(cell: pa.Scalar) -> bool:
    try:
        cell.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True
