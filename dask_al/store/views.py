"""The forms in which a scikit-learn pipeline may get a table's rows, with the table's values."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from dask_al.columns.base import Column, ColumnValues, Textual
from dask_al.columns.schema import Schema
from dask_al.core import row_numbers
from dask_al.core.arrays import Floats, Ints
from dask_al.core.pool import AS_ARRAY, View
from dask_al.store.kept_values import parsed_as
from dask_al.store.table import StoredTable

# Gives some columns' values in some rows, of which it also gets the features.
ValueSource = Callable[[list[Column], Ints, Floats], dict[str, ColumnValues]]


def table_views(schema: Schema, kept: list[Column], source: ValueSource) -> tuple[View, ...]:
    """The views of rows whose features end in their `row_numbers`.

    `kept` are the columns that are no features, each of the kind that its cells have.
    """
    texts = [c for c in schema.textual if c.is_vector and schema.is_legible(c)]
    frame, columns = partial(_as_frame, schema, source), schema.columns
    views = [
        AS_ARRAY._replace(of=_without_numbers),
        View("a data frame with the table's feature columns", partial(frame, columns, texts)),
    ]
    if kept:
        views.append(View("the kept columns too", partial(frame, [*columns, *kept], texts)))
    if texts:
        views.append(View("the texts' embeddings as columns", partial(frame, columns, [])))
    if len(texts) == 1:
        views.append(View("only the texts", partial(_as_series, schema, source, texts[0])))
    return tuple(views)


@dataclass(eq=False)
class StoredValues:
    """A pool's `ValueSource`. It keeps the first rows that it reads, which are the labelled ones.

    Those lie in many chunks, and a strategy may fit its model on them many times.
    """

    table: StoredTable
    _rows: Ints | None = None
    _values: dict[str, ColumnValues] = field(default_factory=dict)

    def __call__(self, columns: list[Column], rows: Ints, X: Floats) -> dict[str, ColumnValues]:
        known, firsts = np.unique(rows, return_index=True)
        if self._rows is None:
            self.table.warn_if_recovered(columns)
            self._rows = known
        unread = [column for column in columns if column.name not in self._values]
        if unread and np.array_equal(known, self._rows):
            self._values |= self._read(unread, known, X[firsts])
        elif unread or not np.isin(known, self._rows).all():
            return self._read(columns, rows, X)
        positions = np.searchsorted(self._rows, rows)
        return {column.name: self._values[column.name][positions] for column in columns}

    def _read(self, columns: list[Column], rows: Ints, X: Floats) -> dict[str, ColumnValues]:
        features = self.table.schema.slices
        parsed = [c for c in columns if c.name not in features and not isinstance(c, Textual)]
        found = {column.name: parsed_as(column, self.table, rows) for column in parsed}
        return found | self.table.tidied([c for c in columns if c.name not in found], rows, X)

    def __getstate__(self) -> dict[str, Any]:
        """A task reads only its own rows."""
        return vars(replace(self, _rows=np.empty(0, np.int64), _values={}))


def _without_numbers(features: Floats) -> Floats:
    return np.array(features[:, : -row_numbers.WIDTH], np.float64)


def _as_frame(
    schema: Schema, source: ValueSource, columns: list[Column], texts: list[Textual], X: Floats
) -> Any:
    """A vector has a column for each of its numbers, unless it is among the `texts`."""
    import pandas as pd

    plain = [column for column in columns if not column.is_vector or column in texts]
    values, found = source(plain, row_numbers.in_features(X), X), dict[str, Any]()
    for column in columns:
        if column.name in values:
            found[column.name] = column.as_pandas(values[column.name])
        elif column.is_vector:
            own = X[:, schema.slices[column.name]] * getattr(column, "scale", 1)
            found |= zip(column.features, own.T, strict=True)
    return pd.DataFrame(found)


def _as_series(schema: Schema, source: ValueSource, text: Textual, X: Floats) -> Any:
    return _as_frame(schema, source, [text], [text], X)[text.name]
