"""The audit of a stored pool: drawing it, and ending it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dask_al.auditing import design
from dask_al.core.annotations import Annotation
from dask_al.core.arrays import Ints
from dask_al.core.errors import InputError, counted
from dask_al.core.hashing import digest, uniform
from dask_al.core.progress import notes
from dask_al.core.settings import whole_number
from dask_al.engine.stored_pool import StoredPool
from dask_al.inference.fitting import fitted_for_pass
from dask_al.labelling.handing_out import Choice, hand_out
from dask_al.labelling.label_states import label_state_of
from dask_al.labelling.sheets import sheet_for, shown_columns
from dask_al.labelling.stored_settings import settings_for
from dask_al.query.learner import Learner
from dask_al.selection.batch import LARGEST_BATCH
from dask_al.sheets.refs import rows_by_code
from dask_al.sheets.sheet import Sheet
from dask_al.store import spending
from dask_al.store.audit import MOST_AUDIT_ROWS, Audit
from dask_al.store.changes.base import Change
from dask_al.store.changes.marks import (
    DrawAudit,
    EndAudit,
    Marks,
)
from dask_al.store.contents import audit_of
from dask_al.store.ids import Ids
from dask_al.store.state import State


def draw(
    state: State,
    pool: Callable[[], StoredPool],
    count: int,
    show: Sequence[str],
    given: Mapping[str, Any],
) -> Sheet:
    """Starts the audit, or tops it up."""
    count = whole_number("The number of rows to audit", count, 1, LARGEST_BATCH)
    shown = shown_columns(state, show)

    def choose() -> Choice:
        audit, rows, price = _topped_up(state, pool(), count, given)
        sheet = sheet_for(state, pool(), rows, shown)
        refs = rows_by_code(rows, sheet.reasons["ref"])
        return Choice(rows, sheet, price, [DrawAudit(audit, refs)])

    return hand_out(state, choose, lambda: state.audit and list(state.audit.inclusion))


def unanswered(state: State, pool: StoredPool, show: Sequence[str]) -> Sheet:
    rows = audit_of(state).rows_that_are("pending")
    return sheet_for(state, pool, rows, shown_columns(state, show))


def hand_over(state: State) -> int:
    """Ends the audit. Its rows become ordinary labelled, pending and skipped ones."""
    answers = 0

    def changes() -> list[Change]:
        nonlocal answers
        audit = audit_of(state)
        answers = len(audit.rows_that_are("labelled"))
        return [EndAudit(), *Marks.of(audit.annotations)]

    state.commit(changes)
    return answers


def _topped_up(
    state: State, pool: StoredPool, count: int, given: Mapping[str, Any]
) -> tuple[Audit, list[int], float]:
    """The audit after a draw, its new rows, and their price."""
    settings = settings_for(state, given)
    # The rows that a search has missed lie where the model does not expect them.
    by_model = bool(state.labels) and not label_state_of(state, settings).searched
    if not by_model:  # or else the fit checks them
        Learner.of(settings).warn_of_unused(settings.given)
    seed, taken = settings.seed, np.array(sorted(state.taken), np.int64)
    # After a hand-over, other rows are taken, so that the next audit has new random numbers.
    fresh = Audit(digest("audit", seed, taken.astype("<i8").tobytes()), 0, set(), {}, {}, [])
    earlier = state.audit or fresh
    salt = _salt_for_more(earlier, count)
    model = fitted_for_pass(state, pool, given) if by_model else None
    sizes = design.row_sizes(pool, model.predictor if model else None)
    found = design.highest_priorities(pool, sizes, taken, count + 1, salt)
    size, price = _affordable(state, found.rows[:count], count)
    threshold = float(found.priorities[size]) if size < len(found.rows) else 0.0
    new = found.rows[:size]
    new = new[np.argsort(uniform(digest(salt, "order"), new))].tolist()
    rows = sorted([*earlier.inclusion, *new])
    chances = design.inclusion_probabilities(sizes(pool.take(np.array(rows))), threshold).tolist()
    pending = [Annotation(row_id, "pending") for row_id in Ids(state).of(new)]
    record = {
        "rows": size,
        "seed": seed,
        "model": model and model.name,
        "labels": len(state.labels),
    }
    audit = replace(
        earlier,
        pool_rows=state.size,
        left_out=state.annotations.keys() - state.labels.keys(),
        inclusion={
            r: max(p, earlier.inclusion.get(r, 0)) for r, p in zip(rows, chances, strict=True)
        },
        annotations=earlier.annotations | dict(zip(new, pending, strict=True)),
        draws=[*earlier.draws, record],
        taken_since={},  # applying the change keeps the earlier ones
    )
    return audit, new, price


def _salt_for_more(audit: Audit, count: int) -> int:
    if audit.salt is None:
        raise InputError(
            "This audit came from a pool with its rows in another order, so it cannot be topped "
            "up. End it with `dask-al audit --train`, and draw a new one."
        )
    if len(audit.inclusion) + count > MOST_AUDIT_ROWS:
        raise InputError(f"An audit holds at most {MOST_AUDIT_ROWS:,} rows.")
    return audit.salt


def _affordable(state: State, rows: Ints, wanted: int) -> tuple[int, float]:
    """How many of the first rows the budget buys, and their price. Leaving any out would bias."""
    size = len(prices := spending.affordable_prices(state, rows))
    if size < wanted:
        cause = "The pool has" if size == len(rows) else "The budget allows"
        remedy = "" if size == len(rows) else " Raise it with `dask-al budget`."
        shortage = f"{cause} {counted(size, 'more row')} for the audit.{remedy}"
        if size == 0:
            raise InputError(shortage)
        notes.warning(shortage)
    return size, math.fsum(prices)
