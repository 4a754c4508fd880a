"""Reads the label files that people send back."""

from collections.abc import Callable
from typing import Any, NamedTuple

from dask_al.store.formulas import unescaped
from dask_al.store.state import require_room_for
from dask_al.store.tables import Dialect, open_table


class Answers(NamedTuple):
    """`place(i)` says where the i-th answer came from, for a message."""

    ids: list[str]
    labels: list[str]
    place: Callable[[int], str]


def read_answers(source: Any, dialect: Dialect) -> Answers:
    """The rows whose label is filled in."""
    table = open_table(source, dialect, expected=("id", "label"))
    id_column, label_column = table.require("id"), table.require("label")
    ids, labels, records = [], [], []
    for batch in table.batches([id_column, label_column]):
        cells = (batch.text(id_column).to_pylist(), batch.text(label_column).to_pylist())
        for row_id, label, record in zip(*cells, batch.records, strict=True):
            if label:
                ids.append(row_id)
                labels.append(unescaped(label))
                records.append(int(record))
        require_room_for(len(ids))
    return Answers(ids, labels, lambda index: table.place(records[index]))
