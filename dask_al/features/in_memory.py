"""Reads a fully labelled table into memory, encoding its columns as `ingest` does."""

from dataclasses import replace

import numpy as np

from dask_al.core.classes import LabelNormaliser
from dask_al.core.dataset import LARGEST_DATA_BYTES, Dataset
from dask_al.core.errors import InputError
from dask_al.features.roles import Roles, draft_schema
from dask_al.features.rows import read_rows
from dask_al.features.statistics import ColumnStatistics
from dask_al.tables.labels import LabelReader
from dask_al.tables.table import Dialect, Table


def read_dataset(table: Table, roles: Roles, scaling: str, dialect: Dialect) -> Dataset:
    draft = draft_schema([table], roles, scaling)
    normaliser = LabelNormaliser([], declared=False)
    statistics = ColumnStatistics(replace(draft, label_column=None), 0, normaliser)
    reader = LabelReader()
    name = draft.label_column or ""
    labels = []
    for rows in read_rows(table, draft, dialect):
        statistics.add(rows)
        _require_room(table, statistics.end, len(draft.columns))
        for index, label in enumerate(reader.read(rows.batch, name, rows.texts[name]).to_pylist()):
            try:
                if not label:
                    raise InputError("the label is blank. An experiment needs every row's class.")
                labels.append(normaliser(label))
            except InputError as error:
                raise rows.batch.error(index, str(error)) from None
    normaliser.warn_of_missing_markers(labels)
    schema = statistics.schema(None)
    _require_room(table, statistics.end, len(schema.features))
    features = [rows.features(schema) for rows in read_rows(table, schema, dialect)]
    return Dataset.of(np.concatenate(features), labels)


def _require_room(table: Table, rows: int, width: int) -> None:
    if 4 * rows * width > LARGEST_DATA_BYTES:
        raise InputError(
            f"{table.name} passes the limit of an experiment, 1 GiB of features. Use a sample."
        )
