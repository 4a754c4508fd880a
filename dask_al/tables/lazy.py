"""A partition of a Dask collection, whose rows exist only once a task has computed them."""

from collections.abc import Callable, Iterator
from typing import Any

from dask_al.tables.table import Batch, Table, WrappedTable


class LazyTable(WrappedTable):
    """`as_table` makes a table from the value of the Dask `task`. `like` has the same columns."""

    def __init__(self, like: Table, name: str, task: Any, as_table: Callable[[Any], Table]) -> None:
        super().__init__(like)
        self.name, self.task, self.as_table = name, task, as_table

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        """The engine does not call this. It makes `task` a dependency of the task that reads it."""
        return self.as_table(self.task.compute()).batches(columns)
