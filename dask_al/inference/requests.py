"""What `predict` is asked for: every row or a review list, of a pool or of new rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dask_al.core.errors import InputError
from dask_al.core.executor import Executor
from dask_al.inference.review_list import list_of_new_rows
from dask_al.inference.table_predictor import TablePredictor
from dask_al.sheets.export import Output
from dask_al.tables.source import Sources


@dataclass(frozen=True)
class Request:
    """Its fields are those arguments of `Project.predict`."""

    top: int | None
    show: Sequence[str]
    labels: bool = False
    integers: bool = False

    def __post_init__(self) -> None:
        if self.show and self.top is None:
            raise InputError("--show adds columns to a review list. Give --top too.")
        if self.labels and self.top is not None:
            raise InputError("A review list leaves out the labelled rows. Leave out --labels.")

    def of_new_rows(
        self, model: TablePredictor, sources: Sources, executor: Executor, output: Output
    ) -> Iterator[Any]:
        if self.top is None:
            return model.pieces(sources, executor, output, self.integers)
        return list_of_new_rows(
            model, sources, executor, output, self.top, self.show, self.integers
        )
