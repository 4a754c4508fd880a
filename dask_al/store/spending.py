"""What the labels have cost. Without a price column, each costs 1."""

import math
from collections.abc import Iterable

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.store.arrays import row_arrays
from dask_al.store.chunks import PriceChunks
from dask_al.store.state import State


def prices_of(state: State) -> PriceChunks | None:
    if not state.schema.price_column:
        return None
    return PriceChunks(state.folder, row_arrays(state.schema)["price"])


def price_of(state: State, rows: Iterable[int]) -> float:
    """The total price of one answer for each of these rows."""
    wanted, prices = np.array(sorted(rows), np.int64), prices_of(state)
    return math.fsum(prices.of(wanted)) if prices else len(wanted)


def affordable_prices(state: State, rows: Ints) -> Floats:
    """The prices of as many of the first rows as the budget buys."""
    stored = prices_of(state)
    prices = stored.of(rows) if stored else np.ones(len(rows))
    return prices[: np.searchsorted(prices.cumsum(), left(state), side="right")]


def spent(state: State) -> float:
    """The total price of labelled, pending and audit rows, and of all extra answers.

    Labels that came with the table are free.
    """
    rows = {row for row, a in state.taken.items() if a.status != "skipped"} - state.given
    return price_of(state, [*rows, *state.extra.charged.elements()])


def left(state: State) -> float:
    """The remaining budget, plus a tiny margin so that rounding cannot block the last label."""
    return math.inf if state.budget is None else state.budget * (1 + 1e-12) - spent(state)
