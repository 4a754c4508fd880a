"""The first pass of an ingest: counts rows, measures columns and collects the table's labels."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from dask_al.core.annotations import Annotation, require_room_for
from dask_al.core.arrays import Floats
from dask_al.core.classes import LabelNormaliser, loose
from dask_al.core.errors import InputError, listed
from dask_al.core.moments import NO_MOMENTS, STATISTICS, Moments, require_width
from dask_al.core.pool import default_chunk_rows
from dask_al.core.progress import notes
from dask_al.features.rows import Rows
from dask_al.features.schema import Category, Numeric, Schema
from dask_al.tables.booleans import WORDS
from dask_al.tables.labels import LabelReader
from dask_al.tables.numbers import MISSING, first_number_like

MOST_LEVELS, MOST_DECLARED_LEVELS = 100, 1000
_FEW_LEVELS = 10  # up to this many values are a category if any of them repeats
_MOST_CHUNKS = 1_000_000
LARGEST_CHUNK_BYTES = 2**30
_MOST_PADDING_BYTES = 2**25


class ColumnStatistics:
    """Accumulates the statistics of batches. `end` is the number of the next row in the pool."""

    def __init__(self, schema: Schema, first_row: int, normaliser: LabelNormaliser) -> None:
        self.end = first_row
        self.annotations: dict[int, Annotation] = {}
        self._schema = schema
        self._normaliser = normaliser
        self._labels = LabelReader()
        self._numbers = NO_MOMENTS
        self._counts = np.zeros(1, np.int64)  # the non-missing values of each numeric column
        self._levels = {column.name: Counter[str]() for column in schema.categories}

    def add(self, rows: Rows) -> None:
        if rows.numbers:
            self._add_numbers(np.array(list(rows.numbers.values())).T)
        for column in self._schema.categories:
            self._add_levels(column, rows)
        if self._schema.label_column in rows.texts:
            self._add_labels(rows)
        self.end += len(rows)

    def schema(self, chunk_rows: int | None) -> Schema:
        """The draft schema, completed with the measured scaling, levels and chunk size."""
        numeric = self._numeric()
        found = {
            column.name: next(numeric) if isinstance(column, Numeric) else self._category(column)
            for column in self._schema.columns
        }
        columns = [column for column in found.values() if column]
        if empty := [name for name, column in found.items() if not column]:
            notes.warning(f"Left out, since they hold no value: {listed(empty)}.")
        width = sum(len(column.features) for column in columns)
        require_width(width)
        wanted = chunk_rows or default_chunk_rows(self.end, width)
        chunk_rows = min(wanted, max(self.end, most_padded_rows(width)))
        if chunk_rows < wanted:
            notes.info(f"Chunks have {chunk_rows:,} rows, since larger ones would be mostly empty.")
        if 4 * width * chunk_rows > LARGEST_CHUNK_BYTES:
            raise InputError(
                f"Chunks of {chunk_rows:,} rows pass the limit of 1 GiB. Use fewer rows."
            )
        if self.end > _MOST_CHUNKS * chunk_rows:
            raise InputError(f"A pool has at most {_MOST_CHUNKS:,} chunks. Raise --chunk-rows.")
        ignored = self._schema.ignored + empty
        return replace(self._schema, columns=columns, chunk_rows=chunk_rows, ignored=ignored)

    def _add_levels(self, column: Category, rows: Rows) -> None:
        text = rows.texts[column.name]
        levels = self._levels[column.name]
        if not column.declared and (index := first_number_like(text)) >= 0:
            raise rows.batch.error(
                index,
                f"column {column.name!r} holds {text[index].as_py()!r} after cells with only text, "
                "but that looks like a number. Fix that cell, or name the column with --category, "
                "--keep or --ignore.",
            )
        counted = text.value_counts()
        levels.update(dict(zip(*(part.to_pylist() for part in counted.flatten()), strict=True)))
        if len(levels) > (MOST_DECLARED_LEVELS if column.declared else MOST_LEVELS):
            raise _no_category(column.name, levels, f"{len(levels):,} or more different values")

    def _add_labels(self, rows: Rows) -> None:
        schema = self._schema
        name = schema.label_column or ""
        labels = self._labels.read(rows.batch, name, rows.texts[name])
        filled = pc.indices_nonzero(pc.not_equal(labels, "")).to_numpy()
        require_room_for(len(self.annotations) + len(filled))
        numbers = (self.end + filled).tolist()
        ids = rows.texts[schema.id_column].take(filled).to_pylist() if schema.id_column else numbers
        answers = labels.take(filled).to_pylist()
        for row, row_id, label in zip(numbers, ids, answers, strict=True):
            try:
                self.annotations[row] = Annotation(str(row_id), "labelled", self._normaliser(label))
            except InputError as error:
                raise rows.batch.error(row - self.end, str(error)) from None
        self._normaliser.warn_of_missing_markers(answers)

    def _add_numbers(self, values: Floats) -> None:
        """Merge in a batch of numeric columns, ignoring each column's missing values."""
        moments = Moments.of(values)
        counts = np.full(values.shape[1], len(values))
        for index in np.flatnonzero(np.isnan(moments.mean)):
            present = values[~np.isnan(values[:, index]), index, None]
            own = Moments.of(present) if len(present) else NO_MOMENTS
            counts[index] = len(present)
            for name in STATISTICS:
                getattr(moments, name)[index] = getattr(own, name)[0]
        self._numbers = self._numbers.merged_by_column(self._counts, moments, counts)
        self._counts = self._counts + counts

    def _numeric(self) -> Iterator[Numeric | None]:
        """Each numeric column in turn, or None for one with no value at all."""
        centres, units = self._numbers.scaling(self._schema.scaling)
        drafts = self._schema.numeric
        measured = (part.tolist() for part in (centres, units, self._numbers.mean, self._counts))
        for column, centre, unit, mean, count in zip(drafts, *measured, strict=False):
            scaled = replace(column, centre=centre, scale=unit, fill=(mean - centre) / unit)
            yield replace(scaled, gaps=self.end - count) if count else None

    def _category(self, column: Category) -> Category | Numeric | None:
        """A text column as a category or a boolean, or None if it has no value at all."""
        levels = self._levels[column.name]
        # "NA" and "None" can be real categories, unless one is the column's only value.
        values = {level.lower() for level in levels} - (MISSING - {"na", "none"})
        if not values or (len(levels) == 1 and values <= MISSING and not column.declared):
            return None
        booleans = [
            (WORDS.get(v.lower()), n) for v, n in levels.items() if v.lower() not in MISSING
        ]
        if booleans and all(truth is not None for truth, _ in booleans) and not column.declared:
            count = sum(n for _, n in booleans)
            true = sum(n for truth, n in booleans if truth)
            return Numeric(column.name, kind="boolean", fill=true / count, gaps=self.end - count)
        distinct = len(levels.keys() - {""})
        filled = levels.total() - levels[""]
        rare = distinct > filled / 2 if distinct > _FEW_LEVELS else distinct == filled > 2
        if rare and not column.declared:
            raise _no_category(column.name, levels, "values that hardly repeat")
        spellings: dict[str, str] = {}
        for level in sorted(levels):
            if spellings.setdefault(loose(level), level) != level and not column.declared:
                raise InputError(
                    f"The column {column.name!r} holds both {spellings[loose(level)]!r} and "
                    f"{level!r}. Spell them one way, or keep them apart with --category."
                )
        return replace(column, levels=sorted(levels))


def most_padded_rows(width: int) -> int:
    """The most rows in a chunk that a pool does not fill. Zarr pads it in memory and on disk."""
    return min(2**17, _MOST_PADDING_BYTES // (4 * width))


def _no_category(name: str, levels: Iterable[str], reason: str) -> InputError:
    examples = listed([level[:30] for level in sorted(levels)], 3)
    return InputError(
        f"The column {name!r} holds text with {reason} ({examples}), so it is not a category. "
        "Name it with --id, --label, --keep or --ignore. With --category, it may have up to "
        f"{MOST_DECLARED_LEVELS:,} values."
    )
