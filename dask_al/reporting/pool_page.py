"""The report on a pool: its audit, the progress of the labelling, and a map of the rows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dask_al.api.project import Project
from dask_al.auditing import audit_wording, audits
from dask_al.auditing.search_wording import search_in_words
from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError, counted
from dask_al.core.progress import notes
from dask_al.core.settings import Settings
from dask_al.engine.stored_pool import StoredPool
from dask_al.labelling import stability, wording
from dask_al.labelling.label_states import label_state_of
from dask_al.labelling.status import MOST_JUDGED_LABELS
from dask_al.reporting.finds import finds_figure
from dask_al.reporting.rendering import house_style, png, render
from dask_al.reporting.views import PageTable
from dask_al.storage.folder import Folder
from dask_al.store.state import State

_COUNTS = ("rows", "labelled", "pending", "skipped", "unlabelled")
_MARKERS = "o^sDvPX"
_MAX_POINTS, _MIN_STEP = 20, 5  # of the curve of changed predictions
_MAX_IN_LEGEND = 30
_MAX_DRAWN_LABELS = 5000


def pool_page(folder: Folder) -> str:
    with State(folder).reading() as state:
        return _page(state)


def _page(state: State) -> str:
    status = Project(state).status(advice=False)
    pool = StoredPool(state)
    names = list(label_state_of(state, Settings.of({}, state.settings)).costs.classes)
    labels = {row: state.annotations[row].label for row in stability.rows_as_labelled(state)}
    position = {name: index for index, name in enumerate(names)}
    answers = np.array([position[name or ""] for name in labels.values()], np.int64)
    sample = stability.fixed_sample(pool).features
    predicted, trend = (
        _predictions(state, pool, list(labels)) if labels or state.hints else (None, [])
    )
    project, explained = _principal_components(sample)

    def projected(rows: list[int]) -> Floats:
        wanted = np.array(rows[-_MAX_DRAWN_LABELS:], np.int64)
        return project(pool.take(np.sort(wanted)).features_of(wanted))

    with house_style():
        marked = (projected(list(labels)), answers[-_MAX_DRAWN_LABELS:])
        pending = projected(state.rows_that_are("pending"))
        picture = _map(project(sample), predicted, marked, pending, names)
        progress = _progress(answers, names, trend) if labels else None
        finds = [
            finds_figure(name, answers == position[name], search)
            for name, search in status["search"].items()
        ]
    counts_by_class = np.bincount(answers, minlength=len(names))
    by_class = [
        [name, f"{count:,}", "" if predicted is None else f"{100 * np.mean(predicted == at):.1f} %"]
        for at, (name, count) in enumerate(zip(names, counts_by_class, strict=True))
    ]
    counts = {name: status[name] for name in _COUNTS}
    if status["audit"]:
        counts["audit"] = status["audit"]["rows"]
    return render(
        "pool.html",
        title=state.folder.name,
        summary=f"The pool has {counted(state.size, 'row')} and {counted(len(labels), 'label')}.",
        counts=PageTable(list(counts), [[f"{count:,}" for count in counts.values()]], 0),
        classes=PageTable(["class", "labels", "predicted for"], by_class, 1),
        advice=wording.advice_in_words(status),
        searches=list(zip(search_in_words(status), finds, strict=True)),
        hints=wording.hints_in_words(status),
        audit=_audit(state, pool),
        costs=wording.costs_in_words(status),
        lines=[wording.budget_in_words(status), wording.settings_in_words(status)],
        progress=progress,
        map=picture,
        sample=len(sample),
        explained=explained,
    )


def _audit(state: State, pool: StoredPool) -> dict[str, Any] | str | None:
    """The evaluation, or why there is none although the pool has an audit."""
    if state.audit is None:
        return None
    try:
        found = audits.evaluate(state, pool, {})
    except InputError as error:
        return str(error)
    costs, classes = audit_wording.cost_table(found), audit_wording.class_table(found)
    return {
        "introduction": audit_wording.introduction(found),
        "conclusions": audit_wording.conclusions(found),
        "doubts": audit_wording.doubts_about(found),
        "tables": [PageTable(table[0], table[1:], 1) for table in (costs, classes)],
    }


def _predictions(
    state: State, pool: StoredPool, rows: list[int]
) -> tuple[Ints | None, list[dict[str, Any]]]:
    """The sample's predicted classes, and how they changed as labels were added.

    What cannot be computed, for example because fitting would take too long, is left out.
    """
    labels = len(rows)
    step = max(math.ceil(labels / _MAX_POINTS), _MIN_STEP)
    predicted, trend = None, []
    try:
        predicted = next(stability.predictions_after(state, pool, rows, [labels])).classes
        if 0 < labels <= MOST_JUDGED_LABELS:
            trend = stability.trend(state, pool, rows, list(range(labels, 0, -step))[::-1])
    except InputError as error:
        notes.warning(f"The report leaves out some predictions. {error}")
    return predicted, trend


def _principal_components(sample: Floats) -> tuple[Callable[[Floats], Floats], float]:
    """The projection onto two principal components, and the variance ratio that they explain."""
    from sklearn.utils.extmath import randomized_svd

    centre = sample.mean(axis=0, dtype=np.float64)
    _, sizes, directions = randomized_svd(sample - centre, 2, random_state=0)
    directions = np.pad(directions, ((0, 2 - len(directions)), (0, 0)))
    total = float(((sample - centre) ** 2).sum())
    return lambda rows: (rows - centre) @ directions.T, float(sizes @ sizes / total) if total else 1


def _class_style(index: int) -> dict[str, Any]:
    return {"color": f"C{index % 10}", "marker": _MARKERS[index % len(_MARKERS)]}


def _legend(axes: Axes, entries: list[tuple[Any, str]]) -> None:
    if shown := entries[:_MAX_IN_LEGEND]:
        handles, texts = [handle for handle, _ in shown], [text[:40] for _, text in shown]
        place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        axes.legend(handles, texts, frameon=False, ncols=1 + len(shown) // 16, **place)


def _map(
    points: Floats,
    predicted: Ints | None,
    labelled: tuple[Floats, Ints],
    pending: Floats,
    names: list[str],
) -> bytes:
    figure = Figure((10, 6.5), layout="constrained")
    axes = figure.subplots()
    entries = []
    colours = "0.5" if predicted is None else [_class_style(index)["color"] for index in predicted]
    axes.scatter(points[:, 0], points[:, 1], s=9, c=colours, alpha=0.3, linewidths=0)
    if len(pending):
        crosses = axes.scatter(pending[:, 0], pending[:, 1], 45, "black", marker="x", zorder=3)
        entries.append((crosses, "pending"))
    for index, name in enumerate(names):
        x, y = labelled[0][labelled[1] == index].T
        entries.append((axes.scatter(x, y, s=48, edgecolors="black", **_class_style(index)), name))
    _legend(axes, entries)
    title = "Large marks are labelled rows; dots have the colour of their predicted class"
    axes.set(xticks=[], yticks=[], title="" if predicted is None else title)
    return png(figure)


def _progress(answers: Ints, names: list[str], trend: list[dict[str, Any]]) -> bytes:
    figure = Figure((11, 3.6), layout="constrained")
    changes, found = figure.subplots(1, 2, sharex=True)
    counts = np.unique(np.linspace(0, len(answers), 1000).astype(int))
    entries = []
    for index, name in enumerate(names):
        so_far = np.searchsorted(np.flatnonzero(answers == index), counts)
        entries.append((found.plot(counts, so_far, color=_class_style(index)["color"])[0], name))
    _legend(found, entries)
    found.set(title="Labels of each class", xlabel="labels")
    changes.plot([p["labels"] for p in trend], [p["changed"] for p in trend], "k.-")
    changes.set(title="Predictions that changed since the previous point", xlabel="labels", ylim=0)
    changes.yaxis.set_major_formatter(PercentFormatter(1))
    for axis in (found.xaxis, found.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True))
    return png(figure)
