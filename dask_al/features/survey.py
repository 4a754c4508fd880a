"""The first pass over a source, which counts and checks the rows and measures the columns."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.columns.cells.numbers import DecimalMarks
from dask_al.columns.matrix import NumericStatistics
from dask_al.columns.numeric import Numeric
from dask_al.columns.schema import Schema
from dask_al.core.costs import MOST_CLASSES
from dask_al.core.errors import InputError
from dask_al.core.executor import Executor
from dask_al.features.problems import Problems
from dask_al.features.rows import ParsedRows, RowReader
from dask_al.tables.source import Partitions
from dask_al.tables.table import Batch, Place, Table

DECIMAL_MARK = "the decimal mark"  # the subject of a problem with it
WINDOW_ROWS = 32  # over which the length of text is measured


class IdSink(Protocol):
    """Takes the ids of one partition. What `close` returns goes back to the client."""

    def add(self, ids: pa.Array) -> None: ...

    def close(self) -> Any: ...


@dataclass
class Summary:
    """What is kept of each partition apart."""

    rows: int = 0
    marks: DecimalMarks = field(default_factory=DecimalMarks)
    ending: Problems = field(default_factory=Problems)  # holds if its last row is a table's last
    ids: Any = None
    is_whole: bool = False  # whether all of it could be read


class Statistics:
    """What some consecutive partitions hold."""

    def __init__(self, schema: Schema, is_draft: bool) -> None:
        self.summaries: list[Summary] = []
        self.problems = Problems()
        self.numeric = NumericStatistics()
        others = (column for column in schema.columns if not isinstance(column, Numeric))
        self.others = {column.name: column.statistics(is_draft) for column in others}
        self.labels = 0
        self.classes: dict[str, Place] = {}  # with the first row of each
        self.longest: dict[str, int] = {}  # each text column's bytes in its fullest window

    def observe(self, rows: ParsedRows, label: str | None) -> None:
        self.numeric.observe(rows.numbers)
        for name, cells in rows.cells.items():
            with self.problems.about(name):
                if name not in self.problems:
                    self.others[name].observe(cells, rows.batch)
        for name, text in rows.all_texts.items():
            lengths = pc.binary_length(text).to_numpy().astype(np.int64)
            windows = np.add.reduceat(lengths, np.arange(0, len(text), WINDOW_ROWS))
            self._add_length(name, int(max(windows.max(), WINDOW_ROWS * lengths.mean())))
        if label in rows.texts:
            self.labels += pc.not_equal(labels := rows.texts[label], "").true_count
            for name in labels.unique()[: 2 * MOST_CLASSES].to_pylist():
                if name and name not in self.classes and len(self.classes) <= 2 * MOST_CLASSES:
                    self.classes[name] = rows.batch.lazy_place(pc.index(labels, name).as_py())

    def merged(self, later: "Statistics") -> "Statistics":
        """A new object, since a task that runs twice must find its inputs unchanged."""
        both = copy(self)
        both.summaries = self.summaries + later.summaries
        both.problems, both.numeric, both.longest = Problems(), copy(self.numeric), {**self.longest}
        both.problems.merge(self.problems)
        both.problems.merge(later.problems)
        both.numeric.merge(later.numeric)
        both.others = {name: copy(own) for name, own in self.others.items()}
        for name, own in both.others.items():
            own.merge(later.others[name])
        both.labels += later.labels
        if len(self.classes) <= 2 * MOST_CLASSES:  # more are refused anyway
            both.classes = self.classes | later.classes | self.classes
        for name, length in later.longest.items():
            both._add_length(name, length)
        return both

    def _add_length(self, name: str, length: int) -> None:
        self.longest[name] = max(self.longest.get(name, 0), length)


@dataclass(frozen=True)
class Survey:
    """The result of the first pass. Its `statistics.problems` are the caller's to raise."""

    partitions: Partitions
    statistics: Statistics
    decimals: list[str | None]  # each partition's decimal mark, if it was given or a cell shows it

    @property
    def rows(self) -> int:
        return sum(summary.rows for summary in self.statistics.summaries)

    @property
    def is_whole(self) -> bool:
        return all(summary.is_whole for summary in self.statistics.summaries)

    def require_rows(self) -> None:
        if self.rows == 0:
            self.statistics.problems.raise_any()
            raise InputError(f"{self.partitions.parts[0].name} has no rows.")


class Checks(Protocol):
    """What an ingest checks across partitions, beyond what the first pass does for any reader."""

    def sink_for(self) -> Callable[[int], IdSink]:
        """A picklable function that makes a sink for the ids of the partition with a number."""

    def check(self, schema: Schema, found: Survey) -> None:
        """Add any problems to those that were `found`."""


def survey(
    partitions: Partitions,
    schema: Schema,
    decimal: str | None,
    executor: Executor,
    *,
    is_draft: bool,
    checks: Checks | None,
) -> Survey:
    """Read every partition."""
    sink_for = checks.sink_for() if checks and schema.id_column else None
    parts = partitions.parts
    task = partial(_of_partition, schema, is_draft, sink_for)
    run = partial(executor.fold, "Checking", task, Statistics.merged, range(len(parts)), parts)
    statistics = run([decimal] * len(parts))
    problems, decimals, is_misread = Problems(), [decimal] * len(parts), False
    has_commas = schema.decimal == "," or any(
        "," in summary.marks.proofs for summary in statistics.summaries
    )
    for numbers in partitions.tables:
        first, summaries = parts[numbers[0]], [statistics.summaries[n] for n in numbers]
        marks = reduce(DecimalMarks.merged, (summary.marks for summary in summaries))
        with problems.about(DECIMAL_MARK):
            mark = decimal or marks.decimal_mark(first.separator, has_commas)
            decimals[numbers.start : numbers.stop] = [mark if marks.proofs else decimal] * len(
                numbers
            )
            is_misread |= marks.misread_with(mark)
        if filled := [summary for summary in summaries if summary.rows]:
            problems.merge(filled[-1].ending)
    if is_misread and not problems and not statistics.problems:
        statistics = run([mark or "." for mark in decimals])
    statistics.problems.merge(problems)
    found = Survey(partitions, statistics, decimals)
    if checks and found.rows:
        checks.check(schema, found)
    return found


def _of_partition(
    schema: Schema,
    is_draft: bool,
    sink_for: Callable[[int], IdSink] | None,
    number: int,
    table: Table,
    decimal: str | None,
) -> Statistics:
    statistics, reader = Statistics(schema, is_draft), RowReader(table, schema, decimal)
    statistics.summaries.append(summary := Summary(marks=reader.numbers.marks))
    statistics.problems = reader.problems
    sink = sink_for(number) if sink_for else None
    endings: dict[str, Batch] = {}  # the last batch of each file
    with statistics.problems.about(f"the table {table.name}"):
        for rows in reader.rows():
            statistics.observe(rows, schema.label_column)
            summary.rows += len(rows)
            if table.may_have_footnotes:
                endings |= {own.table.name: own for own in table.by_file(rows.batch)}
            else:
                endings = {table.name: rows.batch}
            if sink and schema.id_column in rows.texts:
                sink.add(rows.texts[schema.id_column])
        summary.is_whole = True
    if summary.is_whole:
        for name, batch in endings.items():
            with summary.ending.about(f"the end of {name}"):
                reader.require_data_in_last(batch)
    summary.ids = sink.close() if sink else None
    return statistics
