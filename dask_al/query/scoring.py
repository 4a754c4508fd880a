"""A rater is the function that each task applies to its chunk."""

from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.pool import Block, Column
from dask_al.core.problem import Neighbourhood
from dask_al.models.classifier import piece_rows
from dask_al.selection.batch import discounted
from dask_al.selection.candidates import Candidates


@dataclass(frozen=True, eq=False)
class ChunkScorer:
    scorer: Column
    neighbourhood: Neighbourhood
    taken: Ints
    pending: Floats
    density: Column | None
    power: float
    prices: Column | None = None
    money: float = np.inf
    weighs_prices: bool = True
    classes: int = 2

    def __call__(self, block: Block) -> Candidates:
        pieces = block.pieces(piece_rows(self.classes))
        utility = np.concatenate([self.scorer(piece) for piece in pieces])
        if len(self.pending):
            utility = discounted(
                utility, self.neighbourhood.penaliser(block.features, self.pending)
            )
        if self.prices:
            prices = self.prices(block)
            if self.weighs_prices:  # a dearer row must rank lower, whatever its sign
                utility = np.where(utility < 0, utility * prices, utility / prices)
            utility[prices > self.money] = -np.inf
        utility[block.positions_of(self.taken)] = -np.inf
        density = self.density(block).astype(np.float64) if self.density else np.ones(len(utility))
        return Candidates(block.rows, block.features, utility, density, self.power)

    def scores(self, block: Block) -> Floats:
        """NaN for a row that cannot be asked for."""
        rated = self(block)
        return np.where(rated.free, rated.scores, np.nan)
