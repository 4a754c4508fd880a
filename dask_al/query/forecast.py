"""Says how long a model and a strategy will take, and refuses them past `max_hours`."""

from dask_al import models
from dask_al.core.pool import Pool
from dask_al.core.settings import Settings
from dask_al.core.work import Shape, Work, announce_seconds
from dask_al.query.label_state import LabelState


def shape_of(label_state: LabelState, pool: Pool, sample: int = 0) -> Shape:
    return Shape(
        len(label_state.labelled), max(len(label_state.costs.classes), 2), pool.width, sample
    )


def announce_fits(shapes: list[Shape], rows: int, settings: Settings) -> None:
    """Of fitting the model for each shape, and predicting so many rows with it, on one core."""
    seconds = sum(models.work(settings.model, s).seconds(rows, s.width) for s in shapes)
    times = f" {len(shapes)} times" if len(shapes) > 1 else ""
    labels, classes = shapes[-1].labels, shapes[-1].classes
    task = f"Fitting the model{times} on {labels:,} labels of {classes:,} classes"
    announce_seconds(task, seconds, 1, settings, _other_model(settings))


def announce_rating(
    work: Work, shape: Shape, pending: int, pool: Pool, settings: Settings, quicker: str = ""
) -> None:
    """Of `work` on the whole pool, whose rows also meet every pending row."""
    work = work.plus(Work(pairs=pending))
    if settings.neighbourhood != "gaussian":
        work = work._replace(pairs=0)  # counting looks rows up
    sample = f" and a sample of {shape.sample:,}" if shape.sample else ""
    task = (
        f"Comparing {pool.size:,} rows with {shape.labels + pending:,} labelled or pending rows"
        f"{sample}, for {shape.classes:,} classes"
    )
    seconds = work.seconds(pool.size, pool.width, pool.cores)
    remedy = f"{quicker or _other_model(settings)}, add workers"
    announce_seconds(task, seconds, pool.cores, settings, remedy)


def _other_model(settings: Settings) -> str:
    return "Use fewer classes" if settings.model == "naive-bayes" else "Use --model naive-bayes"
