"""What strategies and models are given, and what they give back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.costs import Costs
from dask_al.core.memo import Memo
from dask_al.core.moments import Moments
from dask_al.core.pool import Block, Column
from dask_al.core.progress import notes
from dask_al.core.settings import Settings
from dask_al.core.work import Shape, Work


class Frequencies(NamedTuple):
    """Each row's label statistics: the paper's n, and each class's share of it."""

    total: Floats
    shares: Floats


class Neighbourhood(Protocol):
    """A kernel K(x, r) from 0 to 1, with K(x, x) = 1, that says how near two rows are."""

    @property
    def key(self) -> int:
        """Equal only for equal kernels."""

    def sums(self, features: Floats, references: Floats) -> Floats:
        """Σ_r K(x, r) for each row x."""

    def order_free_sums(self, features: Floats, references: Floats) -> Floats:
        """Slower `sums` that add up to the same total however the references are split."""

    def frequencies(self, features: Floats, references: Floats, weights: Floats) -> Frequencies:
        """Eq. 1, with one column of weights for each class."""

    def penaliser(self, features: Floats, references: Floats) -> Floats:
        """Π_r (1 - K(x, r)), but never quite zero."""

    def matrix(self, features: Floats, references: Floats) -> Floats:
        """K(x, r), with a line for each reference."""


@dataclass(frozen=True, eq=False)
class Problem:
    """The labels so far, in row order. `classes` holds positions in `costs.classes`."""

    rows: Ints
    features: Floats
    classes: Ints
    costs: Costs
    neighbourhood: Neighbourhood
    settings: Settings
    moments: Moments  # of the pool
    sample: Block  # of the pool, for a strategy that asks for one; all of a small pool
    memo: Memo

    @property
    def unlabelled(self) -> Block:
        """The sample without the labelled rows."""
        kept = ~np.isin(self.sample.rows, self.rows)
        return Block(self.sample.rows[kept], self.sample.features[kept])

    def note(self, text: str) -> None:
        if not self.memo.quiet:
            notes.warning(text)

    def warn(self, summary: str, detail: str) -> None:
        """A note that a job passes on too, once for each summary."""
        self.memo.warnings.setdefault(summary, detail)
        self.note(f"{summary} {detail}")


FrequencyEstimator = Callable[[Floats], Frequencies]


@dataclass(frozen=True)
class Strategy:
    """`prepare` returns a scorer: a small, picklable function from a block to its rows' worth."""

    summary: str
    prepare: Callable[[Problem], Column]
    density_power: float = 0.0  # the score is the worth times the density to this power
    model: str | None = None  # what the model `auto` means, if the strategy has one of its own
    skips_density: Callable[[Ints], bool] | None = None  # in a round, given the labels' classes
    widening: float = 1.0  # of the default bandwidth, for the density and for batches
    two_classes: bool = False
    draws: bool = False  # a random draw, which needs no model and whose batches are not spread
    uses_costs: bool = True
    samples: bool = False  # whether it needs `Problem.sample`
    work: Callable[[Shape], Work] = lambda shape: Work()  # apart from its model's
    reconstruction: bool = False  # whether its source leaves the method partly to be guessed
