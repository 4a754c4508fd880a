"""The index of a pool's ids, by which an ingest finds repeats without reading the old ids.

The index is a few sorted runs of 64-bit hashes, each for a range of rows and cut into pages:

    derived/ids/START-STOP/PAGE

An ingest's tasks spill their hashes, sorted. Then each of a few tasks takes one range of hashes
from all spills, compares it with the pages that it touches, and writes the new run's pages. The new
run also takes in the last runs if they are not much longer, so the runs stay few. The index is a
cache: rows whose run is missing or damaged are hashed again.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dask_al.columns.cells.text_hashes import text_hashes
from dask_al.core.arrays import Ints
from dask_al.core.errors import StorageError
from dask_al.core.executor import Executor
from dask_al.core.hashing import NO_HASHES, Hashes
from dask_al.storage.checksums import with_checksum, without_checksum
from dask_al.storage.folder import Folder
from dask_al.store.ids import IdChunks
from dask_al.store.staging import Staging

_INDEX = "derived/ids"
_PAGE_HASHES = 2**17  # at most, on average
_SPILL_HASHES = 2**20
_PAGES_PER_TASK = 16
_MOST_TASKS = 256
_MOST_SUSPECTS = 1000


class Spill(NamedTuple):
    """A file of sorted hashes, and where in it each 256th of all possible hashes starts."""

    key: str
    offsets: Ints


class Spills(NamedTuple):
    files: list[Spill]
    checksum: int


class Spiller:
    """The `IdSink` of one task."""

    def __init__(self, staging: Staging, name: object) -> None:
        self._staging, self._name = staging, name
        self._held: list[Hashes] = []
        self._files: list[Spill] = []
        self._checksum = 0

    def add(self, ids: pa.Array) -> None:
        self._held.append(text_hashes(ids))
        if sum(map(len, self._held)) >= _SPILL_HASHES:
            self._spill()

    def close(self) -> Spills:
        if self._held:
            self._spill()
        return Spills(self._files, self._checksum)

    def _spill(self) -> None:
        hashes, self._held = np.sort(np.concatenate(self._held)), []
        self._checksum ^= int(np.bitwise_xor.reduce(hashes))
        name = f"hashes-{self._name}-{len(self._files)}"
        self._staging.write_scratch(name, hashes.astype("<u8").tobytes())
        self._files.append(Spill(self._staging.scratch_key(name), _edges(hashes, _MOST_TASKS)))


def checksum_of(ids: pa.Array) -> int:
    """A checksum that does not depend on the order of the ids. Two combine by exclusive or."""
    return int(np.bitwise_xor.reduce(text_hashes(ids)))


def checksum_of_texts(ids: list[str]) -> int:
    return checksum_of(pa.array(ids, pa.string()))


@dataclass(frozen=True)
class _Run:
    start: int
    stop: int

    @property
    def name(self) -> str:
        return f"{self.start}-{self.stop}"

    @property
    def pages(self) -> int:
        return 1 << ((self.stop - self.start - 1) // _PAGE_HASHES).bit_length()

    def key(self, page: int) -> str:
        return f"{_INDEX}/{self.name}/{page}"


def index_new_ids(
    staging: Staging, spills: list[Spill], old: IdChunks | None, stop: int, executor: Executor
) -> Hashes:
    """Stage the run for the rows up to `stop`. Returns some of the hashes that occur twice."""
    runs = _stored_runs(staging.folder, staging.start) if old else []
    while runs and runs[-1].stop - runs[-1].start <= 2 * (stop - runs[-1].stop):
        runs.pop()
    covered = staging.start  # the spills hold the rows from here on
    while True:
        run = _Run(runs[-1].stop if runs else 0, stop)
        if old and run.start < covered:
            firsts = range(run.start, covered, _SPILL_HASHES)
            rehash = partial(_spill_stored, staging, old, covered)
            spills = spills + [s for some in executor.map("Indexing", rehash, firsts) for s in some]
            covered = run.start
        tasks = min(max(run.pages // _PAGES_PER_TASK, 1), _MOST_TASKS)
        task = partial(_index_range, staging, spills, runs, run, tasks)
        found = executor.map("Checking ids", task, range(tasks))
        sound = min(count for _, count in found)
        if sound == len(runs):
            return np.concatenate([suspects for suspects, _ in found])[:_MOST_SUSPECTS]
        runs = runs[:sound]


def remove_unused_runs(folder: Folder, size: int) -> None:
    """Remove the runs that a later one has taken in."""
    with suppress(OSError):
        used = {run.name for run in _stored_runs(folder, size)}
        for run in _all_runs(folder):
            if run.name not in used and run.stop <= size:
                folder.remove(f"{_INDEX}/{run.name}")


def _all_runs(folder: Folder) -> list[_Run]:
    found = (re.fullmatch(r"(\d+)-(\d+)", name) for name in folder.names(_INDEX))
    return [_Run(int(match[1]), int(match[2])) for match in found if match]


def _stored_runs(folder: Folder, size: int) -> list[_Run]:
    """The fewest runs that follow one another from row 0."""
    usable = [run for run in _all_runs(folder) if run.start < run.stop <= size]
    longest = {run.start: run for run in sorted(usable, key=lambda run: run.stop)}
    runs: list[_Run] = []
    while run := longest.get(runs[-1].stop if runs else 0):
        runs.append(run)
    return runs


def _spill_stored(staging: Staging, old: IdChunks, stop: int, start: int) -> list[Spill]:
    spiller = Spiller(staging, f"from-{start}")
    for _, ids in old.in_chunks(start, min(start + _SPILL_HASHES, stop)):
        spiller.add(pa.array(ids, pa.string()))
    return spiller.close().files


def _index_range(
    staging: Staging, spills: list[Spill], runs: list[_Run], new: _Run, tasks: int, task: int
) -> tuple[Hashes, int]:
    """Hashes of this task's range that occur twice, and the number of runs before a damaged one."""
    share = _MOST_TASKS // tasks
    parts = (_read_spill(staging.folder, s, task * share, (task + 1) * share) for s in spills)
    hashes = np.sort(np.concatenate([NO_HASHES, *parts]))
    suspects = [hashes[1:][hashes[1:] == hashes[:-1]]]
    for count, run in enumerate(runs):
        if (known := _known(staging.folder, run, hashes)) is None:
            return NO_HASHES, count
        suspects.append(known)
    edges, own = _edges(hashes, new.pages), new.pages // tasks
    for page in range(task * own, (task + 1) * own):
        data = hashes[edges[page] : edges[page + 1]].astype("<u8").tobytes()
        staging.write(new.key(page), with_checksum(data))
    return np.unique(np.concatenate(suspects))[:_MOST_SUSPECTS], len(runs)


