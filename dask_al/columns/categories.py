"""Columns of categories: one feature for each of a few values, and hashed codes for many."""

import re
from collections import Counter
from dataclasses import replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.columns.base import Encoder
from dask_al.columns.cells.booleans import WORDS
from dask_al.columns.cells.numbers import MISSING, number_like
from dask_al.columns.cells.text_hashes import text_hashes
from dask_al.columns.schema import HASH_BITS, Category, Column, HashedCategory, Numeric
from dask_al.core.arrays import Floats, Ints
from dask_al.core.classes import loose
from dask_al.core.errors import InputError, listed
from dask_al.core.hashing import Hashes
from dask_al.core.progress import notes
from dask_al.tables.table import Batch, Place

MOST_LEVELS, MOST_DECLARED_LEVELS = 100, 1000  # that get a feature each
_FEW_LEVELS = 10  # up to this many values are a category if any of them repeats
_SKETCH_SIZE = 4096
_LONGEST_NAME = 50  # many values that are longer than this on average are free text
_DIGITS = re.compile("[0-9]+")


class CategoryEncoder(Encoder[Category]):
    def __init__(self, column: Category, is_draft: bool = False) -> None:
        super().__init__(column, is_draft)
        self._counts = Counter[str]()  # complete only while there are few values
        self._sketch: Hashes = np.zeros(0, np.uint64)  # the lowest hashes, to count many values
        self._rows = self._filled = self._bytes = 0
        self._first: tuple[Place, str] | None = None  # the first filled cell
        self._unseen: str | None = None

    def read(self, batch: Batch, name: str) -> pa.Array:
        return batch.text(name)

    def observe(self, cells: pa.Array, batch: Batch) -> None:
        values, counts = cells.value_counts().flatten()
        if not self.is_draft:
            unseen = values.filter(self._levels(values) < 0)
            self._unseen = (
                unseen[0].as_py() if self._unseen is None and len(unseen) else self._unseen
            )
            return
        if not self.column.declared:
            self._require_no_number(cells, values, batch)
        filled = pc.not_equal(cells, "")
        if self._first is None and (index := pc.index(filled, True).as_py()) >= 0:
            self._first = batch.lazy_place(index), cells[index].as_py()
        some = (part[: 2 * MOST_DECLARED_LEVELS].to_pylist() for part in (values, counts))
        self._add(Counter(dict(zip(*some, strict=True))), text_hashes(values))
        self._rows += len(cells)
        self._filled += filled.true_count
        self._bytes += pc.sum(pc.binary_length(cells)).as_py()

    def merge(self, later: Self) -> None:
        self._add(later._counts, later._sketch)
        self._rows += later._rows
        self._filled += later._filled
        self._bytes += later._bytes
        self._first = self._first or later._first
        self._unseen = later._unseen if self._unseen is None else self._unseen

    def fitted(self) -> tuple[Column, float] | None:
        counts, declared = self._counts, self.column.declared
        # "NA" and "None" can be real categories, unless one is the column's only value.
        values = {level.lower() for level in counts} - (MISSING - {"na", "none"})
        if not values or (len(counts) == 1 and values <= MISSING and not declared):
            return None
        if not declared and (boolean := self._as_boolean()):
            return boolean
        distinct = self._distinct()
        rare = (
            distinct > self._filled / 2 if distinct > _FEW_LEVELS else distinct == self._filled > 2
        )
        if rare and not declared:
            raise self._no_category("values that hardly repeat")
        if len(counts) <= MOST_DECLARED_LEVELS:
            levels = counts if declared else self._spelt_one_way()
            if declared or len(levels) <= MOST_LEVELS:
                variance = 1 - sum((count / self._rows) ** 2 for count in levels.values())
                return replace(self.column, levels=sorted(levels)), variance
        if self._bytes > _LONGEST_NAME * self._filled and not declared:
            raise self._no_category("many long values")
        # A spreadsheet turns 00501 into 501. That is harmless unless the column has both.
        digits = [value for value in counts if _DIGITS.fullmatch(value)]
        is_harmless = digits and len(set(map(_without_zeros, digits))) == len(digits)
        return HashedCategory(self.column.name, distinct, "ignored" if is_harmless else "kept"), 1.0

    def check_new_values(self) -> None:
        if self._unseen is not None:
            notes.warning(
                f"The column {self.column.name!r} has values that the first ingest did not see, "
                f"such as {self._unseen!r}. They count as none of its categories."
            )

    def transform(self, cells: pa.Array) -> Floats:
        coded = cells.dictionary_encode()
        levels = self._levels(coded.dictionary)[coded.indices.to_numpy()]
        one_hot = np.zeros((len(cells), len(self.column.levels)), np.float32)
        known = np.flatnonzero(levels >= 0)
        one_hot[known, levels[known]] = 1
        return one_hot

    def _levels(self, values: pa.Array) -> Ints:
        """Each value's index among the levels, or -1. Spelling is matched loosely if need be."""
        exact = {level: index for index, level in enumerate(self.column.levels)}
        alike = {loose(level): index for level, index in exact.items()}
        numbers = Counter(map(_without_zeros, alike))
        alike = {
            _without_zeros(k): at for k, at in alike.items() if numbers[_without_zeros(k)] == 1
        } | alike

        def index_of(value: str) -> int:
            key = loose(value)
            return exact.get(value, alike.get(key, alike.get(_without_zeros(key), -1)))

        return np.array(list(map(index_of, values.to_pylist())))

    def _add(self, counts: Counter[str], hashes: Hashes) -> None:
        if len(self._counts) <= MOST_DECLARED_LEVELS:
            self._counts = self._counts + counts
        self._sketch = np.union1d(self._sketch, hashes)[:_SKETCH_SIZE]

    def _distinct(self) -> int:
        """The number of filled values. From 4,096 on, it is estimated within a few percent."""
        if len(self._sketch) < _SKETCH_SIZE:
            return len(self._sketch) - (self._filled < self._rows)
        return round((_SKETCH_SIZE - 1) * 2**64 / int(self._sketch[-1]))

    def _require_no_number(self, cells: pa.Array, values: pa.Array, batch: Batch) -> None:
        if len(numbers := values.filter(number_like(values))):
            index = pc.index(cells, numbers[0]).as_py()
            raise batch.error(
                index,
                f"column {self.column.name!r} holds {numbers[0].as_py()[:40]!r}, which looks like "
                "a number, among cells of text. Fix that cell, or name the column with "
                "--category, --text, --keep or --ignore.",
            )

    def _as_boolean(self) -> tuple[Numeric, float] | None:
        words = [(v.lower(), n) for v, n in self._counts.items() if v.lower() not in MISSING]
        if not words or any(word not in WORDS for word, _ in words):
            return None
        count = sum(n for _, n in words)
        share = sum(n for word, n in words if WORDS[word]) / count
        column = Numeric(self.column.name, kind="boolean", fill=share, gaps=self._rows - count)
        return column, share * (1 - share)

    def _spelt_one_way(self) -> Counter[str]:
        """The counts, with each value under its most frequent spelling."""
        usual: dict[str, str] = {}
        counts = Counter[str]()
        others = []
        for value, count in sorted(self._counts.items(), key=lambda pair: (-pair[1], pair[0])):
            spelling = usual.setdefault(loose(value), value)
            counts[spelling] += count
            others += [f"{value!r} as {spelling!r}"] if spelling != value else []
        if others:
            notes.warning(
                f"The column {self.column.name!r} spells some values in several ways. It is read "
                f"with {', '.join(others[:3])}{', and so on' if others[3:] else ''}. To keep them "
                "apart, name it with --category."
            )
        return counts

    def _no_category(self, reason: str) -> InputError:
        assert self._first  # since some cells are filled
        examples = listed([value[:30] for value in self._counts if value], 3)
        return InputError(
            f"{self._first[0]()}: the column {self.column.name!r} holds text with {reason} "
            f"({examples}), so it is not a category. To learn from free text, name it with --text. "
            "Otherwise name it with --id, --label, --keep, --ignore or --category."
        )


