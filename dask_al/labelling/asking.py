"""An ask on a stored pool: within the budget, and safe beside other people's asks and labels."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from dask_al.core.annotations import Annotation
from dask_al.core.arrays import Mask
from dask_al.core.errors import counted
from dask_al.core.hashing import Hashes, row_hashes
from dask_al.core.pool import Block
from dask_al.core.progress import held_notes, notes
from dask_al.engine.stored_pool import StoredPool
from dask_al.labelling.sheets import sheet_with, shown_columns
from dask_al.labelling.stored_settings import settings_for
from dask_al.query.label_state import LabelState
from dask_al.query.pick import Picks, affordable, pick_by, prices_of
from dask_al.query.plan import QueryPlan
from dask_al.query.reasons import reasons
from dask_al.sheets.sheet import Sheet
from dask_al.storage.log import Change
from dask_al.store import spending
from dask_al.store.annotations import annotations_changes
from dask_al.store.references import handed_out
from dask_al.store.state import State


def label_state_of(state: State) -> LabelState:
    # To a query, the audit's rows are like skipped ones: it neither picks nor avoids them.
    aside = [*state.rows_that_are("skipped"), *(state.audit.annotations if state.audit else ())]
    return replace(
        LabelState.of(state.labels, state.costs),
        pending=np.array(state.rows_that_are("pending"), np.int64),
        skipped=np.array(sorted(aside), np.int64),
        prices=spending.prices_of(state),
        money=spending.left(state),
    )


@dataclass(frozen=True, eq=False)
class _Draft:
    sheet: Sheet
    rows: list[int]
    price: float
    basis: tuple[Any, ...]


def ask(
    state: State,
    pool: Callable[[], StoredPool],
    count: int,
    dry_run: bool,
    where: str | None,
    show: Sequence[str],
    given: Mapping[str, Any],
) -> Sheet:
    drafts: list[_Draft] = []

    def changes() -> list[Change]:
        if not drafts or not _still_holds(drafts[-1], state):
            drafts.append(_draft(state, pool(), count, where, show, given))
        pairs = zip(drafts[-1].rows, drafts[-1].sheet.ids, strict=True)
        pending = {row: Annotation(row_id, "pending") for row, row_id in pairs}
        references = handed_out(drafts[-1].rows, drafts[-1].sheet.reasons["ref"])
        return [] if dry_run else [change | references for change in annotations_changes(pending)]

    state.commit(changes)
    sheet = drafts[-1].sheet
    if len(sheet) < count:
        notes.warning(_shortage(state, len(sheet), dry_run, where))
    return sheet


def _draft(
    state: State,
    pool: StoredPool,
    count: int,
    where: str | None,
    show: Sequence[str],
    given: Mapping[str, Any],
) -> _Draft:
    label_state, shown = label_state_of(state), shown_columns(state.schema, show)
    if where is not None:
        from dask_al.labelling.conditions import parse_condition  # it imports pandas

        label_state = replace(label_state, where=parse_condition(state, where))
    plan = QueryPlan.of(label_state, settings_for(state, given), pool)
    picks = _copies_last(state, pool, plan, pick_by(pool, plan, count), count)
    rows, extra = picks.rows.tolist(), reasons(pool, plan, picks)
    prices, scores = prices_of(picks, label_state).tolist(), picks.scores.tolist()
    if label_state.prices:
        extra["price"] = prices
    sheet = sheet_with(state, rows, picks.chosen.features, shown, scores, picks.tolerance, extra)
    return _Draft(sheet, rows, math.fsum(prices), _basis(state))


def _copies_last(
    state: State, pool: StoredPool, plan: QueryPlan, picks: Picks, count: int
) -> Picks:
    """The picks, chosen anew if they repeat the features of a skipped or pending row.

    Such copies come only once no other row is left. A random draw stays one.
    """
    waiting = np.union1d(plan.label_state.pending, state.rows_that_are("skipped")).astype(np.int64)
    if plan.learner.strategy.is_draw or len(waiting) == 0 or len(picks.rows) == 0:
        return picks
    copies = row_hashes(pool.take(waiting).features)
    is_copy = np.isin(row_hashes(picks.chosen.features), copies)
    if not is_copy.any():
        return picks
    where = partial(_without_copies, plan.label_state.where, copies)
    narrowed = replace(plan, label_state=replace(plan.label_state, where=where))
    with held_notes():  # it has said all that once
        others = pick_by(pool, narrowed, count)
    if len(others.rows) >= len(picks.rows):
        return others
    both = others.joined(picks[np.flatnonzero(is_copy)[: len(picks.rows) - len(others.rows)]])
    return affordable(both, plan.label_state)


def _without_copies(where: Callable[[Block], Mask] | None, copies: Hashes, block: Block) -> Mask:
    is_new = ~np.isin(row_hashes(block.features), copies)
    return is_new & where(block) if where else is_new


def _basis(state: State) -> tuple[Any, ...]:
    return state.data_version, state.costs, state.settings, len(state.references.renames)


def _still_holds(draft: _Draft, state: State) -> bool:
    """Labels that arrive during an ask do not restart it, or busy labellers could starve it."""
    free = state.taken.keys().isdisjoint(draft.rows)
    return free and draft.basis == _basis(state) and draft.price <= max(spending.left(state), 0)


def _shortage(state: State, found: int, dry_run: bool, where: str | None) -> str:
    if where is not None:
        within = " and the budget" if state.budget is not None else ""
        return f"{counted(found, 'row')} left to ask for within the condition{within}."
    taken = len(state.taken) + (found if dry_run else 0)
    if state.budget is not None and taken < state.size:
        return (
            f"The budget allows {counted(found, 'row')}. Now {spending.spent(state):,.10g} of "
            f"{state.budget:,.10g} is spent on labelled, pending and audit rows. Raise it with "
            "`dask-al budget`, or release pending rows."
        )
    labelled, pending, skipped = (
        len(state.rows_that_are(s)) for s in ("labelled", "pending", "skipped")
    )
    return (
        f"{counted(found, 'row')} left to ask for. Now {labelled:,} are labelled, {pending:,} "
        f"pending and {skipped:,} skipped."
    )
