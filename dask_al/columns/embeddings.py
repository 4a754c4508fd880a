"""Columns of equal-length lists of numbers."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from dask_al.columns import cells as parsers
from dask_al.columns.base import Column, ColumnStatistics
from dask_al.columns.numeric import warn_of_gaps
from dask_al.core.arrays import Floats
from dask_al.core.errors import counted
from dask_al.core.moments import NO_MOMENTS, first_unusable

if TYPE_CHECKING:
    from dask_al.columns.cells.first_cells import FirstCells
    from dask_al.columns.cells.numbers import NumberReader
    from dask_al.tables.table import Batch


@dataclass(frozen=True)
class Embedding(Column):
    """Its numbers are all divided by the same scale. A pool stores only these features."""

    stored_type = "embedding"
    is_vector = True

    mean: list[float]  # replaces a missing list
    scale: float = 1.0
    gaps: int = 0  # as in `Numeric`

    @classmethod
    def detect(cls, name: str, first: "FirstCells") -> Self | None:
        return cls(name, [0.0] * length) if (length := first.list_length) else None

    @property
    def features(self) -> list[str]:
        names = [f"{self.name}[{at}]" for at in range(len(self.mean))]
        return [*names, f"{self.name}=missing"] if self.gaps else names

    def read(self, batch: "Batch", name: str, numbers: "NumberReader") -> Floats:
        vectors = parsers.vectors.read_vectors(batch, name, len(self.mean))
        if self.scale < 1 and (far := first_unusable(self.encode(vectors))):
            raise batch.error(far[0], f"column {name!r} is too far from the pool's values.")
        return vectors

    def encode(self, cells: Floats) -> Floats:
        missing = np.isnan(cells[:, :1])
        if missing.any():
            cells = np.where(missing, self.mean, cells)
        with np.errstate(over="ignore"):
            scaled: Floats = (cells / self.scale).astype(np.float32, copy=False)
        return np.hstack([scaled, missing]) if self.gaps else scaled

    def statistics(self, is_draft: bool) -> "EmbeddingStatistics":
        return EmbeddingStatistics(self, is_draft)

    def describe(self) -> str:
        gaps = f" Missing lists ({self.gaps:,}) are filled with the mean." if self.gaps else ""
        width = counted(len(self.features), "feature")
        return f"Embedding {self.name!r}: {width} with one scale.{gaps}"


class EmbeddingStatistics(ColumnStatistics[Embedding]):
    _moments, _gaps = NO_MOMENTS, 0

    def observe(self, cells: Floats, batch: "Batch") -> None:
        from dask_al.kernels.columns import measured  # slow to import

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
