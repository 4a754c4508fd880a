"""Prepares the scoring of a pool, and says what that will take."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from dask_al.core.arrays import NO_ROWS, Ints
from dask_al.core.cache import NO_CACHE, Cache
from dask_al.core.errors import listed
from dask_al.core.hashing import digest, sampled
from dask_al.core.method import is_built_in
from dask_al.core.moments import Moments
from dask_al.core.pool import Block, Pool, RowFunction, View
from dask_al.core.progress import notes
from dask_al.core.settings import Settings
from dask_al.density.estimate import SAMPLE_ROWS, DensityPlan
from dask_al.kernels.neighbourhoods import (
    Neighbourhood,
    choose_neighbourhood,
    default_bandwidth,
    rbf_width,
)
from dask_al.models.pool_context import PoolContext
from dask_al.query.forecast import announce_fits, announce_scoring, model_work, shape_of
from dask_al.query.label_state import LabelState
from dask_al.query.label_sums import LabelSums, unsummed_labels
from dask_al.query.learner import Learner
from dask_al.query.pool_context import context_from, transform_rows, with_votes
from dask_al.query.scoring import ChunkScorer, Utilities
from dask_al.query.search import scoring_learner, warn_of_guidance
from dask_al.query.working_set import WorkingSets
from dask_al.strategies.base import (
    BuiltInStrategy,
    Strategy,
    built_in_options,
    has_batch_rule,
    indifferent,
)
from dask_al.strategies.context import Fitter, QueryContext, fit_anew
from dask_al.strategies.search import Likeliest

FEWEST_BOUNDED_ROWS = 100_000  # on a smaller pool, scoring every row is as fast


@dataclass(eq=False)
class _Reused:
    """What does not depend on the labels, once it has been computed."""

    pool: PoolContext | None = None
    sample: Block | None = None
    densities: dict[int, tuple[RowFunction, bool]] = field(default_factory=dict)  # by the kernel


@dataclass(eq=False)
class QueryPlan:
    """One round's query on a pool. It holds none of the pool's chunks, so a task can carry it.

    A copy with another `label_state` is the plan of a later round, and one with another `learner`
    is that of a share of the rows. All copies have the same `_reused`.
    """

    label_state: LabelState
    learner: Learner
    size: int
    density: DensityPlan
    views: tuple[View, ...]
    cache: Cache
    warnings: dict[str, str] | None = None  # as in `PoolContext`
    fitter: Fitter = fit_anew
    working: WorkingSets | None = None  # unless every ask makes a full pass
    _reused: _Reused = field(default_factory=_Reused)
    context: QueryContext = field(init=False)  # set by `chunk_scorer`

    @classmethod
    def of(cls, label_state: LabelState, settings: Settings, pool: Pool) -> "QueryPlan":
        """The plan for the methods that the settings name. It checks them, and reads no row."""
        learner = Learner.of(settings)
        learner.warn_of_unused(settings.given)
        learner.require_able(label_state.costs)
        warn_of_guidance(label_state, learner)
        return cls.for_learner(label_state, learner, pool)

    @classmethod
    def for_learner(
        cls, state: LabelState, learner: Learner, pool: Pool, warnings: dict[str, str] | None = None
    ) -> "QueryPlan":
        density = DensityPlan(pool.size, pool.measured_rows, pool.width, learner.settings)
        return cls(state, learner, pool.size, density, pool.views, pool.cache, warnings)

    def for_scores(self) -> "QueryPlan":
        """The plan whose scores rank the pool."""
        return replace(self, learner=scoring_learner(self.label_state, self.learner))

    @property
    def settings(self) -> Settings:
        return self.learner.settings

    @cached_property
    def power(self) -> float:
        """The power of the density in a score."""
        if self.settings.density == "none" or self.learner.strategy.is_draw:
            return 0.0
        if self.settings.density_power is not None:
            return self.settings.density_power
        is_skipped = self._options.skips_density(self.label_state.classes)
        return 0.0 if is_skipped else self.learner.strategy.density_power

    @property
    def estimated(self) -> bool:
        """Whether the scores hold a density that is only estimated."""
        return self.power > 0 and not self.density.is_exact

    @property
    def races(self) -> bool:
        if has_batch_rule(self.learner.strategy):
            return False
        return self.estimated and (self._options.races or self.learner.wants_proof)

    @property
    def can_start(self) -> bool:
        return len(self.label_state.labelled) >= self.learner.strategy.min_labels

    @property
    def rows_needed(self) -> Ints:
        state = self.label_state
        rows = [state.labelled, state.pending, self._sample_rows]
        rows.append(transform_rows(self.learner, state, self.density.measured))
        if self.power:
            rows.append(self.density.rows_needed)
        return np.unique(np.concatenate(rows))

    def chunk_scorer(self, known: Block, moments: Moments) -> ChunkScorer:
        """Runs the strategy. `known` holds at least the `rows_needed`."""
        state, strategy = self.label_state, self.learner.strategy
        reused = self._reused
        if reused.pool is None:
            given = (moments, self.learner, state, self.warnings, self.views)
            reused.pool = context_from(known.features_of, *given)
        if reused.sample is None or len(reused.sample.rows) != len(self._sample_rows):
            reused.sample = Block(self._sample_rows, known.features_of(self._sample_rows))
            reused.sample.features.flags.writeable = False  # later rounds share it
        self.context = QueryContext(
            X=known.features_of(state.labelled),
            y=state.classes.copy(),
            rows=state.labelled.copy(),
            costs=state.two_or_more.matrix.copy(),
            pending=known.features_of(state.pending),
            pool=with_votes(reused.pool, state),
            _model=self.learner.model,
            _sample=reused.sample,
            _fitter=self.fitter,
        )
        scorer = strategy.scorer(self.context) if self.can_start else indifferent
        own_costs = state.row_costs if self._takes_row_costs else None
        classes = len(self.context.costs)
        utilities = Utilities(scorer, str(strategy), strategy.uses_rows, classes, own_costs)
        if len(state.labelled) and not is_built_in(strategy):
            # A scorer that first uses `context.model` when called must not fit it in every task.
            utilities(Block(state.labelled[:1], self.context.X[:1]))
        near = self._options.neighbourhood(self.context.pool)
        density, is_sampled = None, False
        if self.power:
            if near.key not in reused.densities:
                reused.densities[near.key] = self.density.function(known, near, self.cache)
            density, is_sampled = reused.densities[near.key]
        return ChunkScorer(
            utilities,
            state,
            near,
            known.features_of(self._avoided),
            density,
            self.power,
            strategy.is_draw,
            is_sampled,
            self._label_sums(near),
        )

    def chunk_scorer_for(self, pool: Pool) -> ChunkScorer:
        return self.chunk_scorer(pool.take(self.rows_needed), pool.moments)

    def announce(self, pool: Pool, *, scores_all: bool = False) -> None:
        """Says how long slow work will take, and refuses it past the limit."""
        if self.working and (rows := self.working.of(self.learner.strategy)) is not None:
            announce_fits([shape_of(self.label_state, pool)], len(rows), self.learner)
            return
        if self.power and not self._is_density_cached(pool):
            self.density.announce(pool)
        if self.learner.strategy.is_draw:
            return
        shape = shape_of(self.label_state, pool, len(self._sample_rows))
        if not scores_all:
            shape = shape._replace(labels=self._labels_to_compare(pool))
        model, own = model_work(self.learner, shape), self.learner.strategy.work(shape)
        remedy = ""
        if own.seconds(self.size, pool.width) > model.seconds(self.size, pool.width):
            remedy = "Lower --set sample" if shape.sample else "Use another strategy"
        announce_scoring(model.plus(own), shape, len(self._avoided), pool, self.learner, remedy)

    def describe(self, moments: Moments) -> None:
        """Logs the strategy, the model and the bandwidth that this query uses."""
        labels, settings = len(self.label_state.labelled), self.settings
        strategy, model = self.learner.strategy, self.learner.for_labels(labels).model
        if isinstance(strategy, Likeliest):
            notes.info(
                f"Ranking the rows by their chance of {strategy.label!r}, by the model {model}."
            )
            return
        remark = " (a reconstruction)" if self._options.reconstruction else ""
        parts = [f"Strategy {strategy}{remark}"]
        if not strategy.is_draw:
            parts.append(f"model {model}")
            if settings.neighbourhood == "gaussian" and settings.bandwidth is None:
                parts.append(self._bandwidths(moments))
        if self.power and not self.estimated:
            parts.append("exact density")
        if self._options.skips_density(self.label_state.classes):
            parts.append("all labels have one class, so it searches far from them")
        if not strategy.is_draw and labels == 0:
            sees_pool = strategy.uses_sample or type(strategy).scorer is Strategy.scorer
            by_sample = sees_pool and not strategy.uses_costs and not strategy.min_labels
            decider = "density" if self.power or by_sample else "chance"
            parts.append(f"no labels yet, so {decider} decides")
        notes.info(", ".join(parts) + ".")
        if (
            (costs := self.label_state.costs).formulas
            and strategy.uses_costs
            and not self._takes_row_costs
        ):
            notes.warning(
                f"The strategy {strategy} cannot use each row's own cost, so it takes their means: "
                f"{costs.matrix.tolist()}, by truth and prediction in the order "
                f"{listed(costs.classes)}."
            )

    def warn_of_scores(self) -> None:
        """Says why the top score need not be the row that an ask picks."""
        if type(strategy := self.learner.strategy).scorer is Strategy.scorer:
            notes.warning(f"{strategy} chooses whole batches, and gives all rows the same score.")
        if self.estimated:
            rows = max(len(self.density.mixture_rows), SAMPLE_ROWS)
            notes.warning(
                f"The density in these scores is an estimate from {rows:,} random "
                "rows, so the top score need not be the row that an ask picks. For exact scores, "
                "pass --density exact."
            )

    def _bandwidths(self, moments: Moments) -> str:
        model = self.learner.for_labels(len(self.label_state.labelled)).model
        own = (rbf_width if model.uses_rbf_kernel else default_bandwidth)(moments)
        near = self._options.bandwidth_factor * default_bandwidth(moments)
        other = "" if near == own else f"; {near:.4g} for the density and batches"
        which = "the first" if self.density.measured < self.size else "all"
        return f"bandwidth {own:.4g} (from {which} {self.density.measured:,} rows{other})"

    def _is_density_cached(self, pool: Pool) -> bool:
        if self.cache is NO_CACHE:  # such a pool would read all its rows for the moments
            return False
        return self.cache.has_every_chunk(self.density.key(self._neighbourhood(pool)))

    def _labels_to_compare(self, pool: Pool) -> int:
        """The labels that an ask must compare every row with. Stored sums may hold most of them."""
        state = self.label_state
        is_summed = self._options.follows_from_sums(self.learner.model, self.settings)
        if self.cache is NO_CACHE or not (is_summed and is_built_in(self.learner.strategy)):
            return len(state.labelled)
        classes, near = len(state.two_or_more.classes), self._neighbourhood(pool)
        return unsummed_labels(state.labelled, state.classes, classes, near, self.cache)

    def _neighbourhood(self, pool: Pool) -> Neighbourhood:
        return choose_neighbourhood(self.settings, pool.moments, self._options.bandwidth_factor)

    def _label_sums(self, near: Neighbourhood) -> LabelSums | None:
        """What the strategy's bound needs, if it has one. A user's subclass may score otherwise."""
        is_worthwhile = self.size >= FEWEST_BOUNDED_ROWS and len(self.context.y) > 0
        if not (is_worthwhile and is_built_in(self.learner.strategy)):
            return None
        bound = self._options.bound(self.context)
        return LabelSums.of(bound, self.context, near, self.cache) if bound else None

    @property
    def _takes_row_costs(self) -> bool:
        """A user's subclass may have a scorer that does not."""
        return is_built_in(self.learner.strategy) and self._options.takes_row_costs

    @property
    def _options(self) -> BuiltInStrategy:
        return built_in_options(self.learner.strategy)

    @property
    def _avoided(self) -> Ints:
        return self.label_state.pending if self.learner.spreads else NO_ROWS

    @cached_property
    def _sample_rows(self) -> Ints:
        if not self.learner.strategy.uses_sample:
            return NO_ROWS
        return sampled(digest("sample", self.settings.seed), self.size, self.settings.sample)
