"""Reads the columns that costs are computed from: in a pool's table, or in new rows."""

from dataclasses import dataclass

import numpy as np

from dask_al.columns.base import Column, Kept
from dask_al.columns.numeric import Boolean, Number
from dask_al.columns.schema import Schema
from dask_al.core.arrays import Floats, Ints
from dask_al.core.cache import NO_CACHE, Cache
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest
from dask_al.core.pool import Block, Pool
from dask_al.core.row_costs import RowCosts
from dask_al.core.section import within
from dask_al.features.rows import ParsedRows
from dask_al.store.kept_values import parsed_as, read_checked
from dask_al.store.table import StoredTable


def cost_columns(schema: Schema, costs: Costs) -> dict[str, Column]:
    """The pool's column for each name in the formulas."""
    found: dict[str, Column] = {}
    for formula in costs.formulas:
        with within(f"The cost {formula.text!r}"):
            found |= {name: amount_column(schema, name) for name in formula.columns}
    return found


def amount_column(schema: Schema, name: str) -> Column:
    column = schema.column(name)
    is_kept = isinstance(column, Kept) and column.name in schema.kept
    is_stored = column.name in (*schema.slices, schema.price_column)
    if not (is_kept or (is_stored and isinstance(column, Number | Boolean))):
        raise InputError(f"The column {column.name!r} does not hold amounts.")
    return column


def amounts_in(
    table: StoredTable, column: Column, rows: Ints, features: Floats | None = None
) -> Floats:
    if isinstance(column, Kept):
        values = parsed_as(Number(column.name), table, rows)
    else:
        values = table.tidied([column], rows, features)[column.name]
    return values.astype(np.float64, copy=False)


@dataclass(frozen=True, eq=False)
class StoredCosts:
    """The `CostReader` of a stored pool. It takes the rows in any order."""

    table: StoredTable
    costs: Costs
    cache: Cache = NO_CACHE

    def __call__(self, block: Block) -> RowCosts:
        columns = cost_columns(self.table.schema, self.costs)
        values = {name: self._amounts(column, block) for name, column in columns.items()}
        return RowCosts.of(self.costs, values, lambda at: self._place(block.rows[at : at + 1]))

    def measured(self, pool: Pool) -> Costs:
        """The costs with their means. This checks every row."""
        self.table.warn_if_recovered(cost_columns(self.table.schema, self.costs).values())
        sums = pool.fold(self._sums, _added_or_first_error, "Checking the costs")
        if isinstance(sums, InputError):
            raise sums
        return self.costs.with_means(sums / pool.size)

    def _amounts(self, column: Column, block: Block) -> Floats:
        """A whole chunk's are cached, since the table holds them compressed or as text."""
        rows, step = block.rows, self.table.schema.chunk_rows
        first = int(rows.min()) // step * step if len(rows) else 0
        name = f"amounts-{digest(column.name):016x}/{first}"
        is_whole = len(rows) == step and rows[0] == first and block.is_consecutive
        if len(rows) and rows.max() < first + step and (body := self.cache.load(name)) is not None:
            return body.view("<f8") if is_whole else body.view("<f8")[rows - first]
        values = amounts_in(self.table, column, rows, block.features)
        if is_whole:
            self.cache.store(name, np.ascontiguousarray(values, "<f8").view(np.uint8))
        return values

    def _sums(self, block: Block) -> Floats | InputError:
        try:
            sums: Floats = self(block).values.sum(axis=1)
        except InputError as error:
            return error
        return sums

    def _place(self, row: Ints) -> str:
        if (name := self.table.schema.id_column) is None:
            return f"Row {row[0]}"
        return f"The row {self.table.values(Kept(name), row)[0]!r}"


def _added_or_first_error(
    left: Floats | InputError, right: Floats | InputError
) -> Floats | InputError:
    if isinstance(left, InputError) or isinstance(right, InputError):
        return left if isinstance(left, InputError) else right
    return left + right


def costs_of_new_rows(schema: Schema, costs: Costs, rows: ParsedRows) -> RowCosts:
    """`schema` is the pool's. The rows must have been read with every column of the costs."""
    numbers = dict(zip((column.name for column in schema.numeric), rows.numbers.T, strict=True))
    values = {}
    for name, column in cost_columns(schema, costs).items():
        if (own := numbers.get(column.name)) is None:
            in_batch = rows.own_names[column.name]
            own = read_checked(Number(column.name), rows.batch, in_batch, rows.decimal)
        values[name] = own.astype(np.float64)
    return RowCosts.of(costs, values, rows.batch.place)
