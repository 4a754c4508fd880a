"""The logger and the progress bars. Both write to standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event
from typing import Any

from tqdm import tqdm

Note = tuple[int, str]  # a logging level and a message

_TIME_LEFT = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
_HELD_NOTES: ContextVar[list[Note] | None] = ContextVar("held_notes", default=None)
_ON_ROWS: ContextVar[Callable[[int], object] | None] = ContextVar("on_rows", default=None)


class Cancelled(BaseException):
    """Someone has cancelled the job. Like Ctrl-C, this passes the handlers of errors."""


class _Bar(tqdm):  # type: ignore[misc]
    """It knows the time that is left even if it is hidden."""

    def __init__(self, title: str, total: float | None, **options: Any) -> None:
        super().__init__(desc=title, total=total, **options)
        self.title, self._goal, self._done, self._start = title, total, 0.0, time.monotonic()
        self.is_open = True

    def update(self, n: float = 1) -> None:
        self._done += n
        super().update(n)

    def close(self) -> None:
        self.is_open = False
        super().close()

    @property
    def seconds_left(self) -> float | None:
        if not (self._goal and self._done):
            return None
        return (time.monotonic() - self._start) * max(self._goal / self._done - 1, 0)


class Follower:
    """Follows the bars of a job's thread, and passes a request to stop on to that thread."""

    def __init__(self, asked_to_stop: Event) -> None:
        self.asked_to_stop, self.bars = asked_to_stop, list[_Bar]()

    def step(self) -> dict[str, Any]:
        """What the outermost bar says."""
        bar = next((bar for bar in self.bars if bar.is_open), None)
        if bar is None:
            return {}
        return {"step": bar.title, "seconds_left": bar.seconds_left}


_FOLLOWER: ContextVar[Follower | None] = ContextVar("follower", default=None)


class _Notes(logging.LoggerAdapter[logging.Logger]):
    """The logger. Inside a task it holds notes back, since nobody reads a worker's log."""

    def log(self, level: int, msg: object, *arguments: Any, **options: Any) -> None:
        if (held := _HELD_NOTES.get()) is None:
            super().log(level, msg, *arguments, **options)
        else:
            held.append((level, str(msg)))


notes = _Notes(logging.getLogger("dask_al"))


@contextmanager
def held_notes() -> Iterator[list[Note]]:
    """Collect notes instead of logging them."""
    token = _HELD_NOTES.set(held := list[Note]())
    try:
        yield held
    finally:
        _HELD_NOTES.reset(token)


@contextmanager
def followed_by(follower: Follower) -> Iterator[None]:
    token = _FOLLOWER.set(follower)
    try:
        yield
    finally:
        _FOLLOWER.reset(token)


def require_not_cancelled() -> None:
    if (follower := _FOLLOWER.get()) and follower.asked_to_stop.is_set():
        raise Cancelled


def report_rows_to(on_rows: Callable[[int], object]) -> None:
    """From now on, pass this thread's counts of `advance` to `on_rows`."""
    _ON_ROWS.set(on_rows)


def advance(rows: int) -> None:
    """Report rows that the current task has done. This raises if the task should stop."""
    if on_rows := _ON_ROWS.get():
        on_rows(rows)


def progress(title: str, total: float | None, unit: str | None = "rows") -> Any:
    """A progress bar that appears only if the work takes a while. TQDM_DISABLE=1 hides it.

    With no unit, it shows only the percentage done and the time left.
    """
    live = sys.stderr.isatty()
    bar = _Bar(
        title,
        total,
        unit=f" {unit}",
        unit_scale=unit != "labels",
        bar_format=None if unit else _TIME_LEFT,
        smoothing=0.3 if unit else 0,
        leave=False,
        delay=1 if live else 3,
        mininterval=0.1 if live else 3,
    )
    if follower := _FOLLOWER.get():
        follower.bars = [*(other for other in follower.bars if other.is_open), bar]
    return bar
