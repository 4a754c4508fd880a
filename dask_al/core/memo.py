"""What a simulated run need not compute again in each round."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from dask_al.core.arrays import Floats
from dask_al.core.pool import Block, Column

T = TypeVar("T")


class Memo:
    """Values that hold for one pool, one set of costs and one of settings, whatever the labels.

    An ask starts with an empty one. A simulation's is `quiet`, and while it picks, it knows the
    `pool`: the one block that every round scores, and for which it is the `Cache`.
    """

    def __init__(
        self, pool: Block | None = None, quiet: bool = False, warnings: dict[str, str] | None = None
    ) -> None:
        self.pool, self.quiet = pool, quiet
        self.warnings = {} if warnings is None else warnings  # details, by their summary
        self._values: dict[Hashable, Any] = {}

    def keep(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._values:
            self._values[key] = make()
        value: T = self._values[key]
        return value

    def holds(self, key: int) -> bool:
        return key in self._values

    def column(self, key: int, compute: Column) -> Column:
        def kept(block: Block) -> Floats:
            return self.keep(key, lambda: compute(block))

        return kept
