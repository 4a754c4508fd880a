"""A cache for what a simulated run need not compute again in each round."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from dask_al.core.pool import RowFunction

T = TypeVar("T")


class Memo:
    """Values that hold for one pool and one set of settings, whatever the labels."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}

    def keep(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._values:
            self._values[key] = make()
        value: T = self._values[key]
        return value

    def holds(self, key: int) -> bool:
        return key in self._values

    def column(self, key: int, compute: RowFunction) -> RowFunction:
        """`compute`, done once. This is the `Cache` of a pool that is a single block."""
        return lambda block: self.keep(key, lambda: compute(block))
