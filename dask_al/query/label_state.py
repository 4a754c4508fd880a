"""Where the labelling of a pool stands."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from dask_al.core.arrays import NO_ROWS, Ints, Mask
from dask_al.core.classes import LabelNormaliser, as_text
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError, listed
from dask_al.core.hints import Hint, Searched
from dask_al.core.pool import Block, RowFunction
from dask_al.core.row_costs import CostReader
from dask_al.core.votes import FallibleVotes

_FEWEST_OLD_LABELS = 20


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
    old: Ints = field(default_factory=NO_ROWS.copy)  # the labelled rows that came with the table
    votes: FallibleVotes | None = None  # if some labellers may err
    row_costs: CostReader | None = None  # if the costs have formulas
    hints: tuple[Hint, ...] = ()
    searched: Searched = field(default_factory=dict)
    sought: str | None = None  # the class that this ask searches for

    @classmethod
    def of(cls, labels: Mapping[int, str], costs: Costs | None) -> "LabelState":
        """Without costs, all errors cost the same and the classes are those labelled."""
        costs = costs or Costs.equal(labels.values())
        position = {name: index for index, name in enumerate(costs.classes)}
        rows = sorted(labels)
        classes = [position[labels[row]] for row in rows]
        return cls(np.array(rows, np.int64), np.array(classes, np.int64), costs)

    def guided(
        self, hints: Sequence[Hint], searched: Searched, find: object, before: Mapping[str, int]
    ) -> "LabelState":
        """This state with hints, earlier searches and the setting `find`.

        If they are about the only known class, the other rows get the class "not ...". `before`
        counts the labels of each class that came before the search, if that is a new one.
        """
        sought = self._class_to_find(find, is_open=len(self.costs.classes) < 2 and not hints)
        known = {name: count for name, count in searched.items() if name in self.costs.classes}
        if sought is not None and sought in self.costs.classes:
            others = sum(count for name, count in before.items() if name != sought)
            known[sought] = known.pop(sought, others)
        state = replace(self, hints=tuple(hints), searched=known, sought=sought)
        if len(self.costs.classes) != 1 or not state.is_guided:
            return state
        (only,) = self.costs.classes
        costs = Costs.equal([only, f"not {only}"])
        return replace(state, costs=costs, classes=self.classes + costs.classes.index(only))

    @property
    def is_guided(self) -> bool:
        """Whether the default model has a hint, or the labels of a search."""
        return bool(self.hints) or not self.labelled_classes.isdisjoint(self.searched)

    @property
    def is_searching(self) -> bool:
        """A search needs a label or a hint that shows what it looks for."""
        return self.sought in self.labelled_classes | {hint.label for hint in self.hints}

    @cached_property
    def with_own_intercept(self) -> Ints:
        """The old labels, if they are a sample that may be biased and other labels can show it.

        A few known examples are no sample.
        """
        classes = self.classes[np.searchsorted(self.labelled, self.old)]
        is_sample = len(self.old) >= _FEWEST_OLD_LABELS and len(np.unique(classes)) > 1
        return self.old if is_sample and len(self.old) < len(self.labelled) else NO_ROWS

    @cached_property
    def labelled_classes(self) -> set[str]:
        return {self.costs.classes[index] for index in np.unique(self.classes)}

    @cached_property
    def taken(self) -> Ints:
        return np.sort(np.concatenate([self.labelled, self.pending, self.skipped]))

    @cached_property
    def two_or_more(self) -> Costs:
        """The costs, with placeholders for the classes until two are known."""
        if len(self.costs.classes) > 1:
            return self.costs
        return Costs((*self.costs.classes, "(unseen)", "(also unseen)")[:2], 1 - np.eye(2))

    def _class_to_find(self, find: object, is_open: bool) -> str | None:
        """With `is_open`, it may be a class that has not turned up yet."""
        classes = LabelNormaliser(self.costs.classes, declared=True)
        if not (name := as_text(find)):
            return None
        if name not in classes and is_open:
            return name
        if name not in classes:
            raise InputError(
                f"Cannot find the class {name!r}, since the classes are "
                f"{listed(self.costs.classes)}. A new class needs a label, its costs, or in a "
                "pool a hint."
            )
        return classes(name)
