"""Checks new rows against a pool's, column by column."""

import numpy as np

from dask_al.columns import drift
from dask_al.columns.matrix import NumericStatistics
from dask_al.columns.numeric import Numeric
from dask_al.columns.schema import Schema
from dask_al.core.errors import InputError
from dask_al.core.moments import STATISTICS, Moments
from dask_al.core.progress import notes

_MOST_LISTED = 20
_DOMINANT = 20  # a feature with this standard deviation hides the others
_FARTHEST_DRIFT = 1000


def drifted_columns(
    schema: Schema, pool: Moments, new: Moments, numbers: NumericStatistics
) -> list[str]:
    """A sentence for each column that differs much.

    `pool` and `new` are moments of features, and `numbers` are of the new rows' own values.
    """
    found, positions = [], {column.name: at for at, column in enumerate(schema.numeric)}
    for column in schema.columns:
        old, now = (_part(moments, schema.slices[column.name]) for moments in (pool, new))
        if isinstance(column, Numeric):
            at = positions[column.name]
            how = drift.of_numbers(column, old, now, numbers.counts[at], numbers.values_of(at))
        else:
            how = column.drift(old, now)
        if how:
            found.append(f"The column {column.name!r} {how}.")
    more = [f"And {len(found) - _MOST_LISTED:,} more."] if found[_MOST_LISTED:] else []
    return found[:_MOST_LISTED] + more


def warn_of_drift(sentences: list[str]) -> None:
    if sentences:
        heading = "The new rows have drifted far from the pool's, so their predictions may be poor:"
        notes.warning("\n- ".join([heading, *sentences]))


def require_no_far_values(schema: Schema, merged: Moments, numbers: NumericStatistics) -> None:
    """Refuse appended rows if a few of their values would flatten the pool's features."""
    if schema.scaling == "none":
        return
    for at, column in enumerate(schema.numeric):
        spread = merged.spread[schema.slices[column.name].start]
        if spread <= _DOMINANT:
            continue
        # If most new rows have moved, that is drift, which the model can follow up to a point.
        if (
            spread > _FARTHEST_DRIFT
            or np.abs(drift.bulk_of(column, numbers.values_of(at))).mean() < spread / 4
        ):
            raise InputError(
                f"The column {column.name!r} has values so far from the pool's that the model "
                "could no longer tell the others apart. Nothing was added. Fix them, or make the "
                "pool again from all rows with --overwrite, which scales the column anew."
            )


def _part(moments: Moments, features: slice) -> Moments:
    return Moments(moments.count, *(getattr(moments, name)[features] for name in STATISTICS))
