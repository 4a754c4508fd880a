"""A sheet of a stored pool's labels that are worth a second look."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError, counted
from dask_al.core.hashing import digest, uniform
from dask_al.core.progress import notes
from dask_al.core.settings import Settings, whole_number
from dask_al.core.votes import is_confirmed
from dask_al.engine.stored_pool import StoredPool
from dask_al.labelling.asking import Asking
from dask_al.labelling.handing_out import Choice, hand_out
from dask_al.labelling.label_states import label_state_of
from dask_al.labelling.labellers import fallible_votes
from dask_al.labelling.sheets import sheet_for, shown_columns
from dask_al.labelling.stored_settings import settings_for
from dask_al.query.rechecks import Rechecks, doubts, rechecks
from dask_al.selection.batch import LARGEST_BATCH
from dask_al.sheets.refs import RECHECK, rows_by_code
from dask_al.sheets.sheet import Sheet
from dask_al.store import spending
from dask_al.store.changes.extra_answers import AddExtraAnswers
from dask_al.store.state import State


def ask_again(state: State, pool: Callable[[], StoredPool], asking: Asking, dry_run: bool) -> Sheet:
    count, where, show, given, overlap, _ = asking
    if overlap:
        raise InputError("Give either --recheck or --overlap.")
    count = whole_number("The number of rows to ask for", count, 1, LARGEST_BATCH)
    if unused := sorted({"find", "strategy", "model"} & {k for k, v in given.items() if v}):
        raise InputError(f"The default model chooses the rechecks. Leave out --{unused[0]}.")

    def choose() -> Choice:
        return _choice(state, pool(), count, where, show, settings_for(state, given))

    def basis() -> object:
        return dict(state.extra.awaited), state.extra.paid.total()

    return hand_out(state, choose, basis, dry_run)


def _choice(
    state: State,
    pool: StoredPool,
    count: int,
    where: str | None,
    show: Sequence[str],
    settings: Settings,
) -> Choice:
    extra, shown = state.extra, shown_columns(state, show)
    rows = _open_rows(state, pool, where)
    is_tied = np.isin(rows, state.rows_that_are("tied"))
    tied, rows = rows[is_tied][:count], rows[~is_tied]
    found = _rechecks(state, pool, rows, count - len(tied), settings)
    wanted = [*tied.tolist(), *found.drawn.tolist(), *found.suspected.tolist()]
    prices = spending.affordable_prices(state, np.array(wanted, np.int64))
    chosen = wanted[: len(prices)]
    if len(chosen) < count:
        cause = "The budget allows" if len(chosen) < len(wanted) else "The pool has"
        remedy = " Raise it with `dask-al budget`." if len(chosen) < len(wanted) else ""
        notes.warning(f"{cause} {counted(len(chosen), 'label')} to recheck.{remedy}")
    chosen = _shuffled(chosen, settings.seed)  # or the order would give the suspects away
    sheet = sheet_for(state, pool, chosen, shown)
    sheet = replace(sheet, reasons={"ref": [ref + RECHECK for ref in sheet.reasons["ref"]]})
    # A draw within a condition, or one that the budget has cut, is no sample of all labels.
    is_fair = where is None and set(found.drawn.tolist()) <= set(chosen)
    drawn = [*found.drawn.tolist(), *found.passed.tolist()] if is_fair else []
    alone = {row for row in chosen if len(state.annotations[row].votes) == 1}
    added = {
        "awaited": dict.fromkeys(chosen, 1),
        "suspected": dict.fromkeys(sorted(alone - {*drawn, *extra.suspected}), 1),
        "drawn": dict.fromkeys(
            sorted(set(drawn) - extra.drawn.keys()), max(extra.drawn.values(), default=0) + 1
        ),
    }
    change = AddExtraAnswers(added, rows_by_code(chosen, sheet.reasons["ref"]))
    before = {row: state.taken[row] for row in chosen}
    return Choice(chosen, sheet, math.fsum(prices), [change], before)


def _open_rows(state: State, pool: StoredPool, where: str | None) -> Ints:
    """The rows with answers that no person has confirmed, and that nobody is checking."""
    away = state.extra.awaited.keys() | state.extra.declined.keys()
    unconfirmed = (
        row for row, a in state.annotations.items() if a.votes and not is_confirmed(a.votes)
    )
    rows = np.array(sorted(set(unconfirmed) - away), np.int64)
    if where is None:
        return rows
    from dask_al.labelling.conditions import parse_condition  # it imports pandas

    meets = parse_condition(state, where)
    return rows[meets(pool.take(rows))] if len(rows) else rows


def _rechecks(
    state: State, pool: StoredPool, rows: Ints, count: int, settings: Settings
) -> Rechecks:
    label_state, extra = label_state_of(state, settings), state.extra
    doubt: Floats = np.zeros(len(rows))
    if 0 < count < len(rows):
        votes = fallible_votes(state, label_state.costs.classes, of_all=True)
        every = doubts(pool, replace(label_state, votes=votes), settings)
        doubt = every[np.searchsorted(label_state.labelled, rows)]
    checked = np.array(sorted(extra.suspected.keys() - extra.drawn.keys()), np.int64)
    earlier = len(extra.suspected.keys() | extra.drawn.keys())
    return rechecks(rows, doubt, np.setdiff1d(checked, rows), count, earlier, settings.seed)


def _shuffled(rows: list[int], seed: int) -> list[int]:
    return [rows[at] for at in np.argsort(uniform(digest("order", seed), np.array(rows, np.int64)))]
