"""Finds a repeated id among more ids than fit in memory."""

import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from dask_al.core.errors import InputError

_BUCKET_BITS = 6


class UniqueIds(ExitStack):
    """A duplicate check that spills 64-bit hashes to 64 temporary files and sorts each alone."""

    def __init__(self, scratch: Path | None) -> None:
        super().__init__()
        self._files = [
            self.enter_context(tempfile.TemporaryFile(dir=scratch))  # noqa: SIM115
            for _ in range(2**_BUCKET_BITS)
        ]

    def add(self, ids: list[str]) -> None:
        hashes = np.sort(np.fromiter(map(hash, ids), np.int64, len(ids)).view(np.uint64))
        starts = np.arange(1, len(self._files), dtype=np.uint64) << (64 - _BUCKET_BITS)
        parts = np.split(hashes, np.searchsorted(hashes, starts))
        for file, part in zip(self._files, parts, strict=True):
            file.write(part.tobytes())

    def check(self, again: Iterable[tuple[list[str], Callable[[int], str]]]) -> None:
        """Raise if an id was added twice.

        `again` is read only if two hashes are equal. It must yield the same ids once more, in
        lists, each with a function that gives an id's location for the message.
        """
        suspects: set[int] = set()
        for file in self._files:
            file.seek(0)
            hashes = np.sort(np.frombuffer(file.read(), np.int64))
            suspects.update(hashes[1:][hashes[1:] == hashes[:-1]][:1000].tolist())
        seen = set()
        for ids, place in again if suspects else ():
            for index, row_id in enumerate(ids):
                if row_id in seen:
                    raise InputError(
                        f"{place(index)}: the id {row_id!r} is repeated. Each row needs its own."
                    )
                if hash(row_id) in suspects:
                    seen.add(row_id)
