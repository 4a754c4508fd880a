"""One call of a function or a command, whose answers arrive in a queue."""

import json
import math
import os
import shlex
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

import pandas as pd
import psutil

from dask_al.core.classes import as_text
from dask_al.core.errors import InputError, counted

_LONGEST_LINE = 2**20  # bytes


class Reply(NamedTuple):
    id: str
    label: object
    comment: str = ""


class Ended(NamedTuple):
    """The last item in a call's queue. `why` explains any rows that got no reply."""

    why: str


class CommandIn(NamedTuple):
    """A command, and the folder to run it in if this machine has that folder."""

    command: str
    folder: Path


class Call:
    """Runs in a thread of its own, so that its time limit can be kept."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self.arrived = SimpleQueue[list[Reply] | Ended]()
        self._rows, self._cancelled = rows, threading.Event()
        self._why = "The labeller gave no answer for this row."

    def start(self) -> "Call":
        threading.Thread(target=self._run, daemon=True).start()
        return self

    def cancel(self) -> None:
        self._cancelled.set()

    def _run(self) -> None:
        try:
            for replies in self._replies():
                self.arrived.put(replies)
                if self._cancelled.is_set():
                    break
        except BaseException as error:  # the labeller's own, even sys.exit
            is_ours = isinstance(error, InputError)
            self._why = str(error) if is_ours else f"{type(error).__name__}: {error}"
        self.arrived.put(Ended(self._why))

    def _replies(self) -> Iterator[list[Reply]]:
        raise NotImplementedError


class FunctionCall(Call):
    """A function cannot be stopped, so a cancelled one runs on, and is ignored."""

    def __init__(self, function: Callable[[pd.DataFrame], Any], rows: pd.DataFrame) -> None:
        super().__init__(rows)
        self._function = function

    def _replies(self) -> Iterator[list[Reply]]:
        found = self._function(given := self._rows.copy())
        if isinstance(found, pd.DataFrame):
            found = dict(zip(found["id"], found["label"], strict=True))
        if isinstance(found, pd.Series) and self._is_by_position(found):
            ids = self._unchanged_ids(given)
            found = {ids[position]: label for position, label in found.items()}
        if isinstance(found, Mapping | pd.Series):
            yield [Reply(as_text(row_id), label) for row_id, label in found.items()]
            return
        if isinstance(found, str) or not isinstance(found, Iterable):
            raise InputError(f"The function must return a label for each row, not {found!r:.80}.")
        labels = []  # only at the end does their number show that each is for the row in its place
        for item in islice(found, 2 * len(self._rows) + 1):
            if reply := _reply_of(item):
                yield [reply]
            else:
                labels.append(item)
        if labels and len(labels) != len(self._rows):
            count, rows = counted(len(labels), "label"), counted(len(self._rows), "row")
            raise InputError(f"The function returned {count} for {rows}.")
        if labels:
            yield list(map(Reply, self._unchanged_ids(given), labels))

    def _unchanged_ids(self, given: pd.DataFrame) -> list[str]:
        ids: list[str] = self._rows["id"].tolist()
        if not given.index.equals(self._rows.index) or list(given.get("id", ids)) != ids:
            raise InputError("The function has reordered its rows, so it must return {id: label}.")
        return ids

    def _is_by_position(self, labels: pd.Series) -> bool:
        """Whether a series has the index of the rows' frame, and not their ids."""
        is_numbered = labels.index.dtype.kind == "i" and labels.index.name != "id"
        return is_numbered and bool(labels.index.isin(self._rows.index).all())


class CommandCall(Call):
    """The command reads a line of JSON for each row, and prints one for each answer."""

    def __init__(self, words: list[str], folder: Path, rows: pd.DataFrame) -> None:
        super().__init__(rows)
        self._words, self._folder = words, folder
        self._process: subprocess.Popen[bytes] | None = None

    def cancel(self) -> None:
        super().cancel()
        if self._process and self._process.poll() is None:
            with suppress(psutil.Error):
                own = psutil.Process(self._process.pid)
                for process in [own, *own.children(recursive=True)]:
                    with suppress(psutil.Error):
                        process.kill()

    def _replies(self) -> Iterator[list[Reply]]:
        # A pipe would block a command that answers before it has read all rows.
        with tempfile.TemporaryFile() as lines:
            lines.writelines(map(_json_line, self._rows.to_dict("records")))
            lines.seek(0)
            process = subprocess.Popen(
                self._words, stdin=lines, stdout=subprocess.PIPE, cwd=self._folder
            )
        with process:
            self._process, output = process, process.stdout
            assert output is not None
            if self._cancelled.is_set():  # before there was a process to kill
                self.cancel()
            for line in iter(lambda: output.readline(_LONGEST_LINE), b""):
                if reply := _reply_in(line):
                    yield [reply]
                elif text := line.decode(errors="replace").strip():
                    self._why = f"This line is not JSON with an id and a label: {text:.80}"
        if process.returncode:
            raise InputError(f"The command ended with the status {process.returncode}.")


def caller_of(labeller: object) -> Callable[[pd.DataFrame], Call]:
    """What makes a call of a function, or of a command. No shell reads a command."""
    if callable(labeller):
        return partial(FunctionCall, labeller)
    folder = Path()
    if isinstance(labeller, CommandIn):
        folder = labeller.folder if labeller.folder.is_dir() else folder
        labeller = labeller.command
    if not isinstance(labeller, str):
        raise InputError(f"The labeller must be a function or a command, not {labeller!r:.80}.")
    try:
        words = shlex.split(labeller)
    except ValueError as error:
        raise InputError(f"Cannot read the command: {error}.") from None
    program = "".join(words[:1])
    if not shutil.which(folder.absolute() / program if os.sep in program else program):
        raise InputError(f"Cannot run the command: there is no program {program!r}.")
    return partial(CommandCall, words, folder)


def _json_line(row: dict[Any, Any]) -> bytes:
    def plain(value: Any) -> Any:
        is_missing = pd.isna(value) or (isinstance(value, float) and not math.isfinite(value))
        return None if is_missing else value

    values = {name: plain(value) for name, value in row.items()}
    return json.dumps(values, default=lambda time: time.isoformat()).encode() + b"\n"


def _reply_in(line: bytes) -> Reply | None:
    try:
        found = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return _reply_of(found)


def _reply_of(item: object) -> Reply | None:
    """The reply, if an item names its row."""
    if isinstance(item, tuple) and len(item) == 2:
        return Reply(as_text(item[0]), item[1])
    if isinstance(item, Mapping) and "id" in item and "label" in item:
        return Reply(as_text(item["id"]), item["label"], as_text(item.get("comment")))
    return None
