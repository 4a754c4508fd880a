"""The demo's picture."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from dask_al.core.arrays import Floats, Mask

_GOOD, _FAULTY = "#0072b2", "#d55e00"
_RIVAL_STYLES: list[dict[str, Any]] = [
    {"color": "#009e73", "marker": "D"},
    {"color": "grey", "marker": "s"},
]
_SHOWN = 30_000


def draw_pool(
    axes: Axes, points: Floats, faulty: Mask, picks: list[int], margin: Callable[[Floats], Floats]
) -> None:
    """`margin` is above zero where the model predicts a fault."""
    for name, colour, marker, members in (
        ("good", _GOOD, "o", ~faulty),
        ("faulty", _FAULTY, "^", faulty),
    ):
        x, y = points[:_SHOWN][members[:_SHOWN]].T
        axes.scatter(x, y, s=2, c=colour, alpha=0.7 if name == "faulty" else 0.2, linewidths=0)
        x, y = points[picks][members[picks]].T
        label = f"picked: {name}"
        axes.scatter(x, y, 55, colour, marker=marker, edgecolors="black", zorder=3, label=label)
    x, y = np.meshgrid(np.linspace(-5.5, 5.5, 300), np.linspace(-4.5, 5, 260))
    margins = margin(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    axes.contourf(x, y, margins, [0, 1], colors=_FAULTY, alpha=0.08)
    axes.contour(x, y, margins, [0], colors="black", linewidths=1.2)
    axes.plot([], [], color="black", linewidth=1.2, label="decision boundary")
    title = f"{len(picks)} picks from {len(points):,} parts ({_SHOWN:,} shown)"
    axes.set(title=title, xlabel="measurement 1", ylabel="measurement 2", aspect="equal")
    axes.legend(loc="lower center", ncols=3, fontsize="small")


def draw_costs(
    axes: Axes,
    labels: list[int],
    ours: list[float],
    rivals: dict[str, list[list[float]]],
    best: float,
) -> None:
    """A rival's costs have one column for each run."""
    for (name, runs), style in zip(rivals.items(), _RIVAL_STYLES, strict=True):
        label = f"{name}: mean of {len(runs[0])} runs"
        axes.plot(labels, np.mean(runs, axis=1), **style, label=label)
    axes.plot(labels, ours, "o-", color="black", label="dask-al")
    axes.axhline(best, color="black", linestyle=":", label="best possible")
    axes.set(
        title="Cost of errors on new parts", xlabel="labels", ylabel="mean cost", ylim=(0, None)
    )
    axes.legend(loc="upper right", fontsize="small")
