"""An ask on a stored pool: within the budget, and safe beside other people's asks and labels."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dask_al.core.annotations import Annotation
from dask_al.core.arrays import Mask
from dask_al.core.errors import counted
from dask_al.core.hashing import Hashes, digest, row_hashes, uniform
from dask_al.core.pool import Block
from dask_al.core.progress import held_notes, notes
from dask_al.core.settings import number, whole_number
from dask_al.engine.stored_pool import StoredPool
from dask_al.labelling.handing_out import Choice, hand_out
from dask_al.labelling.label_states import label_state_of
from dask_al.labelling.sheets import sheet_for, sheet_with, shown_columns
from dask_al.labelling.stored_settings import settings_for
from dask_al.labelling.working_sets import Renewal
from dask_al.query.pick import Picks, affordable, pick_by, prices_of
from dask_al.query.plan import QueryPlan
from dask_al.query.reasons import reasons
from dask_al.selection.batch import LARGEST_BATCH
from dask_al.sheets.refs import rows_by_code
from dask_al.sheets.sheet import Sheet
from dask_al.store import spending
from dask_al.store.changes.base import Change
from dask_al.store.changes.extra_answers import AddExtraAnswers
from dask_al.store.changes.guidance import SetSearched
from dask_al.store.changes.marks import (
    Marks,
)
from dask_al.store.state import State


class Asking(NamedTuple):
    """The options of `ask`. `labeller` names a machine that gets the rows."""

    n: int
    where: str | None
    show: Sequence[str]
    settings: Mapping[str, Any]
    overlap: float = 0.0
    labeller: str = ""


def ask(state: State, pool: Callable[[], StoredPool], asking: Asking, dry_run: bool) -> Sheet:
    def choose() -> Choice:
        return choice_for(state, pool(), asking)

    sheet = hand_out(state, choose, partial(basis_of_asks, state), dry_run)
    if len(sheet) < asking.n:
        notes.warning(_shortage(state, len(sheet), dry_run, asking.where))
    return sheet


def basis_of_asks(state: State) -> object:
    """What must not change between choosing rows and handing them out."""
    return state.costs, state.settings, state.searched


def choice_for(state: State, pool: StoredPool, asking: Asking) -> Choice:
    count, where, show, given, overlap, labeller = asking
    overlap = number("overlap", overlap, 0, 1)
    settings = settings_for(state, given)
    label_state, shown = label_state_of(state, settings), shown_columns(state, show)
    if where is not None:
        from dask_al.labelling.conditions import parse_condition  # it imports pandas

        label_state = replace(label_state, where=parse_condition(state, where))
    plan = QueryPlan.of(label_state, settings, pool)
    count = whole_number("The number of rows to ask for", count, 1, LARGEST_BATCH)
    renewal = Renewal(state, plan, settings, where, count)
    plan.working = renewal.sets
    if not label_state.is_searching and label_state.sought in state.answered_classes:
        notes.warning(
            f"The audit has found {label_state.sought!r}, but its answers train nothing. To search "
            "from them, end it with `dask-al audit --train`."
        )
    picks = _copies_last(state, pool, plan, pick_by(pool, plan, count), count)
    picks, is_second = _with_overlap(picks, plan, overlap)
    rows, extra = picks.rows.tolist(), reasons(pool, plan, picks)
    prices, scores = prices_of(picks, label_state).tolist(), picks.scores.tolist()
    if label_state.prices:
        extra["price"] = prices
    sheet = sheet_with(state, rows, picks.chosen.features, shown, scores, picks.tolerance, extra)
    waiting = (Annotation(row_id, "pending", labeller=labeller) for row_id in sheet.ids)
    pending = dict(zip(rows, waiting, strict=True))
    changes: list[Change] = [Marks(pending, rows_by_code(rows, sheet.reasons["ref"]))]
    if label_state.is_searching and list(label_state.searched) != list(state.searched):
        changes.append(SetSearched(label_state.searched))
    seconds = picks.rows[is_second].tolist()
    if overlap:
        sheet = replace(sheet, second=sheet_for(state, pool, seconds, shown))
    changes += AddExtraAnswers.of(overlap=seconds) + renewal.changes()
    return Choice(rows, sheet, math.fsum(prices * (1 + is_second)), changes)


def _with_overlap(picks: Picks, plan: QueryPlan, share: float) -> tuple[Picks, Mask]:
    """The picks that the budget buys, and the random ones that a second labeller gets too."""
    draws = uniform(digest("overlap", plan.settings.seed), picks.rows)
    is_second = draws.argsort().argsort() < math.ceil(round(share * len(draws), 9))
    prices = prices_of(picks, plan.label_state) * (1 + is_second)
    kept = np.flatnonzero((prices.cumsum() <= plan.label_state.money) | (share == 0))
    return picks[kept], is_second[kept]


def _copies_last(
    state: State, pool: StoredPool, plan: QueryPlan, picks: Picks, count: int
) -> Picks:
    """The picks, chosen anew if they repeat the features of a skipped or pending row.

    Such copies come only once no other row is left. A random draw stays one.
    """
    waiting = np.union1d(plan.label_state.pending, state.rows_that_are("skipped")).astype(np.int64)
    is_draw = plan.learner.strategy.is_draw and not plan.label_state.is_searching
    if is_draw or len(waiting) == 0 or len(picks.rows) == 0:
        return picks
    width = len(state.moments.mean)  # without any row numbers
    copies = row_hashes(pool.take(waiting).features[:, :width])
    is_copy = np.isin(row_hashes(picks.chosen.features[:, :width]), copies)
    if not is_copy.any():
        return picks
    where = partial(_without_copies, plan.label_state.where, width, copies)
    narrowed = replace(plan, label_state=replace(plan.label_state, where=where))
    with held_notes():  # it has said all that once
        others = pick_by(pool, narrowed, count)
    if len(others.rows) >= len(picks.rows):
        return others
    both = others.joined(picks[np.flatnonzero(is_copy)[: len(picks.rows) - len(others.rows)]])
    return affordable(both, plan.label_state)


def _without_copies(
    where: Callable[[Block], Mask] | None, width: int, copies: Hashes, block: Block
) -> Mask:
    is_new = ~np.isin(row_hashes(block.features[:, :width]), copies)
    return is_new & where(block) if where else is_new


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
