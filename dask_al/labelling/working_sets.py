"""Decides from a pool's log whether an ask may choose from the last full pass's shortlist."""

from dataclasses import replace
from itertools import islice

import numpy as np

from dask_al.core.hashing import digest
from dask_al.core.settings import Settings
from dask_al.query.label_state import LabelState
from dask_al.query.plan import QueryPlan
from dask_al.query.working_set import WorkingSets
from dask_al.store.changes.base import Change
from dask_al.store.changes.working_set import SetWorkingSet
from dask_al.store.state import State

FEWEST_ROWS = 100_000  # of a pool; on a smaller one, a full pass is quick
_GROWTH = 1.5  # of the labels or the finds, at which the set is renewed
_MOST_TAKEN = 500  # rows, from one set
_DRY_LABELS = 20  # in a row without a find


class Renewal:
    """The working `sets` of one ask, which are None if it must score every row."""

    def __init__(
        self, state: State, plan: QueryPlan, settings: Settings, where: str | None, count: int
    ) -> None:
        self.sets: WorkingSets | None = None
        labels = plan.label_state
        if state.size < FEWEST_ROWS or count > _MOST_TAKEN or not _applies(plan, settings):
            return
        finds = sum(label == labels.sought for label in state.labels.values())
        basis = _basis(state, labels, settings, where)
        self._change = SetWorkingSet(basis, len(state.labels), len(state.taken), finds, {})
        is_fresh = state.working_set and not _is_due(state, self._change, labels.sought, count)
        if is_fresh:
            self._change = state.working_set
        rows = {name: np.array(own) for name, own in self._change.rows.items()}
        self.sets = WorkingSets(rows, labels.where)

    def changes(self) -> list[Change]:
        if not (self.sets and self.sets.has_changed):
            return []
        rows = {name: own.tolist() for name, own in self.sets.rows.items()}
        return [replace(self._change, rows=rows)]


def _applies(plan: QueryPlan, settings: Settings) -> bool:
    """Until its classes have turned up, nothing says which rows may matter later."""
    labels = plan.label_state
    if settings.full_pass or settings.density == "exact":  # that is cached only for whole chunks
        return False
    if labels.is_searching:
        return labels.sought in labels.labelled_classes
    is_auto = isinstance(settings.strategy, str) and settings.strategy == "auto"
    are_found = {hint.label for hint in labels.hints} <= labels.labelled_classes
    is_started = len(labels.labelled_classes) > 1 and are_found
    return is_auto and is_started and not plan.learner.wants_proof


def _basis(state: State, labels: LabelState, settings: Settings, where: str | None) -> str:
    named = sorted((k, repr(v)) for k, v in {**settings.inherited, **settings.given}.items())
    costs = labels.costs.formulas, digest(labels.costs.matrix.tobytes())
    hints = [hint.features.tobytes() for hint in labels.hints]
    classes = labels.costs.classes, sorted(labels.labelled_classes), labels.is_searching
    return f"{digest(state.data_version, repr((named, costs, classes, where)), *hints):016x}"


def _is_due(state: State, now: SetWorkingSet, sought: str | None, count: int) -> bool:
    then: SetWorkingSet = state.working_set
    has_grown = now.labels >= _GROWTH * then.labels or now.finds >= max(_GROWTH * then.finds, 1)
    if now.basis != then.basis or has_grown or now.taken + count - then.taken > _MOST_TAKEN:
        return True
    # Without a find since the last pass, another would only give the same rows.
    latest = list(islice(reversed(state.labels.values()), _DRY_LABELS))
    return now.finds > then.finds and sought not in latest
