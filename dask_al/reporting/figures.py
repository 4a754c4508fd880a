"""Learning curves: one figure for each data set, with a panel for each set of costs."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from dask_al.reporting.rendering import house_style, png

_DASHES = ["-", "--", "-.", (0, (5, 1, 1, 1, 1, 1))]
_LEGEND_CHARACTERS = 110  # that fit side by side
_CONSTANT = "always one class"


def learning_curves(
    curves: pd.DataFrame, constants: pd.Series | None, names: dict[str, str], title: str
) -> bytes:
    """A PNG of one data set's `curves`. `names` has each strategy's name in the legend.

    `constants` is the loss of the best constant prediction, or None for another measure.
    """
    panels = list(curves.groupby("costs", sort=False))
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows = math.ceil(len(panels) / columns)
    single = curves.checkpoint.nunique() == 1
    shown = [name for name in names if name in set(curves.strategy)]
    across = int(np.clip(_LEGEND_CHARACTERS // (max(len(names[name]) for name in shown) + 8), 1, 3))
    legend_rows = 0 if single else math.ceil((len(shown) + 1) / across)
    with house_style():
        size = (11.5 if columns > 1 else 9, (3.2 if columns == 3 else 4) * rows + legend_rows / 4.5)
        figure = Figure(size, layout="constrained")
        for number, (costs, table) in enumerate(panels, 1):
            axes = figure.add_subplot(rows, columns, number)
            (_draw_points if single else _draw_curves)(axes, table, list(names))
            if constants is not None:
                _draw_constant(axes, constants[costs])
            axes.set(title=f"{table.dataset.iloc[0]}: {costs}", ylabel=title)
        if not single:
            lines = [Line2D([], [], **_line_style(list(names).index(name))) for name in shown]
            lines.append(Line2D([], [], color="black", linestyle=":", linewidth=1))
            texts = [*(names[name] for name in shown), *([] if constants is None else [_CONSTANT])]
            figure.legend(
                lines[: len(texts)], texts, loc="outside lower center", ncols=across, frameon=False
            )
        return png(figure)


def _draw_constant(axes: Axes, constant: float) -> None:
    low, high = axes.get_ylim()
    axes.axhline(constant, color="black", linestyle=":", linewidth=1)
    if constant > high + (high - low) / 2:  # it would flatten the curves
        axes.set_ylim(low, high)


def _line_style(index: int) -> dict[str, Any]:
    return {"color": f"C{index % 10}", "linestyle": _DASHES[index // 10 % 4], "linewidth": 1.5}


def _draw_curves(axes: Axes, table: pd.DataFrame, strategies: list[str]) -> None:
    alpha = min(0.13, 0.8 / len(strategies))  # so that many bands do not hide the lines
    for name, curve in table.groupby("strategy", sort=False):
        index = strategies.index(str(name))
        style = _line_style(index)
        axes.plot(curve.labels, curve["mean"], zorder=3 if index == 0 else 2, **style)
        axes.fill_between(
            curve.labels, curve.low, curve.high, color=style["color"], alpha=alpha, lw=0
        )
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    # Cut off a steep start, which would flatten the rest of the curves.
    later = table[table.checkpoint >= table.checkpoint.max() // 6]
    low, high = table["mean"].min(), later["mean"].max()
    axes.set(xlabel="labels")
    if table["mean"].max() > high + 0.25 * (high - low) > low:
        axes.set_ylim(low - 0.08 * (high - low), high + 0.25 * (high - low))
    elif high > low:  # few runs give intervals wide enough to flatten the curves too
        bottom, top = axes.get_ylim()
        axes.set_ylim(max(bottom, low - (high - low) / 2), min(top, high + (high - low) / 2))


def _draw_points(axes: Axes, table: pd.DataFrame, strategies: list[str]) -> None:
    """Draws results that have one checkpoint, with the strategies along the x axis."""
    places = [strategies.index(name) for name in table.strategy]
    spread = np.nan_to_num((table.high - table["mean"]).to_numpy())
    axes.errorbar(places, table["mean"], spread, fmt="o", markersize=4, capsize=2)
    axes.set_xticks(range(len(strategies)), strategies, rotation=45, ha="right", fontsize=8)
    axes.set(xlabel=f"at {table.labels.iloc[0]:,} labels")
