"""Where the labelling of a pool stands."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dask_al.core.arrays import NO_ROWS, Ints, Mask
from dask_al.core.costs import Costs
from dask_al.core.pool import Block, RowFunction


@dataclass(frozen=True, eq=False)
class LabelState:
    """The labelled, pending and skipped rows, the costs of errors, and the prices of labels.

    Row numbers are sorted, so the order in which answers arrived cannot change a score.
    """

    labelled: Ints
    classes: Ints
    costs: Costs
    pending: Ints = field(default_factory=NO_ROWS.copy)
    skipped: Ints = field(default_factory=NO_ROWS.copy)
    prices: RowFunction | None = None  # of the rows' labels, where they are not all 1
    money: float = math.inf  # that is left for labels
    where: Callable[[Block], Mask] | None = None  # which rows may be asked for, if not all

    @classmethod
    def of(cls, labels: Mapping[int, str], costs: Costs | None) -> "LabelState":
        """Without costs, all errors cost the same and the classes are those labelled."""
        costs = costs or Costs.equal(labels.values())
        position = {name: index for index, name in enumerate(costs.classes)}
        rows = sorted(labels)
        classes = [position[labels[row]] for row in rows]
        return cls(np.array(rows, np.int64), np.array(classes, np.int64), costs)

    @cached_property
    def taken(self) -> Ints:
        return np.sort(np.concatenate([self.labelled, self.pending, self.skipped]))

    @cached_property
    def two_or_more(self) -> Costs:
        """The costs, with placeholders for the classes until two are known."""
        if len(self.costs.classes) > 1:
            return self.costs
        return Costs((*self.costs.classes, "(unseen)", "(also unseen)")[:2], 1 - np.eye(2))
