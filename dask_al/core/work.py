"""Forecasts of long work, made before it starts."""

from typing import NamedTuple

from dask_al.core.errors import InputError, counted
from dask_al.core.pool import Pool
from dask_al.core.progress import notes
from dask_al.core.settings import Settings

_WORTH_A_NOTE_SECONDS = 10


class Shape(NamedTuple):
    """The sizes on which the work of a model or a strategy depends."""

    labels: int
    classes: int
    width: int
    sample: int = 0


class Work(NamedTuple):
    """What a model or a strategy takes, roughly. Times are nanoseconds on one core."""

    fit: float = 0.0  # once, before any row is rated
    row: float = 0.0  # for each row, apart from its kernel values
    pairs: float = 0.0  # kernel values for each row

    def plus(self, other: "Work") -> "Work":
        return Work(*(one + two for one, two in zip(self, other, strict=True)))

    def seconds(self, rows: int, width: int, cores: int = 1) -> float:
        return (self.fit + rows * (self.row + self.pairs * pair_work(width)) / cores) / 1e9


def pair_work(width: int) -> float:
    """The cost of one kernel value, in units of about a nanosecond on one core."""
    return (12 + width) / 28


def announce(task: str, pairs: float, pool: Pool, settings: Settings, quicker: str) -> None:
    """Say how long this many Gaussian kernel values will take, and refuse past `max_hours`."""
    if settings.neighbourhood != "gaussian":
        return  # counting looks rows up, and never visits pairs
    seconds = Work(pairs=pairs).seconds(1, pool.width, pool.cores)
    announce_seconds(
        f"{task} needs {pairs:.1e} kernel values",
        seconds,
        pool.cores,
        settings,
        f"{quicker}, add workers",
    )


def announce_seconds(
    task: str, seconds: float, cores: int, settings: Settings, quicker: str
) -> None:
    """Say how long a task will take, and refuse past `max_hours`."""
    message = f"{task}: about {duration(seconds)} on {counted(cores, 'core')}."
    if seconds > 3600 * settings.max_hours:
        hours = int(seconds / 3600) + 1
        raise InputError(f"{message} {quicker}, or allow it with --set max_hours={hours}.")
    if seconds > _WORTH_A_NOTE_SECONDS:
        notes.warning(message)


def duration(seconds: float) -> str:
    for length, unit in ((86400, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return counted(round(seconds), "second")
