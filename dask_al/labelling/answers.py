"""Reads the label files that people send back."""

from collections.abc import Callable
from typing import Any, NamedTuple

from dask_al.core.annotations import require_room_for
from dask_al.labelling.references import row_in
from dask_al.tables.formulas import unescaped
from dask_al.tables.labels import LabelReader
from dask_al.tables.opening import open_table
from dask_al.tables.table import Dialect


class Answers(NamedTuple):
    """The answers in a file. `place(i)` gives the location of the i-th one, for a message."""

    ids: list[str]
    labels: list[str]
    references: list[str]  # blank where a line has none
    place: Callable[[int], str]


def read_answers(source: Any, dialect: Dialect) -> Answers:
    """Read the rows of a file or data frame whose label is filled in."""
    table = open_table(source, dialect, expected=("id", "label"))
    columns = [table.require("id"), table.require("label")]
    columns += [name for name in table.columns if name.casefold().rstrip("_") == "ref"]
    ids, labels, references, places = [], [], [], []
    reader = LabelReader()
    for batch in table.batches(columns):
        texts = [batch.text(name) for name in columns]
        texts[1] = reader.read(batch, columns[1], texts[1])
        cells = (text.to_pylist() for text in texts)
        for index, (row_id, label, *others) in enumerate(zip(*cells, strict=True)):
            if label:
                ids.append(row_id)
                labels.append(unescaped(label))
                references.append(next((c for c in reversed(others) if row_in(c) is not None), ""))
                places.append(batch.lazy_place(index))
        require_room_for(len(ids))
    return Answers(ids, labels, references, lambda index: places[index]())
