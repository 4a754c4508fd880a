"""How code below the engine runs work on many chunks or partitions, without knowing of Dask."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, TypeVar

T = TypeVar("T")

_SPLIT_EVERY = 8  # results that one step of a tree reduction merges


class Executor:
    """Runs calls one after another, in this thread. The engine's subclass makes them Dask tasks.

    `title` labels the progress bar, and `rows` is its total if that is known.
    """

    client: Any = None  # of the `distributed` cluster that runs the calls, if one does

    @property
    def cores(self) -> int:
        """How many calls run at once."""
        return 1

    @property
    def most_tasks(self) -> int:
        """Into how many calls a pass over many chunks is best divided."""
        return 1

    def map(self, title: str, function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
        """Like Python's `map`."""
        return list(map(function, *arguments))

    def stream(
        self, title: str, function: Callable[..., T], *arguments: Iterable[Any], rows: int
    ) -> Iterator[T]:
        """Like `map`, but it holds few results at a time."""
        return map(function, *arguments)

    def spreads(self, tables: Sequence[Any]) -> bool:
        """Whether these tables must be read by tasks, and not in the calling thread."""
        return False

    def fold(
        self,
        title: str,
        function: Callable[..., T],
        merge: Callable[[T, T], T],
        *arguments: Iterable[Any],
        rows: int | None = None,
    ) -> T:
        """Map, and merge the results in a fixed tree, so that all executors round alike."""
        return tree_reduced(lambda some: reduce(merge, some), self.map(title, function, *arguments))


def tree_reduced(merge_all: Callable[[list[T]], T], level: list[T]) -> T:
    while len(level) > 1:
        level = [
            merge_all(level[at : at + _SPLIT_EVERY]) for at in range(0, len(level), _SPLIT_EVERY)
        ]
    return level[0]


IN_TURN = Executor()
