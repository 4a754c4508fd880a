"""Turns a situation into a rater, and says what that will take."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dask_al import models
from dask_al.core.arrays import NO_ROWS, Ints
from dask_al.core.hashing import digest, sampled
from dask_al.core.memo import Memo
from dask_al.core.moments import Moments
from dask_al.core.pool import Block, Cache, Column, Pool
from dask_al.core.problem import Neighbourhood, Strategy
from dask_al.core.progress import notes
from dask_al.core.settings import Settings
from dask_al.core.work import Shape
from dask_al.density import estimate
from dask_al.kernels.neighbourhoods import default_bandwidth, kept_neighbourhood
from dask_al.models import choose_model, model_name
from dask_al.models.rbf import default_width
from dask_al.query.forecast import announce_rating, shape_of
from dask_al.query.label_state import LabelState
from dask_al.query.scoring import ChunkScorer
from dask_al.strategies import STRATEGIES, require_able, resolved


@dataclass(frozen=True, eq=False)
class QueryPlan:
    """What rating a pool will take. Its settings are resolved: nothing in them is `auto`."""

    label_state: LabelState
    settings: Settings
    size: int
    width: int
    memo: Memo = field(default_factory=Memo)

    @classmethod
    def of(cls, label_state: LabelState, settings: Settings, pool: Pool) -> "QueryPlan":
        """This checks the settings, and reads no row."""
        settings = resolved(settings, len(label_state.labelled))
        require_able(settings.strategy, label_state.costs)
        return cls(label_state, settings, pool.size, pool.width)

    @property
    def strategy(self) -> Strategy:
        return STRATEGIES[self.settings.strategy]

    @cached_property
    def power(self) -> float:
        if self.settings.density == "none" or self.strategy.draws:
            return 0.0
        if self.settings.density_power is not None:
            return self.settings.density_power
        skips = self.strategy.skips_density
        return 0.0 if skips and skips(self.label_state.classes) else self.strategy.density_power

    @property
    def estimated(self) -> bool:
        return self.power > 0 and not estimate.is_exact(self.size, self.width, self.settings)

    @property
    def rows_needed(self) -> Ints:
        rows = [self.label_state.labelled, self._avoided, self._references, self._sample]
        return np.unique(np.concatenate(rows))

    def chunk_scorer(
        self, known: Block, moments: Moments, cache: Cache | None = None
    ) -> ChunkScorer:
        """`known` holds `rows_needed`."""
        problem = self.label_state.problem(known, moments, self.settings, self.memo, self._sample)
        near = self._neighbourhood(moments)
        density = None
        if self.power:
            density = self.memo.keep("density", lambda: self._density(known, near, cache))
        avoided, taken = known.features_of(self._avoided), self.label_state.taken
        spending = (self.label_state.prices, self.label_state.money, not self.strategy.draws)
        scorer = self.strategy.prepare(problem)
        classes = len(problem.costs.classes)
        return ChunkScorer(scorer, near, taken, avoided, density, self.power, *spending, classes)

    def chunk_scorer_for(self, pool: Pool, cache: Cache | None = None) -> ChunkScorer:
        return self.chunk_scorer(pool.take(self.rows_needed), pool.moments, cache)

    def announce(self, pool: Pool, cache: Cache | None = None) -> None:
        """Says how long slow work will take, and refuses it past the limit."""
        settings = self.settings
        if self.power and not (
            cache and cache.holds(self._density_key(self._neighbourhood(pool.moments)))
        ):
            estimate.announce_density(pool, settings)
        if self.strategy.draws:
            return
        shape = shape_of(self.label_state, pool, len(self._sample))
        model, own = models.work(settings.model, shape), self.strategy.work(shape)
        quicker = ""
        if own.seconds(self.size, self.width) > model.seconds(self.size, self.width):
            quicker = "Lower --set sample" if shape.sample else "Use another strategy"
        announce_rating(model.plus(own), shape, len(self._avoided), pool, settings, quicker)

    def describe(self, moments: Moments) -> None:
        settings, strategy = self.settings, self.strategy
        name = settings.strategy + " (a reconstruction)" * strategy.reconstruction
        parts = [f"Strategy {name}"]
        if not strategy.draws:
            parts.append(f"model {model_name(settings.model)}")
            if settings.neighbourhood == "gaussian" and settings.bandwidth is None:
                wide = choose_model(settings.model).wide
                bandwidth = (default_width if wide else default_bandwidth)(moments)
                parts.append(f"bandwidth {bandwidth:.4g} (from all {self.size:,} rows)")
        if self.power and not self.estimated:
            parts.append("exact density")
        if not strategy.draws and len(self.label_state.labelled) == 0:
            decider = (
                "density"
                if self.power or (strategy.samples and not strategy.uses_costs)
                else "chance"
            )
            parts.append(f"no labels yet, so {decider} decides")
        notes.info(", ".join(parts) + ".")
        if 0 < len(self._sample) < self.size:
            notes.warning(
                f"The strategy sees the pool through a random sample of {len(self._sample):,} of "
                f"its {self.size:,} rows. Change that with --set sample=N."
            )

    def warn_if_estimated(self) -> None:
        if self.estimated:
            notes.warning(
                f"The density in these scores is an estimate from {estimate.SAMPLE_ROWS:,} random "
                "rows, so the top score need not be the row that an ask picks. For exact scores, "
                "pass --density exact."
            )

    def _neighbourhood(self, moments: Moments) -> Neighbourhood:
        return kept_neighbourhood(self.memo, self.settings, moments, self.strategy.widening)

    def _density(self, known: Block, near: Neighbourhood, cache: Cache | None) -> Column:
        rows = self._references
        density = estimate.Density(near, rows, known.features_of(rows), self.size)
        return cache.column(self._density_key(near), density) if cache else density

    def _density_key(self, near: Neighbourhood) -> int:
        return estimate.density_key(near, self.size, self.width, self.settings)

    @property
    def _avoided(self) -> Ints:
        return NO_ROWS if self.strategy.draws else self.label_state.pending

    @cached_property
    def _references(self) -> Ints:
        if self.power == 0:
            return NO_ROWS
        return estimate.reference_rows(self.size, self.width, self.settings)

    @cached_property
    def _sample(self) -> Ints:
        if not self.strategy.samples:
            return NO_ROWS
        return sampled(digest("sample", self.settings.seed), self.size, self.settings.sample)


def announce_comparing(
    labels: int, pending: int, pool: Pool, settings: Settings, classes: int = 2
) -> None:
    """Of predicting the whole pool with a model that is already fitted."""
    shape = Shape(labels, classes, pool.width)
    work = models.work(settings.model, shape)._replace(fit=0)
    announce_rating(work, shape, pending, pool, settings)
