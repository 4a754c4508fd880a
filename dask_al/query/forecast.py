"""Says how long a model and a strategy will take, and refuses them past `max_hours`."""

from dask_al.core.pool import Pool
from dask_al.core.work import Shape, Work, announce_seconds
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner


def shape_of(label_state: LabelState, pool: Pool, sample: int = 0) -> Shape:
    classes = len(label_state.two_or_more.classes)
    return Shape(len(label_state.labelled), classes, pool.width, sample)


def model_work(learner: Learner, shape: Shape) -> Work:
    """The work of fitting the model, and of each row's probabilities and expected costs."""
    deciding = Work(row=20 * shape.classes + shape.classes**2 / 3)
    return learner.for_labels(shape.labels).model.work(shape).plus(deciding)


def announce_fits(shapes: list[Shape], rows: int, learner: Learner) -> None:
    """Announces a fit of the model for each shape, and its predictions for so many rows."""
    seconds = sum(model_work(learner, shape).seconds(rows, shape.width) for shape in shapes)
    times = f" {len(shapes)} times" if len(shapes) > 1 else ""
    labels, classes = shapes[-1].labels, shapes[-1].classes
    task = f"Fitting the model{times} on {labels:,} labels of {classes:,} classes"
    announce_seconds(task, seconds, 1, learner.settings, _other_model(learner))


def announce_scoring(
    work: Work, shape: Shape, pending: int, pool: Pool, learner: Learner, remedy: str = ""
) -> None:
    """Announces `work` on the whole pool, whose rows also meet every pending row."""
    work = work.plus(Work(pairs=pending))
    if learner.settings.neighbourhood != "gaussian":
        work = work._replace(pairs=0)  # counting looks rows up
    sample = f" and a sample of {shape.sample:,}" if shape.sample else ""
    task = (
        f"Comparing {pool.size:,} rows with {shape.labels + pending:,} labelled or pending rows"
        f"{sample}, for {shape.classes:,} classes"
    )
    seconds = work.seconds(pool.size, pool.width, pool.cores)
    remedy = f"{remedy or _other_model(learner)}, add workers"
    announce_seconds(task, seconds, pool.cores, learner.settings, remedy)


def _other_model(learner: Learner) -> str:
    return "Use fewer classes" if str(learner.model) == "naive-bayes" else "Use --model naive-bayes"
