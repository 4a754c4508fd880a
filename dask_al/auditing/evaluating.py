"""Evaluates a stored pool's model on its audit, with one fold over the predictions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dask_al.auditing.audit_wording import doubts_about
from dask_al.auditing.estimates import evaluation
from dask_al.auditing.money import Baseline, Stakes, money_figures
from dask_al.auditing.recall import Part, found_by_class
from dask_al.auditing.totals import UNKNOWN
from dask_al.core.arrays import Ints
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError
from dask_al.core.pool import Block
from dask_al.core.progress import notes
from dask_al.engine.stored_pool import StoredPool
from dask_al.inference.fitting import fitted_for_pass
from dask_al.inference.table_predictor import TablePredictor
from dask_al.labelling import status
from dask_al.labelling.comparisons import Condition
from dask_al.labelling.conditions import parse_condition
from dask_al.labelling.labellers import answers_by_labeller
from dask_al.query.predict import Predictor
from dask_al.store.contents import audit_of
from dask_al.store.state import State


def evaluate(
    state: State,
    pool: StoredPool,
    given: Mapping[str, Any],
    where: str | None = None,
    model: TablePredictor | None = None,
) -> dict[str, Any]:
    """`model` spares the fit, if the caller has made it with the settings that are `given`."""
    audit = audit_of(state)
    if not audit.rows_that_are("labelled"):
        raise InputError("The audit has no answers yet. Store its sheet with `dask-al label`.")
    if not (state.labels or state.hints):
        raise InputError("There is no model yet, since the audit trains nothing. Ask and label.")
    condition = None if where is None else parse_condition(state, where)
    drawn = _within(condition, pool.take(np.array(sorted(audit.annotations))))
    annotations = [audit.annotations[row] for row in drawn.rows.tolist()]
    if not any(annotation.label for annotation in annotations):
        raise InputError(
            "No row that the audit has an answer for meets the condition. Add to the audit with "
            "`dask-al audit`, which draws appended rows first."
        )
    model = model or fitted_for_pass(state, pool, given)
    predictor = model.predictor
    # Without declared costs, the audit may have found a class that the model does not know.
    costs = state.costs or Costs.equal({*state.answered_classes, *predictor.costs.classes})
    position = {name: index for index, name in enumerate(costs.classes)}
    renumbered = np.array([position[name] for name in predictor.costs.classes])
    predicted = renumbered[predictor.predict(drawn)]
    truth = np.array([position.get(annotation.label or "", UNKNOWN) for annotation in annotations])
    inclusion = np.array([audit.inclusion[row] for row in drawn.rows.tolist()])
    own = predictor.own_costs(drawn)
    baseline = Baseline.of(own, truth, inclusion) if own else None
    outside = np.array(sorted(state.labels.keys() | audit.left_out), np.int64)
    count = _Counter(predictor, condition, outside, audit.pool_rows, drawn.rows, baseline)
    counted = pool.fold(count, _Counted.merged, "Predicting")
    counts = np.zeros(len(position), np.int64)
    counts[renumbered] = counted.predictions
    found = evaluation(predicted, truth, inclusion, counts, costs)
    if own and baseline and counted.stakes:
        outcomes = baseline.outcomes(own, predicted)
        found |= money_figures(outcomes, predicted, truth, inclusion, counted.stakes, found["rows"])
    part = None
    if condition:
        taken = _within(condition, pool.take(np.array(sorted(state.taken)))).rows
        part = Part(set(taken.tolist()), counted.rows, found["rows"])
    labels = len(part.taken & state.labels.keys()) if part else model.labels
    found |= {
        "rows_not_covered": counted.rows - labels - found["rows"],
        "found": found_by_class(state, costs.classes, part),
        "model": model.name,
        "labels": model.labels,
        "audit": status.answer_counts(annotations),
        "labellers": answers_by_labeller(state, annotations),
        "where": where,
    }
    for doubt in doubts_about(found):
        notes.warning(doubt)
    return found


def _within(condition: Condition | None, block: Block) -> Block:
    if condition is None:
        return block
    meets = condition(block)
    return Block(block.rows[meets], block.features[meets])


class _Counted(NamedTuple):
    rows: int  # that meet the condition
    predictions: Ints  # of each class, among those that the audit covers
    stakes: Stakes | None

    def merged(self, other: "_Counted") -> "_Counted":
        own, more = self.stakes, other.stakes
        stakes = own.merged(more) if own and more else own or more
        return _Counted(self.rows + other.rows, self.predictions + other.predictions, stakes)


@dataclass(frozen=True, eq=False)
class _Counter:
    """The fold's part. The audit covers the rows before `stop`, but for those `outside`."""

    predictor: Predictor
    condition: Condition | None
    outside: Ints
    stop: int
    audited: Ints
    baseline: Baseline | None

    def __call__(self, block: Block) -> _Counted:
        meets = self.condition(block) if self.condition else np.ones(len(block.rows), bool)
        is_covered = meets & (block.rows < self.stop)
        is_covered[block.positions_of(self.outside)] = False
        covered = Block(block.rows[is_covered], block.features[is_covered])
        predictor = self.predictor.for_block(block)
        classes, stakes = predictor.predict(covered), None
        if self.baseline and (own := predictor.own_costs(covered)):
            stakes = self.baseline.stakes(own, classes, np.isin(covered.rows, self.audited))
        counts = np.bincount(classes, minlength=len(self.predictor.costs.classes))
        return _Counted(int(meets.sum()), counts, stakes)
