"""Recognises earlier outputs of `score`, `predict` and `export`, which are safe to overwrite."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from dask_al.core.errors import InputError
from dask_al.sheets.formulas import unescaped
from dask_al.storage.user_files import File

_SCORES = ["id", "score"]
_PREDICTIONS = ["id", "prediction", "expected_cost"]  # and a probability for each class
_LABELS = re.compile(r"id,label,time(,status)?(,labeller_*,comment_*)?")
_VOTES = re.compile(r"id,label,labeller_*,rank")
_START = re.compile(rb"id([,\t])(score\n|prediction\1|label\1(time|labeller|prediction\1))")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\+00:00")
_SAMPLED_ROWS = 100

CellRows = Iterator[Sequence[Any]]


@dataclass(frozen=True)
class EarlierTables:
    """What is needed to recognise the earlier outputs of one pool."""

    source_columns: set[str]
    known_labels: Callable[[], set[tuple[str, str]]]  # every (id, label) that the pool ever had

    def include(self, file: File) -> bool:
        """Whether a file is such an output. Raises if it holds labels that the pool never had."""
        if file.suffix == ".xlsx":  # colours, comments and other worksheets are someone's work too
            raise InputError(
                f"{file} exists, and a workbook may hold more than dask-al wrote. Name another "
                "file, or replace it with --force."
            )
        try:
            with _opened(file) as (header, rows):
                if set(header) == self.source_columns:
                    return False
                if header == _SCORES:
                    _numbers(rows, 1)
                    return True
                if header[:3] == ["id", "label", "prediction"]:
                    first = list(islice(rows, _SAMPLED_ROWS))
                    filled = [(row[0], row[1]) for row in chain(first, rows) if row[1]]
                    self._require_known(file, filled)
                    return _are_predictions(["id", *header[2:]], (row[1:] for row in first))
                if header[:3] == _PREDICTIONS:
                    return _are_predictions(header, rows)
                if _VOTES.fullmatch(",".join(header)):
                    self._require_known(file, [(str(row[0]), str(row[1])) for row in rows])
                    return True
                if not _LABELS.fullmatch(",".join(header)):
                    return False
                labels = [(row_id, label, time) for row_id, label, time, *_ in rows]
        except InputError:
            raise
        except (ValueError, TypeError, csv.Error, pa.ArrowException):  # so dask-al did not write it
            return False
        if not all(_TIME.fullmatch(str(time)) for _, _, time in labels):
            return False
        self._require_known(file, [(str(row_id), str(label)) for row_id, label, _ in labels])
        return True

    def _require_known(self, file: File, labels: list[tuple[str, str]]) -> None:
        known = self.known_labels()
        for row_id, label in labels:
            if known.isdisjoint([(row_id, label), (unescaped(row_id), unescaped(label))]):
                raise InputError(
                    f"{file} holds labels that this pool never had, such as {label!r} for "
                    f"{row_id!r}. It was edited, or comes from another pool. Name another file, or "
                    "replace it with --force."
                )


@contextmanager
def _opened(file: File) -> Iterator[tuple[list[str], CellRows]]:
    """Open a file as a header and rows. Both are empty unless it is in dask-al's own format."""
    head = file.read(0, 4096)
    if head.startswith(b"PAR1"):
        with pyarrow.parquet.ParquetFile(file.for_arrow()) as parquet:
            schema = parquet.schema_arrow
            is_ours = not schema.metadata and schema.types[:1] == [pa.string()]
            batches = parquet.iter_batches(_SAMPLED_ROWS)
            rows = (list(row.values()) for batch in batches for row in batch.to_pylist())
            yield schema.names if is_ours else [], rows
    elif found := _START.match(head):
        with io.TextIOWrapper(file.open(), "utf-8", newline="") as text:
            lines = csv.reader(text, delimiter=found[1].decode(), strict=True)
            header = next(lines)
            yield header, ([c for _, c in zip(header, line, strict=True)] for line in lines)
    else:
        yield [], iter(())


def _are_predictions(header: list[str], rows: CellRows) -> bool:
    if header[:3] != _PREDICTIONS or any(name[:2] != "p_" for name in header[3:]):
        return False
    # If a user added a column such as `p_value`, the sum is no longer 1.
    # With a single class, the expected cost is the chance of any other.
    sums = (sum(row[1:] if row[2:] else row) for row in _numbers(rows, 2))
    return not any(abs(total - 1) > 1e-3 for total in sums)


def _numbers(rows: CellRows, start: int) -> list[list[float]]:
    """The first rows, from the column `start` on. Text there raises a `ValueError`."""
    return [[float(cell) for cell in row[start:]] for row in islice(rows, _SAMPLED_ROWS)]
