"""Gives a hint's sentence or example rows the features of a pool."""

import os
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from dask_al.columns.base import Column
from dask_al.columns.embeddings import Embedding
from dask_al.columns.schema import Schema
from dask_al.columns.text.column import Text
from dask_al.core.arrays import Floats
from dask_al.core.classes import loose
from dask_al.core.errors import InputError, listed
from dask_al.core.executor import IN_TURN
from dask_al.core.hints import MOST_HINT_ROWS, Hint
from dask_al.core.progress import notes
from dask_al.features.passes import CheckedSource
from dask_al.features.rows import ParsedRows
from dask_al.tables.source import Partitions, Sources
from dask_al.tables.table import Dialect

_LONGEST_SENTENCE = 100_000  # characters


def sentence_hint(schema: Schema, label: str, text: str) -> Hint:
    """The sentence stands in each column of text."""
    import pyarrow as pa

    if not (columns := [column for column in schema.columns if isinstance(column, Text)]):
        raise InputError(
            "A sentence can be compared only with a column of text, and the pool has none. Give "
            "example rows with --rows, or make the pool again with `dask-al ingest --overwrite` "
            "and --text COL."
        )
    if not isinstance(text, str):
        raise InputError(
            f"A hint's text is one string, not {type(text).__name__}. Give each alone."
        )
    if not 0 < len(text := text.strip()) <= _LONGEST_SENTENCE:
        raise InputError(f"A hint's text must have from 1 to {_LONGEST_SENTENCE:,} characters.")
    features = np.full((1, len(schema.features)), np.nan, np.float32)
    for column in columns:
        features[:, schema.slices[column.name]] = column.encode(pa.array([text]))
    if not np.nan_to_num(features).any():
        raise InputError(f"The pool's encoder finds no word in {text!r}.")
    return Hint(label, features, text)


def rows_hint(schema: Schema, label: str, rows: Any, dialect: Dialect) -> Hint:
    """`rows` is any source with the pool's feature columns. Its other columns are ignored."""
    bare = replace(schema, id_column=None, label_column=None, price_column=None, kept=[], empty=[])
    _require_table(rows)
    partitions = Sources(rows, dialect).partitions(IN_TURN, columns=schema.source_columns)
    source = CheckedSource.for_schema(partitions, bare, dialect.decimal, IN_TURN)
    if source.found.rows > MOST_HINT_ROWS:
        raise too_many_rows(source.found.rows)
    _require_one_class(partitions, schema)
    features, cells = [], {column.name: list[Any]() for column in schema.columns}
    for encoded in source.encoded():
        features.append(encoded.features)
        for name, own in _cells(bare, encoded.parsed).items():
            cells[name] += own
    is_filled = np.array([any(row) for row in zip(*cells.values(), strict=True)])
    if not is_filled.any():
        raise InputError(
            "The example rows are blank in all the columns that the model learns from."
        )
    cells = {name: list(compress(own, is_filled)) for name, own in cells.items()}
    return Hint(label, np.vstack(features)[is_filled], None, cells)


def _require_table(rows: Any) -> None:
    for one in rows if isinstance(rows, list | tuple) else [rows]:
        if not isinstance(one, str | os.PathLike) and len(getattr(one, "shape", ())) != 2:
            raise InputError(
                "Give example rows as a file, a data frame or an array of two dimensions. For one "
                "row, that is frame.iloc[[0]] or pandas.DataFrame([row])."
            )


def _require_one_class(partitions: Partitions, schema: Schema) -> None:
    """A table of labelled rows, given whole, would make examples of the other classes too."""
    name = schema.label_column or "label"
    for table in partitions.parts:
        if (own := table.find(name)) and name not in schema.slices:
            cells = (text for batch in table.batches([own]) for text in batch.text(own).to_pylist())
            if len(classes := set(map(loose, cells)) - {""}) > 1:
                raise InputError(
                    f"The column {own!r} of {table.name} holds {listed(sorted(classes))}, but all "
                    "example rows must have the hint's class. Leave out the other rows."
                )


def too_many_rows(count: int) -> InputError:
    return InputError(
        f"{count:,} sentences and example rows pass the limit for hints, {MOST_HINT_ROWS:,}. So "
        "many examples do more as labels: add them with `dask-al ingest --append --label COL`."
    )


def for_other_schema(hint: Hint, schema: Schema) -> Hint:
    """The hint for a pool that was made again. Example rows may lack some of its columns."""
    if hint.text:
        return replace(hint, features=sentence_hint(schema, hint.label, hint.text).features)
    import pandas as pd

    spelt = {name.casefold(): cells for name, cells in hint.cells.items()}
    shared = [column for column in schema.columns if column.name.casefold() in spelt]
    if not shared:
        raise InputError("The example rows have none of the new pool's feature columns.")
    if lacking := [column.name for column in schema.columns if column not in shared]:
        notes.warning(f"The example rows of {hint.label!r} lack {listed(lacking)}, and do without.")
    frame = pd.DataFrame({column.name: spelt[column.name.casefold()] for column in shared})
    own = replace(schema, columns=shared, decimal=".")
    encoded = rows_hint(own, hint.label, frame, Dialect(decimal=".")).features
    features = np.full((len(encoded), len(schema.features)), np.nan, np.float32)
    for column in shared:
        features[:, schema.slices[column.name]] = encoded[:, own.slices[column.name]]
    return replace(hint, features=features)


def _cells(schema: Schema, rows: ParsedRows) -> dict[str, list[Any]]:
    """The rows' values as a sheet would show them, and an embedding as lists."""
    numbers = dict(zip((column.name for column in schema.numeric), rows.numbers.T, strict=True))

    def cells_of(column: Column) -> list[Any]:
        if column.name in numbers:
            return column.as_cells(numbers[column.name])
        if isinstance(column, Embedding):
            vectors: Floats = rows.cells[column.name]
            return [None if np.isnan(vector[0]) else vector.tolist() for vector in vectors]
        return list(rows.cells[column.name].to_pylist())

    return {column.name: cells_of(column) for column in schema.columns}
