"""The first pass: counts the rows, measures the columns and collects the first labels."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from dask_al.core.classes import Speller, loose
from dask_al.core.errors import InputError, listed
from dask_al.core.moments import Moments, require_width
from dask_al.core.pool import default_chunk_rows
from dask_al.store.ingest.rows import Rows
from dask_al.store.layout import Category, Layout, Numeric
from dask_al.store.state import Mark, require_room_for
from dask_al.store.tables.numbers import first_quantity

MOST_LEVELS, MOST_DECLARED_LEVELS = 100, 1000
_MOST_CHUNKS = 1_000_000
_LARGEST_CHUNK_BYTES = 2**30


class Survey:
    def __init__(self, layout: Layout, first_row: int, speller: Speller) -> None:
        self.end = first_row
        self.marks: dict[int, Mark] = {}
        self._layout, self._speller = layout, speller
        self._filled: Counter[str] = Counter()
        self._moments: Moments | None = None
        self._levels: dict[str, set[str]] = {
            column.name: set() for column in layout.columns if isinstance(column, Category)
        }

    def add(self, rows: Rows) -> None:
        if rows.numbers:
            moments = Moments.of(np.array(list(rows.numbers.values())).T)
            self._moments = self._moments.merged(moments) if self._moments else moments
        for column in self._layout.columns:
            if isinstance(column, Category):
                self._add_levels(column, rows)
        if self._layout.label_column in rows.texts:
            self._add_labels(rows)
        self.end += len(rows)

    def layout(self, chunk_rows: int | None) -> Layout:
        """The draft, completed by what was measured."""
        scalings = iter(self._scalings())
        columns = [
            Numeric(column.name, *next(scalings))
            if isinstance(column, Numeric)
            else self._category(column)
            for column in self._layout.columns
        ]
        width = sum(len(column.features) for column in columns)
        require_width(width)
        chunk_rows = chunk_rows or default_chunk_rows(self.end, width)
        # Zarr pads the last chunk, so one far larger than the pool would be mostly padding.
        chunk_rows = min(chunk_rows, max(self.end, 2**17))
        if 4 * width * chunk_rows > _LARGEST_CHUNK_BYTES:
            raise InputError(
                f"Chunks of {chunk_rows:,} rows pass the limit of 1 GiB. Use fewer rows."
            )
        if self.end > _MOST_CHUNKS * chunk_rows:
            raise InputError(f"A pool has at most {_MOST_CHUNKS:,} chunks. Raise --chunk-rows.")
        return replace(self._layout, columns=columns, chunk_rows=chunk_rows)

    def _add_levels(self, column: Category, rows: Rows) -> None:
        text, levels = rows.texts[column.name], self._levels[column.name]
        if not column.declared and (index := first_quantity(text)) >= 0:
            raise rows.batch.error(
                index,
                f"column {column.name!r} holds {text[index].as_py()!r} after only text or blanks. "
                "Mend it, or name the column with --category, --keep or --ignore.",
            )
        self._filled[column.name] += pc.sum(pc.not_equal(text, "")).as_py()
        levels.update(text.unique().to_pylist())
        if len(levels) > (MOST_DECLARED_LEVELS if column.declared else MOST_LEVELS):
            raise _no_category(column.name, levels, f"{len(levels):,} or more different values")

    def _add_labels(self, rows: Rows) -> None:
        layout = self._layout
        labels = rows.texts[layout.label_column or ""]
        filled = pc.indices_nonzero(pc.not_equal(labels, "")).to_numpy()
        require_room_for(len(self.marks) + len(filled))
        numbers = (self.end + filled).tolist()
        ids = rows.texts[layout.id_column].take(filled).to_pylist() if layout.id_column else numbers
        for row, row_id, label in zip(numbers, ids, labels.take(filled).to_pylist(), strict=True):
            try:
                self.marks[row] = Mark(str(row_id), "labelled", self._speller(label))
            except InputError as error:
                raise rows.batch.error(row - self.end, str(error)) from None

    def _scalings(self) -> list[tuple[float, float]]:
        if self._moments is None:
            return []
        centre, unit = self._moments.scaling(self._layout.scaling)
        return list(zip(centre.tolist(), unit.tolist(), strict=True))

    def _category(self, column: Category) -> Category:
        levels = self._levels[column.name]
        if levels == {""}:
            raise InputError(f"The column {column.name!r} is empty. Leave it out with --ignore.")
        if len(levels - {""}) > max(self._filled[column.name] / 2, 2) and not column.declared:
            raise _no_category(column.name, levels, "values that hardly repeat")
        spellings: dict[str, str] = {}
        for level in sorted(levels):
            if spellings.setdefault(loose(level), level) != level and not column.declared:
                raise InputError(
                    f"The column {column.name!r} holds both {spellings[loose(level)]!r} and "
                    f"{level!r}. Spell them one way, or keep them apart with --category."
                )
        return replace(column, levels=sorted(levels))


def _no_category(name: str, levels: set[str], reason: str) -> InputError:
    examples = listed([level[:30] for level in sorted(levels)], 3)
    return InputError(
        f"The column {name!r} holds text with {reason} ({examples}), so it is no category. Name "
        f"it with --id, --label, --keep or --ignore, or up to {MOST_DECLARED_LEVELS:,} values with "
        "--category."
    )
