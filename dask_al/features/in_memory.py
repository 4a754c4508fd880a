"""Reads a table into memory, encoding its columns as `ingest` does."""

import numpy as np

from dask_al.core.classes import LabelNormaliser
from dask_al.core.dataset import LARGEST_DATA_BYTES, Dataset
from dask_al.core.errors import InputError
from dask_al.core.executor import IN_TURN
from dask_al.features.fitting import fitted_schema
from dask_al.features.problems import Problems
from dask_al.features.roles import Roles, draft_schema
from dask_al.features.rows import RowReader
from dask_al.features.schema import Schema
from dask_al.features.survey import Survey, survey
from dask_al.tables.source import Partitions
from dask_al.tables.table import Dialect, Table


def read_dataset(table: Table, roles: Roles, scaling: str, dialect: Dialect) -> Dataset:
    count, fewest_features = 0, len(table.columns) - len(roles.ignore) - len(roles.keep) - 2
    for batch in table.batches(table.columns[:1]):  # so that a huge table is refused early
        _require_room(table, count := count + len(batch), max(fewest_features, 1))
    schema, found = surveyed(table, roles, scaling, dialect.decimal)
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


def surveyed(
    table: Table, roles: Roles, scaling: str, decimal: str | None
) -> tuple[Schema, Survey]:
    """An ingest's first pass, in this thread."""
    partitions, problems = Partitions.of([[table]]), Problems()
    draft = draft_schema(partitions, roles, scaling, IN_TURN, problems)
    found = survey(partitions, draft, decimal, IN_TURN, is_draft=True)
    found.statistics.problems.merge(problems)
    return fitted_schema(draft, found, None, IN_TURN), found


def _require_room(table: Table, rows: int, width: int) -> None:
    if 4 * rows * width > LARGEST_DATA_BYTES:
        raise InputError(
            f"{table.name} passes the limit of an experiment, 1 GiB of features. Use a sample."
        )