class HashedCategoryEncoder(Encoder[HashedCategory]):
    """The hashing trick. It needs no list of values, so there is nothing to observe."""

    def read(self, batch: Batch, name: str) -> pa.Array:
        return batch.text(name)

    def observe(self, cells: pa.Array, batch: Batch) -> None:
        pass

    def merge(self, later: Self) -> None:
        pass

    def fitted(self) -> tuple[Column, float]:
        return self.column, 1.0

    def check_new_values(self) -> None:
        pass

    def transform(self, cells: pa.Array) -> Floats:
        coded = cells.dictionary_encode()
        hashes = hashes_of(self.column, coded.dictionary.to_pylist())
        bits = np.unpackbits(hashes.astype("<u8").view(np.uint8)).reshape(-1, HASH_BITS)
        codes: Floats = (2 * bits.astype(np.float32) - 1) / np.float32(HASH_BITS**0.5)
        rows: Ints = coded.indices.to_numpy()
        return codes[rows]


def hashes_of(column: HashedCategory, values: list[str]) -> Hashes:
    """The bits that stand for these values in a hashed category."""
    keys = map(loose, values)
    if column.leading_zeros == "ignored":
        keys = map(_without_zeros, keys)
    return text_hashes(pa.array(keys, pa.string()))


def _without_zeros(value: str) -> str:
    return value.lstrip("0") or "0" if _DIGITS.fullmatch(value) else value
