"""Turns a stored pool's log into the `LabelState` that asks and models take."""

from collections import Counter
from dataclasses import replace

import numpy as np

from dask_al.core.costs import Costs
from dask_al.core.row_costs import CostReader
from dask_al.core.settings import Settings
from dask_al.labelling.labellers import fallible_votes
from dask_al.query.label_state import LabelState
from dask_al.store import spending
from dask_al.store.derived import Derived
from dask_al.store.state import State
from dask_al.store.table import StoredTable


def label_state_of(state: State, settings: Settings) -> LabelState:
    # To a query, tied rows and the audit's are like skipped ones: it neither picks nor avoids them.
    aside = [*state.rows_that_are("skipped"), *state.rows_that_are("tied")]
    aside += state.audit.annotations if state.audit else ()
    guided = replace(
        LabelState.of(state.labels, state.costs or _equal_costs(state)),
        pending=np.array(state.rows_that_are("pending"), np.int64),
        skipped=np.array(sorted(aside), np.int64),
        prices=spending.prices_of(state),
        money=spending.left(state),
        old=np.array(sorted(state.given & state.labels.keys()), np.int64),
        row_costs=_row_costs(state),
    ).guided(state.hints, state.searched, settings.find, Counter(state.labels.values()))
    return replace(guided, votes=fallible_votes(state, guided.costs.classes))


def _row_costs(state: State) -> CostReader | None:
    if not (state.costs and state.costs.formulas):
        return None
    from dask_al.store.row_costs import StoredCosts  # it imports Arrow

    return StoredCosts(StoredTable.of(state), state.costs, Derived.of(state))


def _equal_costs(state: State) -> Costs:
    """A model that must tell one class from the rest takes the rest's name from the audit."""
    names = set(state.labels.values()) | state.hinted_classes
    is_guided = bool(state.hints) or not names.isdisjoint(state.searched)
    return Costs.equal(state.classes if len(names) == 1 and is_guided else names)