def _read_spill(folder: Folder, spill: Spill, first: int, last: int) -> Hashes:
    start, stop = 8 * int(spill.offsets[first]), 8 * int(spill.offsets[last])
    data = folder.read_range(spill.key, start, stop) if stop > start else b""
    if data is None or len(data) != stop - start:
        raise StorageError(f"{folder / spill.key} was lost during the ingest. Run it again.")
    return np.frombuffer(data, "<u8")


def _known(folder: Folder, run: _Run, hashes: Hashes) -> Hashes | None:
    """Those of the sorted hashes that a run holds, or None if it is damaged."""
    edges, found = _edges(hashes, run.pages), [NO_HASHES]
    pages = np.flatnonzero(np.diff(edges)).tolist()
    for page, data in zip(pages, folder.read_each(map(run.key, pages)), strict=True):
        if (body := without_checksum(data)) is None:
            return None
        stored, own = body.view("<u8"), hashes[edges[page] : edges[page + 1]]
        found.append(own[stored[np.searchsorted(stored, own).clip(max=len(stored) - 1)] == own])
    return np.concatenate(found)


def _edges(hashes: Hashes, parts: int) -> Ints:
    """Where sorted hashes divide into equal ranges of their values. `parts` is a power of two."""
    starts = np.array([(part << 64) // parts for part in range(parts)], np.uint64)
    return np.append(np.searchsorted(hashes, starts), len(hashes))
