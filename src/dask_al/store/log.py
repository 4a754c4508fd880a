"""The append-only log: numbered files, each holding changes that happened together."""

import json
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any, NamedTuple

from dask_al.core.errors import StorageError
from dask_al.core.version import __version__
from dask_al.store.checksums import checksum
from dask_al.store.folder import Folder

Change = dict[str, Any]


class Entry(NamedTuple):
    time: str
    changes: list[Change]


def entries(folder: Folder, start: int) -> Iterator[Entry]:
    """The entries from number `start` on. A gap or a damaged entry is an error, never skipped."""
    stems = (name.removesuffix(".jsonl") for name in folder.names("log"))
    last = max((int(stem) for stem in stems if stem.isdecimal()), default=0)
    for number in range(start, last + 1):
        data = folder.read(_key(number))
        body, _, seal = (data or b"").partition(b"\n")
        if seal != _seal(body):
            problem = "missing" if data is None else "damaged"
            raise StorageError(f"{folder / _key(number)} is {problem}. Restore it from a copy.")
        yield Entry(*itemgetter("time", "changes")(json.loads(body)))


def append(folder: Folder, number: int, changes: list[Change]) -> bool:
    """False if someone else wrote this entry first. When it returns True, the entry is synced."""
    time = datetime.now(UTC).isoformat(timespec="seconds")
    # The nonce tells an entry from another writer's equal one.
    entry = {"time": time, "nonce": uuid.uuid4().hex, "written_by": __version__, "changes": changes}
    body = json.dumps(entry, allow_nan=False).encode()
    return folder.create(_key(number), body + b"\n" + _seal(body))


def _key(number: int) -> str:
    return f"log/{number:08d}.jsonl"


def _seal(body: bytes) -> bytes:
    return b'{"crc32c": %d}\n' % checksum(body)
