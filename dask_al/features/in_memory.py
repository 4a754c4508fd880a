"""Reads a table into memory, encoding its columns as `ingest` does."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from dask_al.columns.schema import Schema
from dask_al.core.classes import LabelNormaliser
from dask_al.core.dataset import LARGEST_DATA_BYTES, Dataset
from dask_al.core.errors import InputError
from dask_al.core.executor import IN_TURN
from dask_al.features.fitting import fitted_schema
from dask_al.features.passes import Survey, survey
from dask_al.features.problems import Problems
from dask_al.features.roles import Roles, draft_schema
from dask_al.features.rows import ParsedRows, RowReader, require_columns
from dask_al.tables.source import Partitions
from dask_al.tables.table import Dialect, Table


def read_dataset(
    table: Table,
    roles: Roles,
    scaling: str,
    dialect: Dialect,
    test: Table | None = None,
    group: str | None = None,
    log_tails: bool = True,
) -> Dataset:
    """The `test` table is encoded as `table` is. The column `group` is no feature."""
    count, fewest_features = 0, len(table.columns) - len(roles.ignore) - len(roles.keep) - 2
    for batch in table.batches(table.columns[:1]):  # so that a huge table is refused early
        _require_room(table, count := count + len(batch), max(fewest_features, 1))
    roles = replace(roles, keep=[group]) if group else roles
    schema, found = surveyed(table, roles, scaling, dialect.decimal, log_tails)
    readers, size = [RowReader(table, schema, found.decimals[0])], found.rows
    if test:
        test.require(schema.label_column or "")
        partitions = Partitions.of([[test]])
        require_columns(partitions, schema)
        tested = survey(partitions, schema, dialect.decimal, IN_TURN)
        tested.statistics.problems.raise_any()
        tested.check_new_values(schema)
        readers.append(RowReader(test, schema, tested.decimals[0]))
        size += tested.rows
    _require_room(table, size, len(schema.features))
    normaliser = LabelNormaliser([], declared=False)
    features, labels, groups = [], list[str](), list[str]()
    for reader in readers:
        for rows in reader.rows():
            features.append(reader.features(rows))
            labels += _filled(rows, schema.label_column or "", "label", normaliser)
            groups += _filled(rows, schema.kept[0], "group", str) if group else []
    normaliser.warn_of_missing_markers(labels)
    return replace(
        Dataset.of(np.concatenate(features), labels),
        groups=np.unique(groups, return_inverse=True)[1] if group else None,
        columns=schema.separate_values,
        test_rows=size - found.rows,
    )


def _filled(rows: ParsedRows, column: str, role: str, read: Callable[[str], str]) -> Iterator[str]:
    needed = "class" if role == "label" else role
    for index, text in enumerate(rows.texts[column].to_pylist()):
        try:
            if not text:
                raise InputError(f"the {role} is blank. An experiment needs every row's {needed}.")
            yield read(text)
        except InputError as error:
            raise rows.batch.error(index, str(error)) from None


def surveyed(
    table: Table, roles: Roles, scaling: str, decimal: str | None, log_tails: bool = True
) -> tuple[Schema, Survey]:
    """An ingest's first pass, in this thread."""
    partitions, problems = Partitions.of([[table]]), Problems()
    draft = draft_schema(partitions, roles, scaling, IN_TURN, problems)
    found = survey(partitions, draft, decimal, IN_TURN, is_draft=True)
    found.statistics.problems.merge(problems)
    return fitted_schema(draft, found, None, IN_TURN, log_tails), found


def _require_room(table: Table, rows: int, width: int) -> None:
    if 4 * rows * width > LARGEST_DATA_BYTES:
        raise InputError(
            f"{table.name} passes the limit of an experiment, 1 GiB of features. Use a sample."
        )
