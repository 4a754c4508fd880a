"""The step before an ingest writes its rows: it embeds each distinct text once, into a cache.

The cache outlives an interrupted ingest, so the next one resumes. A rebuild first fills it from
the features of the old pool.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from dask_al.columns.cells.text_hashes import text_hashes
from dask_al.columns.schema import Schema
from dask_al.columns.text.column import Text
from dask_al.core.arrays import Ints
from dask_al.core.errors import StorageError, counted
from dask_al.core.executor import Executor
from dask_al.core.hashing import NO_HASHES, Hashes
from dask_al.core.progress import notes
from dask_al.features.passes import CheckedSource, Span
from dask_al.ingestion.embedding_cache import CachedText, EmbeddingCache, Index
from dask_al.store.staging import Staging
from dask_al.store.state import State
from dask_al.store.table import StoredTable
from dask_al.tables.table import Table

_MANY_TEXTS = 10_000  # take about a minute or more
_FEWEST_COPIED = 4096  # rows of an old pool in one task, unless that is all of them


class Embedded(NamedTuple):
    columns: list[dict[str, CachedText]]  # for each span that is written, by their names
    spent: set[str]  # the files of the cache whose texts are all in this source


def embed_texts(
    staging: Staging, source: CheckedSource, executor: Executor, old: State | None = None
) -> Embedded:
    tables, spans = source.spans(is_embedded=True)
    embedded = Embedded([{} for _ in spans], set())
    for column in source.schema.embedded:
        cache = EmbeddingCache(staging.folder, column)
        task = partial(_hashes, source.schema, column)
        hashes = list(
            executor.stream("Comparing texts", task, tables, spans, rows=source.found.rows)
        )
        distinct, first_rows = np.unique(np.concatenate(hashes), return_index=True)
        if old:
            _copy_from(old, staging, cache, executor)
        is_lacking = Index.of(_held(cache, executor)).places_of(distinct) < 0
        notes.info(_announcement(column, len(distinct), int(is_lacking.sum())))
        _embed_rows(np.sort(first_rows[is_lacking]), staging, cache, source, executor)
        held = _held(cache, executor)
        index, own = Index.of(held), Index.of({"": distinct})
        for columns, needed in zip(embedded.columns, hashes, strict=True):
            columns[column.name] = CachedText(**vars(column), cache=cache, index=index.only(needed))
        embedded.spent.update(key for key in held if (own.places_of(held[key]) >= 0).all())
    return embedded


def _announcement(column: Text, distinct: int, lacking: int) -> str:
    said = f"The column {column.name!r} has {counted(distinct, 'distinct text')}"
    if not lacking:
        return f"{said}, and all their embeddings are reused."
    if lacking < distinct:
        said += f", and the embeddings of {distinct - lacking:,} are reused"
    if lacking < _MANY_TEXTS:
        return f"{said}."
    return f"{said}. If this ingest is interrupted, run it again to resume it."


def _held(cache: EmbeddingCache, executor: Executor) -> dict[str, Hashes]:
    keys = cache.keys()
    return dict(zip(keys, executor.map("Finding embeddings", cache.hashes_in, keys), strict=True))


def _hashes(schema: Schema, column: Text, table: Table, span: Span) -> Hashes:
    batches = span.parsed(table, schema)
    return np.concatenate([NO_HASHES, *(text_hashes(rows.cells[column.name]) for rows in batches)])


def _embed_rows(
    rows: Ints, staging: Staging, cache: EmbeddingCache, source: CheckedSource, executor: Executor
) -> None:
    calls = []
    for table, span in zip(*source.spans(), strict=True):
        start, stop = np.searchsorted(rows, [span.first, span.first + len(span.rows)])
        if stop > start:
            calls.append((table, span, rows[start:stop] - span.first))
    if calls:
        task = partial(_embed_span, staging, cache, source.schema)
        read = sum(len(span.rows) for _, span, _ in calls)
        executor.fold("Embedding", task, _neither, *zip(*calls, strict=True), rows=read)


def _embed_span(
    staging: Staging, cache: EmbeddingCache, schema: Schema, table: Table, span: Span, wanted: Ints
) -> None:
    """`wanted` counts from the span's first row."""
    start = 0
    for rows in span.parsed(table, schema):
        own = wanted[(wanted >= start) & (wanted < start + len(rows))] - start
        if texts := rows.cells[cache.column.name].take(own).to_pylist():
            vectors = cache.column.embed(texts)
            staging.require_open()
            cache.store(texts, vectors)
        start += len(rows)


def _copy_from(old: State, staging: Staging, cache: EmbeddingCache, executor: Executor) -> None:
    """Stores the old column of the same name, or else each one, if the same model embedded it."""
    alike = [c for c in old.schema.embedded if c.model == cache.column.model]
    named = [column for column in alike if column.name == cache.column.name]
    step = max(old.schema.chunk_rows, _FEWEST_COPIED)
    ranges = [range(at, min(at + step, old.size)) for at in range(0, old.size, step)]
    for column in filter(old.schema.is_legible, named or alike):
        task = partial(_copy_rows, staging, cache, StoredTable.of(old), column)
        executor.map("Reusing embeddings", task, ranges)


def _copy_rows(
    staging: Staging, cache: EmbeddingCache, table: StoredTable, column: Text, numbers: range
) -> None:
    rows = np.asarray(numbers)
    try:
        texts, features = table.values(column, rows).tolist(), table.features(rows)
    except StorageError:
        return  # a rebuild also mends a damaged pool
    staging.require_open()
    cache.store(texts, features[:, table.schema.slices[column.name]] * np.float32(column.scale))


def _neither(one: None, other: None) -> None:
    pass
