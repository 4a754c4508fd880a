"""Finds the rows of one stored pool in another that was made from the same table."""

import re
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dask_al.columns.schema import Category, Column, Embedding, HashedCategory, Numeric
from dask_al.core.arrays import Floats, Mask
from dask_al.core.errors import InputError, listed
from dask_al.core.hashing import digest, sampled
from dask_al.engine.stored_pool import StoredPool
from dask_al.ingestion.id_index import checksum_of_texts
from dask_al.store.ids import Ids
from dask_al.store.recovery import as_cells, as_value, hash_codes, scaled_numbers
from dask_al.store.state import State

Values = tuple[NDArray[Any], Floats | None]  # and how far rounding may have moved each number

_SAMPLE_ROWS = 1000  # of the old pool, which show how common a value is
_RARE = 0.01  # values that only this share of the rows has tell a row from the others
_BY_CHANCE = 1e-3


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
    """Raise unless the columns show that the rows are the same, where their ids do not."""
    count, sample = len(old_rows), sampled(digest("rows"), old.size, _SAMPLE_ROWS).tolist()
    olds = _comparable(old, old_rows + sorted(set(sample) - set(old_rows)))
    news = _comparable(new, new_rows)
    shared = [name for name in olds if name in news and olds[name][0].dtype == news[name][0].dtype]
    agreement = {name: _agree(_first(olds[name], count), news[name]) for name in shared}
    differing = [name for name in shared if not agreement[name].all()]
    if not differing and len(shared) == len(olds):
        return
    has_ids = _share_ids(old, new)
    if has_ids and not _are_numbered(Ids(new).of(new_rows), new.size):
        # Such ids name their rows, unless most columns contradict them.
        if len(differing) <= max(len(shared) // 2, 1):
            return
    elif differing and not has_ids:
        row = old_rows[agreement[differing[0]].argmin()]
        raise InputError(
            f"Row {row} has another value of {differing[0]!r} than before. Without the same --id "
            "in both pools, a label cannot follow its row."
        )
    # The share of the old rows that match each row in all the columns in which it is unchanged.
    shares, agreeing = np.ones(count), np.zeros(count)
    for name in shared:
        if not _counts_rows(news[name], new_rows):
            shares *= np.where(agreement[name], _frequencies(olds[name])[:count], 1)
            agreeing += agreement[name]
    changed = sum((~agreement[name] for name in differing), np.zeros(count))
    rare = max(_RARE, 1 / len(next(iter(olds.values()))[0]))
    is_doubtful = (shares > rare) | (agreeing < changed)
    if differing and (is_doubtful := is_doubtful & (changed > 0)).any():
        index = int(is_doubtful.argmax())
        names = listed(name for name in differing if not agreement[name][index])
        raise _unconfirmed(
            f"The row with the id {Ids(new).of([new_rows[index]])[0]!r} has another value of "
            f"{names} than before, and the other columns do not show that it is the same row."
        )
    if is_doubtful.any() and shares.prod() > _BY_CHANCE:
        raise _unconfirmed("The pools share no column that shows their rows to be alike.")


def _unconfirmed(cause: str) -> InputError:
    return InputError(
        f"{cause} If the table was sorted and numbered anew, the labels would move to other rows. "
        "If the ids still mean the same rows, make a pool under a new name, and give it the labels "
        "with `dask-al export` and `dask-al label`."
    )


def _are_numbered(ids: list[str], size: int) -> bool:
    """Whether ids may be a running number, such as 17 or 2024-17, which a program can give anew."""
    parts = [re.fullmatch(r"(.*\D|)(\d{1,18})(\D*)", row_id) for row_id in ids]
    numbers = [int(part[2]) for part in parts if part]
    forms = {part and (part[1], part[3]) for part in parts}
    has_pattern = all(parts) and len(forms) <= max(len(ids) // 4, 1)
    return has_pattern and max(numbers) - min(numbers) <= 2 * size


def _counts_rows(values: Values, rows: list[int]) -> bool:
    """Whether a column is only the rows' position, which says nothing about what they hold."""
    return values[1] is not None and len(rows) > 2 and bool(np.ptp(values[0] - rows) < 0.5)


def _first(values: Values, count: int) -> Values:
    return values[0][:count], None if values[1] is None else values[1][:count]


def _frequencies(values: Values) -> Floats:
    """For each row, the share of the rows that have its value."""
    _, positions, counts = np.unique(values[0], return_inverse=True, return_counts=True)
    shares: Floats = counts[positions] / len(positions)
    return shares


def _comparable(state: State, rows: list[int]) -> dict[str, Values]:
    wanted, found = np.array(rows), dict[str, Values]()
    features = StoredPool(state).take(np.sort(wanted)).features_of(wanted)
    for column in state.schema.columns:
        found |= _values(column, features[:, state.schema.slices[column.name]])
    kept = Ids(state).kept(rows)
    return {name: (np.array(cells, object), None) for name, cells in kept.items()} | found


def _values(column: Column, own: Floats) -> dict[str, Values]:
    if isinstance(column, Numeric):
        numbers = as_value(column, scaled_numbers(column, own))
        precision = 1e-5 if column.tails == "log" else 1e-6
        rounding = precision * (np.abs(numbers - column.centre) + column.scale)
        return {column.name: (numbers, rounding)}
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
