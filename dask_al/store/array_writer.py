"""Writes a pool's arrays into a staging.

A task writes each chunk whose new rows are all its own. Of a chunk that it shares with another
task, it stores only its piece, and a later task joins the pieces.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dask_al.columns.schema import Schema
from dask_al.core.version import __version__
from dask_al.features.survey import WINDOW_ROWS
from dask_al.store.arrays import Array, coordinates, group_metadata
from dask_al.store.identity import FORMAT, FORMAT_VERSION
from dask_al.store.staging import Replaced, Staging

_TEXT_CHUNK_BYTES = 32 * 2**20
_CELL_BYTES = 50  # the overhead of a Python string


def write_group(staging: Staging, schema: Schema, identity: str) -> None:
    """Stage the files of a new pool that do not depend on its rows."""
    attributes = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "identity": identity,
    }
    staging.write("zarr.json", _as_json(group_metadata(attributes)))
    for name in ("log", "derived"):  # as groups, Zarr and xarray pass over them without a warning
        staging.write(f"{name}/zarr.json", _as_json(group_metadata({})))
    for array, names in coordinates(schema).items():
        staging.write(array.metadata_key, _as_json(array.metadata(len(names))))
        staging.write(array.key(0), array.encoded(np.array(names, object)))


def write_consolidated(staging: Staging, arrays: Collection[str], rows: int) -> Replaced:
    """If someone has consolidated the pool's metadata, stage that copy with the new length."""
    group = json.loads(staging.folder.read("zarr.json") or b"{}")
    members = (group.get("consolidated_metadata") or {}).get("metadata", {})
    for name in members.keys() & arrays:
        members[name]["shape"][0] = rows
    return staging.write_shared("zarr.json", _as_json(group)) if members else {}


def fitted_to_text(array: Array, longest: dict[str, int]) -> Array:
    """The array, with smaller chunks if its text needs them. See `Statistics.longest`."""
    if not (array.is_text and array.columns):
        return array
    fullest = sorted(longest.get(name, 0) for name in array.columns)[-array.chunk_width :]
    windows = max(_TEXT_CHUNK_BYTES // sum(n + WINDOW_ROWS * _CELL_BYTES for n in fullest), 1)
    return array.with_chunk_rows(
        min(WINDOW_ROWS * 2 ** (windows.bit_length() - 1), array.chunk_rows)
    )


@dataclass(frozen=True)
class StagedArray:
    """An array that an ingest extends by the rows `new`."""

    staging: Staging
    array: Array
    new: range

    def write_metadata(self) -> Replaced:
        array, metadata = self.array, self.array.metadata(self.new.stop)
        if self.new.start:  # the user may have added attributes
            metadata = array.stored_metadata(self.staging.folder) | {"shape": metadata["shape"]}
        return self.staging.write_shared(array.metadata_key, _as_json(metadata))

    def new_rows_of(self, chunk: int) -> range:
        step = self.array.chunk_rows
        return range(max(chunk * step, self.new.start), min((chunk + 1) * step, self.new.stop))

    def write_chunk(self, chunk: int, pieces: list[Any]) -> Replaced:
        """Write a chunk from all its new rows, after the rows that it already has."""
        array, rows = self.array, self.new_rows_of(chunk)
        if len(rows) == array.chunk_rows:
            self.staging.write(array.key(chunk), array.encoded(*pieces))
            return {}
        filled = rows.start % array.chunk_rows
        old = [array.read(self.staging.folder, chunk)[:filled]] if filled else []
        padding = array.fill_values(array.chunk_rows - filled - len(rows))
        return self.staging.write_shared(array.key(chunk), array.encoded(*old, *pieces, padding))

    def write_piece(self, start: int, pieces: list[Any]) -> None:
        self.staging.write_scratch(self._piece_name(start), self.array.encoded(*pieces))

    def join(self, chunk: int, starts: list[int]) -> Replaced:
        """Write a chunk from the stored pieces that begin at these rows."""
        pieces = []
        for key in (self.staging.scratch_key(self._piece_name(start)) for start in starts):
            pieces.append(self.array.read_rows(self.staging.folder, key))
        return self.write_chunk(chunk, pieces)

    def _piece_name(self, start: int) -> str:
        return f"{self.array.name}-{self.array.block}-{start}"


class Piece(NamedTuple):
    array: str
    chunk: int
    block: int
    start: int


class ArrayWriter:
    """Takes one task's `own` rows of an array, in order."""

    def __init__(self, target: StagedArray, own: range) -> None:
        self.replaced: Replaced = {}
        self.pieces: list[Piece] = []
        self._target, self._own = target, own
        self._held: list[Any] = []
        self._start = self._next = own.start  # of the rows that are held

    def add(self, values: Any) -> None:
        step = self._target.array.chunk_rows
        while len(values):
            room = step - self._next % step
            self._held.append(values[:room])
            self._next += len(self._held[-1])
            values = values[room:]
            if self._next % step == 0 or self._next == self._own.stop:
                self._flush(self._start // step)

    def _flush(self, chunk: int) -> None:
        target = self._target
        if range(self._start, self._next) == target.new_rows_of(chunk):
            self.replaced |= target.write_chunk(chunk, self._held)
        else:
            target.write_piece(self._start, self._held)
            self.pieces.append(Piece(target.array.name, chunk, target.array.block, self._start))
        self._held, self._start = [], self._next


def _as_json(metadata: dict[str, Any]) -> bytes:
    return json.dumps(metadata, indent=2).encode()
