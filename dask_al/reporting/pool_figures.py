"""The figures of a pool's labels: their progress, and a map."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dask_al.core.arrays import Floats, Ints
from dask_al.reporting.rendering import png

_MARKERS = "o^sDvPX"
_MAX_IN_LEGEND = 30
_DOMINANT = 2  # a class with so many times the labels of any other would flatten their curves


def principal_components(sample: Floats) -> tuple[Callable[[Floats], Floats], float]:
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


def map_figure(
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
    sizes = np.bincount(labelled[1], minlength=len(names))
    area = np.clip(4000 / max(len(labelled[1]), 1), 22, 48)
    for index, name in enumerate(names):
        x, y = labelled[0][labelled[1] == index].T
        style: dict[str, Any] = _class_style(index) | {
            "edgecolors": "black",
            "linewidths": area / 60,
        }
        on_top = 2 + 1 / (2 + sizes[index])  # the rarer the class
        entries.append((axes.scatter(x, y, s=area, zorder=on_top, **style), name))
    _legend(axes, entries)
    title = "Large marks are labelled rows; dots have the colour of their predicted class"
    axes.set(xticks=[], yticks=[], title="" if predicted is None else title)
    return png(figure)


def progress_figure(answers: Ints, names: list[str], trend: list[dict[str, Any]]) -> bytes:
    figure = Figure((11, 3.6), layout="constrained")
    found, *others = figure.subplots(1, 2 if trend else 1, sharex=True, squeeze=False)[0]
    counts = np.unique(np.linspace(0, len(answers), 1000).astype(int))
    sizes, entries = np.bincount(answers, minlength=len(names)), []
    *_, second, most = [0, *sorted(sizes)]
    left_out = sizes.argmax() if most > _DOMINANT * second > 0 else None
    for index, name in enumerate(names):
        if index == left_out:
            continue
        so_far = np.searchsorted(np.flatnonzero(answers == index), counts)
        entries.append((found.plot(counts, so_far, color=_class_style(index)["color"])[0], name))
    _legend(found, entries)
    but = "" if left_out is None else f" but {names[left_out][:20]!r}"
    found.set(title=f"Labels of each class{but}", xlabel="labels")
    for changes in others:
        changes.plot([p["labels"] for p in trend], [p["changed"] for p in trend], "k.-")
        changes.set(title="Predictions that changed since the last point", xlabel="labels", ylim=0)
        changes.yaxis.set_major_formatter(PercentFormatter(1))
    for axis in (found.xaxis, found.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True))
    return png(figure)
