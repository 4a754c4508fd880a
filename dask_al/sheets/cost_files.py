"""Reads a cost file, in any of its three layouts. Errors name the line at fault."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from difflib import get_close_matches
from itertools import permutations
from typing import Any

from dask_al.columns.cells.numbers import NumberReader
from dask_al.core.classes import loose
from dask_al.core.costs import MOST_CLASSES, Cost, Costs
from dask_al.core.errors import InputError, listed
from dask_al.core.formulas import Formula
from dask_al.core.progress import held_notes
from dask_al.core.section import within
from dask_al.sheets.cost_cells import read_cost_cells
from dask_al.sheets.cost_layouts import Pair, class_and_cost_columns, read_by_class, with_named_rows
from dask_al.tables.opening import open_table
from dask_al.tables.table import Dialect, Place, Table

Mistake = tuple[Pair, str]  # the pair whose line is at fault, and a message

_COLUMNS = ("truth", "predicted", "cost")
_THOUSANDS = re.compile(r"(?<![\w.])[1-9]\d{0,2}\.\d{3}(?!\d)")
_LAYOUTS = (
    "A cost file has the columns truth, predicted and cost. Or it has a row for each class, with "
    "the columns truth and cost, or with truth and a column for each predicted class."
)


def read_costs(
    source: Any,
    dialect: Dialect,
    labelled: Collection[str] = (),
    check_column: Callable[[str], object] = str,
) -> Costs:
    """Read and check a cost file. It must include the classes that are already `labelled`.

    `check_column` raises an error at a name that a formula cannot use.
    """
    table = _opened(source, dialect)
    if all(map(table.find, _COLUMNS)):
        columns = [table.require(name) for name in _COLUMNS]
        decimal = dialect.decimal or _decimal_mark(table, columns[2:])
        pairs, records = _read(table, columns, decimal)
    else:
        try:
            decimal = dialect.decimal or _decimal_mark(table, class_and_cost_columns(table)[1])
            pairs, records = read_by_class(table, decimal)
        except InputError as error:
            raise InputError(f"{error} {_LAYOUTS}") from None
    if mistake := _left_out(records, labelled) or _missing(records) or _benefit(pairs):
        raise InputError(f"{records[mistake[0]]()}: {mistake[1]}")
    for pair, cost in pairs.items():
        if isinstance(cost, str):
            if decimal == "," and (number := _THOUSANDS.search(cost)):
                raise InputError(
                    f"{records[pair]()}: {number[0]} is ambiguous, since this file has decimal "
                    "commas but a formula has decimal points. Leave out the point, or add a 0."
                )
            with within(f"{records[pair]()}: the cost {cost!r} is not a number"):
                for name in Formula(cost).columns:
                    check_column(name)
    try:
        return Costs.from_pairs(pairs)
    except InputError as error:
        raise InputError(f"{table.name}: {error}") from None


def _opened(source: Any, dialect: Dialect) -> Table:
    has_pairs = False
    with suppress(InputError), held_notes():  # the second opening repeats them
        has_pairs = all(map(open_table(source, dialect, _COLUMNS).find, _COLUMNS))
    if has_pairs:
        return open_table(source, dialect, _COLUMNS)
    try:
        return open_table(with_named_rows(source), dialect, ("truth",))
    except InputError as error:
        raise InputError(f"{error} {_LAYOUTS}") from None


def _decimal_mark(table: Table, columns: list[str]) -> str:
    numbers = NumberReader(None)
    for batch in table.batches(columns):
        for column in columns:
            read_cost_cells(numbers, batch, column)
    return numbers.marks.decimal_mark(table.separator)


def _read(
    table: Table, columns: list[str], decimal: str
) -> tuple[dict[Pair, Cost], dict[Pair, Place]]:
    """The cost of each (truth, predicted) pair, and the place where each pair stands."""
    truth, predicted, cost = columns
    numbers = NumberReader(decimal)
    pairs: dict[Pair, Cost] = {}
    records: dict[Pair, Place] = {}
    names: set[str] = set()
    for batch in table.batches(columns):
        classes = zip(batch.text(truth).to_pylist(), batch.text(predicted).to_pylist(), strict=True)
        costs = read_cost_cells(numbers, batch, cost)
        for index, (pair, value) in enumerate(zip(classes, costs, strict=True)):
            if not all(pair):
                raise batch.error(index, "a class name is blank.")
            names.update(pair)
            if len(names) > MOST_CLASSES:
                raise batch.error(index, f"this passes the limit of {MOST_CLASSES:,} classes.")
            if pair in records:
                raise batch.error(
                    index, f"the truth {pair[0]!r} with the prediction {pair[1]!r} is repeated."
                )
            if isinstance(value, float) and math.isnan(value):
                raise batch.error(index, f"column {cost!r} has no value. Fill it in.")
            if isinstance(value, float) and value < 0:
                raise batch.error(index, f"a cost cannot be negative ({value:g}).")
            pairs[pair], records[pair] = value, batch.lazy_place(index)
    return pairs, records


def _left_out(pairs: Collection[Pair], labelled: Collection[str]) -> Mistake | None:
    """Finds a labelled class that the file lacks, and blames the pair likeliest to misspell it."""
    named = {name for pair in pairs for name in pair}
    lacking, others = sorted(set(labelled) - named), sorted(named - set(labelled))
    if not lacking or not others:
        return None
    starts = {name[:100]: name for name in others}  # comparing takes quadratic time
    suspect = starts[get_close_matches(lacking[0][:100], starts, 1, cutoff=0)[0]]
    return next(pair for pair in pairs if suspect in pair), (
        f"it names the class {suspect!r}, but some rows are labelled {listed(lacking)}, which the "
        "file never names. Fix the spelling, add the class, change the labels with --rename, or "
        "withdraw them with `dask-al release --correct`."
    )


def _missing(pairs: Collection[Pair]) -> Mistake | None:
    """Finds a missing cost, and blames a pair of the least named class, which may be a typo."""
    lines = Counter(name for pair in pairs if pair[0] != pair[1] for name in pair)
    classes = list(dict.fromkeys(name for pair in pairs for name in pair))
    if all(lines[name] == 2 * (len(classes) - 1) for name in classes):
        return None
    rarest = min(classes, key=lines.__getitem__)
    line = next(pair for pair in pairs if rarest in pair)
    if alike := [name for name in classes if name != rarest and loose(name) == loose(rarest)]:
        return line, f"is {rarest!r} the class {alike[0]!r}? Spell it one way."
    needed = (
        pair for other in classes for pair in permutations((rarest, other)) if other != rarest
    )
    truth, predicted = next(pair for pair in needed if pair not in pairs)
    return line, (
        f"it names the class {rarest!r}, but the cost of predicting {predicted!r} when the truth "
        f"is {truth!r} is missing."
    )


def _benefit(pairs: dict[Pair, Cost]) -> Mistake | None:
    """Finds a right prediction that costs more than a wrong one."""
    numbers = {pair: cost for pair, cost in pairs.items() if not isinstance(cost, str)}
    for (truth, predicted), cost in numbers.items():
        if cost < numbers.get((truth, truth), 0):
            return (truth, truth), (
                f"the right prediction costs more than predicting {predicted!r}. Give costs, not "
                "benefits."
            )
    return None
