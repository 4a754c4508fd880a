"""Measures and scales all `Numeric` columns of a table at once, as one matrix."""

import math
from dataclasses import replace

import numpy as np

from dask_al.columns.far_values import ordinary_scaling, with_log_tails
from dask_al.columns.numeric import Numeric, warn_of_gaps
from dask_al.core.arrays import Floats, Ints
from dask_al.core.hashing import digest, uniform
from dask_al.core.moments import NO_MOMENTS, Moments, first_unusable
from dask_al.kernels.columns import measured, scaled
from dask_al.tables.table import Batch

_SAMPLE_ROWS, _SAMPLE_VALUES = 1024, 2**17
_FEW_VALUES = 256  # that are kept of a column which the sample may miss


class NumericStatistics:
    """The moments of each column of a matrix without its missing values, and some random rows."""

    def __init__(self) -> None:
        self.moments = NO_MOMENTS
        self.counts: Ints = np.zeros(1, np.int64)  # of each column's values
        self.sample: Floats = np.empty((0, 0))  # the rows with the lowest random keys
        self._keys: Floats = np.empty(0)
        self._rare: dict[int, Floats] = {}  # the first values of each column that is mostly blank

    def observe(self, values: Floats) -> None:
        moments, counts = measured(values)
        self._add(moments, counts)
        rare = np.flatnonzero((counts > 0) & (counts < len(values) / 8)).tolist()
        self._add_values({at: values[~np.isnan(values[:, at]), at] for at in rare})
        self._add_rows(values, uniform(digest(values[:4].tobytes()), np.arange(len(values))))

    def merge(self, later: "NumericStatistics") -> None:
        self._add(later.moments, later.counts)
        self._add_rows(later.sample, later._keys)
        self._add_values(later._rare)

    def values_of(self, column: int) -> Floats:
        """Some of a column's values that are present, as float64."""
        own = self.sample[:, column].astype(np.float64)
        own, rare = own[~np.isnan(own)], self._rare.get(column, own[:0])
        return rare.astype(np.float64) if len(rare) > len(own) else own

    def fitted(
        self, drafts: list[Numeric], scaling: str, log_tails: bool
    ) -> list[tuple[Numeric, float] | None]:
        """`ColumnStatistics.fitted` for each column. With `log_tails`, far values shrink."""
        moments = self.moments
        figures = (*moments.scaling(scaling), moments.mean, moments.variance, self.counts)
        found: list[tuple[Numeric, float] | None] = []
        for draft, *values in zip(drafts, *(part.tolist() for part in figures), strict=False):
            centre, unit, mean, variance, count = values
            column = replace(draft, centre=centre, scale=unit, gaps=moments.count - count)
            column, spread = replace(column, fill=(mean - centre) / unit), math.sqrt(variance)
            variance /= unit**2
            if log_tails and scaling == "standard":
                sample = self.values_of(len(found))
                if spread == 0:  # its scale is unknown, so any later value may be far
                    column = replace(column, tails="log")
                elif ordinary := ordinary_scaling(sample, spread):
                    features = with_log_tails(sample, *ordinary)
                    column = replace(column, centre=ordinary[0], scale=ordinary[1], tails="log")
                    column, variance = replace(column, fill=features.mean()), features.var()
            found.append((column, variance) if count else None)
        return found

    def warn_of_new_gaps(self, columns: list[Numeric]) -> None:
        for column, count in zip(columns, self.counts, strict=False):
            if count < self.moments.count and not column.gaps:
                warn_of_gaps(column.name)

    def _add(self, moments: Moments, counts: Ints) -> None:
        self.moments = self.moments.merged_by_column(self.counts, moments, counts)
        self.counts = self.counts + counts

    def _add_values(self, later: dict[int, Floats]) -> None:
        self._rare = self._rare | {
            at: np.append(self._rare.get(at, []), values)[:_FEW_VALUES]
            for at, values in later.items()
        }

    def _add_rows(self, rows: Floats, keys: Floats) -> None:
        most = min(max(_SAMPLE_VALUES // max(rows.shape[1], 1), 64), _SAMPLE_ROWS)
        # Only rows below the highest key so far, or about the lowest few, can be kept.
        limit = self._keys[-1] if len(self._keys) == most else 2 * most / max(len(keys), 1)
        if len(new := np.flatnonzero(keys < limit)):
            keys = np.append(self._keys, keys[new])
            rows = np.vstack([self.sample, rows[new]]) if len(self.sample) else rows[new]
            order = np.argsort(keys, kind="stable")[:most]
            self.sample, self._keys = rows[order], keys[order]


class Scaler:
    """Scales a matrix to float32. It centres in float64, so large values keep their detail."""

    def __init__(self, columns: list[Numeric]) -> None:
        self._names = [column.name for column in columns]
        self._centres = np.array([column.centre for column in columns])
        self._scales = np.array([column.scale for column in columns])
        self._fills = np.array([column.fill or 0.0 for column in columns])
        self._tailed = np.flatnonzero([column.tails == "log" for column in columns])

    def __call__(self, values: Floats) -> tuple[Floats, bool]:
        """The features, and whether they are sure to be within the limit."""
        features, is_usable = scaled(values, self._centres, self._scales, self._fills)
        # Where all values lie at the centre, as in a constant column, there is nothing to draw in.
        tailed = self._tailed[features[:, self._tailed].any(axis=0)]
        if len(tailed):
            own = with_log_tails(values[:, tailed], self._centres[tailed], self._scales[tailed])
            features[:, tailed] = np.where(np.isnan(own), self._fills[tailed], own)
        return features, is_usable

    def checked(self, values: Floats, batch: Batch) -> Floats:
        features, is_usable = self(values)
        if not is_usable and (unusable := first_unusable(features)):
            row, at = unusable
            raise batch.error(row, f"column {self._names[at]!r} is too far from the pool's values.")
        return features
