"""The pool whose rows come in chunks, which an executor's tasks read and process."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from dask_al.clusters.workers import active_client
from dask_al.core.arrays import Floats, Ints
from dask_al.core.cache import NO_CACHE
from dask_al.core.executor import Executor
from dask_al.core.moments import Moments
from dask_al.core.pool import (
    AS_ARRAY,
    Block,
    View,
    as_floats,
    checked_moments,
    default_chunk_rows,
)
from dask_al.core.progress import advance
from dask_al.engine.executor import DaskExecutor
from dask_al.engine.scaling import Scaling, ScalingMethod

T = TypeVar("T")
U = TypeVar("U")

_FEW_CHUNKS, _TASKS_PER_CORE = 4, 8
_STREAMED_ROWS = 2**15  # when streaming, smaller chunks share a task


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive rows. `source` is a function that reads them, or a `Delayed` that yields them."""

    start: int
    stop: int
    source: Any

    def pieces(self, length: int) -> list["Chunk"]:
        """Splits this chunk into chunks of at most `length` rows."""
        if self.stop - self.start <= length:
            return [self]
        read = partial(_piece, self.source, length)
        starts = range(self.start, self.stop, length)
        return [Chunk(a, min(a + length, self.stop), partial(read, a - self.start)) for a in starts]


class ChunkGroups(NamedTuple):
    """For each task, the first rows of its chunks, and a list of their sources or its future."""

    starts: list[list[int]]
    sources: list[Any]

    @classmethod
    def of(cls, chunks: Sequence[Chunk], length: int) -> "ChunkGroups":
        groups = [chunks[at : at + length] for at in range(0, len(chunks), length)]
        starts = [[chunk.start for chunk in group] for group in groups]
        return cls(starts, [[chunk.source for chunk in group] for group in groups])

    @classmethod
    def for_executor(cls, chunks: Sequence[Chunk], executor: Executor) -> "ChunkGroups":
        # A task costs a cluster a third as much as scoring a chunk, so take a few if all stay busy.
        few = min(_FEW_CHUNKS, len(chunks) // (_TASKS_PER_CORE * executor.cores))
        return cls.of(chunks, max(-(-len(chunks) // executor.most_tasks), few))


class ChunkedPool:
    """A `Pool` that computes on `executor`, or without one wherever Dask computes at the time.

    With `scaled_by`, the columns are measured on first use, and then scaled as they are read.
    """

    def __init__(
        self,
        chunks: Sequence[Chunk],
        width: int,
        executor: Executor | None = None,
        views: tuple[View, ...] = (AS_ARRAY,),
        scaled_by: ScalingMethod | None = None,
    ) -> None:
        self.chunks, self.width = chunks, width
        self.size = self.measured_rows = chunks[-1].stop
        self.views = views
        self.cache = NO_CACHE
        self._given_executor, self._scaled_by = executor, scaled_by
        self.block_rows = default_chunk_rows(2**40, width)  # since a user's chunks may be huge

    @property
    def cores(self) -> int:
        return self._executor().cores

    @cached_property
    def scaling(self) -> Scaling | None:
        if self._scaled_by is None:
            return None
        unscaled = ChunkedPool(self.chunks, self.width, self._given_executor)
        return Scaling.measured(self._scaled_by, unscaled)

    @cached_property
    def moments(self) -> Moments:
        if self.scaling:
            return self.scaling.moments
        return self.fold(checked_moments, Moments.merged, "Measuring")

    def fold(self, part: Callable[[Block], T], merge: Callable[[T, T], T], title: str) -> T:
        executor = self._ready_executor()
        task = partial(folded, self._on_features(part), merge, self.block_rows)
        return executor.fold(title, task, merge, *self._whole_pool(executor), rows=self.size)

    def take(self, rows: Ints) -> Block:
        if len(rows) == 0:
            return Block(rows, np.empty((0, self.width), np.float32))
        executor, chunks = self._ready_executor(), self.chunks_with(rows)
        groups = ChunkGroups.for_executor(chunks, executor)
        read = sum(chunk.stop - chunk.start for chunk in chunks)
        task = partial(folded, partial(selected, rows), operator.add, self.block_rows)
        pieces = executor.fold("Reading", task, operator.add, *groups, rows=read)
        block = Block(rows, np.vstack(pieces))
        return self.scaling(block) if self.scaling else block

    def stream(
        self,
        part: Callable[[Block], T],
        finish: Callable[[list[T]], U],
        title: str,
        most_rows: int = 2**40,
    ) -> Iterator[U]:
        """Yields each task's `finish` of `part` of its blocks, in row order and a few at a time.

        A task takes at most `most_rows` rows. Lower it if `part` returns much for each row.
        """
        chunks = [piece for chunk in self.chunks for piece in chunk.pieces(most_rows)]
        length = max(len(chunks) * min(_STREAMED_ROWS, most_rows) // self.size, 1)
        task = partial(_finished, self._on_features(part), finish, self.block_rows)
        groups = ChunkGroups.of(chunks, length)
        return self._ready_executor().stream(title, task, *groups, rows=self.size)

    def chunks_with(self, rows: Ints) -> list[Chunk]:
        starts = [chunk.start for chunk in self.chunks]
        return [self.chunks[at] for at in np.unique(np.searchsorted(starts, rows, "right") - 1)]

    def _on_features(self, part: Callable[[Block], T]) -> Callable[[Block], T]:
        return self.scaling.followed_by(part) if self.scaling else part

    def _executor(self) -> Executor:
        return self._given_executor or DaskExecutor(active_client())

    def _ready_executor(self) -> Executor:
        """The executor, once it is checked that its workers can read the chunks."""
        return self._executor()

    def _whole_pool(self, executor: Executor) -> ChunkGroups:
        return ChunkGroups.for_executor(self.chunks, executor)


def _blocks(length: int, starts: list[int], sources: list[Any]) -> Iterator[Block]:
    for start, source in zip(starts, sources, strict=True):
        values = source() if callable(source) else source
        for at in range(0, values.shape[0], length):
            yield Block.starting_at(start + at, as_floats(values[at : at + length]))
            advance(min(length, values.shape[0] - at))


def folded(
    part: Callable[[Block], T],
    merge: Callable[[T, T], T],
    block_rows: int,
    starts: list[int],
    sources: list[Any],
) -> T:
    """The task of a fold, for one group of chunks."""
    return reduce(merge, map(part, _blocks(block_rows, starts, sources)))


def selected(rows: Ints, block: Block) -> list[Floats]:
    """The part of a fold that takes these rows. Adding the lists merges them."""
    return [block.features[block.positions_of(rows)]]


def _finished(part: Callable[[Block], T], finish: Callable[[list[T]], U], *group: Any) -> U:
    return finish([part(block) for block in _blocks(*group)])


def _piece(source: Callable[[], Any], length: int, start: int) -> Any:
    return source()[start : start + length]
