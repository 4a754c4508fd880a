"""The logger and the progress bars. Both write to standard error."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm import tqdm

Note = tuple[int, str]  # a logging level and a message

_TIME_LEFT = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
_HELD_NOTES: ContextVar[list[Note] | None] = ContextVar("held_notes", default=None)
_ON_ROWS: ContextVar[Callable[[int], object] | None] = ContextVar("on_rows", default=None)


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
    return tqdm(
        desc=title,
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        bar_format=None if unit else _TIME_LEFT,
        smoothing=0.3 if unit else 0,
        leave=False,
        delay=1 if live else 3,
        mininterval=0.1 if live else 3,
    )
