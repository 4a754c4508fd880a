"""Columns that hold one number in each cell: numbers, dates, durations and booleans."""

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from dask_al.columns import cells as parsers
from dask_al.columns.base import Column, ColumnValues, Order
from dask_al.columns.far_values import with_linear_tails, with_log_tails
from dask_al.core.arrays import LONG, Floats, Mask
from dask_al.core.classes import as_text
from dask_al.core.errors import InputError
from dask_al.core.progress import notes

if TYPE_CHECKING:
    from dask_al.columns.cells.first_cells import FirstCells
    from dask_al.columns.cells.numbers import NumberReader
    from dask_al.tables.table import Batch

_NAMED_LIKE_AN_ID = re.compile(r"(^|[\W_])(?i:id|key|no|nr|number|index)$|[a-z]I[dD]$")
_FEWEST_TO_TELL_AN_ID = 20
_MICROSECONDS = 86_400e6  # in a day
_LAST_DAY = 2_932_897 - 1 / 86_400e3  # the last millisecond of the year 9999


@dataclass(frozen=True)
class Numeric(Column):
    """A column whose feature is (value - centre) / scale.

    A table may have thousands, so `matrix` measures and scales them all at once.
    """

    centre: float = 0.0
    scale: float = 1.0
    fill: float | None = None  # replaces a missing value: the feature's mean at the first ingest
    gaps: int = 0  # missing count at the first ingest. If positive, an indicator is added.
    tails: Literal["linear", "log"] = "linear"  # see `far_values`

    @property
    def features(self) -> list[str]:
        return [self.name, f"{self.name}=missing"] if self.gaps else [self.name]

    def encode(self, cells: Floats) -> Floats:
        """The first feature, with NaN where the value is missing."""
        with np.errstate(over="ignore"):
            if self.tails == "log":
                return with_log_tails(cells, self.centre, self.scale).astype(np.float32)
            return ((cells - self.centre) / self.scale).astype(np.float32)

    def decode(self, feature: Floats) -> Floats:
        """The inverse of `encode`, as far as float32 allows."""
        scaled: Floats = feature.astype(np.float64)
        if self.tails == "log":
            scaled = with_linear_tails(scaled)
        return scaled * self.scale + self.centre

    def roughly(self, value: float) -> str:
        return f"{value:.4g}"

    def literal(self, value: Any) -> float:
        try:
            number = math.nan if value is None else float(value)
        except (ValueError, OverflowError):
            raise InputError(
                f"The column {self.name!r} is compared with {value!r}, not a number."
            ) from None
        return int(value) if abs(number) >= LONG and str(value).lstrip("-").isdecimal() else number

    def among(self, values: ColumnValues, literals: list[Any]) -> Mask:
        import pandas as pd

        wanted = self._comparable(np.array(literals, values.dtype))
        found: Mask = pd.Series(self._comparable(values)).isin(wanted).to_numpy()
        return found

    def ordered(self, values: ColumnValues, order: Order, literal: Any) -> Mask:
        with np.errstate(invalid="ignore"):  # for NaN among long numbers
            return order(*map(self._comparable, (values, np.array([literal], values.dtype))))

    def same(self, old: ColumnValues, new: ColumnValues) -> Mask:
        """Whole numbers must be equal. Others may have been rounded when they were saved."""
        one, other = old.astype(np.float64), new.astype(np.float64)
        allowed = 1e-6 * (np.abs(one - self.centre) + self.scale)
        is_close = np.isclose(one, other, 1e-7, np.nan_to_num(allowed), equal_nan=True)
        return np.where((one % 1 == 0) & (other % 1 == 0), old == new, is_close)

    def as_pandas(self, values: ColumnValues) -> Any:
        return values.astype(np.float64)

    def _comparable(self, values: ColumnValues) -> ColumnValues:
        """The values at the precision of the column's type."""
        return values


@dataclass(frozen=True)
class Number(Numeric):
    stored_type = "number"

    dtype: Literal["float64", "float32"] = "float64"  # in the source of the first ingest

    @classmethod
    def detect(cls, name: str, first: "FirstCells") -> Self | None:
        if not first.are_numbers:
            return None
        _warn_if_an_id(name, first.text if len(first.text) else first.values)
        return cls(name, dtype="float32" if first.values.type == "float32" else "float64")

    def read(self, batch: "Batch", name: str, numbers: "NumberReader") -> Floats:
        return parsers.numbers.read_numbers(batch, name, numbers)

    def as_cells(self, values: ColumnValues) -> list[str]:
        """A fraction that was float32 gets only that type's digits, so that 0.1 stays 0.1."""
        cells = values.tolist()
        if self.dtype == "float32":
            cells = [np.float32(v) if v % 1 and float(np.float32(v)) == v else v for v in cells]
        return list(map(as_text, cells))

    def _comparable(self, values: ColumnValues) -> ColumnValues:
        if self.dtype == "float64":
            return values
        with np.errstate(over="ignore", invalid="ignore"):
            return np.where(values % 1 == 0, values, values.astype(np.float32))


