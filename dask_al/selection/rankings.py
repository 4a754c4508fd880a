"""Finds the top rows by some keys. Upper bounds spare it from scoring most of the rows."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.pool import Block
from dask_al.kernels.neighbourhoods import Neighbourhood
from dask_al.selection.candidates import Candidates

_FIRST_ROWS, _GROWTH = 256, 4  # of the rounds in which rows are scored


class Ranking(NamedTuple):
    """The `size` rows with the highest keys. A row's key must not fall if its utility rises."""

    key: Callable[[Candidates], Floats]
    size: int

    def top(self, candidates: Candidates, salt: int) -> Ints:
        """Their positions, best first."""
        return candidates.top(self.key(candidates), self.size, salt)


class BlockScorer(Protocol):
    """Scores rows in two steps, of which the first is cheap."""

    @property
    def neighbourhood(self) -> Neighbourhood:
        """The kernel of the density."""

    @property
    def is_sampled(self) -> bool:
        """Whether the densities are estimates from a random sample, and so have bounds."""

    @property
    def has_bound(self) -> bool:
        """Without one, the first step gives the exact utilities."""

    def for_chunk(self, chunk: Block) -> "BlockScorer":
        """The scorer of one chunk's rows, which may prepare what both steps need."""

    def bounded(self, block: Block) -> Candidates:
        """A whole chunk's rows, with upper bounds in place of their utilities."""

    def exact(self, bounded: Candidates) -> Candidates:
        """Some of those rows, in their order, with their utilities."""


def by_score(candidates: Candidates) -> Floats:
    return candidates.scores


def union_of(tops: list[Ints], size: int) -> Ints:
    kept = np.zeros(size, bool)
    for top in tops:
        kept[top] = True
    return np.flatnonzero(kept)


def top_rows(candidates: Candidates, rankings: list[Ranking], salt: int) -> Candidates:
    """The rows that are at the top of any ranking, in their order."""
    return candidates[union_of([each.top(candidates, salt) for each in rankings], len(candidates))]


def contenders(scorer: BlockScorer, bounded: Candidates, rankings: list[Ranking]) -> Candidates:
    """Exactly scored rows that include the top of every ranking, by branch and bound.

    Rows are scored in the order of their bounds, until no other row's bound reaches the top.
    """
    if not scorer.has_bound:
        return bounded
    scored, is_waiting = bounded[:0], bounded.free
    for ranking in rankings:
        keys, step = ranking.key(bounded), _FIRST_ROWS + 2 * ranking.size
        waiting = np.flatnonzero(is_waiting & (keys >= _lowest_top_key(scored, ranking)))
        while len(waiting):
            own = keys[waiting]
            rows = waiting[own >= np.partition(own, -step)[-step]] if step < len(own) else waiting
            scored, is_waiting[rows] = scored.joined(scorer.exact(bounded[rows])), False
            waiting = waiting[np.flatnonzero(own >= _lowest_top_key(scored, ranking))]
            waiting, step = waiting[is_waiting[waiting]], _GROWTH * step
    return scored


def _lowest_top_key(scored: Candidates, ranking: Ranking) -> float:
    if len(scored) < ranking.size:
        return -np.inf
    return float(np.partition(ranking.key(scored), -ranking.size)[-ranking.size])
