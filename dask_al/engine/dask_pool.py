"""A pool whose chunks are read and folded by Dask tasks."""

import operator
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, TypeVar

import numpy as np
from dask.delayed import Delayed, delayed

from dask_al.core.arrays import Ints
from dask_al.core.moments import Moments
from dask_al.core.pool import Block, as_floats, checked_moments, default_chunk_rows
from dask_al.core.progress import progress
from dask_al.engine import scheduling

T = TypeVar("T")

_FAN_IN = 8
_MOST_TASKS, _TASKS_PER_CORE = 256, 8  # past the larger of these, a task takes several chunks
_STREAMED_ROWS = 2**15  # when streaming, smaller chunks share a task


@dataclass(frozen=True, eq=False)
class Chunk:
    """`source` is a function that reads the rows, or a Dask task that yields them."""

    start: int
    stop: int
    source: Callable[[], Any] | Delayed

    def pieces(self, length: int) -> list["Chunk"]:
        """Shorter chunks, each of which reads this one."""
        if self.stop - self.start <= length:
            return [self]
        return [
            Chunk(
                at,
                min(at + length, self.stop),
                partial(_piece, self.source, at - self.start, length),
            )
            for at in range(self.start, self.stop, length)
        ]


@dataclass(frozen=True, eq=False)
class Run:
    """The chunks of one task."""

    chunks: Sequence[Chunk]
    sources: Any

    @property
    def rows(self) -> int:
        return sum(chunk.stop - chunk.start for chunk in self.chunks)


class DaskPool:
    def __init__(self, chunks: Sequence[Chunk], width: int) -> None:
        self.chunks, self.size, self.width = chunks, chunks[-1].stop, width

    @property
    def cores(self) -> int:
        return scheduling.cores()

    @cached_property
    def moments(self) -> Moments:
        return self.fold(checked_moments, Moments.merged, "Measuring")

    def fold(self, part: Callable[[Block], T], merge: Callable[[T, T], T], title: str) -> T:
        self._require_ready()
        return self._computed(self._whole_pool(), part, merge, title)

    def take(self, rows: Ints) -> Block:
        if len(rows) == 0:
            return Block(rows, np.empty((0, self.width), np.float32))
        self._require_ready()
        return self._computed(self._touching(rows), partial(_among, rows), _chained, "Reading")

    def stream(self, part: Callable[[Block], T], title: str, most_rows: int = 2**40) -> Iterator[T]:
        """`part` of each block, in row order, with only a few tasks' results held at a time.

        A task takes at most `most_rows`, for a `part` whose result is large.
        """
        self._require_ready()
        shared, window = _once(partial(_listed, part)), 2 * self.cores
        chunks = [piece for chunk in self.chunks for piece in chunk.pieces(most_rows)]
        runs = _runs(chunks, max(len(chunks) * min(_STREAMED_ROWS, most_rows) // self.size, 1))
        with progress(title, self.size) as bar:
            for start in range(0, len(runs), window):
                some = runs[start : start + window]
                for results in scheduling.compute(
                    [self._task(r, shared, operator.add) for r in some]
                ):
                    yield from results
                bar.update(sum(run.rows for run in some))

    def lazy_moments(self) -> Delayed:
        return self._graph(self._grouped(self.chunks), checked_moments, Moments.merged)[0]

    def lazy_take(self, rows: Ints) -> Delayed | Block:
        if len(rows) == 0:
            return self.take(rows)
        return self._graph(self._touching(rows), partial(_among, rows), _chained)[0]

    def lazy_map(self, part: Delayed) -> list[Delayed]:
        """For each chunk, the values that `part` gives its rows."""
        return [self._task(run, part, np.append) for run in _runs(self.chunks, 1)]

    @property
    def _block_rows(self) -> int:
        """A user's chunks may be huge, so tasks work through them in pieces."""
        return default_chunk_rows(2**40, self.width)

    def _require_ready(self) -> None:
        """Called before tasks are made. An array's chunks need no check: they travel with them."""

    def _whole_pool(self) -> list[Run]:
        return self._grouped(self.chunks)

    def _touching(self, rows: Ints) -> list[Run]:
        starts = [chunk.start for chunk in self.chunks]
        touched = np.unique(np.searchsorted(starts, rows, side="right") - 1)
        return self._grouped([self.chunks[index] for index in touched])

    def _grouped(self, chunks: Sequence[Chunk]) -> list[Run]:
        tasks = max(_MOST_TASKS, _TASKS_PER_CORE * self.cores)
        return _runs(chunks, -(-len(chunks) // tasks))

    def _computed(
        self, runs: list[Run], part: Callable[[Block], T], merge: Callable[[T, T], T], title: str
    ) -> T:
        root, leaves = self._graph(runs, part, merge)
        result: T = scheduling.compute_tree(root, leaves, [run.rows for run in runs], title)
        return result

    def _graph(
        self, runs: list[Run], part: Callable[[Block], T], merge: Callable[[T, T], T]
    ) -> tuple[Delayed, list[Delayed]]:
        shared_part, shared_merge = _once(part), _once(merge)
        level = leaves = [self._task(run, shared_part, shared_merge) for run in runs]
        while len(level) > 1:
            starts = range(0, len(level), _FAN_IN)
            level = [delayed(reduce)(shared_merge, level[at : at + _FAN_IN]) for at in starts]
        return level[0], leaves

    def _task(self, run: Run, part: Delayed, merge: Any) -> Delayed:
        starts = [chunk.start for chunk in run.chunks]
        task: Delayed = delayed(_fold_chunks)(part, merge, starts, run.sources, self._block_rows)
        return task


def _runs(chunks: Sequence[Chunk], length: int) -> list[Run]:
    groups = (chunks[at : at + length] for at in range(0, len(chunks), length))
    return [Run(group, [chunk.source for chunk in group]) for group in groups]


def _once(function: Callable[..., Any]) -> Delayed:
    """Puts a function, and the arrays it holds, in the graph once for all tasks."""
    shared: Delayed = delayed(partial(function), name=f"shared-{uuid.uuid4().hex}", traverse=False)
    return shared


def _fold_chunks(
    part: Callable[[Block], T],
    merge: Callable[[T, T], T],
    starts: list[int],
    sources: list[Any],
    block_rows: int,
) -> T:
    def parts() -> Iterator[T]:
        for start, source in zip(starts, sources, strict=True):
            values = source() if callable(source) else source
            for at in range(0, values.shape[0], block_rows):
                yield part(Block.starting_at(start + at, as_floats(values[at : at + block_rows])))

    return reduce(merge, parts())


def _piece(source: Callable[[], Any], start: int, length: int) -> Any:
    return source()[start : start + length]


def _among(rows: Ints, block: Block) -> Block:
    positions = block.positions_of(rows)
    return Block(block.rows[positions], block.features[positions])


def _chained(left: Block, right: Block) -> Block:
    return Block(np.append(left.rows, right.rows), np.vstack([left.features, right.features]))


def _listed(part: Callable[[Block], T], block: Block) -> list[T]:
    return [part(block)]
