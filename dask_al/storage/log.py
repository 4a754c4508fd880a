"""The append-only log: numbered files, each holding changes that happened together.

Each entry is marked by an empty file in `.done`, so that the loss of the newest one leaves a trace.
"""

import errno
import json
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from dask_al.core.errors import StorageError
from dask_al.core.version import __version__
from dask_al.storage.checksums import checksum
from dask_al.storage.folder import Folder, fingerprint

Fields = dict[str, Any]  # of one change, with its `kind`

_NOTHING_WRITTEN = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


class Entry(NamedTuple):
    time: str
    changes: list[Fields]


def entries(folder: Folder, start: int) -> Iterator[Entry]:
    """The entries from number `start` on. A gap or a damaged entry is an error, never skipped."""
    stems = (name.removesuffix(".jsonl") for name in folder.names_after("log", f"{start:08d}"))
    last = max((int(stem) for stem in stems if stem.isdecimal()), default=0)
    stop = max(last + 1, start)
    stop += folder.read(_mark(stop)) is not None
    keys = [_key(number) for number in range(start, stop)]
    for key, data in zip(keys, folder.read_each(keys), strict=True):
        yield _decoded(data, folder / key)


def has_grown(folder: Folder, length: int) -> bool:
    """Whether there are more entries than this. It takes the same time on a log of any length."""
    return any(folder.read(key) is not None for key in (_key(length), _mark(length)))


def entry_digest(folder: Folder, number: int) -> str | None:
    """A fingerprint of one entry. Its nonce makes it differ from that of any other log."""
    return fingerprint(folder.read(_key(number)))


def first_changes(folder: Folder) -> list[Fields]:
    """The changes of the first entry, or none if there is no log."""
    data = folder.read(_key(0))
    return [] if data is None else _decoded(data, folder / _key(0)).changes


def append(folder: Folder, number: int, changes: list[Fields]) -> bool:
    """Write and sync entry `number`. Returns False if another writer made that entry first."""
    time = datetime.now(UTC).isoformat(timespec="seconds")
    # The nonce makes this entry differ from another writer's entry with the same changes.
    entry = {"time": time, "nonce": uuid.uuid4().hex, "written_by": __version__, "changes": changes}
    body = json.dumps(entry, allow_nan=False).encode()
    try:
        is_own = folder.create(_key(number), body + b"\n" + _checksum_line(body))
    except OSError as error:
        if isinstance(error, PermissionError) or error.errno in _NOTHING_WRITTEN:
            raise
        raise StorageError(
            f"{str(error).rstrip('.')}. The change may be stored despite this error, so look at "
            "`dask-al status` before you repeat the command."
        ) from error
    if is_own:
        with suppress(OSError):  # the entry is stored, so its command must not fail
            folder.write(_mark(number), b"", synced=False)
    return is_own


def _decoded(data: bytes | None, name: str) -> Entry:
    body, _, last_line = (data or b"").partition(b"\n")
    if last_line != _checksum_line(body):
        problem = "missing" if data is None else "damaged"
        raise StorageError(f"{name} is {problem}. Restore it from a copy.")
    entry = json.loads(body)
    return Entry(entry["time"], entry["changes"])


def _key(number: int) -> str:
    return f"log/{number:08d}.jsonl"


def _mark(number: int) -> str:
    return f"log/.done/{number:08d}"  # sorts before the entries, so that listings pass over it


def _checksum_line(body: bytes) -> bytes:
    return b'{"crc32c": %d}\n' % checksum(body)
