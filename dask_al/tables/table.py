"""The base class of tables: named columns, batches of rows, and row locations for messages."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dask_al.core.arrays import Floats
from dask_al.core.classes import as_text
from dask_al.core.errors import InputError, listed
from dask_al.core.executor import IN_TURN, Executor
from dask_al.core.settings import require_one_of
from dask_al.storage.user_files import File

MOST_PARTITION_BYTES = 2**26

Records = NDArray[Any] | Sequence[int]


@dataclass(frozen=True)
class Dialect:
    """The options for reading a text file. Those left as None are detected."""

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


class FileOptions(NamedTuple):
    """What the reader of a file is told. Each format uses what applies to it."""

    dialect: Dialect
    expected: tuple[str, ...] = ()  # names of columns, which help to find the header
    executor: Executor = IN_TURN
    allows_several: bool = False  # whether a file may give several tables, such as worksheets


class Batch:
    """Some rows of a table. `records` holds their positions in it, counting blank rows too."""

    def __init__(self, table: "Table", data: pa.RecordBatch, records: Records) -> None:
        self.table, self.data, self.records = table, data, records

    def __getitem__(self, rows: slice) -> "Batch":
        return self.with_data(self.data[rows], self.records[rows])

    def with_data(self, data: pa.RecordBatch, records: Records) -> "Batch":
        return Batch(self.table, data, records)

    def matrix(self, names: list[str]) -> Floats | None:
        """These columns as one array, if the source holds them that way."""
        return None

    def __len__(self) -> int:
        return len(self.records)

    def text(self, name: str) -> pa.Array:
        """A column as stripped text. A missing value becomes the empty string."""
        column = self.data.column(name)
        try:
            return pc.utf8_trim_whitespace(_as_text(column)).fill_null("")
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise InputError(
                f"{self.table.name}: cannot read column {name!r}, of type {column.type}. Convert "
                "it, or leave it out with --ignore."
            ) from None

    def place(self, index: int) -> str:
        """Where a row of this batch is in its source, for a message."""
        return self.table.place(int(self.records[index]))

    def lazy_place(self, index: int) -> "Place":
        return Place(self.table, int(self.records[index]))

    def error(self, index: int, problem: str) -> InputError:
        return InputError(f"{self.place(index)}: {problem}")

    def refuse(self, faulty: pa.Array, problem: str) -> None:
        """Raise an error at the first row for which `faulty` is true."""
        if (index := pc.index(faulty, True).as_py()) >= 0:
            raise self.error(index, problem)

    def cell_error(self, index: int, name: str, problem: str) -> InputError:
        """An error that shows the start of the cell at fault."""
        cell = self.text(name)[index].as_py()
        return self.error(index, f"column {name!r} holds {cell[:40]!r}, which {problem}")


class Place:
    """Where a row is in its source. Calling it gives the words for a message."""

    def __init__(self, table: "Table", record: int) -> None:
        # A CSV file is read again to find a line, so that waits for the call. Other tables answer
        # at once, and may be too large to send from a worker.
        self._found = partial(table.place, record) if table.separator else table.place(record)

    def __call__(self) -> str:
        return self._found if isinstance(self._found, str) else self._found()


def characters(text: pa.Array) -> bytes:
    """The bytes of all the cells of a column of text, which are quick to search."""
    return _bytes_of(text).tobytes()


def is_ascii(text: pa.Array) -> bool:
    return bool(_bytes_of(text).max(initial=0) < 128)


def _bytes_of(text: pa.Array) -> NDArray[np.uint8]:
    _, offsets, data = text.buffers()
    edges = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    return np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]]


def is_list_of_numbers(kind: pa.DataType) -> bool:
    if not (
        pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    ):
        return False
    return bool(pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type))


def _as_text(column: pa.Array) -> pa.Array:
    """A column as text, with values written as Python prints them and pandas saves them."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_boolean(column.type):
        return pc.if_else(column, "True", "False")
    if pa.types.is_floating(column.type):
        return pa.array(map(as_text, column.to_numpy(zero_copy_only=False)), pa.string())
    if is_list_of_numbers(column.type):
        cells = (cell and f"[{', '.join(map(as_text, cell))}]" for cell in column.to_pylist())
        return pa.array((cell or None for cell in cells), pa.string())
    return column.cast(pa.string())


