"""Columns of numbers, dates and booleans. There may be many, so they form one matrix."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from dask_al.core.arrays import Floats, Ints
from dask_al.core.moments import NO_MOMENTS, Moments, first_unusable
from dask_al.core.progress import notes
from dask_al.features.schema import Numeric
from dask_al.kernels.columns import measured, scaled
from dask_al.tables.arrow_types import periods_in
from dask_al.tables.booleans import read_booleans
from dask_al.tables.dates import read_days
from dask_al.tables.numbers import NumberReader
from dask_al.tables.table import Batch


def read_numeric(batch: Batch, name: str, column: Numeric, numbers: NumberReader) -> Floats:
    """One column's values, with NaN where they are missing."""
    if column.kind == "date":
        return read_days(batch, name, column.date_format)
    if (periods := periods_in(batch, name)) is not None and column.kind == "number":
        ordinals: Floats = np.where(periods.isna(), np.nan, periods.asi8)
        return ordinals
    if column.kind == "boolean" or pa.types.is_boolean(batch.data.column(name).type):
        return read_booleans(batch, name)
    return numbers.read(batch, name)


class NumericStatistics:
    """The moments of each column of a matrix, leaving out the column's missing values."""

    def __init__(self) -> None:
        self.moments = NO_MOMENTS
        self.counts: Ints = np.zeros(1, np.int64)  # of each column's values

    def observe(self, values: Floats) -> None:
        self._add(*measured(values))

    def merge(self, later: "NumericStatistics") -> None:
        self._add(later.moments, later.counts)

    def fitted(self, drafts: list[Numeric], scaling: str) -> list[tuple[Numeric, float] | None]:
        """Like `Encoder.fitted`, for each column."""
        moments = self.moments
        figures = (*moments.scaling(scaling), moments.mean, moments.variance, self.counts)
        found: list[tuple[Numeric, float] | None] = []
        for draft, *values in zip(drafts, *(part.tolist() for part in figures), strict=False):
            centre, unit, mean, variance, count = values
            fill, gaps = (mean - centre) / unit, moments.count - count
            column = replace(draft, centre=centre, scale=unit, fill=fill, gaps=gaps)
            found.append((column, variance / unit**2) if count else None)
        return found

    def warn_of_new_gaps(self, columns: list[Numeric]) -> None:
        for column, count in zip(columns, self.counts, strict=False):
            if count < self.moments.count and not column.gaps:
                warn_of_gaps(column.name)

    def _add(self, moments: Moments, counts: Ints) -> None:
        self.moments = self.moments.merged_by_column(self.counts, moments, counts)
        self.counts = self.counts + counts


def warn_of_gaps(name: str) -> None:
    notes.warning(
        f"The column {name!r} has missing values, but had none at the first ingest. They are "
        "replaced with its mean."
    )


class Scaler:
    """Scales a matrix to float32. It centres in float64, so large values keep their detail."""

    def __init__(self, columns: list[Numeric]) -> None:
        self._names = [column.name for column in columns]
        self._centres = np.array([column.centre for column in columns])
        self._scales = np.array([column.scale for column in columns])
        self._fills = np.array([column.fill or 0.0 for column in columns])

    def __call__(self, values: Floats, batch: Batch) -> Floats:
        features, is_usable = scaled(values, self._centres, self._scales, self._fills)
        if not is_usable and (unusable := first_unusable(features)):
            row, at = unusable
            raise batch.error(row, f"column {self._names[at]!r} is too far from the pool's values.")
        return features
