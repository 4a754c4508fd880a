"""Finds the rows of one stored pool in another that was made from the same table."""

import re
from functools import reduce
from typing import NamedTuple

import numpy as np

from dask_al.columns.base import Column, ColumnValues, Textual
from dask_al.columns.numeric import Numeric
from dask_al.columns.schema import Schema
from dask_al.core.arrays import Floats, Mask
from dask_al.core.errors import InputError, listed
from dask_al.core.hashing import digest, sampled
from dask_al.ingestion.id_index import checksum_of_texts
from dask_al.store import recovery
from dask_al.store.ids import Ids
from dask_al.store.state import State
from dask_al.store.table import StoredTable

_SAMPLE_ROWS = 1000  # of the old pool, which show how common a value is
_RARE = 0.01  # values that only this share of the rows has tell a row from the others
_BY_CHANCE = 1e-3


class _Cells(NamedTuple):
    """The values of one column in some rows."""

    column: Column
    values: ColumnValues
    is_recovered: bool
    rounding: Floats  # how far working back from the features may have moved each number

    @property
    def is_text(self) -> bool:
        return isinstance(self.column, Textual)


def find_rows(old: State, new: State, ids: dict[int, str]) -> dict[int, tuple[int, str]]:
    """The new number and id of each of the old rows with these `ids`, if the new pool has it."""
    if share_ids(old.schema, new.schema):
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
    if new.size < count or not share_ids(old.schema, new.schema):
        return new.size >= count
    chunks = (Ids(state).chunks.in_chunks(0, count) for state in (old, new))
    return len({reduce(int.__xor__, (checksum_of_texts(ids) for _, ids in c)) for c in chunks}) == 1


def share_ids(old: Schema, new: Schema) -> bool:
    names = [(schema.id_column or "").casefold() for schema in (old, new)]
    return all(names) and names[0] == names[1]


def _confirm(old: State, new: State, old_rows: list[int], new_rows: list[int]) -> None:
    """Raise unless the columns show that the rows are the same, where their ids do not."""
    count, sample = len(old_rows), sampled(digest("rows"), old.size, _SAMPLE_ROWS).tolist()
    olds = _cells(StoredTable.of(old), old_rows + sorted(set(sample) - set(old_rows)))
    news = _cells(StoredTable.of(new), new_rows)
    shared = [name for name in olds if name in news and olds[name].is_text == news[name].is_text]
    agreement = {name: _agree(olds[name], news[name]) for name in shared}
    differing = [name for name in shared if not agreement[name].all()]
    if not differing and len(shared) == len(olds):
        return
    has_ids = share_ids(old.schema, new.schema)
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
    rare = max(_RARE, 1 / len({*old_rows, *sample}))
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


def _counts_rows(cells: _Cells, rows: list[int]) -> bool:
    """Whether a column is only the rows' position, which says nothing about what they hold."""
    return not cells.is_text and len(rows) > 2 and bool(np.ptp(cells.values - rows) < 0.5)


def _frequencies(cells: _Cells) -> Floats:
    """For each row, the share of the rows that have its value."""
    values = cells.values if cells.is_text else cells.values.astype(np.float64)
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    shares: Floats = counts[positions] / len(positions)
    return shares


def _cells(table: StoredTable, rows: list[int]) -> dict[str, _Cells]:
    """The columns that may show rows to be the same. Of an embedding, that is its first number."""
    schema, wanted = table.schema, np.array(rows)
    columns = schema.only_kept + schema.columns
    found = {}
    for column, values in zip(columns, table.columns(columns, wanted).values(), strict=True):
        is_recovered = schema.is_recovered(column)
        rounding: Floats = np.zeros(len(rows))
        if isinstance(column, Numeric) and is_recovered:
            rounding = recovery.rounding(column, np.nan_to_num(values, nan=column.centre))
        elif values.ndim == 2:
            values = values[:, 0]
            rounding = 1e-6 * (np.abs(values) + getattr(column, "scale", 1))
        if schema.is_legible(column) or not isinstance(column, Textual) or not column.is_vector:
            found[column.name] = _Cells(column, values, is_recovered, rounding)
    return found


def _agree(old: _Cells, new: _Cells) -> Mask:
    """For each of the new rows, which come first among the old ones."""
    count = len(new.values)
    if not (old.is_recovered or new.is_recovered):
        return old.column.same(old.values[:count], new.values)
    if not old.is_text:
        one, other = (cells.values[:count].astype(np.float64) for cells in (old, new))
        if isinstance(column := old.column, Numeric) and not column.gaps:
            # Its features do not tell an appended blank from the mean.
            mean = column.decode(np.array([column.fill]))
            one, other = (np.where(np.isnan(values), mean, values) for values in (one, other))
        allowed = np.nan_to_num(old.rounding[:count] + new.rounding)
        return np.isclose(one, other, rtol=1e-15, atol=allowed, equal_nan=True)
    # What only the features tell is compared with what they would tell of the other's value.
    vague, exact = (old, new) if old.is_recovered else (new, old)
    texts = exact.values[:count]
    if not exact.is_recovered:
        texts = recovery.as_recovered(vague.column, texts)
    return vague.column.same(vague.values[:count], texts)
