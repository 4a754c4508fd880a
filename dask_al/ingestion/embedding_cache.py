"""The files in which an ingest keeps the embeddings of its texts, until the pool has them.

A file's name ends in its number of texts. It holds their hashes with one checksum, and then each
text's float32 vector with a checksum of the text and the vector. So any vector can be read alone,
and neither damage nor an equal hash can give a text a wrong one.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dask_al.columns.cells.text_hashes import text_hashes
from dask_al.columns.text.column import Text
from dask_al.core.arrays import Floats, Ints
from dask_al.core.hashing import NO_HASHES, Hashes, digest
from dask_al.storage.checksums import with_checksum, without_checksum
from dask_al.storage.folder import Folder
from dask_al.store.staging import EMBEDDINGS

_MOST_SKIPPED = 32  # vectors between two wanted ones, which one read passes over


class EmbeddingCache(NamedTuple):
    """The files of one column's model, in a pool's folder."""

    folder: Folder
    column: Text

    def keys(self) -> list[str]:
        return [f"{self._prefix}/{name}" for name in sorted(self.folder.names(self._prefix))]

    def store(self, texts: list[str], vectors: Floats) -> None:
        hashes = hashes_of(texts).astype("<u8").tobytes()
        records = map(_record, texts, (row.tobytes() for row in vectors.astype("<f4")))
        key = f"{self._prefix}/{digest(hashes):016x}-{len(texts)}"
        self.folder.write(key, b"".join([with_checksum(hashes), *records]), synced=False)

    def hashes_in(self, key: str) -> Hashes:
        """A lost or damaged file holds none."""
        body = without_checksum(self.folder.read_range(key, 0, _header_size(key)))
        return NO_HASHES if body is None else body.view("<u8")

    def load(self, wanted: dict[str, dict[int, str]]) -> dict[str, Floats]:
        """The sound vectors of the texts that are `wanted`, by their file's key and position."""
        size, found = 4 * self.column.length + 4, {}
        reads = [(key, near) for key, own in wanted.items() for near in _near_groups(sorted(own))]
        ranges = (
            (key, _header_size(key) + size * near[0], _header_size(key) + size * (near[-1] + 1))
            for key, near in reads
        )
        for (key, near), data in zip(reads, self.folder.read_ranges(ranges), strict=True):
            for position in near:
                text, at = wanted[key][position], size * (position - near[0])
                record = (data or b"")[at : at + size]
                if len(record) == size and record == _record(text, record[:-4]):
                    found[text] = np.frombuffer(record, "<f4", self.column.length)
        return found

    @property
    def _prefix(self) -> str:
        return f"{EMBEDDINGS}/{self.column.method}-{self.column.digest}"


class Index(NamedTuple):
    """Where in a cache the texts with some sorted `hashes` are."""

    hashes: Hashes
    files: Ints  # each is a position in `keys`
    positions: Ints
    keys: list[str]

    @classmethod
    def of(cls, held: dict[str, Hashes]) -> "Index":
        """From the hashes in each file."""
        hashes, first = np.unique(np.concatenate([NO_HASHES, *held.values()]), return_index=True)
        starts = np.cumsum([0, *map(len, held.values())])
        files = np.searchsorted(starts, first, "right") - 1
        return cls(
            hashes, files.astype(np.int32), (first - starts[files]).astype(np.int32), [*held]
        )

    def places_of(self, hashes: Hashes) -> Ints:
        """Each hash's place in the index, or -1."""
        places = np.searchsorted(self.hashes, hashes)
        is_held = places < len(self.hashes)
        is_held[is_held] = self.hashes[places[is_held]] == hashes[is_held]
        return np.where(is_held, places, -1)

    def only(self, hashes: Hashes) -> "Index":
        """The part that a task with these texts needs."""
        places = np.setdiff1d(self.places_of(hashes), [-1])
        used, files = np.unique(self.files[places], return_inverse=True)
        keys = [self.keys[file] for file in used]
        return Index(self.hashes[places], files.astype(np.int32), self.positions[places], keys)


@dataclass(frozen=True, kw_only=True)
class CachedText(Text):
    """A column that takes its embeddings from a cache, and computes only those that are lost."""

    cache: EmbeddingCache
    index: Index

    def embed(self, texts: list[str]) -> Floats:
        index, wanted = self.index, dict[str, dict[int, str]]()
        places = index.places_of(hashes_of(texts))
        held = np.flatnonzero(places >= 0)
        files, positions = index.files[places[held]], index.positions[places[held]]
        for at, file, position in np.column_stack([held, files, positions]).tolist():
            wanted.setdefault(index.keys[file], {})[position] = texts[at]
        found = self.cache.load(wanted)
        if lost := [text for text in texts if text not in found]:
            found |= zip(lost, super().embed(lost), strict=True)
        return np.array([found[text] for text in texts], np.float32).reshape(-1, self.length)


def hashes_of(texts: list[str]) -> Hashes:
    return text_hashes(pa.array(texts, pa.string()))


def _near_groups(positions: list[int]) -> list[list[int]]:
    groups = [positions[:1]]
    for before, position in pairwise(positions):
        if position - before > _MOST_SKIPPED:
            groups.append([])
        groups[-1].append(position)
    return groups


def _record(text: str, vector: bytes) -> bytes:
    return vector + with_checksum(text.encode(), vector)[-4:]


def _header_size(key: str) -> int:
    count = key.rpartition("-")[2]
    return 8 * (int(count) if count.isdecimal() else 0) + 4
