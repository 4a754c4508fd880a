"""Heartbeat files, by which a process shows that it is alive and can be asked to stop."""

import json
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import psutil

from dask_al.storage.folder import Folder

_BEAT_SECONDS = 2
SILENCE_SECONDS = 60  # then a process counts as dead. The safety of data never relies on this.
_ENDED: set[str] = set()  # heartbeats that ended in this process, even if their last write failed


class Heartbeat:
    """A context manager whose thread keeps rewriting the file `PREFIX/ID.json`."""

    def __init__(self, folder: Folder, prefix: str, keeps_record: bool = True) -> None:
        self.id = uuid.uuid4().hex
        self.asked_to_stop = threading.Event()
        self.outcome = "finished"
        self.details: Callable[[], dict[str, Any]] = dict  # more for the record
        self._folder = folder
        self._key = f"{prefix}/{self.id}"
        self._keeps_record = keeps_record
        self._exited = threading.Event()
        self._thread = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        self._write_state("running")
        self._thread.start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._exited.set()
        _ENDED.add(self.id)
        self._thread.join()
        with suppress(OSError):
            if not self._keeps_record:
                self._folder.remove(f"{self._key}.json")
            elif error is None:
                self._write_state(self.outcome)
            else:
                self._write_state(
                    f"stopped: {error}" if isinstance(error, Exception) else "interrupted"
                )

    def _beat(self) -> None:
        while not self._exited.wait(_BEAT_SECONDS):
            with suppress(OSError):  # the work itself will meet the fault, and report it
                self._write_state("running")
                if self._folder.read(f"{self._key}.stop") is not None:
                    self.asked_to_stop.set()

    def _write_state(self, state: str) -> None:
        now = time.time()
        record = {"state": state, "time": now, "host": socket.gethostname(), "pid": os.getpid()}
        data = json.dumps(record | self.details()).encode()
        self._folder.write(f"{self._key}.json", data, synced=False)


def heartbeats_in(folder: Folder, prefix: str) -> list[dict[str, Any]]:
    """The readable heartbeat records, oldest first, each with `id` and `alive` added."""
    records = []
    names = [name for name in folder.names(prefix) if name.endswith(".json")]
    for name, data in zip(names, folder.read_each(f"{prefix}/{n}" for n in names), strict=True):
        with suppress(ValueError, KeyError, TypeError):
            record = json.loads(data or b"")
            record["id"] = name.removesuffix(".json")
            running = record["state"] == "running"
            # A dead process whose clock ran ahead must not seem alive for longer.
            recent = abs(time.time() - record["time"]) < SILENCE_SECONDS
            alive = running and recent and _may_run(record) and record["id"] not in _ENDED
            state = "killed" if running and not alive else record["state"]
            records.append(record | {"alive": alive, "state": state})
    return sorted(records, key=lambda record: record["time"])


def ask_to_stop(folder: Folder, prefix: str, record: dict[str, Any]) -> None:
    folder.write(f"{prefix}/{record['id']}.stop", b"")


def _may_run(record: dict[str, Any]) -> bool:
    """False if the process ran on this host and is gone, which saves waiting for the timeout."""
    try:
        is_here = record["host"] == socket.gethostname()
        return not is_here or psutil.Process(record["pid"]).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True
