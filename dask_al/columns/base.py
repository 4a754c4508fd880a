"""The base classes of the kinds of column. Their field names are part of the stored format."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from dask_al.columns import cells as parsers
from dask_al.columns import drift
from dask_al.core.arrays import LONG, Floats, Mask
from dask_al.core.classes import as_text
from dask_al.core.errors import InputError, counted
from dask_al.core.moments import Moments

if TYPE_CHECKING:
    from dask_al.columns.cells.first_cells import FirstCells
    from dask_al.columns.cells.numbers import NumberReader
    from dask_al.tables.table import Batch

Order = Callable[[Any, Any], Mask]  # such as `operator.lt`
ColumnValues = NDArray[Any]  # as a pool stores them: numbers with NaN if missing, or strings


@dataclass(frozen=True)
class Column(ABC):
    """A column of a table. It parses its cells, encodes them, and compares and shows its values."""

    stored_type: ClassVar[str]
    # Whether its features are a vector, which is scaled as a whole. It then has a field `scale`.
    is_vector: ClassVar[bool] = False

    name: str

    @classmethod
    def detect(cls, name: str, first: "FirstCells") -> Self | None:
        """A draft of the column, if its first filled cells are of this kind."""
        return None

    @property
    @abstractmethod
    def features(self) -> list[str]:
        """The names of its features."""

    @property
    def is_slow(self) -> bool:
        """Whether encoding takes far longer than reading."""
        return False

    @abstractmethod
    def read(self, batch: "Batch", name: str, numbers: "NumberReader") -> Any:
        """The checked cells of the column, which this batch calls `name`."""

    @abstractmethod
    def encode(self, cells: Any) -> Floats:
        """The features of the cells that `read` gave."""

    def statistics(self, is_draft: bool) -> "ColumnStatistics[Any]":
        """What gathers the column's statistics. With `is_draft`, they will complete the column."""
        return ColumnStatistics(self, is_draft)

    def describe(self) -> str:
        """A sentence for the summary of an ingest."""
        return f"{type(self).__name__} {self.name!r}: {counted(len(self.features), 'feature')}."

    def drift(self, pool: Moments, new: Moments) -> str | None:
        """How new rows differ from the pool's, if they do so much, from their features' moments."""
        return drift.of_block(pool, new)

    def literal(self, value: Any) -> Any:
        """A value in a condition, as one of the column's values. None stands for a missing one."""
        raise InputError(f"The column {self.name!r} is an embedding, which a condition cannot use.")

    def among(self, values: ColumnValues, literals: list[Any]) -> Mask:
        raise NotImplementedError

    def among_by_features(self, own: Floats, literals: list[Any]) -> Mask | None:
        """`among` from the column's `own` features, if those tell exactly. That spares reading."""
        return None

    def ordered(self, values: ColumnValues, order: Order, literal: Any) -> Mask:
        raise InputError(f"The column {self.name!r} holds categories, which have no order.")

    def containing(self, values: ColumnValues, part: str) -> Mask:
        raise InputError(f"The pool does not hold the column {self.name!r} as text to search.")

    def same(self, old: ColumnValues, new: ColumnValues) -> Mask:
        """For each pair of values from two pools, whether they can be one cell of a table."""
        return np.asarray(old == new)

    def as_cells(self, values: ColumnValues) -> list[str]:
        """The values as a sheet shows them."""
        return list(map(as_text, values.tolist()))

    def as_pandas(self, values: ColumnValues) -> Any:
        """The values as a column of the data frame that a scikit-learn pipeline gets."""
        return values


C = TypeVar("C", bound=Column)


class ColumnStatistics(Generic[C]):
    """What the first pass learns of one column, which by default is nothing.

    A task observes one partition, and the statistics of all partitions are then merged in order.
    """

    def __init__(self, column: C, is_draft: bool) -> None:
        self.column, self.is_draft = column, is_draft

    def observe(self, cells: Any, batch: "Batch") -> None:
        pass

    def merge(self, later: Self) -> None:
        """Add the statistics of later rows, by replacing attributes and never changing them."""

    def fitted(self) -> tuple[Column, float] | None:
        """The completed column and its features' total variance, or None if it has no value."""
        return self.column, 1.0

    def check_new_values(self) -> None:
        """Warn of observed values that the first ingest did not have, or refuse unusable ones."""


@dataclass(frozen=True)
class Textual(Column):
    """A column that is read and stored as text, in which a missing value is blank."""

    def read(self, batch: "Batch", name: str, numbers: "NumberReader") -> Any:
        return batch.text(name)

    def key(self, text: str) -> object:
        """What two spellings of one value share."""
        return text

    def literal(self, value: Any) -> str:
        return as_text(value)

    def among(self, values: ColumnValues, literals: list[Any]) -> Mask:
        wanted = set(map(self.key, literals))
        return _where(values, lambda text: self.key(text) in wanted)

    def containing(self, values: ColumnValues, part: str) -> Mask:
        folded = part.casefold()
        return _where(values, lambda text: folded in text.casefold())

    def same(self, old: ColumnValues, new: ColumnValues) -> Mask:
        return np.array([self.key(a) == self.key(b) for a, b in zip(old, new, strict=True)])


@dataclass(frozen=True)
class Kept(Textual):
    """The id, or a column that is only shown. It has no features."""

    @property
    def features(self) -> list[str]:
        return []

    def encode(self, cells: Any) -> Floats:
        return np.empty((len(cells), 0), np.float32)

    def same(self, old: ColumnValues, new: ColumnValues) -> Mask:
        """Formats write the same number or date in different ways."""
        import pandas as pd

        numbers = (pd.to_numeric(texts, errors="coerce") for texts in (old, new))
        days = map(parsers.dates.iso_days_in, (old, new))
        found: Mask = (old == new) | _are_close(*numbers) | _are_close(*days)
        return found


def _are_close(one: Floats, other: Floats) -> Mask:
    is_short = (np.abs(one) < LONG) & (one % 1 == 0)
    is_close: Mask = (one % 1 != 0) & np.isclose(one, other, 1e-9, 1e-10)
    return np.where(is_short, one == other, is_close)


def _where(texts: ColumnValues, holds: Callable[[str], bool]) -> Mask:
    """Each distinct text is tested once."""
    import pandas as pd

    codes, distinct = pd.factorize(texts)
    found: Mask = np.array(list(map(holds, distinct)), bool)[codes]
    return found
