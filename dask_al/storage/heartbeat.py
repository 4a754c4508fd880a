"""Lets a process show in a folder that it is alive, and lets others ask it to stop."""

import json
import os
import socket
import threading
import time
import uuid
from contextlib import suppress
from typing import Any, Self

import psutil

from dask_al.storage.folder import Folder

_BEAT_SECONDS = 2
SILENCE_SECONDS = 60  # after these, a process counts as dead. No stored data depends on that.
_ENDED: set[str] = set()  # in this process, whether or not the folder could be told


class Heartbeat:
    """While entered, a thread rewrites the file `PREFIX/ID.json`."""

    def __init__(self, folder: Folder, prefix: str, keeps_record: bool = True) -> None:
        self.id, self.asked_to_stop = uuid.uuid4().hex, threading.Event()
        self.outcome = "finished"
        self._folder, self._key, self._keeps_record = folder, f"{prefix}/{self.id}", keeps_record
        self._left = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        self._show("running")
        self._thread.start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._left.set()
        _ENDED.add(self.id)
        self._thread.join()
        with suppress(OSError):
            if not self._keeps_record:
                self._folder.remove(f"{self._key}.json")
            elif error is None:
                self._show(self.outcome)
            else:
                self._show(f"stopped: {error}" if isinstance(error, Exception) else "interrupted")

    def _beat(self) -> None:
        while not self._left.wait(_BEAT_SECONDS):
            with suppress(OSError):  # the work itself will meet the fault, and report it
                self._show("running")
                if self._folder.read(f"{self._key}.stop") is not None:
                    self.asked_to_stop.set()

    def _show(self, state: str) -> None:
        now = time.time()
        record = {"state": state, "time": now, "host": socket.gethostname(), "pid": os.getpid()}
        self._folder.write(f"{self._key}.json", json.dumps(record).encode(), synced=False)


def heartbeats_in(folder: Folder, prefix: str) -> list[dict[str, Any]]:
    """The records, oldest first, with `id` and `alive`. One that cannot be read is passed over."""
    records = []
    names = [name for name in folder.names(prefix) if name.endswith(".json")]
    for name, data in zip(names, folder.read_each(f"{prefix}/{n}" for n in names), strict=True):
        with suppress(ValueError, KeyError, TypeError):
            record = json.loads(data or b"")
            running = record["state"] == "running"
            # A dead process whose clock ran ahead must not seem alive for longer.
            recent = abs(time.time() - record["time"]) < SILENCE_SECONDS
            alive = running and recent and _may_run(record) and name[:-5] not in _ENDED
            state = "killed" if running and not alive else record["state"]
            records.append(record | {"id": name[:-5], "alive": alive, "state": state})
    return sorted(records, key=lambda record: record["time"])


def ask_to_stop(folder: Folder, prefix: str, record: dict[str, Any]) -> None:
    folder.write(f"{prefix}/{record['id']}.stop", b"")


def _may_run(record: dict[str, Any]) -> bool:
    """On the same host there is no need to wait for the silence."""
    try:
        is_here = record["host"] == socket.gethostname()
        return not is_here or psutil.Process(record["pid"]).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
