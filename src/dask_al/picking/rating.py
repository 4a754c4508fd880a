"""Turns a situation into a rater: the function that each task applies to its chunk."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.moments import Moments
from dask_al.core.pool import Block, Cache, Column, Pool
from dask_al.core.problem import Neighbourhood, Strategy
from dask_al.core.progress import notes
from dask_al.core.settings import Settings
from dask_al.density import estimate
from dask_al.models import announce_comparing, model_name
from dask_al.neighbourhoods import choose_neighbourhood, default_bandwidth
from dask_al.picking.situation import Situation
from dask_al.selection.batch import discounted
from dask_al.selection.candidates import Candidates
from dask_al.strategies import choose_strategy, strategy_name

_PIECE_ROWS = 2**14  # a scorer's temporary arrays then stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Rater:
    scorer: Column
    neighbourhood: Neighbourhood
    taken: Ints
    pending: Floats
    density: Column | None
    power: float

    def __call__(self, block: Block) -> Candidates:
        worth = np.concatenate([self.scorer(piece) for piece in block.pieces(_PIECE_ROWS)])
        if len(self.pending):
            worth = discounted(worth, self.neighbourhood.clearance(block.features, self.pending))
        worth[block.positions_of(self.taken)] = -np.inf
        density = self.density(block).astype(np.float64) if self.density else np.ones(len(worth))
        return Candidates(block.rows, block.features, worth, density, self.power)

    def scores(self, block: Block) -> Floats:
        """NaN for a row that cannot be asked for."""
        rated = self(block)
        return np.where(rated.free, rated.scores, np.nan)


@dataclass(frozen=True, eq=False)
class Plan:
    """What rating a pool will take. Making a plan checks the settings and reads no row."""

    situation: Situation
    settings: Settings
    size: int
    width: int

    def __post_init__(self) -> None:
        model_name(self.settings.model)
        choose_strategy(self.settings.strategy, self.situation.costs)

    @property
    def strategy(self) -> Strategy:
        return choose_strategy(self.settings.strategy, self.situation.costs)

    @property
    def power(self) -> float:
        return 0.0 if self.settings.density == "none" else self.strategy.density_power

    @property
    def estimated(self) -> bool:
        return self.power > 0 and not estimate.is_exact(self.size, self.width, self.settings)

    @property
    def rows_needed(self) -> Ints:
        rows = [self.situation.labelled, self._avoided, self._references]
        return np.unique(np.concatenate(rows))

    def announce(self, pool: Pool, cache: Cache | None = None) -> None:
        if self.power and not (cache and cache.holds(self._density_key(pool))):
            estimate.announce_density(pool, self.settings)
        if self.strategy.spreads:
            announce_comparing(
                len(self.situation.labelled), len(self._avoided), pool, self.settings
            )

    def warn_if_estimated(self) -> None:
        if self.estimated:
            notes.warning(
                f"The density in these scores is an estimate from {estimate.SAMPLE_ROWS:,} random "
                "rows, so the top score need not be the row that an ask picks. For exact scores, "
                "pass --density exact."
            )

    def rater(self, known: Block, moments: Moments) -> Rater:
        """`known` holds `rows_needed`."""
        problem = self.situation.problem(known, moments, self.settings)
        neighbourhood, rows = problem.neighbourhood, self._references
        density = estimate.Density(neighbourhood, rows, known.features_of(rows), self.size)
        return Rater(
            self.strategy.prepare(problem),
            neighbourhood,
            self.situation.taken,
            known.features_of(self._avoided),
            density if self.power else None,
            self.power,
        )

    def rater_for(self, pool: Pool, cache: Cache | None = None) -> Rater:
        self.announce(pool, cache)
        rater = self.rater(pool.take(self.rows_needed), pool.moments)
        notes.info(self._description(pool.moments))
        if cache and rater.density:
            return replace(rater, density=cache.column(self._density_key(pool), rater.density))
        return rater

    def _density_key(self, pool: Pool) -> int:
        neighbourhood = choose_neighbourhood(self.settings, pool.moments)
        return estimate.density_key(neighbourhood, self.size, self.width, self.settings)

    @property
    def _avoided(self) -> Ints:
        return self.situation.pending[: None if self.strategy.spreads else 0]

    @cached_property
    def _references(self) -> Ints:
        if self.power == 0:
            return np.empty(0, np.int64)
        return estimate.reference_rows(self.size, self.width, self.settings)

    def _description(self, moments: Moments) -> str:
        settings = self.settings
        parts = [f"Strategy {strategy_name(settings.strategy)}"]
        if self.strategy.spreads:
            parts.append(f"model {model_name(settings.model)}")
            if settings.neighbourhood == "gaussian" and settings.bandwidth is None:
                parts.append(
                    f"bandwidth {default_bandwidth(moments):.4g} (from all {self.size:,} rows)"
                )
        if self.power and not self.estimated:
            parts.append("exact density")
        if self.strategy.spreads and len(self.situation.labelled) == 0:
            parts.append(f"no labels yet, so {'density' if self.power else 'chance'} decides")
        return ", ".join(parts) + "."
