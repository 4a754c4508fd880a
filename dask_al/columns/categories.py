"""Columns of categories: one feature for each of a few values, and hashed codes for many."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from dask_al.columns import cells as parsers
from dask_al.columns import drift
from dask_al.columns.base import Column, ColumnStatistics, ColumnValues, Textual
from dask_al.columns.numeric import Boolean
from dask_al.core.arrays import LONG, Floats, Ints, Mask
from dask_al.core.classes import loose, typed_classes
from dask_al.core.errors import InputError, listed
from dask_al.core.hashing import Hashes
from dask_al.core.moments import Moments
from dask_al.core.progress import notes

if TYPE_CHECKING:
    from dask_al.columns.cells.first_cells import FirstCells
    from dask_al.tables.table import Batch, Place

_MOST_LEVELS, _MOST_DECLARED_LEVELS = 100, 1000  # that get a feature each
_FEW_LEVELS = 10  # up to this many values are a category if any of them repeats
_HASH_BITS = 64
_SKETCH_SIZE = 4096
_LONGEST_NAME = 50  # many values that are longer than this on average are free text
_DIGITS = re.compile("[0-9]+")


@dataclass(frozen=True)
class Category(Textual):
    """A one-hot encoded column. A value that is not among the levels gives all zeros."""

    stored_type = "category"

    levels: list[str]
    declared: bool  # by the user or the file's types, so its values may look like numbers

    @classmethod
    def detect(cls, name: str, first: "FirstCells") -> Self:
        return cls(name, [], declared=first.are_categorical)

    @property
    def features(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels]

    def level_of(self, text: str) -> int:
        """A value's index among the levels, or -1. Spelling is matched loosely if need be."""
        (exact, alike), key = self._indices, loose(text)
        return exact.get(text, alike.get(key, alike.get(_without_zeros(key), -1)))

    def key(self, text: str) -> object:
        return loose(text) if (level := self.level_of(text)) < 0 else level

    def encode(self, cells: Any) -> Floats:
        coded = cells.dictionary_encode()
        levels = np.array(list(map(self.level_of, coded.dictionary.to_pylist())))
        levels = levels[coded.indices.to_numpy()]
        one_hot = np.zeros((len(cells), len(self.levels)), np.float32)
        known = np.flatnonzero(levels >= 0)
        one_hot[known, levels[known]] = 1
        return one_hot

    def among_by_features(self, own: Floats, literals: list[Any]) -> Mask | None:
        levels = list(map(self.level_of, literals))
        return None if -1 in levels else np.asarray(own[:, levels].any(axis=1))

    def statistics(self, is_draft: bool) -> "CategoryStatistics":
        return CategoryStatistics(self, is_draft)

    def describe(self) -> str:
        return f"Category {self.name!r}: {listed(self.levels, 6)}."

    def drift(self, pool: Moments, new: Moments) -> str | None:
        return drift.of_levels(self.levels, pool, new)

    def as_pandas(self, values: ColumnValues) -> Any:
        """Each value as its level is spelt. Integers become numbers, as pandas would read them."""
        import pandas as pd

        codes, texts = pd.factorize(values)
        levels = map(self.level_of, texts)
        spelt = [
            text if at < 0 else self.levels[at] for text, at in zip(texts, levels, strict=True)
        ]
        found = np.array([text or np.nan for text in spelt], object)
        typed = typed_classes([level for level in self.levels if level])
        if typed.dtype.kind == "i" and (np.abs(typed) < LONG).all():
            found = pd.to_numeric(found, errors="coerce").astype(np.float64)
        return found[codes]

    @cached_property
    def _indices(self) -> tuple[dict[str, int], dict[str, int]]:
        """The index of each level by its own spelling, and by loose ones."""
        exact = {level: index for index, level in enumerate(self.levels)}
        alike = {loose(level): index for level, index in exact.items()}
        numbers = Counter(map(_without_zeros, alike))
        bare = {_without_zeros(k): at for k, at in alike.items() if numbers[_without_zeros(k)] == 1}
        return exact, bare | alike


