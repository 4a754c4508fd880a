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
class Rater:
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
        worth = np.concatenate([self.scorer(piece) for piece in pieces])
        if len(self.pending):
            worth = discounted(worth, self.neighbourhood.clearance(block.features, self.pending))
        if self.prices:
            prices = self.prices(block)
            if self.weighs_prices:  # a dearer row must rank lower, whatever its sign
                worth = np.where(worth < 0, worth * prices, worth / prices)
            worth[prices > self.money] = -np.inf
        worth[block.positions_of(self.taken)] = -np.inf
        density = self.density(block).astype(np.float64) if self.density else np.ones(len(worth))
        return Candidates(block.rows, block.features, worth, density, self.power)

    def scores(self, block: Block) -> Floats:
        """NaN for a row that cannot be asked for."""
        rated = self(block)
        return np.where(rated.free, rated.scores, np.nan)
