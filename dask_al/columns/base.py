"""The base class of encoders, one for each kind of column that is not a single number."""

from abc import ABC, abstractmethod
from typing import Any, Generic, Self, TypeVar

from dask_al.columns.schema import Column
from dask_al.core.arrays import Floats
from dask_al.tables.table import Batch

C = TypeVar("C", bound=Column)


class Encoder(ABC, Generic[C]):
    """Reads one column, gathers its statistics, and turns its cells into features.

    A task observes one partition, and the encoders of all partitions are then merged in order.
    `is_draft` says that the statistics will complete the column, as at a pool's first ingest.
    """

    def __init__(self, column: C, is_draft: bool = False) -> None:
        self.column, self.is_draft = column, is_draft

    @abstractmethod
    def read(self, batch: Batch, name: str) -> Any:
        """The checked cells of the column, which this batch calls `name`."""

    @abstractmethod
    def observe(self, cells: Any, batch: Batch) -> None: ...

    @abstractmethod
    def merge(self, later: Self) -> None:
        """Add the statistics of later rows, by replacing attributes and never changing them."""

    @abstractmethod
    def fitted(self) -> tuple[Column, float] | None:
        """The completed column and its features' total variance, or None if it has no value."""

    @abstractmethod
    def check_new_values(self) -> None:
        """Warn of observed values that the first ingest did not have, or refuse unusable ones."""

    @abstractmethod
    def transform(self, cells: Any) -> Floats: ...
