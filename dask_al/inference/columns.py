"""The columns of a table of predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dask_al.core.arrays import Ints
from dask_al.core.classes import typed_classes
from dask_al.core.errors import InputError, listed
from dask_al.query.predict import Predictions
from dask_al.sheets.export import Columns, text_column

_MOST_PROBABILITIES = 2**22  # in one piece of predictions


@dataclass(frozen=True, eq=False)
class PredictionColumns:
    """Makes the columns from some rows' predictions.

    `labels` are sorted row numbers and those rows' labels, if the table is to show them.
    """

    classes: tuple[str, ...]
    integers: bool = False
    labels: tuple[Ints, list[str]] | None = None

    def __post_init__(self) -> None:
        if self.integers and typed_classes(self.classes).dtype.kind != "i":
            raise InputError(f"The classes {listed(self.classes)} are not all integers.")

    @property
    def most_rows(self) -> int:
        """In one piece."""
        return _MOST_PROBABILITIES // max(len(self.classes), 2)

    def __call__(self, ids: range | list[str], found: list[Predictions]) -> Columns:
        whole = Predictions.joined(found)
        columns: dict[str, Any] = {"id": text_column(ids)}
        if self.labels:
            columns["label"] = self._labels_of(whole.rows, *self.labels)
        if self.integers:
            columns["prediction"] = typed_classes(self.classes)[whole.classes]
        else:
            columns["prediction"] = text_column(self.classes, whole.classes)
        columns["expected_cost"] = whole.expected_costs
        return columns | {f"p_{n}": whole.probabilities[:, at] for at, n in enumerate(self.classes)}

    def _labels_of(self, rows: Ints, labelled: Ints, labels: list[str]) -> Any:
        start, stop = np.searchsorted(labelled, [rows[0], rows[-1] + 1])
        positions = np.zeros(len(rows), np.int64)
        positions[labelled[start:stop] - rows[0]] = 1 + np.arange(stop - start)
        column = text_column([None, *labels[start:stop]], positions)
        return column.cast("int64") if self.integers else column
