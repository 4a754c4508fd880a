"""Parses numbers with a decimal point or comma and thousands separators, or refuses to guess."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.columns.cells.booleans import read_booleans
from dask_al.columns.cells.missing import without_missing
from dask_al.core.arrays import LONG, Floats
from dask_al.core.errors import InputError
from dask_al.core.moments import LARGEST_VALUE
from dask_al.core.progress import notes
from dask_al.tables.arrow_types import periods_in
from dask_al.tables.table import Batch, characters

# A digit before any letter, as in 5 kg, $3 or 01-Jan-2024: meant as a number, not a category.
_NUMBER_LIKE = r"(?i)^[^\pL]*\d|^[+-]?inf(inity)?$"
_FIRST_GROUP = r"^[+-]?[1-9]\d{0,2}"
_SPACE = "[ '’\u00a0\u202f]"  # these can only separate thousands
_OTHER = {",": ".", ".": ","}
_MARK_NAMES = {",": "comma", ".": "point"}


def is_plain_number(cell: str) -> bool:
    return _parses(pa.array([cell.replace(",", ".")]))


def number_like(text: pa.Array) -> pa.Array:
    """Which cells are meant as numbers."""
    # Arrow compiles a pattern at each call, which for all letters is slow in a wide table.
    if pc.all(digits := pc.match_substring_regex(text, r"^[+-]?[0-9]")).as_py():
        return digits
    if not pc.any(digits := pc.match_substring_regex(text, r"\d|(?i:inf)")).as_py():
        return digits
    return pc.match_substring_regex(text, _NUMBER_LIKE)


def is_number_type(kind: pa.DataType) -> bool:
    checks = (pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal)
    return any(check(kind) for check in checks)


def first_unparsed(text: pa.Array) -> int:
    """The position of the first cell that is no number, found by bisection. There must be one."""
    start, stop = 0, len(text)
    while stop - start > 1:
        middle = (start + stop) // 2
        start, stop = (middle, stop) if _parses(text[start:middle]) else (start, middle)
    return start


class PlacedCell(NamedTuple):
    place: Callable[[], str]  # called only for a message, since it may reread the file
    text: str


@dataclass(frozen=True)
class DecimalMarks:
    """For the point and the comma, the first cell of a table that uses it in each way."""

    decimal: dict[str, PlacedCell] = field(default_factory=dict)
    thousands: dict[str, PlacedCell] = field(default_factory=dict)
    doubtful: dict[str, PlacedCell] = field(default_factory=dict)  # as in 1,234

    def merged(self, later: "DecimalMarks") -> "DecimalMarks":
        return DecimalMarks(
            later.decimal | self.decimal,
            later.thousands | self.thousands,
            later.doubtful | self.doubtful,
        )

    @property
    def proofs(self) -> dict[str, PlacedCell]:
        """For the point and the comma, a cell which shows that it is the decimal mark."""
        return {_OTHER[mark]: cell for mark, cell in self.thousands.items()} | self.decimal

    def decimal_mark(self, separator: str | None, others_have_commas: bool = False) -> str:
        """The table's decimal mark. Raises if its cells disagree, or leave doubt.

        `others_have_commas` says that other tables of the same pool have a decimal comma.
        """
        proofs = self.proofs
        if len(proofs) == 2:
            raise _disagreement(proofs[","], proofs["."])
        if not proofs:
            # Semicolons and decimal commas come from locales in which a point separates thousands.
            doubts_points = separator == ";" or (others_have_commas and separator is not None)
            for mark in self.doubtful.keys() & ({",", "."} if doubts_points else {","}):
                raise _doubt(mark, self.doubtful[mark])
            return "."
        ((mark, proof),) = proofs.items()
        other = _OTHER[mark]
        doubtful, grouped = self.doubtful.get(other), self.thousands.get(other)
        # One mark's use for decimals does not prove the other's: the columns may differ. But
        # between commas, a decimal comma is too rare for that.
        if doubtful and not (
            separator == other == "," or (grouped and _may_group(other, separator))
        ):
            raise _disagreement(doubtful, proof)
        if example := grouped or doubtful:
            notes.info(f"A {_MARK_NAMES[other]} separates thousands, as in {example.text!r}.")
        return mark

    def misread_with(self, decimal: str) -> bool:
        """Whether some cells were read as decimals that hold thousands under this decimal mark."""
        return _OTHER[decimal] in self.doubtful


class NumberReader:
    """A parser of one table's numbers. `remedy` is added to the message about a bad cell.

    Without a `decimal` mark, it reads 1,234 and 1.234 as decimals and collects the `marks`. The
    caller must then check them, and read the table again if they say so.
    """

    def __init__(self, decimal: str | None, remedy: str = "") -> None:
        self.marks = DecimalMarks()
        self._decimal = decimal
        self._remedy = remedy

    def read(self, batch: Batch, name: str) -> Floats:
        """A column as floats, with NaN where the value is missing."""
        column = batch.data.column(name)
        if not is_number_type(column.type):
            column = self._parsed(batch, name)
        values: Floats = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        require_in_range(batch, [name], values[:, None])
        return values

    def read_all(self, batch: Batch, name: str) -> Floats:
        """Like `read`, but a missing value is an error."""
        values = self.read(batch, name)
        batch.refuse(pa.array(np.isnan(values)), f"column {name!r} has no value. Fill it in.")
        return values

    def _parsed(self, batch: Batch, name: str) -> pa.Array:
        for text in self._readings(batch, name):
            with suppress(pa.ArrowInvalid):
                return self._cast(batch, text)
        index = first_unparsed(self._with_points(text))
        if self._decimal and is_plain_number(cell := text[index].as_py()):
            raise batch.error(index, f"{cell!r} and --decimal disagree on the decimal mark.")
        problem = "is not a plain number. Fix that cell, and remove any unit."
        raise batch.cell_error(index, name, problem + self._remedy)

    def _readings(self, batch: Batch, name: str) -> Iterator[pa.Array]:
        """The column's text, ever more cleaned. Each step takes as long as the parsing."""
        if (column := batch.data.column(name)).type == pa.string():
            yield column
        yield (text := without_missing(batch.text(name)))
        yield self._without_thousands(batch, text)

    def _cast(self, batch: Batch, text: pa.Array) -> pa.Array:
        values = self._with_points(text).cast(pa.float64())
        for mark in ".," if self._decimal is None else "":
            if mark not in self.marks.decimal and _holds(text, mark):
                doubtful = pc.match_substring_regex(text, rf"{_FIRST_GROUP}[{mark}]\d{{3}}$")
                decimal = pc.and_not(pc.match_substring(text, mark), doubtful)
                _note(self.marks.doubtful, mark, batch, text, doubtful)
                _note(self.marks.decimal, mark, batch, text, decimal)
        return values

    def _with_points(self, text: pa.Array) -> pa.Array:
        if self._decimal == "," and _holds(text, "."):
            text = pc.replace_substring(text, ".", "?")  # so that the cell does not parse
        if self._decimal != "." and _holds(text, ","):
            text = pc.replace_substring(text, ",", ".")
        return text

    def _without_thousands(self, batch: Batch, text: pa.Array) -> pa.Array:
        spaced = pc.match_substring_regex(text, rf"{_FIRST_GROUP}({_SPACE}\d{{3}})+([.,]\d+)?$")
        text = pc.if_else(spaced, pc.replace_substring_regex(text, _SPACE, ""), text)
        for mark, other in _OTHER.items():
            if mark == self._decimal:
                continue
            group, decimals = rf"([{mark}]\d{{3}})", rf"([{other}]\d+)"
            is_known = self._decimal == other and _may_group(mark, batch.table.separator)
            rest = f"{group}*{decimals}?" if is_known else f"({group}+|{group}*{decimals})"
            grouped = pc.match_substring_regex(text, f"{_FIRST_GROUP}{group}{rest}$")
            _note(self.marks.thousands, mark, batch, text, grouped)
            text = pc.if_else(grouped, pc.replace_substring(text, mark, ""), text)
        return text


