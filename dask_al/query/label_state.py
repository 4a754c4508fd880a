"""Where the labelling stands, and the problem that this poses to a strategy or a model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dask_al.core.arrays import NO_ROWS, Ints
from dask_al.core.costs import Costs
from dask_al.core.memo import Memo
from dask_al.core.moments import Moments
from dask_al.core.pool import Block, Column
from dask_al.core.problem import Problem
from dask_al.core.settings import Settings
from dask_al.kernels.neighbourhoods import kept_neighbourhood


@dataclass(frozen=True, eq=False)
class LabelState:
    """Row numbers are sorted, so the order in which answers arrived cannot change a score."""

    labelled: Ints
    classes: Ints
    costs: Costs
    pending: Ints = field(default_factory=NO_ROWS.copy)
    skipped: Ints = field(default_factory=NO_ROWS.copy)
    prices: Column | None = None  # of the rows' labels, where they are not all 1
    money: float = math.inf  # that is left for labels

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

    def problem(
        self,
        known: Block,
        moments: Moments,
        settings: Settings,
        memo: Memo | None = None,
        sample: Ints = NO_ROWS,
    ) -> Problem:
        """`known` holds at least the labelled rows and the sample."""
        memo = memo or Memo()
        # Until a second class turns up, an unnamed one stands in for it.
        costs = self.costs if len(self.costs.classes) > 1 else Costs.equal(["first", "second"])
        return Problem(
            self.labelled,
            known.features_of(self.labelled),
            self.classes,
            costs,
            kept_neighbourhood(memo, settings, moments),
            settings,
            moments,
            memo.keep("sample", lambda: Block(sample, known.features_of(sample))),
            memo,
        )