@dataclass(frozen=True)
class Boolean(Numeric):
    """True and false, as 1 and 0. `Category` finds such a column, since it sees all values."""

    stored_type = "boolean"

    def read(self, batch: "Batch", name: str, numbers: "NumberReader") -> Floats:
        return parsers.booleans.read_booleans(batch, name)

    def literal(self, value: Any) -> float:
        return super().literal(parsers.booleans.WORDS.get(str(value).lower(), value))

    def as_cells(self, values: ColumnValues) -> list[str]:
        return ["" if math.isnan(value) else str(value > 0.5) for value in values.tolist()]

    def as_pandas(self, values: ColumnValues) -> Any:
        return values if self.gaps or np.isnan(values).any() else values > 0.5


@dataclass(frozen=True)
class Date(Numeric):
    """A date or a time in UTC, counted in days since 1970."""

    stored_type = "date"

    date_format: str | None = None  # as for strptime. ISO 8601 is always read.

    @classmethod
    def detect(cls, name: str, first: "FirstCells") -> Self | None:
        return cls(name) if first.are_dates else None

    def read(self, batch: "Batch", name: str, numbers: "NumberReader") -> Floats:
        return parsers.dates.read_days(batch, name, self.date_format)

    def describe(self) -> str:
        form = f" ({self.date_format})" if self.date_format else ""
        kind = type(self).__name__
        return f"{kind} {self.name!r}{form}: counted in days, then scaled like a number."

    def roughly(self, value: float) -> str:
        return str(np.datetime64(round(value), "D"))

    def literal(self, value: Any) -> float:
        import pandas as pd

        text = value if isinstance(value, str) else None
        time = pd.to_datetime(text or "", format="ISO8601", utc=True, errors="coerce")
        if pd.isna(time) and value is not None:
            raise InputError(
                f"Compare {self.name!r} with a date such as '2024-01-31', not {value!r}."
            )
        return math.nan if value is None else float(time.timestamp() / 86_400)

    def as_cells(self, values: ColumnValues) -> list[str]:
        cells = super().as_cells(self.as_pandas(values))
        return [cell.removesuffix(" 00:00:00") for cell in cells]

    def as_pandas(self, values: ColumnValues) -> Any:
        microseconds = self._comparable(values)
        times = microseconds.astype("datetime64[us]")
        return np.where(
            np.abs(values) < 2**16, times, np.round(microseconds / 1000).astype("M8[ms]")
        )

    def _comparable(self, values: ColumnValues) -> ColumnValues:
        """In microseconds. Far from 1970, float64 holds only milliseconds."""
        days, rest = np.divmod(np.minimum(values, _LAST_DAY), 1)
        step = np.where(np.abs(days) < 2**16, 1, 1000)
        microseconds: Floats = days * _MICROSECONDS + np.round(rest * _MICROSECONDS / step) * step
        return microseconds


@dataclass(frozen=True)
class Duration(Date):
    """A duration or a time of day, counted in days. Only a typed source has them."""

    stored_type = "duration"

    @classmethod
    def detect(cls, name: str, first: "FirstCells") -> Self | None:
        return cls(name) if first.are_durations else None

    def read(self, batch: "Batch", name: str, numbers: "NumberReader") -> Floats:
        return parsers.dates.read_durations(batch, name)

    def roughly(self, value: float) -> str:
        return self.as_cells(np.round(np.array([value]) * 86_400) / 86_400)[0]

    def literal(self, value: Any) -> float:
        days = float(parsers.dates.durations_in([as_text(value)])[0])
        if math.isnan(days) and value is not None:
            raise InputError(f"Compare {self.name!r} with a time such as '1:30:00', not {value!r}.")
        return days

    def as_cells(self, values: ColumnValues) -> list[str]:
        return list(map(_as_clock, self._comparable(values).tolist()))

    def as_pandas(self, values: ColumnValues) -> Any:
        return self._comparable(values).astype("timedelta64[us]")


def _as_clock(microseconds: float) -> str:
    if math.isnan(microseconds):
        return ""
    minutes, rest = divmod(abs(int(microseconds)), 60_000_000)
    seconds = f"{rest / 1e6:09.6f}".rstrip("0").rstrip(".")
    return f"{'-' if microseconds < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds}"


def _warn_if_an_id(name: str, values: Any) -> None:
    """Warn if a numeric column looks like ids. Years and counts can too, so it is no error."""
    try:
        numbers = values[:1000].drop_null().cast("int64").to_numpy()
    except (ValueError, NotImplementedError):
        return
    if len(np.unique(numbers)) < max(len(numbers), _FEWEST_TO_TELL_AN_ID):
        return
    is_consecutive = np.ptp(numbers) < len(numbers)
    if name.casefold() != "id" and (is_consecutive or _NAMED_LIKE_AN_ID.search(name)):
        notes.warning(
            f"The column {name!r} looks like an id, but becomes a feature. If it is one, name it "
            "with --id, --keep or --ignore."
        )


def warn_of_gaps(name: str) -> None:
    notes.warning(
        f"The column {name!r} has missing values, but had none at the first ingest. For the "
        "built-in models, they are replaced with its mean."
    )
