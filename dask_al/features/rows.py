"""Reads the columns that a schema names from a partition, checks them and encodes them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.columns.cells.labels import LabelReader
from dask_al.columns.cells.numbers import NumberReader
from dask_al.columns.matrix import Scaler
from dask_al.columns.numeric import Duration, Number, Numeric
from dask_al.columns.schema import Schema
from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError, listed
from dask_al.core.moments import LARGEST_VALUE
from dask_al.core.progress import advance
from dask_al.features.problems import Problems
from dask_al.tables.source import Partitions
from dask_al.tables.table import Batch, Table, characters

_MOST_VALUES = 2**22  # in one batch, once it is encoded
_LAST_ROWS = 8  # among which a row of totals is looked for
_REMEDY = (
    " If the column is not numeric, name it with --id, --keep, --ignore, --category, --text or "
    "--date. If a cell holds several values, name the --separator."
)


@dataclass(frozen=True)
class ParsedRows:
    """One parsed batch. Its dictionaries go by the schema's names for the columns."""

    batch: Batch
    numbers: Floats  # the numeric columns, with NaN where a value is missing
    cells: dict[str, Any]  # the other feature columns, as they read themselves
    texts: dict[str, pa.Array]  # the id, the kept columns and the label, which is blank if missing
    prices: Floats | None
    own_names: dict[str, str]  # as the batch spells them
    decimal: str | None = None  # the mark of its table, once the first pass has seen one

    def __len__(self) -> int:
        return len(self.batch)

    @property
    def all_texts(self) -> dict[str, pa.Array]:
        """The `texts`, and the cells of the feature columns that are read as text."""
        return {name: c for name, c in self.cells.items() if isinstance(c, pa.Array)} | self.texts