def read_numbers(batch: Batch, name: str, numbers: NumberReader) -> Floats:
    """A column of any type that a table may give a number, with NaN where it is missing."""
    if (periods := periods_in(batch, name)) is not None:
        ordinals: Floats = np.where(periods.isna(), np.nan, periods.asi8)
        return ordinals
    if pa.types.is_boolean(batch.data.column(name).type):
        return read_booleans(batch, name)
    return numbers.read(batch, name)


def long_numbers(values: Floats, text: Callable[[], pa.Array]) -> dict[int, int]:
    """By position, the whole numbers in some cells that have more digits than their `values`."""
    if not len(long := np.flatnonzero(np.abs(values) >= LONG)):
        return {}
    found = {}
    for index, cell in zip(long.tolist(), text().take(long).to_pylist(), strict=True):
        # Final zeros after a mark may be decimals or thousands. Any other decimals fit neither.
        for whole in (cell, re.sub(r"[.,]0+$", "", cell)):
            digits = int(re.sub(r"\D", "", whole)[:100])
            if float(digits) == abs(values[index]):
                found[index] = -digits if values[index] < 0 else digits
    return found


def require_in_range(batch: Batch, names: list[str], values: Floats) -> None:
    """Raise at the first value that is too large. `values` has a column for each name."""
    if not -LARGEST_VALUE <= values.min() <= values.max() <= LARGEST_VALUE:  # or one is missing
        for row, at in np.argwhere(np.abs(values) > LARGEST_VALUE)[:1]:
            problem = f"is infinite or beyond ±{LARGEST_VALUE:g} ({values[row, at]:g})."
            raise batch.error(row, f"column {names[at]!r} {problem}")


def _may_group(mark: str, separator: str | None) -> bool:
    """In JSON and in workbooks, real numbers are read as text with a decimal point."""
    return mark == "," or separator is not None


def _holds(text: pa.Array, mark: str) -> bool:
    return mark.encode() in characters(text)


def _note(
    cells: dict[str, PlacedCell], mark: str, batch: Batch, text: pa.Array, found: pa.Array
) -> None:
    if mark not in cells and (index := pc.index(found, True).as_py()) >= 0:
        cells[mark] = PlacedCell(batch.lazy_place(index), text[index].as_py())


def _disagreement(cell: PlacedCell, other: PlacedCell) -> InputError:
    return InputError(
        f"{cell.place()}: {cell.text!r} and {other.text!r} disagree on the decimal mark. Use one "
        "mark throughout. If the other separates thousands, name the decimal one with --decimal."
    )


def _doubt(mark: str, cell: PlacedCell) -> InputError:
    return InputError(
        f"{cell.place()}: does the {_MARK_NAMES[mark]} in {cell.text!r} mark decimals or "
        f"thousands? Pass --decimal '{mark}' for decimals, or --decimal '{_OTHER[mark]}' for "
        "thousands."
    )


def _parses(text: pa.Array) -> bool:
    try:
        text.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True
