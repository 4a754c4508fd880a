"""A pool whose chunks are read and processed by Dask tasks."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any, TypeVar

import numpy as np
from dask.delayed import Delayed, delayed

from dask_al.clusters.workers import active_client
from dask_al.core.arrays import Ints
from dask_al.core.moments import Moments
from dask_al.core.pool import (
    AS_ARRAY,
    NO_SCRATCH,
    Block,
    View,
    as_floats,
    checked_moments,
    default_chunk_rows,
)
from dask_al.core.progress import progress
from dask_al.engine.graphs import Leaf, TreeReduction, tree_of
from dask_al.engine.scheduling import compute, compute_tree, cores, shared

T = TypeVar("T")
U = TypeVar("U")

# Many tasks balance the load, and few spare the scheduler. A task may take several chunks.
_FEW_TASKS, _MANY_TASKS = 256, 1024
_STREAMED_ROWS = 2**15  # when streaming, smaller chunks share a task


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive rows. `source` is a function that reads them, or a Dask task that yields them."""

    start: int
    stop: int
    source: Callable[[], Any] | Delayed

    def pieces(self, length: int) -> list["Chunk"]:
        """Splits this chunk into chunks of at most `length` rows."""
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
class ChunkGroup:
    """The chunks that one task processes. `sources` lists their sources, or is a future of them."""

    chunks: Sequence[Chunk]
    sources: Any

    @property
    def rows(self) -> int:
        return sum(chunk.stop - chunk.start for chunk in self.chunks)

    @property
    def starts(self) -> list[int]:
        return [chunk.start for chunk in self.chunks]


class ChunkedPool:
    """A `Pool` that computes on Dask's current scheduler."""

    def __init__(self, chunks: Sequence[Chunk], width: int) -> None:
        self.chunks = chunks
        self.size = chunks[-1].stop
        self.measured_rows = self.size
        self.width = width
        self.views: tuple[View, ...] = (AS_ARRAY,)
        self.scratch = NO_SCRATCH

    @property
    def cores(self) -> int:
        return cores()

    @cached_property
    def moments(self) -> Moments:
        return self.fold(checked_moments, Moments.merged, "Measuring")

    def fold(self, part: Callable[[Block], T], merge: Callable[[T, T], T], title: str) -> T:
        self._require_ready()
        result: T = compute_tree(self._tree(self._whole_pool(), part, merge), title)
        return result

    def take(self, rows: Ints) -> Block:
        if len(rows) == 0:
            return Block(rows, np.empty((0, self.width), np.float32))
        self._require_ready()
        block: Block = compute_tree(self._tree_taking(rows), "Reading")
        return block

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
        self._require_ready()
        listing, finishing = shared(partial(_in_list, part)), shared(finish)
        window = 2 * self.cores
        chunks = [piece for chunk in self.chunks for piece in chunk.pieces(most_rows)]
        groups = _groups(chunks, max(len(chunks) * min(_STREAMED_ROWS, most_rows) // self.size, 1))
        with progress(title, self.size) as bar:
            for start in range(0, len(groups), window):
                some = groups[start : start + window]
                tasks = [self._task(group, listing, operator.add) for group in some]
                yield from compute([delayed(_finished)(finishing, task) for task in tasks])
                bar.update(sum(group.rows for group in some))

    def lazy_moments(self) -> Delayed:
        return self._tree(self._grouped(self.chunks), checked_moments, Moments.merged).as_delayed()

    def lazy_take(self, rows: Ints) -> Delayed | Block:
        return self._tree_taking(rows).as_delayed() if len(rows) else self.take(rows)

    def lazy_map(self, part: Delayed) -> list[Delayed]:
        """A task for each chunk, which gives the values of `part` for that chunk's rows."""
        return [self._task(group, part, np.append) for group in _groups(self.chunks, 1)]

    @property
    def _block_rows(self) -> int:
        """The most rows that a task processes at once, since a user's chunks may be huge."""
        return default_chunk_rows(2**40, self.width)

    def _require_ready(self) -> None:
        """A hook to check, before tasks are made, that the workers can read the chunks."""

    def _whole_pool(self) -> list[ChunkGroup]:
        return self._grouped(self.chunks)

    def _tree_taking(self, rows: Ints) -> TreeReduction:
        starts = [chunk.start for chunk in self.chunks]
        touched = np.unique(np.searchsorted(starts, rows, side="right") - 1)
        groups = self._grouped([self.chunks[index] for index in touched])
        return self._tree(groups, partial(_select, rows), _concatenate)

    def _grouped(self, chunks: Sequence[Chunk]) -> list[ChunkGroup]:
        cores = self.cores
        tasks = max(min(8 * cores, _MANY_TASKS), 2 * cores, _FEW_TASKS)
        return _groups(chunks, -(-len(chunks) // tasks))

    def _tree(
        self, groups: list[ChunkGroup], part: Callable[[Block], T], merge: Callable[[T, T], T]
    ) -> TreeReduction:
        """A tree reduction with a leaf for each group."""
        leaves = [Leaf(g.rows, (g.starts, self._block_rows), g.sources) for g in groups]
        return tree_of(_fold_chunks, part, merge, leaves, active_client() is not None)

    def _task(self, group: ChunkGroup, part: Delayed, merge: Any) -> Delayed:
        arguments = group.sources, group.starts, self._block_rows
        task: Delayed = delayed(_fold_chunks)(part, merge, *arguments)
        return task


def _groups(chunks: Sequence[Chunk], length: int) -> list[ChunkGroup]:
    groups = (chunks[at : at + length] for at in range(0, len(chunks), length))
    return [ChunkGroup(group, [chunk.source for chunk in group]) for group in groups]


def _fold_chunks(
    part: Callable[[Block], T],
    merge: Callable[[T, T], T],
    sources: list[Any],
    starts: list[int],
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


def _select(rows: Ints, block: Block) -> Block:
    positions = block.positions_of(rows)
    return Block(block.rows[positions], block.features[positions])


def _concatenate(left: Block, right: Block) -> Block:
    return Block(np.append(left.rows, right.rows), np.vstack([left.features, right.features]))


def _in_list(part: Callable[[Block], T], block: Block) -> list[T]:
    return [part(block)]


def _finished(finish: Callable[[list[T]], U], parts: list[T]) -> U:
    return finish(parts)
