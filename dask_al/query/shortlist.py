"""The fold of an ask, which keeps the top rows of some rankings.

Each block keeps only a little more than its fair part of a ranking. In a sorted pool a few blocks
may hold more of the top than that. Then a second fold goes back to those, so the result never
depends on the chunks.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from dask_al.core.pool import Block, Pool
from dask_al.query.scoring import ChunkScorer
from dask_al.selection.candidates import Candidates
from dask_al.selection.rankings import Ranking, contenders, top_rows, union_of

_SPREAD, _SPARE_ROWS = 6, 8  # standard deviations and rows that a block keeps beyond its fair part

_Sampler = Callable[[Candidates], Candidates]


class _Cut(NamedTuple):
    """The last row that a block kept of a ranking, if it could have kept more."""

    ranking: int
    row: int
    block: int  # its first row


class _Found(NamedTuple):
    kept: Candidates
    sample: list[Candidates]
    cuts: list[_Cut]


def shortlist(
    pool: Pool,
    scorer: ChunkScorer,
    rankings: list[Ranking],
    salt: int,
    sampler: _Sampler | None = None,
) -> tuple[Candidates, list[Candidates]]:
    """The top rows of all rankings, and the rows that `sampler` takes from each block."""
    first = _Fold(scorer, rankings, sampler, salt, pool.size)
    kept, sample, cuts = pool.fold(first.part, first.merge, "Scoring")
    if scorer.label_sums:
        scorer.label_sums.remember()
    tops = [set(kept.rows[ranking.top(kept, salt)].tolist()) for ranking in rankings if cuts]
    if crowded := frozenset(cut.block for cut in cuts if cut.row in tops[cut.ranking]):
        second = replace(first, sampler=None, only=crowded)
        more = pool.fold(second.part, second.merge, "Scoring").kept
        kept = top_rows(more.joined(kept.without(more)), rankings, salt)
    return kept, sample


@dataclass(frozen=True)
class _Fold:
    scorer: ChunkScorer
    rankings: list[Ranking]
    sampler: _Sampler | None
    salt: int
    pool_size: int
    only: frozenset[int] | None = None  # the blocks to go back to, for the whole of each ranking

    def part(self, block: Block) -> _Found:
        start = int(block.rows[0])
        if self.only is not None and start not in self.only:
            return _Found(Candidates.none_of(block, self.scorer.power), [], [])
        parts = [each._replace(size=self._part_of(each.size, block)) for each in self.rankings]
        scorer = self.scorer.for_chunk(block)
        bounded = scorer.bounded(block)
        scored = contenders(scorer, bounded, parts)
        tops = [each.top(scored, self.salt) for each in parts]
        cuts = [
            _Cut(index, int(scored.rows[top[-1]]), start)
            for index, top in enumerate(tops)
            if len(top) == parts[index].size < self.rankings[index].size
        ]
        sample = [self.sampler(bounded)] if self.sampler else []
        return _Found(scored[union_of(tops, len(scored))], sample, cuts)

    def merge(self, left: _Found, right: _Found) -> _Found:
        kept = left.kept.joined(right.kept)
        if len(kept) > 2 * sum(ranking.size for ranking in self.rankings):
            kept = top_rows(kept, self.rankings, self.salt)
        return _Found(kept, left.sample + right.sample, left.cuts + right.cuts)

    def _part_of(self, size: int, block: Block) -> int:
        fair = size * len(block.rows) / self.pool_size
        enough = math.ceil(fair + _SPREAD * math.sqrt(fair)) + _SPARE_ROWS
        return min(size, enough) if self.only is None else size
