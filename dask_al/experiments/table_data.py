"""Reads a job's table into memory, encoding its columns as `ingest` does."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from dask_al.columns.numeric import Number
from dask_al.columns.schema import Schema
from dask_al.core.arrays import Floats
from dask_al.core.classes import LabelNormaliser
from dask_al.core.dataset import LARGEST_DATA_BYTES, Dataset
from dask_al.core.errors import InputError
from dask_al.core.executor import IN_TURN
from dask_al.features.passes import CheckedSource
from dask_al.features.roles import Roles
from dask_al.features.rows import ParsedRows, require_columns
from dask_al.store.kept_values import read_checked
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
    cost_columns: Sequence[str] = (),
) -> tuple[Dataset, Schema]:
    """The `test` table is encoded as `table` is. The column `group` is no feature."""
    count, fewest_features = 0, len(table.columns) - len(roles.ignore) - len(roles.keep) - 2
    for batch in table.batches(table.columns[:1]):  # so that a huge table is refused early
        _require_room(table, count := count + len(batch), max(fewest_features, 1))
    roles = replace(roles, keep=[group]) if group else roles
    parts = Partitions.of([[table]])
    first = CheckedSource.for_new_schema(
        parts, roles, scaling, dialect.decimal, IN_TURN, log_tails=log_tails
    )
    schema, sources = first.schema, [first]
    if test:
        test.require(schema.label_column or "")
        require_columns(parts := Partitions.of([[test]]), schema)
        sources.append(CheckedSource.for_schema(parts, schema, dialect.decimal, IN_TURN))
    size = sum(source.found.rows for source in sources)
    _require_room(table, size, len(schema.features))
    normaliser = LabelNormaliser([], declared=False)
    features, labels, groups = [], list[str](), list[str]()
    for source in sources:
        for rows in source.encoded():
            features.append(rows.features)
            labels += _filled(rows.parsed, schema.label_column or "", "label", normaliser)
            if group:
                groups += _filled(rows.parsed, schema.kept[0], "group", str)
    normaliser.warn_of_missing_markers(labels)
    data = replace(
        Dataset.of(np.concatenate(features), labels),
        groups=np.unique(groups, return_inverse=True)[1] if group else None,
        columns=schema.separate_values,
        cost_columns={
            name: np.concatenate([_numbers(s, name) for s in sources]) for name in cost_columns
        },
        test_rows=size - first.found.rows,
    )
    return data, schema


def _numbers(source: CheckedSource, name: str) -> Floats:
    """Any column of a source of one partition, whatever its role."""
    (table,), (decimal,) = source.found.partitions.parts, source.found.decimals
    own = table.require(name)
    pieces = [read_checked(Number(own), batch, own, decimal) for batch in table.batches([own])]
    return np.concatenate(pieces).astype(np.float64)


def _filled(rows: ParsedRows, column: str, role: str, read: Callable[[str], str]) -> Iterator[str]:
    needed = "class" if role == "label" else role
    for index, text in enumerate(rows.texts[column].to_pylist()):
        try:
            if not text:
                raise InputError(f"the {role} is blank. An experiment needs every row's {needed}.")
            yield read(text)
        except InputError as error:
            raise rows.batch.error(index, str(error)) from None


def _require_room(table: Table, rows: int, width: int) -> None:
    if 4 * rows * width > LARGEST_DATA_BYTES:
        raise InputError(
            f"{table.name} passes the limit of an experiment, 1 GiB of features. Use a sample."
        )
