"""Reads a fully labelled table into memory, encoding its columns as `ingest` does."""

import numpy as np

from dask_al.core.classes import LabelNormaliser
from dask_al.core.dataset import LARGEST_DATA_BYTES, Dataset
from dask_al.core.errors import InputError
from dask_al.core.executor import IN_TURN
from dask_al.features.fitting import fitted_schema
from dask_al.features.problems import Problems
from dask_al.features.roles import Roles, draft_schema
from dask_al.features.rows import RowReader
from dask_al.features.survey import survey
from dask_al.tables.source import Partitions
from dask_al.tables.table import Dialect, Table


def read_dataset(table: Table, roles: Roles, scaling: str, dialect: Dialect) -> Dataset:
    partitions, problems = Partitions.of([[table]]), Problems()
    draft = draft_schema(partitions, roles, scaling, IN_TURN, problems)
    count = 0
    for batch in table.batches(table.columns[:1]):  # so that a huge table is refused early
        _require_room(table, count := count + len(batch), len(draft.columns))
    found = survey(partitions, draft, dialect.decimal, IN_TURN, is_draft=True)
    found.statistics.problems.merge(problems)
    schema = fitted_schema(draft, found, None, IN_TURN)
    _require_room(table, found.rows, len(schema.features))
    normaliser = LabelNormaliser([], declared=False)
    reader = RowReader(table, schema, found.decimals[0])
    features, labels = [], []
    for rows in reader.rows():
        features.append(reader.features(rows))
        for index, label in enumerate(rows.texts[schema.label_column or ""].to_pylist()):
            try:
                if not label:
                    raise InputError("the label is blank. An experiment needs every row's class.")
                labels.append(normaliser(label))
            except InputError as error:
                raise rows.batch.error(index, str(error)) from None
    normaliser.warn_of_missing_markers(labels)
    return Dataset.of(np.concatenate(features), labels)


def _require_room(table: Table, rows: int, width: int) -> None:
    if 4 * rows * width > LARGEST_DATA_BYTES:
        raise InputError(
            f"{table.name} passes the limit of an experiment, 1 GiB of features. Use a sample."
        )
