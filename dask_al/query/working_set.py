"""The shortlist of a full pass, from which the next asks choose without reading the pool."""

from dataclasses import dataclass, field, replace

import numpy as np

from dask_al.core.arrays import Ints
from dask_al.core.pool import Block, Pool
from dask_al.query.scoring import ChunkScorer
from dask_al.selection.candidates import Candidates
from dask_al.strategies.base import Strategy

HALF = 2500  # rows of a working set are the best ones, and as many are drawn by score


@dataclass(eq=False)
class WorkingSets:
    """The sorted rows for each share of an ask, by its strategy. A full pass adds its own.

    All of them meet the `condition` already.
    """

    rows: dict[str, Ints]
    condition: object = None
    has_changed: bool = field(default=False, init=False)

    def of(self, strategy: Strategy) -> Ints | None:
        return self.rows.get(_name(strategy))

    def scored(self, pool: Pool, strategy: Strategy, scorer: ChunkScorer) -> Candidates | None:
        """The strategy's set with today's scores, if it has one."""
        if (rows := self.of(strategy)) is None:
            return None
        block = _cached(pool, _name(strategy), rows)
        if block is None:
            _cache(pool, _name(strategy), block := pool.take(rows))
        if scorer.label_state.where is self.condition:  # which would read the whole table
            scorer = replace(scorer, label_state=replace(scorer.label_state, where=None))
        return scorer(block)

    def renew(self, pool: Pool, strategy: Strategy, kept: Candidates) -> None:
        if len(kept):
            kept = kept[np.argsort(kept.rows)]
            self.rows[_name(strategy)], self.has_changed = kept.rows, True
            _cache(pool, _name(strategy), Block(kept.rows, kept.features))


def _name(strategy: Strategy) -> str:
    return type(strategy).__name__.lower()


def _cached(pool: Pool, name: str, rows: Ints) -> Block | None:
    body, numbers = pool.cache.load(f"working-set-{name}"), rows.astype("<i8").view(np.uint8)
    if body is None or len(body) != len(rows) * (8 + 4 * pool.width):
        return None
    features = body[len(numbers) :].view("<f4").reshape(len(rows), -1)
    return Block(rows, features) if np.array_equal(body[: len(numbers)], numbers) else None


def _cache(pool: Pool, name: str, block: Block) -> None:
    parts = block.rows.astype("<i8"), block.features.astype("<f4").ravel()
    pool.cache.store(f"working-set-{name}", *(part.view(np.uint8) for part in parts))
