"""The function that each task applies to its chunk: from a strategy's scorer to scores."""

from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.pool import Block, RowFunction
from dask_al.core.row_costs import CostReader, matrix_rows, read_once
from dask_al.kernels.neighbourhoods import Neighbourhood
from dask_al.models.probabilities import piece_rows
from dask_al.query.label_state import LabelState
from dask_al.query.label_sums import LabelSums
from dask_al.selection.batch import discounted
from dask_al.selection.candidates import Candidates
from dask_al.strategies.base import Scorer


@dataclass(frozen=True, eq=False)
class Utilities:
    """Calls a strategy's scorer on a few rows at a time, and checks the form of its results."""

    scorer: Scorer
    strategy: str
    uses_rows: bool
    classes: int
    row_costs: CostReader | None = None  # if there are such costs, and the scorer takes them

    def __call__(self, block: Block) -> Floats:
        if self.row_costs is None:
            pieces = block.pieces(piece_rows(self.classes))
            return np.concatenate([self._of(p, [p.rows] if self.uses_rows else []) for p in pieces])
        own = self.row_costs(block)
        step = min(piece_rows(self.classes), matrix_rows(own.costs))
        starts = zip(count(0, step), block.pieces(step))
        return np.concatenate([self._of(piece, [own[at : at + step]]) for at, piece in starts])

    def _of(self, piece: Block, further: list[Any]) -> Floats:
        X = piece.features  # a view of its own, so the user's array stays writeable
        X.flags.writeable = piece.rows.flags.writeable = False
        if not callable(self.scorer):
            raise InputError(f"The scorer() of {self.strategy} must return a function of rows.")
        values = np.asarray(self.scorer(X, *further))
        if values.shape != (len(X),) or values.dtype.kind not in "fiub":
            raise InputError(
                f"The strategy {self.strategy} must give one number for each row. For {len(X):,} "
                f"rows it gave {values.dtype} of shape {values.shape}."
            )
        return values.astype(np.float64, copy=False)


@dataclass(frozen=True, eq=False)
class ChunkScorer:
    """Gives a chunk's rows their utilities, weighed by pending rows and prices, and densities."""

    utilities: Utilities
    label_state: LabelState
    neighbourhood: Neighbourhood
    pending: Floats
    density: RowFunction | None
    power: float
    is_draw: bool
    is_sampled: bool  # whether the density is an estimate from a random sample
    label_sums: LabelSums | None  # if the strategy has a bound

    def __call__(self, block: Block) -> Candidates:
        utility = self.utilities(block)
        # A taken row may have no finite utility, as at distance zero from its own label.
        utility[block.positions_of(self.label_state.taken)] = 0
        return self._of_chunk(block, self._weighed(block, utility))

    def for_chunk(self, chunk: Block) -> "ChunkScorer":
        """The scorer of a chunk's rows, which reads their costs only once."""
        if self.utilities.row_costs is None:
            return self
        known = read_once(self.utilities.row_costs, chunk)
        return replace(self, utilities=replace(self.utilities, row_costs=known))

    @property
    def has_bound(self) -> bool:
        return self.label_sums is not None

    def bounded(self, block: Block) -> Candidates:
        if self.label_sums is None:
            return self(block)
        # A bound is not negative, so pending rows could only lower it.
        own = self.utilities.row_costs(block) if self.utilities.row_costs else None
        return self._of_chunk(block, self._priced(block, self.label_sums.bounds(block, own)))

    def exact(self, bounded: Candidates) -> Candidates:
        if self.label_sums is None or not (free := bounded.free).any():
            return bounded
        some, utility = bounded if free.all() else bounded[free], bounded.utility.copy()
        block = Block(some.rows, some.features)
        utility[free] = self._weighed(block, self.utilities(block))
        return replace(bounded, utility=utility)

    def scores(self, block: Block) -> Floats:
        """Each row's score, and NaN for a row that cannot be asked for."""
        scored = self(block)
        return np.where(scored.free, scored.scores, np.nan)

    def _weighed(self, block: Block, utility: Floats) -> Floats:
        if not np.isfinite(utility).all():
            first = np.isfinite(utility).argmin()
            raise InputError(
                f"The strategy {self.utilities.strategy} gave row {block.rows[first]} the utility "
                f"{utility[first]}. Every utility must be finite, and not NaN."
            )
        if len(self.pending):
            penaliser = self.neighbourhood.penaliser(block.features, self.pending)
            utility = discounted(utility, penaliser)
        return self._priced(block, utility)

    def _priced(self, block: Block, utility: Floats) -> Floats:
        if (state := self.label_state).prices:
            prices = state.prices(block)
            if not self.is_draw:  # a dearer row must rank lower, whatever its sign
                utility = np.where(utility < 0, utility * prices, utility / prices)
            utility[prices > state.money] = -np.inf
        return utility

    def _of_chunk(self, block: Block, utility: Floats) -> Candidates:
        if self.label_state.where:
            utility[~self.label_state.where(block)] = -np.inf
        utility[block.positions_of(self.label_state.taken)] = -np.inf
        density = self.density(block).astype(np.float64) if self.density else np.ones(len(utility))
        return Candidates(block.rows, block.features, utility, density, self.power)
