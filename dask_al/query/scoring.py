"""The function that each task applies to its chunk: from a strategy's scorer to scores."""

from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.pool import Block, Column
from dask_al.kernels.neighbourhoods import Neighbourhood
from dask_al.models.probabilities import piece_rows
from dask_al.query.label_state import LabelState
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

    def __call__(self, block: Block) -> Floats:
        return np.concatenate([self._of(piece) for piece in block.pieces(piece_rows(self.classes))])

    def _of(self, piece: Block) -> Floats:
        X = piece.features  # a view of its own, so the user's array stays writeable
        X.flags.writeable = piece.rows.flags.writeable = False
        if not callable(self.scorer):
            raise InputError(f"The scorer() of {self.strategy} must return a function of rows.")
        values = np.asarray(self.scorer(X, piece.rows) if self.uses_rows else self.scorer(X))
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
    density: Column | None
    power: float
    is_draw: bool

    def __call__(self, block: Block) -> Candidates:
        state, utility = self.label_state, self.utilities(block)
        taken = block.positions_of(state.taken)
        utility[taken] = 0  # such a row may well have no finite utility, as at distance zero
        if not np.isfinite(utility).all():
            first = np.isfinite(utility).argmin()
            raise InputError(
                f"The strategy {self.utilities.strategy} gave row {block.rows[first]} the utility "
                f"{utility[first]}. Every utility must be finite, and not NaN."
            )
        if len(self.pending):
            penaliser = self.neighbourhood.penaliser(block.features, self.pending)
            utility = discounted(utility, penaliser)
        if state.prices:
            prices = state.prices(block)
            if not self.is_draw:  # a dearer row must rank lower, whatever its sign
                utility = np.where(utility < 0, utility * prices, utility / prices)
            utility[prices > state.money] = -np.inf
        if state.where:
            utility[~state.where(block)] = -np.inf
        utility[taken] = -np.inf
        density = self.density(block).astype(np.float64) if self.density else np.ones(len(utility))
        return Candidates(block.rows, block.features, utility, density, self.power)

    def scores(self, block: Block) -> Floats:
        """Each row's score, and NaN for a row that cannot be asked for."""
        scored = self(block)
        return np.where(scored.free, scored.scores, np.nan)
