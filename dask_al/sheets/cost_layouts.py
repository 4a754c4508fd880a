"""Cost tables with a row for each class: a square one, and one with the cost of missing each."""

import math
import re
from typing import Any

from dask_al.columns.cells.numbers import NumberReader
from dask_al.core.classes import as_text, as_texts, loose
from dask_al.core.costs import MOST_CLASSES, Cost
from dask_al.core.errors import InputError, listed
from dask_al.sheets.cost_cells import read_cost_cells
from dask_al.sheets.formulas import unescaped
from dask_al.tables.table import Place, Table

Pair = tuple[str, str]  # truth, predicted

_TRUTH_WORDS = ("truth", "true", "actual")


def with_named_rows(source: Any) -> Any:
    """A square data frame, with its index as its first column. Any other source stays as it is."""
    if not hasattr(source, "iloc") or set(as_texts(source.index)) != set(as_texts(source.columns)):
        return source
    name, across = source.index.name, str(source.columns.name).casefold()
    if not name and across.startswith(("pred", *_TRUTH_WORDS)):
        name = "truth" if across.startswith("pred") else "predicted"
    return source.rename_axis(name or " ").reset_index()


def read_by_class(table: Table, decimal: str) -> tuple[dict[Pair, Cost], dict[Pair, Place]]:
    """The cost of each pair, and the place where each stands."""
    corner, columns = class_and_cost_columns(table)
    is_misses = _has_misses(table)
    rows = _rows(table, corner, columns, decimal)
    predictions = dict.fromkeys(rows, 0) if is_misses else _positions(table, columns, rows)
    # The first cell names the rows, as in "truth ↓ predicted →". A lone "predicted →" does not.
    rows_name = re.sub(r"^[^↓\\/]*(→|->).*", "", corner.casefold())
    is_transposed = not is_misses and rows_name.startswith("pred")
    pairs, places = {}, {}
    for own, (costs, place) in rows.items():
        for other, position in predictions.items():
            cost, pair = costs[position], (other, own) if is_transposed else (own, other)
            is_blank = isinstance(cost, float) and math.isnan(cost)
            if own == other and (is_misses or is_blank):
                continue
            if isinstance(cost, float) and not cost >= 0:
                problem = "is missing" if is_blank else f"cannot be negative ({cost:g})"
                raise InputError(f"{place()}: the cost in {columns[position]!r} {problem}.")
            pairs[pair], places[pair] = cost, place
    if not (is_misses or is_transposed or rows_name.startswith(_TRUTH_WORDS)):
        _require_symmetric(table, pairs)
    return pairs, places


def _require_symmetric(table: Table, pairs: dict[Pair, Cost]) -> None:
    for (row, column), cost in pairs.items():
        if (other := pairs[column, row]) != cost:
            one, another = as_text(cost), as_text(other)
            raise InputError(
                f"{table.name} does not say whether its rows are the true classes or the "
                f"predictions. So predicting {column!r} when the truth is {row!r} costs either "
                f"{one} or {another}. For {one}, write truth in the first cell, and for "
                f"{another} write predicted. In a data frame, give the index that name."
            )


def class_and_cost_columns(table: Table) -> tuple[str, list[str]]:
    if _has_misses(table):
        return table.find("class") or table.require("truth"), [table.require("cost")]
    blank = set(table.unnamed)
    if blank:
        for batch in table.batches(table.unnamed):
            blank = {name for name in blank if not any(batch.text(name).to_pylist())}
    names = [name for name in table.columns if name not in blank]
    if len(names) < 3 or table.find("cost"):
        raise InputError(f"{table.name} has the columns {listed(table.columns)}.")
    return names[0], names[1:]


def _has_misses(table: Table) -> bool:
    has_predictions = any(name.casefold().startswith("pred") for name in table.columns)
    has_classes = table.find("class") or table.find("truth")
    return bool(has_classes and table.find("cost") and not has_predictions)


def _rows(
    table: Table, corner: str, columns: list[str], decimal: str
) -> dict[str, tuple[Any, Place]]:
    numbers, rows = NumberReader(decimal), {}
    for batch in table.batches([corner, *columns]):
        costs = list(zip(*(read_cost_cells(numbers, batch, name) for name in columns), strict=True))
        for index, name in enumerate(map(unescaped, batch.text(corner).to_pylist())):
            if not name or name in rows:
                raise batch.error(index, f"the class name {name!r} is blank or repeated.")
            if name.casefold() in ("total", "sum") and len(columns) == 1:
                raise batch.error(index, "this looks like a row of totals. Delete it.")
            rows[name] = costs[index], batch.lazy_place(index)
        if len(rows) > MOST_CLASSES:
            raise InputError(f"{table.name} passes the limit of {MOST_CLASSES:,} classes.")
    return rows


def _positions(table: Table, columns: list[str], rows: dict[str, Any]) -> dict[str, int]:
    """Each class's column. Its spelling may differ as a spreadsheet would make it."""
    alike = {loose(name): name for name in rows}
    names = [n if n in rows else alike.get(loose(n), n) for n in map(unescaped, columns)]
    if sorted(names) != sorted(rows):
        raise InputError(
            f"{table.name}: the rows name the classes {listed(rows)}, but the columns name "
            f"{listed(names)}."
        )
    return {name: position for position, name in enumerate(names)}
