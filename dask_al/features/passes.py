"""The two passes over a source, for all who read one: ingests, predictions, jobs and `select`.

The first pass checks every row and measures the columns, and the second encodes the rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from dask_al.columns.schema import Schema
from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError, counted, listed
from dask_al.core.executor import IN_TURN, Executor
from dask_al.core.progress import held_notes, notes
from dask_al.features.detection import infer_columns
from dask_al.features.fitting import fitted_schema
from dask_al.features.problems import Problems
from dask_al.features.roles import Roles, draft_schema
from dask_al.features.rows import ParsedRows, RowReader, require_columns
from dask_al.features.survey import DECIMAL_MARK, Checks, Survey, survey
from dask_al.tables.source import Partitions
from dask_al.tables.table import Table

_MOST_SPANS, _SLOW_ROWS = 256, 512  # see `CheckedSource.spans`

RowCheck = Callable[[ParsedRows], object]


class EncodedRows(NamedTuple):
    first: int  # the number of the first, among all rows of the source
    parsed: ParsedRows
    features: Floats


class Span(NamedTuple):
    """The rows of a partition that one task of the second pass reads."""

    first: int  # the number of the first, among all rows of the source
    rows: range  # their numbers within the partition
    is_last: bool  # of the partition
    decimal: str | None
    check: RowCheck | None = None

    def parsed(self, table: Table, schema: Schema) -> Iterator[ParsedRows]:
        return self._parsed(RowReader(table, schema, self.decimal or "."))

    def encoded(self, table: Table, schema: Schema) -> Iterator[EncodedRows]:
        reader, first = RowReader(table, schema, self.decimal or "."), self.first
        for parsed in self._parsed(reader):
            features = reader.features(parsed)
            marked = replace(parsed, decimal=self.decimal)
            if self.check:
                self.check(marked)
            yield EncodedRows(first, marked, features)
            first += len(parsed)

    def _parsed(self, reader: RowReader) -> Iterator[ParsedRows]:
        count = 0
        for parsed in reader.rows(range(self.rows.start, self.rows.stop + self.is_last)):
            count += len(parsed)
            if count > len(self.rows):
                raise source_changed()
            reader.problems.raise_any()
            yield parsed
        if count != len(self.rows):
            raise source_changed()


@dataclass(frozen=True)
class CheckedSource:
    """A source after the first pass, with the schema by which the second one reads it."""

    schema: Schema
    found: Survey
    check: RowCheck | None = None  # of each batch in the second pass, which knows the decimal marks

    @classmethod
    def for_new_schema(
        cls,
        partitions: Partitions,
        roles: Roles,
        scaling: str,
        decimal: str | None,
        executor: Executor,
        *,
        chunk_rows: int | None = None,
        log_tails: bool = True,
        checks: Checks | None = None,
    ) -> "CheckedSource":
        """Detect the kinds of the columns, and fit them to the rows. This raises all problems."""
        problems = Problems()
        draft = draft_schema(partitions, roles, scaling, executor, problems)
        require_columns(partitions, draft)
        found = survey(partitions, draft, decimal, executor, is_draft=True, checks=checks)
        found.require_rows()
        found.statistics.problems.merge(problems)
        return cls(fitted_schema(draft, found, chunk_rows, executor, log_tails), found)

    @classmethod
    def for_schema(
        cls,
        partitions: Partitions,
        schema: Schema,
        decimal: str | None,
        executor: Executor,
        *,
        may_be_empty: bool = False,
        checks: Checks | None = None,
    ) -> "CheckedSource":
        """Check new rows against a pool's schema. This raises all problems."""
        for table in partitions.firsts:
            # An array's columns have no names, so a further one may have shifted the others.
            is_unnamed = table.is_array and table.columns[-1] == f"x{len(table.columns) - 1}"
            if is_unnamed and not set(table.columns) <= schema.source_columns:
                raise InputError(
                    f"{table.name} has {counted(len(table.columns), 'column')} without names, "
                    f"which are not the pool's: {listed(schema.slices)}."
                )
        found = survey(partitions, schema, decimal, executor, is_draft=False, checks=checks)
        if not may_be_empty:
            found.require_rows()
        found.statistics.problems.raise_any()
        found.statistics.numeric.warn_of_new_gaps(schema.numeric)
        if filled := [name for name in schema.empty if found.statistics.longest.get(name)]:
            notes.warning(
                f"The first ingest had no value in {listed(filled)}, so the model does not use the "
                "new ones. To use them, make the pool again from all rows with --overwrite."
            )
        for statistics in found.statistics.others.values():
            statistics.check_new_values()
        return cls(schema, found)

    def spans(
        self, most_rows: int = 2**62, *, is_embedded: bool = False
    ) -> tuple[list[Table], list[Span]]:
        """The tasks of the second pass, as a partition and a span for each.

        Where encoding takes far longer than reading, many tasks share a partition. It does not
        if the text `is_embedded` already.
        """
        found, is_slow = self.found, self.schema.is_slow and not is_embedded
        tables, spans, first = [], [], 0
        parts = zip(found.partitions.parts, found.statistics.summaries, found.decimals, strict=True)
        for table, summary, decimal in parts:
            size, step = summary.rows, most_rows
            if is_slow:
                step = min(step, max(_SLOW_ROWS, size // _MOST_SPANS))
            for start in range(0, size, step):
                rows = range(start, min(start + step, size))
                tables.append(table)
                spans.append(Span(first + start, rows, rows.stop == size, decimal, self.check))
            first += size
        return tables, spans

    def encoded(self) -> Iterator[EncodedRows]:
        """The whole second pass, in this thread."""
        for table, span in zip(*self.spans(), strict=True):
            yield from span.encoded(table, self.schema)


def refused_columns(partitions: Partitions, names: list[str]) -> list[str]:
    """Those of the columns that an ingest would refuse, unless they were given a role."""
    if not names:
        return []
    problems = Problems()
    with held_notes():  # the pass that reads all columns says what still holds
        columns = infer_columns(partitions.parts, names, IN_TURN, problems)
        draft = Schema(list(columns.values()), "standard", None, None, [], [], 0)
        found = survey(partitions, draft, None, IN_TURN, is_draft=True, checks=None).statistics
        problems.merge(found.problems)
        for name, statistics in found.others.items():
            with problems.about(name):
                statistics.fitted()
    if DECIMAL_MARK in problems:  # it does not say which column is at fault
        return names
    return [name for name in names if name in problems]


def source_changed() -> InputError:
    return InputError("A source changed while it was being read. Try again.")
