"""What all tables share: named columns, batches of rows, and a way to point at a row."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dask_al.core.classes import as_text
from dask_al.core.errors import InputError, listed
from dask_al.core.settings import require_one_of


@dataclass(frozen=True)
class Dialect:
    """What a text file cannot always tell by itself."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            require_one_of("decimal mark", self.decimal, [".", ","])
        if self.separator is not None and (
            len(self.separator) != 1 or self.separator in '"\r\n' or not self.separator.isascii()
        ):
            raise InputError(f"The separator must be one ASCII character, not {self.separator!r}.")
        try:
            "".encode("utf-8" if self.encoding is None else self.encoding)
        except LookupError:
            raise InputError(f"Unknown encoding {self.encoding!r}. Try cp1252 or utf-16.") from None


@dataclass(frozen=True)
class Batch:
    """Some rows of a table. `records` holds their positions in it, blank rows counted."""

    table: "Table"
    data: pa.RecordBatch
    records: NDArray[Any] | range

    def __len__(self) -> int:
        return len(self.records)

    def text(self, name: str) -> pa.Array:
        """A column as text without surrounding spaces. A missing value is blank."""
        column = self.data.column(name)
        try:
            return pc.utf8_trim_whitespace(_as_text(column)).fill_null("")
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise InputError(
                f"{self.table.name}: cannot read column {name!r}, of type {column.type}. Convert "
                "it, or leave it out with --ignore."
            ) from None

    def is_categorical(self, name: str) -> bool:
        return bool(pa.types.is_dictionary(self.data.column(name).type))

    def place(self, index: int) -> str:
        return self.table.place(int(self.records[index]))

    def error(self, index: int, problem: str) -> InputError:
        return InputError(f"{self.place(index)}: {problem}")


def _as_text(column: pa.Array) -> pa.Array:
    """Spelt as Python spells it, and as pandas writes it to CSV."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if pa.types.is_floating(column.type):
        return pa.array(map(as_text, column.to_numpy(zero_copy_only=False)), pa.string())
    return column.cast(pa.string())


class Nulls(NamedTuple):
    """The `marks` that stand for a missing value in a column, except in `quoted` records."""

    marks: list[str]
    quoted: list[int]  # in rising order


class Table(ABC):
    has_own_index = False
    separator: str | None = None

    def __init__(self, name: str, header: list[str]) -> None:
        """Columns with no name are called by their position, as in `column 1`."""
        self.name = name
        self.columns = [cell.strip() or f"column {at}" for at, cell in enumerate(header, 1)]
        self.unnamed = [c for c, cell in zip(self.columns, header, strict=True) if not cell.strip()]
        repeated = [column for column, times in Counter(self.columns).items() if times > 1]
        if repeated:
            raise InputError(f"{name}: the header repeats {listed(repeated)}. Rename one column.")
        self._names = set(self.columns)
        self._spellings: dict[str, list[str]] = {}
        for column in self.columns:
            self._spellings.setdefault(column.casefold(), []).append(column)

    @abstractmethod
    def batches(self, columns: list[str]) -> Iterator[Batch]:
        """The rows, in batches that are never empty and hold at least these columns."""

    def place(self, record: int) -> str:
        return f"{self.name}, row {record} (counting from 0)"

    def nulls(self, name: str) -> Nulls:
        """A table with types has real missing values, and needs no marks."""
        return Nulls([], [])

    def find(self, name: str) -> str | None:
        """The column of this name. Letter case counts only where it tells columns apart."""
        if name in self._names:
            return name
        alike = self._spellings.get(name.strip().casefold(), [])
        return alike[0] if len(alike) == 1 else None

    def require(self, name: str) -> str:
        found = self.find(name)
        if found is None:
            hint = " For its index, call reset_index() first." if self.has_own_index else ""
            raise InputError(
                f"{self.name} has no column {name!r}. Its columns are {listed(self.columns)}.{hint}"
            )
        return found
