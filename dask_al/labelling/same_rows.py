"""Finds the rows of one stored pool in another that was made from the same table."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dask_al.core.arrays import Floats, Mask
from dask_al.core.errors import InputError
from dask_al.core.progress import notes
from dask_al.engine.stored_pool import StoredPool
from dask_al.features.decoding import as_cells, hash_codes, scaled_numbers
from dask_al.features.schema import Category, Column, Embedding, HashedCategory, Numeric
from dask_al.store.id_index import checksum_of_texts
from dask_al.store.ids import Ids
from dask_al.store.state import State

Values = tuple[NDArray[Any], Floats | None]  # and how far rounding may have moved each number


def find_rows(old: State, new: State, ids: dict[int, str]) -> dict[int, tuple[int, str]]:
    """The new number and id of each of the old rows with these `ids`, if the new pool has it."""
    if _share_ids(old, new):
        found = Ids(new).rows(ids.values())
        moved = {row: (found[name], name) for row, name in ids.items() if name in found}
    else:
        rows = sorted(row for row in ids if row < new.size)
        moved = dict(zip(rows, zip(rows, Ids(new).of(rows), strict=True), strict=True))
    if moved:
        rows = list(moved)
        _confirm(old, new, rows, [moved[row][0] for row in rows])
    return moved


def begin_alike(old: State, new: State, count: int) -> bool:
    """Whether the two pools' first `count` rows are the same ones, in any order."""
    if new.size < count or not _share_ids(old, new):
        return new.size >= count
    chunks = (Ids(state).chunks.in_chunks(0, count) for state in (old, new))
    return len({reduce(int.__xor__, (checksum_of_texts(ids) for _, ids in c)) for c in chunks}) == 1


def _share_ids(old: State, new: State) -> bool:
    names = [(state.schema.id_column or "").casefold() for state in (old, new)]
    return all(names) and names[0] == names[1]


def _confirm(old: State, new: State, old_rows: list[int], new_rows: list[int]) -> None:
    """Without ids, a row is known only by its position, so all its columns must confirm it."""
    olds, news = _comparable(old, old_rows), _comparable(new, new_rows)
    shared = [name for name in olds if name in news and olds[name][0].dtype == news[name][0].dtype]
    agreement = {name: _agree(olds[name], news[name]) for name in shared}
    if _share_ids(old, new):
        if not any(same.mean() > 0.9 for same in agreement.values()):
            notes.warning("No column confirms that the two pools' ids mean the same rows.")
        return
    remedy = "Without the same --id in both pools, a label cannot follow its row."
    if not shared:
        raise InputError(f"The pools share no column that shows their rows to be alike. {remedy}")
    for name, same in agreement.items():
        if not same.all():
            row = old_rows[same.argmin()]
            raise InputError(f"Row {row} has another value of {name!r} than before. {remedy}")


def _comparable(state: State, rows: list[int]) -> dict[str, Values]:
    wanted, found = np.array(rows), dict[str, Values]()
    features = StoredPool(state).take(np.sort(wanted)).features_of(wanted)
    for column in state.schema.columns:
        found |= _values(column, features[:, state.schema.slices[column.name]])
    kept = Ids(state).kept(rows)
    return {name: (np.array(cells, object), None) for name, cells in kept.items()} | found


def _values(column: Column, own: Floats) -> dict[str, Values]:
    if isinstance(column, Numeric):
        numbers = scaled_numbers(column, own).astype(np.float64) * column.scale
        return {column.name: (numbers + column.centre, 1e-6 * (np.abs(numbers) + column.scale))}
    if isinstance(column, Category):
        return {column.name: (np.array(as_cells(column, own), object), None)}
    if isinstance(column, HashedCategory):
        return {column.name: (hash_codes(own), None)}
    if isinstance(column, Embedding):
        first = own[:, 0].astype(np.float64) * column.scale
        return {column.name: (first, 1e-6 * (np.abs(first) + column.scale))}
    return {}  # a text is kept too


def _agree(old: Values, new: Values) -> Mask:
    if old[1] is None or new[1] is None:
        same: Mask = old[0] == new[0]
        return same
    return np.isclose(
        old[0], new[0], rtol=1e-15, atol=np.nan_to_num(old[1] + new[1]), equal_nan=True
    )
