"""Reads what people send back: label files and cost files."""

from collections.abc import Callable
from typing import Any, NamedTuple

from dask_al.core.costs import MOST_CLASSES, Costs
from dask_al.core.errors import InputError
from dask_al.store.formulas import unescaped
from dask_al.store.state import require_room_for
from dask_al.store.tables import Dialect, open_table
from dask_al.store.tables.numbers import NumberReader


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


def read_costs(source: Any, dialect: Dialect) -> Costs:
    names = ("truth", "predicted", "cost")
    try:
        table = open_table(source, dialect, expected=names)
        truth, predicted, cost = (table.require(name) for name in names)
    except InputError as error:
        raise InputError(
            f"{error} A cost file has the columns truth, predicted and cost."
        ) from None
    numbers = NumberReader(dialect.decimal)
    pairs: dict[tuple[str, str], float] = {}
    for batch in table.batches([truth, predicted, cost]):
        classes = zip(batch.text(truth).to_pylist(), batch.text(predicted).to_pylist(), strict=True)
        for index, (pair, value) in enumerate(zip(classes, numbers.read(batch, cost), strict=True)):
            if not all(pair):
                raise batch.error(index, "a class name is blank.")
            if pair in pairs:
                raise batch.error(
                    index, f"the truth {pair[0]!r} with the prediction {pair[1]!r} is repeated."
                )
            if value < 0:
                raise batch.error(index, f"a cost cannot be negative ({value:g}).")
            pairs[pair] = float(value)
        if len(pairs) > MOST_CLASSES**2:
            break  # `from_pairs` refuses that many classes
    numbers.finish()
    try:
        return Costs.from_pairs(pairs)
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None