class Nulls(NamedTuple):
    """The texts that mean a missing value in a column, such as `NA`.

    In the `quoted` records, the file quotes such a text, so there it is a real value.
    """

    markers: list[str]
    quoted: list[int]  # sorted
    ambiguous: list[str]  # texts that may mean a missing value or a real one


class Table(ABC):
    """A source of rows. A column with no name is named by its position, as in `column 1`."""

    # A `WrappedTable` takes over each attribute that is declared here.
    unnamed: list[str]  # the columns that the header gives no name
    has_own_index: bool = False
    is_array: bool = False  # whether its rows come from an array, and so are numbers already
    is_parquet: bool = False
    may_have_footnotes: bool = False
    is_sparse: bool = False  # whether a column that is blank throughout may be left out
    blank: frozenset[str] = frozenset()  # blank columns that were added to those of its file
    optional: frozenset[str] = frozenset()  # columns that a pool need not have
    separator: str | None = None
    # Of a table that is not opened from a file: its size, and whether workers can read it.
    nbytes: int = 0
    is_in_memory: bool = False
    file: File | None = None

    def __init__(self, name: str, header: list[str]) -> None:
        self.name = name
        self.columns = [cell.strip() or f"column {at}" for at, cell in enumerate(header, 1)]
        self.unnamed = [c for c, cell in zip(self.columns, header, strict=True) if not cell.strip()]
        repeated = [column for column, times in Counter(self.columns).items() if times > 1]
        if repeated:
            raise InputError(f"{name}: the header repeats {listed(repeated)}. Rename one column.")
        self._spellings: dict[str, list[str]] = {}
        for column in self.columns:
            self._spellings.setdefault(column.casefold(), []).append(column)

    @abstractmethod
    def batches(self, columns: list[str]) -> Iterator[Batch]:
        """Yield the rows in non-empty batches that hold at least these columns."""

    def partitions(self, executor: Executor, most_bytes: int, label: str | None) -> list["Table"]:
        """One or more tables of about `most_bytes` each, which together hold these rows in order.

        `label` names the column of labels, if there is one.
        """
        return [self]

    def by_file(self, batch: Batch) -> list[Batch]:
        """One of this table's batches, as a batch of each file that its rows come from."""
        return [batch]

    def place(self, record: int) -> str:
        return f"{self.name}, row {record} (counting from 0)"

    def nulls(self, name: str) -> Nulls:
        """A column's missing-value markers. Only text files have any: others store real nulls."""
        return Nulls([], [], [])

    def find(self, name: str) -> str | None:
        """The column with this name, or None. Case is ignored if only one column matches."""
        alike = self._spellings.get(name.strip().casefold(), [])
        if name in alike:
            return name
        return alike[0] if len(alike) == 1 else None

    def require(self, name: str) -> str:
        return self.require_all([name])[name]

    def require_all(self, names: list[str]) -> dict[str, str]:
        """This table's own spelling of each name."""
        found = {name: own for name in names if (own := self.find(name)) is not None}
        if missing := [name for name in names if name not in found]:
            hint = " For its index, call reset_index() first." if self.has_own_index else ""
            raise InputError(
                f"{self.name} has no column{'s' if missing[1:] else ''} {listed(missing)}. Its "
                f"columns are {listed(self.columns)}.{hint}"
            )
        return found


class WrappedTable(Table):
    """A table that stands for another one. It has its attributes and columns, and maybe more."""

    def __init__(self, table: Table, more_columns: Iterable[str] = ()) -> None:
        super().__init__(table.name, [*table.columns, *more_columns])
        for attribute in Table.__annotations__:
            setattr(self, attribute, getattr(table, attribute))
