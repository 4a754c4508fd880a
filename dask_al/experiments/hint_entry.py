"""The key `hint` of a job's data set."""

import os
from pathlib import Path
from typing import Any

from dask_al.columns.schema import Schema
from dask_al.core.classes import as_text
from dask_al.core.dataset import Dataset
from dask_al.core.errors import InputError
from dask_al.core.hints import MOST_HINT_ROWS, Hint
from dask_al.core.section import Section, within
from dask_al.features.hints import rows_hint, sentence_hint, too_many_rows
from dask_al.storage.folder import local_path
from dask_al.tables.table import Dialect


class HintEntries:
    """Each is a sentence for the positive class, or a table of `class` and `text` or `rows`."""

    def __init__(self, entries: list[Any], folder: Path) -> None:
        self._folder, self._entries = folder, []
        with within("hint"):
            for entry in entries:
                values = {"text": entry} if isinstance(entry, str) else entry
                keys = Section(values, ["class", "text", "rows"])
                keys.require_not_both("text", "rows")
                if "rows" not in keys:
                    keys.text("text")
                self._entries.append(keys)

    def load(self, data: Dataset, schema: Schema, dialect: Dialect) -> tuple[Hint, ...]:
        with within("hint"):
            hints = tuple(self._hint(keys, data, schema, dialect) for keys in self._entries)
            if (count := sum(len(hint.features) for hint in hints)) > MOST_HINT_ROWS:
                raise too_many_rows(count)
        return hints

    def _hint(self, keys: Section, data: Dataset, schema: Schema, dialect: Dialect) -> Hint:
        if (name := keys.values.get("class", data.positive)) is None:
            raise InputError(
                "Name its class with the key 'class', or with the data set's 'positive'."
            )
        label = data.class_named(as_text(name))
        if "text" in keys:
            return sentence_hint(schema, label, keys.text("text"))
        if isinstance(rows := keys.values["rows"], str | os.PathLike):
            rows = self._folder / local_path(rows)
        return rows_hint(schema, label, rows, dialect)
