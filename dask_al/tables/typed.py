"""The base class of tables whose columns have types, and how their batches are put together."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc

from dask_al.core.errors import InputError, StorageError
from dask_al.tables.arrow_types import TypedBatch, plain_column
from dask_al.tables.table import Batch, Table

_BATCH_BYTES = 8 * 2**20
_TEXT_BYTES = 32 * 2**20
TEXT_ROWS = 256  # the length of text is known only once it is read, so it is read in small pieces


class TypedTable(Table):
    first_record = 0

    def __init__(self, name: str, header: list[str]) -> None:
        super().__init__(name, header)
        self.batch_rows = max(_BATCH_BYTES // (8 * max(len(header), 1)), 2048)

    def _numbered(self, batches: Iterable[pa.RecordBatch]) -> Iterator[Batch]:
        start = self.first_record
        for data in batches:
            yield TypedBatch(self, data, range(start, start + len(data)))
            start += len(data)


def join_columns(
    fixed: Iterable[pa.RecordBatch], text: Iterator[pa.RecordBatch] | None
) -> Iterator[pa.RecordBatch]:
    """Join batches of fixed-width columns with the same rows of the text columns.

    Where the text is long, a batch is split so that it stays near `_TEXT_BYTES`.
    """
    held: list[pa.RecordBatch] = []
    for data in fixed:
        most = _most_rows(data)
        while len(data):
            parts = [data[:most]]
            if text is not None:
                rows = sum(map(len, held))
                size = 0
                while rows < len(parts[0]) and size < _TEXT_BYTES:
                    held.append(next(text))
                    rows += len(held[-1])
                    size += held[-1].nbytes
                whole = pa.Table.from_batches(held)
                rows = min(rows, len(parts[0]))
                parts = [data[:rows], whole[:rows].combine_chunks().to_batches()[0]]
                held = whole[rows:].to_batches()
            pairs = [
                plain_column(*pair) for p in parts for pair in zip(p.schema, p.columns, strict=True)
            ]
            schema = pa.schema(field for field, _ in pairs)
            yield pa.record_batch([column for _, column in pairs], schema) if pairs else parts[0]
            data = data[len(parts[0]) :]


def _most_rows(data: pa.RecordBatch) -> int:
    """The most rows whose categorical columns fit in `_TEXT_BYTES` once decoded to text."""
    levels = (column.dictionary for column in data.columns if pa.types.is_dictionary(column.type))
    texts = (text for text in levels if text.type in (pa.string(), pa.large_string(), pa.binary()))
    longest: int = sum(pc.max(pc.binary_length(text)).as_py() or 0 for text in texts)
    return max(_TEXT_BYTES // max(longest, 1), 1)


@contextmanager
def reading(name: object, kind: str) -> Iterator[None]:
    """Turn a reading library's errors into an `InputError` that names the source."""
    try:
        yield
    except (InputError, StorageError):
        raise
    except (pa.ArrowException, ValueError, OSError, EOFError, RuntimeError) as error:
        raise InputError(f"Cannot read {name} as {kind}: {error}") from error