@dataclass(frozen=True)
class HashedCategory(Textual):
    """A category with many values. Each bit of a value's hash is a feature of -1/8 or 1/8."""

    stored_type = "hashed"

    distinct: int  # about how many values the first ingest saw
    leading_zeros: Literal["kept", "ignored"] = "kept"  # of a value that is all digits

    @property
    def features(self) -> list[str]:
        return [f"{self.name}#{bit}" for bit in range(_HASH_BITS)]

    def key(self, text: str) -> str:
        return _without_zeros(loose(text)) if self.leading_zeros == "ignored" else loose(text)

    def encode(self, cells: Any) -> Floats:
        import pyarrow as pa

        coded = cells.dictionary_encode()
        keys = pa.array(map(self.key, coded.dictionary.to_pylist()), pa.string())
        hashes = parsers.text_hashes.text_hashes(keys)
        bits = np.unpackbits(hashes.astype("<u8").view(np.uint8)).reshape(-1, _HASH_BITS)
        codes: Floats = (2 * bits.astype(np.float32) - 1) / np.float32(_HASH_BITS**0.5)
        rows: Ints = coded.indices.to_numpy()
        return codes[rows]

    def hashes_in(self, own: Floats) -> Hashes:
        return np.ascontiguousarray(np.packbits(own > 0, axis=1)).view("<u8")[:, 0]

    def among_by_features(self, own: Floats, literals: list[Any]) -> Mask:
        import pyarrow as pa

        wanted = self.encode(pa.array(literals, pa.string()))
        return np.isin(self.hashes_in(own), self.hashes_in(wanted))

    def describe(self) -> str:
        return (
            f"Category {self.name!r}: about {self.distinct:,} values, hashed into {_HASH_BITS} "
            "features."
        )

    def as_pandas(self, values: ColumnValues) -> Any:
        return np.where(values == "", np.nan, values)


class CategoryStatistics(ColumnStatistics[Category]):
    def __init__(self, column: Category, is_draft: bool) -> None:
        super().__init__(column, is_draft)
        self._counts = Counter[str]()  # complete only while there are few values
        self._sketch: Hashes = np.zeros(0, np.uint64)  # the lowest hashes, to count many values
        self._rows = self._filled = self._bytes = 0
        self._first: tuple[Place, str] | None = None  # the first filled cell
        self._unseen: str | None = None

    def observe(self, cells: Any, batch: "Batch") -> None:
        import pyarrow.compute as pc

        values, counts = cells.value_counts().flatten()
        if not self.is_draft:
            unseen = (text for text in values.to_pylist() if self.column.level_of(text) < 0)
            self._unseen = next(unseen, None) if self._unseen is None else self._unseen
            return
        if not self.column.declared:
            self._require_no_number(cells, values, batch)
        filled = pc.not_equal(cells, "")
        if self._first is None and (index := pc.index(filled, True).as_py()) >= 0:
            self._first = batch.lazy_place(index), cells[index].as_py()
        some = (part[: 2 * _MOST_DECLARED_LEVELS].to_pylist() for part in (values, counts))
        self._add(Counter(dict(zip(*some, strict=True))), parsers.text_hashes.text_hashes(values))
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
        missing = parsers.missing.MISSING
        values = {level.lower() for level in counts} - (missing - {"na", "none"})
        if not values or (len(counts) == 1 and values <= missing and not declared):
            return None
        if not declared and (boolean := self._as_boolean()):
            return boolean
        distinct = self._distinct()
        if hardly_repeat(distinct, self._filled) and not declared:
            raise self._no_category("values that hardly repeat")
        if len(counts) <= _MOST_DECLARED_LEVELS:
            levels = counts if declared else self._spelt_one_way()
            if declared or len(levels) <= _MOST_LEVELS:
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
                f"such as {self._unseen!r}. For the model, they are none of its categories."
            )

    def _add(self, counts: Counter[str], hashes: Hashes) -> None:
        if len(self._counts) <= _MOST_DECLARED_LEVELS:
            self._counts = self._counts + counts
        self._sketch = np.union1d(self._sketch, hashes)[:_SKETCH_SIZE]

    def _distinct(self) -> int:
        """The number of filled values. From 4,096 on, it is estimated within a few percent."""
        if len(self._sketch) < _SKETCH_SIZE:
            return len(self._sketch) - (self._filled < self._rows)
        return round((_SKETCH_SIZE - 1) * 2**64 / int(self._sketch[-1]))

    def _require_no_number(self, cells: Any, values: Any, batch: "Batch") -> None:
        if len(numbers := values.filter(parsers.numbers.number_like(values))):
            index = cells.index(numbers[0]).as_py()
            raise batch.error(
                index,
                f"column {self.column.name!r} holds {numbers[0].as_py()[:40]!r}, which looks like "
                "a number, among cells of text. Fix that cell, or name the column with "
                "--category, --text, --keep or --ignore.",
            )

    def _as_boolean(self) -> tuple[Boolean, float] | None:
        words = [
            (v.lower(), n)
            for v, n in self._counts.items()
            if v.lower() not in parsers.missing.MISSING
        ]
        if not words or any(word not in parsers.booleans.WORDS for word, _ in words):
            return None
        count = sum(n for _, n in words)
        share = sum(n for word, n in words if parsers.booleans.WORDS[word]) / count
        column = Boolean(self.column.name, fill=share, gaps=self._rows - count)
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


def hardly_repeat(distinct: int, filled: int) -> bool:
    """Whether so many values in so many cells are ids or free text, and no category."""
    return distinct > filled / 2 if distinct > _FEW_LEVELS else distinct == filled > 2


def _without_zeros(value: str) -> str:
    return value.lstrip("0") or "0" if _DIGITS.fullmatch(value) else value
