"""Adds hints to a stored pool, and clears them."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from dask_al.core.classes import LabelNormaliser, as_text
from dask_al.core.errors import InputError
from dask_al.core.hints import MOST_HINT_ROWS
from dask_al.features.hints import rows_hint, sentence_hint, too_many_rows
from dask_al.features.roles import Roles, schema_for_append
from dask_al.store.changes.base import Change
from dask_al.store.changes.guidance import SetHints
from dask_al.store.state import State
from dask_al.tables.table import Dialect


def change_hints(
    state: State,
    label: Hashable,
    text: str | None,
    rows: Any,
    clear: bool,
    dialect: Dialect,
    roles: Roles,
) -> None:
    if (text is not None) + (rows is not None) + bool(clear) != 1:
        raise InputError("Give one of --text, --rows and --clear.")
    if clear:
        _clear(state, as_text(label))
    elif not as_text(label):
        raise InputError("Name the class that the hint describes.")
    else:
        _add(state, as_text(label), text, rows, dialect, roles)


def _add(
    state: State, label: str, text: str | None, rows: Any, dialect: Dialect, roles: Roles
) -> None:
    with state.reading():
        state.normaliser()(label)  # before the slow part
        schema = schema_for_append(state.schema, roles, None, None)
        if text is None:
            hint = rows_hint(schema, label, rows, dialect)
        else:
            hint = sentence_hint(schema, label, text)

    def changes() -> list[Change]:
        new = replace(hint, label=state.normaliser()(label), labels_before=len(state.labels))
        if (new.label, new.text, new.cells) in [(h.label, h.text, h.cells) for h in state.hints]:
            return []
        if (count := sum(len(h.features) for h in (*state.hints, new))) > MOST_HINT_ROWS:
            raise too_many_rows(count)
        return [SetHints((*state.hints, new))]

    state.commit(changes)


def _clear(state: State, label: str) -> None:
    """Without a class, it clears all hints."""

    def changes() -> list[Change]:
        names = [LabelNormaliser(state.classes, declared=True)(label)] if label else state.classes
        kept = tuple(hint for hint in state.hints if hint.label not in names)
        return [] if len(kept) == len(state.hints) else [SetHints(kept)]

    state.commit(changes)
