"""Forecasts of long work, made before it starts."""

from dask_al.core.errors import InputError, counted
from dask_al.core.pool import Pool
from dask_al.core.progress import notes
from dask_al.core.settings import Settings

_WORTH_A_NOTE_SECONDS = 10


def pair_work(width: int) -> float:
    """The cost of one kernel value, in units of about a nanosecond on one core."""
    return (12 + width) / 28


def announce(task: str, pairs: float, pool: Pool, settings: Settings, quicker: str) -> None:
    """Say how long this many Gaussian kernel values will take, and refuse past `max_hours`."""
    if settings.neighbourhood != "gaussian":
        return  # counting looks rows up, and never visits pairs
    seconds = pairs * pair_work(pool.width) / 1e9 / pool.cores
    message = (
        f"{task} needs {pairs:.1e} kernel values: about {duration(seconds)} on "
        f"{counted(pool.cores, 'core')}."
    )
    if seconds > 3600 * settings.max_hours:
        hours = int(seconds / 3600) + 1
        raise InputError(
            f"{message} {quicker}, add workers, or allow it with --set max_hours={hours}."
        )
    if seconds > _WORTH_A_NOTE_SECONDS:
        notes.warning(message)


def duration(seconds: float) -> str:
    for length, unit in ((86400, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return counted(round(seconds), "second")
