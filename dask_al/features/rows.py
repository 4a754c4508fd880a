"""Reads the columns that a schema names from a table, checks them and encodes them as features."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.core.arrays import Floats, Ints
from dask_al.core.classes import loose
from dask_al.core.moments import first_unusable
from dask_al.core.progress import notes
from dask_al.features.schema import Category, Numeric, Schema
from dask_al.tables.arrow_types import periods_in
from dask_al.tables.booleans import read_booleans
from dask_al.tables.dates import read_days
from dask_al.tables.numbers import NumberReader
from dask_al.tables.table import Batch, Dialect, Table

_MOST_VALUES = 2**24  # in one batch, once its categories are encoded
_REMEDY = (
    " A column counts as numbers if any cell starts with a digit. If it is not numeric, name it "
    "with --id, --keep, --ignore, --category or --date. If a cell holds several values, name the "
    "--separator."
)


@dataclass(frozen=True)
class Rows:
    """One parsed batch, keyed by the schema's column names. A missing number is NaN."""

    batch: Batch
    numbers: dict[str, Floats]
    texts: dict[str, pa.Array]
    prices: Floats | None

    def __len__(self) -> int:
        return len(self.batch)

    def pieces(self, length: int) -> Iterator["Rows"]:
        if len(self) <= length:
            yield self
            return
        for start in range(0, len(self), length):
            rows = slice(start, start + length)
            yield Rows(
                replace(self.batch, data=self.batch.data[rows], records=self.batch.records[rows]),
                {name: values[rows] for name, values in self.numbers.items()},
                {name: text[rows] for name, text in self.texts.items()},
                None if self.prices is None else self.prices[rows],
            )

    def features(self, schema: Schema) -> Floats:
        """The float32 features. Centring is done in float64, so large values keep their detail."""
        features = np.zeros((len(self), len(schema.features)), np.float32)
        at = 0
        for column in schema.columns:
            if isinstance(column, Numeric):
                scaled = (self.numbers[column.name] - column.centre) / column.scale
                if (missing := np.isnan(scaled)).any():
                    scaled[missing] = column.fill
                if (unusable := first_unusable(scaled)) is not None:
                    raise self.batch.error(
                        unusable[0], f"column {column.name!r} is too far from the pool's values."
                    )
                features[:, at] = scaled
                if column.gaps:
                    features[:, at + 1] = missing
            else:
                levels = _levels(self.texts[column.name], column)
                known = np.flatnonzero(levels >= 0)
                features[known, at + levels[known]] = 1
            at += len(column.features)
        return features


def read_rows(table: Table, schema: Schema, dialect: Dialect) -> Iterator[Rows]:
    """Yield a table's parsed rows. It needs every column of the schema except the label."""
    numeric = {column.name: table.require(column.name) for column in schema.numeric}
    names = [schema.id_column, *schema.kept, *(column.name for column in schema.categories)]
    if schema.label_column is not None and table.find(schema.label_column):
        names.append(schema.label_column)
    textual = {name: table.require(name) for name in names if name and name not in numeric}
    price = [table.require(schema.price_column)] if schema.price_column else []
    used = [*numeric.values(), *textual.values(), *price]
    unused = [name for name in table.unnamed if name not in used and name not in schema.ignored]
    numbers = NumberReader(dialect.decimal, _REMEDY)
    most_rows = _MOST_VALUES // max(len(schema.features), 1)
    batch = None
    for batch in table.batches(list(dict.fromkeys(used + unused))):
        for name in unused:
            problem = f"{name} has values but no name. Name it, or pass --ignore '{name}'."
            batch.refuse(pc.not_equal(batch.text(name), ""), problem)
        texts = {name: batch.text(found) for name, found in textual.items()}
        if schema.id_column is not None:
            batch.refuse(pc.equal(texts[schema.id_column], ""), "the id is blank.")
        for role, column in (("id", schema.id_column), ("label", schema.label_column)):
            if column in texts:
                broken = pc.match_substring_regex(texts[column], r"[\r\n]")
                batch.refuse(broken, f"the {role} holds a line break. Is a quote left open?")
        values = {c.name: _values(batch, numeric[c.name], c, numbers) for c in schema.numeric}
        prices = _prices(batch, price[0], numbers) if price else None
        yield from Rows(batch, values, texts, prices).pieces(most_rows)
    numbers.finish()
    if batch is not None and table.columns[0] in textual.values():
        last = batch.text(table.columns[0])[-1].as_py()
        if re.fullmatch(r"(grand )?(total|sum)s?:?", last, re.IGNORECASE):
            raise batch.error(len(batch) - 1, "this looks like a row of totals. Delete it.")
        others = (batch.text(name)[-1].as_py() for name in used if name != table.columns[0])
        if table.separator and len(set(used)) > 2 and not any(others):
            raise batch.error(
                len(batch) - 1,
                "only the first cell of this last row is filled. Delete it if it is a footnote, "
                "or else write NA in another of its cells.",
            )


def warn_of_new_values(batches: Iterator[Rows], schema: Schema) -> Iterator[Rows]:
    """Yield the batches, warning once per column of unseen levels or new missing values."""
    watched = {column.name: column for column in schema.categories}
    complete = [column.name for column in schema.numeric if not column.gaps]
    for rows in batches:
        for name in [name for name in complete if np.isnan(rows.numbers[name]).any()]:
            notes.warning(
                f"The column {name!r} has missing values, but had none at the first ingest. "
                "They are replaced with its mean."
            )
            complete.remove(name)
        for name in list(watched):
            new = rows.texts[name].filter(_levels(rows.texts[name], watched[name]) < 0)
            if len(new):
                notes.warning(
                    f"The column {name!r} has values that the first ingest did not see, such as "
                    f"{new[0].as_py()!r}. They count as none of its categories."
                )
                del watched[name]
        yield rows


def _values(batch: Batch, name: str, column: Numeric, numbers: NumberReader) -> Floats:
    if column.kind == "date":
        return read_days(batch, name, column.date_format)
    if (periods := periods_in(batch, name)) is not None and column.kind == "number":
        ordinals: Floats = np.where(periods.isna(), np.nan, periods.asi8)
        return ordinals
    if column.kind == "boolean" or pa.types.is_boolean(batch.data.column(name).type):
        return read_booleans(batch, name)
    return numbers.read(batch, name)


def _prices(batch: Batch, name: str, numbers: NumberReader) -> Floats:
    prices = numbers.read_all(batch, name)
    batch.refuse(pa.array(prices < 1e-30), f"the price in column {name!r} must be above zero.")
    return prices


def _levels(text: pa.Array, column: Category) -> Ints:
    """Each cell's index among the levels, or -1. Spelling is matched loosely if need be."""
    exact = {level: index for index, level in enumerate(column.levels)}
    alike = {loose(level): index for level, index in exact.items()}
    cells = text.dictionary_encode()
    found = [exact.get(cell, alike.get(loose(cell), -1)) for cell in cells.dictionary.to_pylist()]
    positions: Ints = np.array(found)[cells.indices.to_numpy()]
    return positions
