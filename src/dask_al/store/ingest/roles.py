"""Which column of a table is the id, the label, kept text or a feature."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dask_al.core.errors import InputError, listed
from dask_al.core.moments import require_width
from dask_al.core.progress import notes
from dask_al.store.layout import Category, Layout, Numeric
from dask_al.store.sheet import SHEET_COLUMNS
from dask_al.store.tables import Table
from dask_al.store.tables.numbers import looks_numeric


@dataclass(frozen=True)
class Roles:
    """Column names as the user gave them."""

    id: str | None
    label: str | None
    keep: Sequence[str]
    ignore: Sequence[str]
    category: Sequence[str]


def draft_layout(table: Table, roles: Roles, scaling: str) -> Layout:
    """A layout with no scaling, levels or chunk size yet."""
    id_column, label = (None if n is None else table.require(n) for n in (roles.id, roles.label))
    kept, ignored, categories = (
        list(dict.fromkeys(table.require(name) for name in names))
        for names in (roles.keep, roles.ignore, roles.category)
    )
    others = [name for name in (id_column, label) if name is not None] + kept + ignored
    if twice := [name for name, times in Counter(others + categories).items() if times > 1]:
        raise InputError(f"The column {twice[0]!r} was given two roles. Choose one.")
    if clashing := [name for name in kept if name.casefold() in SHEET_COLUMNS]:
        raise InputError(f"The sheet has its own column {clashing[0]!r}. Rename yours to keep it.")
    names = [name for name in table.columns if name not in others]
    require_width(len(names))
    first = next(table.batches(names), None)
    if first is None:
        raise InputError(f"{table.name} has no rows.")
    # Unnamed columns are left out here, and checked to be empty as they are read.
    names = [name for name in names if name not in table.unnamed or name in categories]
    require_width(len(names))
    categories += [name for name in names if first.is_categorical(name)]
    for name in names:
        if name.casefold() in ("id", "label"):
            notes.warning(f"The column {name!r} becomes a feature. Did you mean --{name.lower()}?")
    columns = [
        Numeric(name, 0.0, 1.0)
        if name not in categories and looks_numeric(first, name)
        else Category(name, [], declared=name in categories)
        for name in names
    ]
    return Layout(columns, scaling, id_column, label, kept, ignored, chunk_rows=0)


def layout_for_append(
    stored: Layout, roles: Roles, scaling: str | None, chunk_rows: int | None
) -> Layout:
    """New rows are read as the first were. Only the label and ignored columns may differ."""

    def loosely(names: Sequence[str | None]) -> set[str]:
        return {name.casefold() for name in names if name is not None}

    categories = [column.name for column in stored.columns if isinstance(column, Category)]
    agreements = {
        "--id": loosely([roles.id]) <= loosely([stored.id_column]),
        "--keep": loosely(roles.keep) <= loosely(stored.kept),
        "--category": loosely(roles.category) <= loosely(categories),
        "--ignore": loosely(roles.ignore).isdisjoint(loosely([c.name for c in stored.columns])),
        "--scale": scaling in (None, stored.scaling),
        "--chunk-rows": chunk_rows in (None, stored.chunk_rows),
    }
    if changed := [option for option, agrees in agreements.items() if not agrees]:
        raise InputError(
            f"Appended rows are read like the pool's first rows, so {listed(changed)} cannot "
            "change. Leave it out, or make a new pool."
        )
    label = roles.label or stored.label_column
    return replace(stored, label_column=label, ignored=[*stored.ignored, *roles.ignore])


def require_no_strangers(table: Table, layout: Layout) -> None:
    """A column with no role must not be dropped in silence."""
    names = [layout.id_column, layout.label_column, *layout.kept, *layout.ignored]
    names += [column.name for column in layout.columns]
    known = {table.find(name) for name in names if name is not None} | set(table.unnamed)
    if strangers := [name for name in table.columns if name not in known]:
        raise InputError(
            f"{table.name} has columns that the pool lacks: {listed(strangers)}. Delete or "
            "--ignore them."
        )
