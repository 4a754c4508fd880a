"""A cached summary of a long log, so that opening a pool replays only the entries after it."""

import json
from contextlib import suppress
from typing import NamedTuple

from dask_al.storage import log
from dask_al.storage.checksums import with_checksum, without_checksum
from dask_al.storage.folder import Folder

_KEY = "derived/snapshot-5"  # the number changes whenever a snapshot must hold more


class Snapshot(NamedTuple):
    entries: int  # how many it stands for
    changes: list[log.Fields]  # each is applied as an entry of its own


def read(folder: Folder) -> Snapshot | None:
    """The snapshot, unless it is missing, damaged, or ends in an entry that this log lacks."""
    if (body := without_checksum(folder.read(_KEY))) is None:
        return None
    last, *fields = json.loads(body.tobytes())
    found = Snapshot(*fields)
    return found if last and last == log.entry_digest(folder, found.entries - 1) else None


def write(folder: Folder, snapshot: Snapshot) -> None:
    with suppress(OSError):  # a read-only pool or a full disk is only slower
        data = json.dumps([log.entry_digest(folder, snapshot.entries - 1), *snapshot]).encode()
        folder.write(_KEY, with_checksum(data), synced=False)
