"""The first pass over a source, which counts and checks the rows and measures the columns."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.columns.cells.numbers import DecimalMarks
from dask_al.columns.matrix import NumericStatistics
from dask_al.columns.schema import Schema
from dask_al.core.costs import MOST_CLASSES
from dask_al.core.errors import InputError
from dask_al.core.executor import Executor
from dask_al.features.problems import Problems
from dask_al.features.rows import ParsedRows, RowReader, encoders_for
from dask_al.tables.source import Partitions
from dask_al.tables.table import Batch, Place, Table

WINDOW_ROWS = 32  # over which the length of text is measured
_MOST_SPANS, _EMBEDDED_ROWS = 256, 512  # see `spans`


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
        self.encoders = encoders_for(schema, is_draft)
        self.labels = 0
        self.classes: dict[str, Place] = {}  # with the first row of each
        self.longest: dict[str, int] = {}  # each text column's bytes in its fullest window

    def observe(self, rows: ParsedRows, label: str | None) -> None:
        self.numeric.observe(rows.numbers)
        for name, cells in rows.cells.items():
            with self.problems.about(name):
                if name not in self.problems:
                    self.encoders[name].observe(cells, rows.batch)
        for name, text in rows.texts.items():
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
        both.encoders = {name: copy(encoder) for name, encoder in self.encoders.items()}
        for name, encoder in both.encoders.items():
            encoder.merge(later.encoders[name])
        both.labels += later.labels
        if len(self.classes) <= 2 * MOST_CLASSES:  # more are refused anyway
            both.classes = self.classes | later.classes | self.classes
        for name, length in later.longest.items():
            both._add_length(name, length)
        return both

    def _add_length(self, name: str, length: int) -> None:
        self.longest[name] = max(self.longest.get(name, 0), length)


class Span(NamedTuple):
    """The rows of a partition that one task of the second pass reads."""

    first: int  # the number of the first, among all rows of the source
    rows: range  # their numbers within the partition
    is_last: bool  # of the partition
    decimal: str

    def read(self, reader: RowReader) -> Iterator[ParsedRows]:
        count, wanted = 0, range(self.rows.start, self.rows.stop + self.is_last)
        for rows in reader.rows(wanted):
            reader.problems.raise_any()
            if (count := count + len(rows)) > len(self.rows):
                break
            yield rows
        if count != len(self.rows):
            raise source_changed()


@dataclass(frozen=True)
class Survey:
    """The result of the first pass. Its `statistics.problems` are the caller's to raise."""

    partitions: Partitions
    statistics: Statistics
    decimals: list[str]  # the decimal mark of each partition

    @property
    def rows(self) -> int:
        return sum(summary.rows for summary in self.statistics.summaries)

    @property
    def is_whole(self) -> bool:
        return all(summary.is_whole for summary in self.statistics.summaries)

    def check_new_values(self, schema: Schema) -> None:
        self.statistics.numeric.warn_of_new_gaps(schema.numeric)
        for encoder in self.statistics.encoders.values():
            encoder.check_new_values()

    def spans(self, schema: Schema, most_rows: int = 2**62) -> tuple[list[Table], list[Span]]:
        """The tasks of the second pass, as a partition and a span for each.

        A sentence model takes far longer than reading, so then many tasks share a partition.
        """
        tables, spans, first = [], [], 0
        parts = zip(self.partitions.parts, self.statistics.summaries, self.decimals, strict=True)
        for table, summary, decimal in parts:
            size, step = summary.rows, most_rows
            if schema.has_sentence_model:
                step = min(step, max(_EMBEDDED_ROWS, size // _MOST_SPANS))
            for start in range(0, size, step):
                rows = range(start, min(start + step, size))
                tables.append(table)
                spans.append(Span(first + start, rows, rows.stop == size, decimal))
            first += size
        return tables, spans


def survey(
    partitions: Partitions,
    schema: Schema,
    decimal: str | None,
    executor: Executor,
    *,
    is_draft: bool = False,
    may_be_empty: bool = False,
    sink_for: Callable[[int], IdSink] | None = None,
) -> Survey:
    """Read every partition. `sink_for` makes a sink for the ids of the partition with a number."""
    parts = partitions.parts
    task = partial(_of_partition, schema, is_draft, sink_for)
    run = partial(executor.fold, "Checking", task, Statistics.merged, range(len(parts)), parts)
    statistics = run([decimal] * len(parts))
    problems, decimals, is_misread = Problems(), [decimal or "."] * len(parts), False
    has_commas = schema.decimal == "," or any(
        "," in summary.marks.proofs for summary in statistics.summaries
    )
    for numbers in partitions.tables:
        first, summaries = parts[numbers[0]], [statistics.summaries[n] for n in numbers]
        marks = reduce(DecimalMarks.merged, (summary.marks for summary in summaries))
        with problems.about("the decimal mark"):
            mark = decimal or marks.decimal_mark(first.separator, has_commas)
            decimals[numbers.start : numbers.stop] = [mark] * len(numbers)
            is_misread |= marks.misread_with(mark)
        if filled := [summary for summary in summaries if summary.rows]:
            problems.merge(filled[-1].ending)
    if is_misread and not problems and not statistics.problems:
        statistics = run(decimals)
    statistics.problems.merge(problems)
    found = Survey(partitions, statistics, decimals)
    if found.rows == 0 and not may_be_empty:
        statistics.problems.raise_any()
        raise InputError(f"{parts[0].name} has no rows.")
    return found


def source_changed() -> InputError:
    return InputError("A source changed while it was being read. Try again.")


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
