"""Columns that become one block of features with one scale: lists of numbers, and free text."""

from dataclasses import replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.columns.base import Encoder
from dask_al.columns.cells.vectors import read_vectors
from dask_al.columns.matrix import warn_of_gaps
from dask_al.columns.schema import Column, Embedding, Text
from dask_al.columns.text.languages import require_readable
from dask_al.columns.text.sentence_models import embed
from dask_al.core.arrays import Floats, Ints
from dask_al.core.hashing import digest, uniform
from dask_al.core.moments import NO_MOMENTS, first_unusable
from dask_al.kernels.columns import measured
from dask_al.tables.table import Batch

_SAMPLE_TEXTS = 256
_LONGEST_SAMPLE = 10_000  # characters


class EmbeddingEncoder(Encoder[Embedding]):
    def __init__(self, column: Embedding, is_draft: bool = False) -> None:
        super().__init__(column, is_draft)
        self._moments, self._gaps = NO_MOMENTS, 0

    def read(self, batch: Batch, name: str) -> Floats:
        vectors = read_vectors(batch, name, len(self.column.mean))
        if self.column.scale < 1 and (far := first_unusable(self.transform(vectors))):
            raise batch.error(far[0], f"column {name!r} is too far from the pool's values.")
        return vectors

    def observe(self, cells: Floats, batch: Batch) -> None:
        self._gaps += int(np.isnan(cells[:, 0]).sum())
        if self.is_draft:
            moments, counts = measured(cells)
            self._moments = self._moments.merged(replace(moments, count=int(counts[0])))

    def merge(self, later: Self) -> None:
        self._moments = self._moments.merged(later._moments)
        self._gaps += later._gaps

    def fitted(self) -> tuple[Column, float]:
        column = replace(self.column, mean=self._moments.mean.tolist(), gaps=self._gaps)
        return column, float(self._moments.variance.sum())

    def check_new_values(self) -> None:
        if self._gaps and not self.column.gaps:
            warn_of_gaps(self.column.name)

    def transform(self, cells: Floats) -> Floats:
        missing = np.isnan(cells[:, :1])
        if missing.any():
            cells = np.where(missing, self.column.mean, cells)
        with np.errstate(over="ignore"):
            scaled: Floats = (cells / self.column.scale).astype(np.float32, copy=False)
        return np.hstack([scaled, missing]) if self.column.gaps else scaled


class TextEncoder(Encoder[Text]):
    """Embedding is slow, so the scale comes from a random sample of the texts."""

    def __init__(self, column: Text, is_draft: bool = False) -> None:
        super().__init__(column, is_draft)
        self._sample: list[tuple[float, str]] = []  # the texts with the lowest random keys

    def read(self, batch: Batch, name: str) -> pa.Array:
        return batch.text(name)

    def observe(self, cells: pa.Array, batch: Batch) -> None:
        filled = cells.filter(pc.not_equal(cells, ""))
        # Not the file's name, so that a copy gives the same pool.
        salt = digest(*filled[:8].to_pylist())
        keys = uniform(salt, np.arange(len(filled)))
        lowest = np.argsort(keys)[:_SAMPLE_TEXTS]
        texts = (text[:_LONGEST_SAMPLE] for text in filled.take(lowest).to_pylist())
        self._add(list(zip(keys[lowest].tolist(), texts, strict=True)))

    def merge(self, later: Self) -> None:
        self._add(later._sample)

    def fitted(self) -> tuple[Column, float] | None:
        if not self._sample:
            return None
        self.check_new_values()
        vectors = embed(self.column, [text for _, text in self._sample])
        return self.column, float(measured(vectors)[0].variance.sum())

    def check_new_values(self) -> None:
        require_readable(self.column, [text for _, text in self._sample], self.is_draft)

    def transform(self, cells: pa.Array) -> Floats:
        coded = cells.dictionary_encode()  # a repeated text is embedded once
        vectors = embed(self.column, coded.dictionary.to_pylist()) / np.float32(self.column.scale)
        rows: Ints = coded.indices.to_numpy()
        return vectors[rows]

    def _add(self, sample: list[tuple[float, str]]) -> None:
        self._sample = sorted(self._sample + sample)[:_SAMPLE_TEXTS]