class RowReader:
    """A reader of one partition, which needs every column of the schema except the label."""

    def __init__(self, table: Table, schema: Schema, decimal: str | None) -> None:
        self.numbers = NumberReader(decimal, _REMEDY)
        self.problems = Problems()
        self._table, self._schema = table, schema
        self._numeric = schema.numeric
        self._others = {c.name: c for c in schema.columns if not isinstance(c, Numeric)}
        self._labels, self._scaler = LabelReader(), Scaler(self._numeric)
        label = schema.label_column if table.find(schema.label_column or "") else None
        self._textual = [name for name in (schema.id_column, *schema.kept, label) if name]
        self._textual += [n for n in schema.empty if table.find(n) and n not in schema.ignored]
        needed = [*(column.name for column in schema.columns), *self._textual, schema.price_column]
        self._own = table.require_all([name for name in needed if name])
        used = {*self._own.values(), *schema.ignored}
        self._unused = [name for name in table.unnamed if name not in used]
        self._starts = {name: features.start for name, features in schema.slices.items()}
        self._width = max((features.stop for features in schema.slices.values()), default=0)

    def rows(self, wanted: range | None = None) -> Iterator[ParsedRows]:
        """Yield all rows or the `wanted` ones. A column with one of the `problems` is left out."""
        step, start = max(_MOST_VALUES // max(self._width, 1), 1), 0
        for batch in self._table.batches([*dict.fromkeys(self._own.values()), *self._unused]):
            first, stop = 0, len(batch)
            if wanted is not None:
                first, stop = max(wanted.start - start, 0), min(wanted.stop - start, stop)
            for at in range(first, stop, step):
                piece = (
                    batch
                    if stop - first == len(batch) <= step
                    else batch[at : min(at + step, stop)]
                )
                yield self._parsed(piece)
                advance(len(piece))
            start += len(batch)
            if wanted is not None and start > wanted.stop:
                return

    def features(self, rows: ParsedRows) -> Floats:
        """The rows as float32 features."""
        self.problems.raise_any()
        scaled = self._scaler.checked(rows.numbers, rows.batch)
        if scaled.shape[1] == self._width:
            return scaled
        if len(self._schema.columns) == len(self._others) == 1:  # saves a copy of an embedding
            ((name, column),) = self._others.items()
            return column.encode(rows.cells[name]).astype(np.float32, copy=False)
        features = np.empty((len(rows), self._width), np.float32)
        positions = np.array([self._starts[column.name] for column in self._numeric], np.int64)
        flagged = np.array([column.gaps > 0 for column in self._numeric], bool)
        features[:, positions] = scaled
        features[:, positions[flagged] + 1] = np.isnan(rows.numbers[:, flagged])
        for name, column in self._others.items():
            block, start = column.encode(rows.cells[name]), self._starts[name]
            features[:, start : start + block.shape[1]] = block
        return features

    def require_data_in_last(self, batch: Batch) -> None:
        """Raise if the last of these rows, taken as a table's last, is a total or a footnote."""
        last, first = batch[max(len(batch) - _LAST_ROWS, 0) :], self._table.columns[0]
        textual = [*self._textual, *(c.name for c in self._schema.textual if not c.is_vector)]
        if first not in (self._own[name] for name in textual):
            return
        names = set(self._own.values()) - {first} if self._table.may_have_footnotes else ()
        firsts, *others = (last.text(name).to_pylist() for name in (first, *names))
        for index in reversed(range(len(last))):  # footnotes may follow the totals
            if re.fullmatch(r"(grand )?(total|sum)s?:?", firsts[index], re.IGNORECASE):
                raise last.error(index, "this looks like a row of totals. Delete it.")
            if not others or any(cells[index] for cells in others):
                break
        if len(others) > 1 and not any(cells[-1] for cells in others):
            raise last.error(
                len(last) - 1,
                "only the first cell of this last row is filled. Delete it if it is a footnote, "
                "or else write NA in another of its cells.",
            )

    def _parsed(self, batch: Batch) -> ParsedRows:
        cells, texts, prices = {}, {}, None
        for name in self._sound(self._unused):
            with self.problems.about(name):
                problem = f"{name} has values but no name. Name it, or pass --ignore '{name}'."
                batch.refuse(pc.not_equal(batch.text(name), ""), problem)
        for name in self._sound(self._textual):
            with self.problems.about(name):
                texts[name] = self._text(batch, name)
        numbers = self._matrix(batch)
        for name in self._sound(list(self._others)):
            with self.problems.about(name):
                cells[name] = self._others[name].read(batch, self._own[name], self.numbers)
        if (price := self._schema.price_column) and price not in self.problems:
            with self.problems.about(price):
                prices = self.numbers.read_all(batch, self._own[price])
                problem = f"the price in column {price!r} must be above zero."
                batch.refuse(pa.array(prices < 1e-30), problem)
        return ParsedRows(batch, numbers, cells, texts, prices, self._own)

    def _sound(self, names: list[str]) -> list[str]:
        return [name for name in names if name not in self.problems]

    def _text(self, batch: Batch, name: str) -> pa.Array:
        text = batch.text(self._own[name])
        if name in self._schema.kept and pa.types.is_duration(batch.data[self._own[name]].type):
            days = Duration(name).read(batch, self._own[name], self.numbers)
            return pa.array(Duration(name).as_cells(days), pa.string())  # and not a bare count
        role = {self._schema.id_column: "id", self._schema.label_column: "label"}.get(name)
        if role == "id":
            batch.refuse(pc.equal(text, ""), "the id is blank.")
        if role and any(end in characters(text) for end in (b"\r", b"\n")):
            broken = pc.match_substring_regex(text, r"[\r\n]")
            batch.refuse(broken, f"the {role} holds a line break. Is a quote left open?")
        return self._labels.read(batch, self._own[name], text) if role == "label" else text

    def _matrix(self, batch: Batch) -> Floats:
        ready = batch.matrix([self._own[column.name] for column in self._numeric])
        if ready is not None and self._is_usable(ready):
            return ready
        columns = np.empty((len(self._numeric), len(batch)))
        for values, column in zip(columns, self._numeric, strict=True):
            if column.name not in self.problems:
                with self.problems.about(column.name):
                    values[:] = column.read(batch, self._own[column.name], self.numbers)
            if column.name in self.problems:
                values[:] = 0
        return np.ascontiguousarray(columns.T)

    def _is_usable(self, matrix: Floats) -> bool:
        if any(not isinstance(column, Number) for column in self._numeric):
            return False
        lowest, highest = (f.reduce(matrix, None, initial=0) for f in (np.fmin, np.fmax))
        return bool(max(-lowest, highest) <= LARGEST_VALUE)


def require_columns(partitions: Partitions, schema: Schema) -> None:
    """Refuse a table that lacks columns. One with further columns is refused, not cut down."""
    problems = Problems()
    for table in partitions.firsts:
        with problems.about("missing columns"):
            RowReader(table, schema, None)
        known = {table.find(name) for name in schema.source_columns}
        known.update(table.unnamed, table.optional)
        with problems.about("further columns"):
            if unknown := [name for name in table.columns if name not in known]:
                raise InputError(
                    f"{table.name} has columns that the pool lacks: {listed(unknown)}. Delete or "
                    "--ignore them."
                )
    problems.raise_any()
