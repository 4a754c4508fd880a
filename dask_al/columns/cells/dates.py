"""Parses dates as days since 1970, and refuses to guess the order of day and month."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.columns.cells.missing import without_missing
from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.tables.table import Batch

ISO = "ISO8601"
OPEN_ENDS = ["infinity", "-infinity", "Infinity", "-Infinity"]
_LOOKS_ISO = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?($|[T ])")
_DAYS = [
    *("%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y"),
    *("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y"),
    *("%y-%m-%d", "%d.%m.%Y", "%d.%m.%y"),
    *("%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
]
_TICKS_IN_A_DAY = {"D": 1, "s": 86_400, "ms": 864e5, "us": 864e8, "ns": 864e11}
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]


def formats_of(cell: str) -> list[str]:
    """Every known format that reads the cell. `01/02/2024` has two."""
    if not re.search(r"\d", cell):
        return []
    found = [ISO] if _LOOKS_ISO.match(cell) else []
    for day, time in product(_DAYS, _TIMES):
        with suppress(ValueError):
            datetime.strptime(cell, day + time)
            # "May" matches both %b and %B with the same meaning, so only the first is kept.
            if day.replace("%B", "%b") not in found:
                found.append(day)
    return found


def count_unread(text: pa.Array, formats: list[str]) -> Ints:
    """For each format, how many distinct cells it cannot parse."""
    distinct = _finite(text).drop_null().unique()
    return np.array([np.isnan(_days(distinct, known)).sum() for known in formats])


def best_formats(formats: list[str], unread: Ints) -> list[str]:
    """Those that parse the most cells. `read_days` later reports the others, with their line."""
    return [known for known, count in zip(formats, unread, strict=True) if count == unread.min()]


def require_one_format(name: str, formats: list[str]) -> None:
    if len(formats) > 1:
        raise InputError(
            f"Does the day or the month come first in the column {name!r}, or the year? Say so "
            f"with --date '{name}={formats[0]}' or --date '{name}={formats[1]}'."
        )


def read_days(batch: Batch, name: str, date_format: str | None) -> Floats:
    """A column as days since 1970, with NaN where missing. Time zones are converted to UTC."""
    column = batch.data.column(name)
    if pa.types.is_temporal(column.type):
        return _typed_days(column)
    text = _finite(batch.text(name))
    days = _days(text, date_format or ISO)
    unread = np.flatnonzero(np.isnan(days) & text.is_valid().to_numpy(zero_copy_only=False))
    if len(unread):
        form = "2024-01-31" if date_format in (None, ISO) else date_format
        problem = (
            f"is no date of the form {form}. Fix that line, or give the format as in --date "
            f"'{name}=%d/%m/%Y'. At a first ingest, --category and --ignore help too."
        )
        raise batch.cell_error(unread[0], name, problem)
    return days


def read_durations(batch: Batch, name: str) -> Floats:
    """A column as days, with NaN where missing."""
    if pa.types.is_temporal((column := batch.data.column(name)).type):
        return _typed_days(column)
    text = without_missing(batch.text(name))
    days = durations_in(text.fill_null("").to_pylist())
    unread = np.flatnonzero(np.isnan(days) & text.is_valid().to_numpy(zero_copy_only=False))
    if len(unread):
        raise batch.cell_error(unread[0], name, "is no time of the form 1:30:00. Fix that line.")
    return days


def durations_in(texts: Iterable[str]) -> Floats:
    """The days in each text such as 1:30:00, or else NaN."""
    import pandas as pd

    times = pd.to_timedelta([text if ":" in text else None for text in texts], errors="coerce")
    return _typed_days(pa.array(times))


def iso_days_in(texts: Iterable[str]) -> Floats:
    """The days since 1970 in each text such as 2024-01-31, or else NaN."""
    return _days(pa.array(texts, pa.string()), ISO)


def _finite(text: pa.Array) -> pa.Array:
    """The text with nulls for missing dates, and for the open ends that Postgres writes."""
    return without_missing(pc.if_else(pc.is_in(text, pa.array(OPEN_ENDS)), "", text))


def _days(text: pa.Array, date_format: str) -> Floats:
    import pandas as pd

    cells = text.to_pandas().str.replace(r" UTC$", "Z", regex=True)
    is_iso = cells.str.match(_LOOKS_ISO.pattern, na=False)
    days = np.full(len(cells), np.nan)
    months = dict.fromkeys([date_format, date_format.replace("%b", "%B")])
    endings = [""] if date_format == ISO or re.search("%[HI]", date_format) else _TIMES
    for known in [*(day + time for day in months for time in endings), ISO]:
        wanted = np.isnan(days) & (is_iso if known == ISO else cells.notna()).to_numpy(bool)
        if not wanted.any():
            continue
        try:
            times = pd.to_datetime(cells[wanted], format=known, utc=True, errors="coerce")
        except (ValueError, re.error) as error:
            raise InputError(f"Cannot use the date format {known!r}: {error}") from None
        days[wanted] = _typed_days(pa.array(times))
    return days


def _typed_days(column: pa.Array) -> Floats:
    """An Arrow column of dates, timestamps, times or durations, in days."""
    bits = column.type.bit_width
    ticks = column.view(pa.int32() if bits == 32 else pa.int64())
    largest = 2 ** (bits - 1) - 1  # DuckDB and Postgres store infinity as the ends of the range
    is_finite = pc.and_(pc.less(ticks, largest), pc.greater(ticks, -largest))
    unit = {pa.date32(): "D", pa.date64(): "ms"}.get(column.type) or column.type.unit
    ticks = pc.if_else(is_finite, ticks, None).cast(pa.float64(), safe=False)
    days: Floats = ticks.to_numpy(zero_copy_only=False) / _TICKS_IN_A_DAY[unit]
    return days
