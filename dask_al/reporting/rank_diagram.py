"""The critical-difference diagram: strategies on an axis of ranks, joined where they may tie."""

import math

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dask_al.experiments.results.measures import MEASURES
from dask_al.reporting.ranks import LEVEL, RankedStrategies
from dask_al.reporting.rendering import house_style, png

_BAR_STEP = 0.45  # in lines of text


def critical_difference_diagram(ranking: RankedStrategies, names: dict[str, str]) -> bytes:
    order, difference = ranking.order, ranking.critical_difference
    count, left = len(order), (len(order) + 1) // 2
    bars = alike_groups(order.tolist(), difference if ranking.p_value < LEVEL else math.inf)
    top = _BAR_STEP * len(bars) + 1
    with house_style():
        figure = Figure((10, 0.9 + 0.21 * (top + left)), layout="constrained")
        axes = figure.add_subplot(xlim=(1, count), ylim=(top + left, 0), yticks=[])
        axes.spines[["left", "bottom"]].set_visible(False)
        axes.spines["top"].set_visible(True)
        axes.xaxis.tick_top()
        axes.xaxis.set_major_locator(MaxNLocator(15, integer=True))
        title = f"mean rank by {MEASURES[ranking.measure].title}"
        axes.set_title(f"{title} (critical difference {difference:.2f})", fontsize=10)
        margin = 0.02 * (count - 1)
        for place, (name, rank) in enumerate(order.items()):
            is_left = place < left
            end = 1 - margin if is_left else count + margin
            depth = top + (place if is_left else count - 1 - place)
            axes.plot([rank, rank, end], [0, depth, depth], color="0.45", lw=0.8, clip_on=False)
            text = f" {names[str(name)]} ({rank:.2f}) "
            axes.text(end, depth, text, ha="right" if is_left else "left", va="center")
        for level, (low, high) in enumerate(bars, 1):
            ends = [low - margin / 4, high + margin / 4]
            axes.plot(ends, [_BAR_STEP * level] * 2, color="C0", lw=3, clip_on=False)
        return png(figure)


def alike_groups(ranks: list[float], difference: float) -> list[tuple[float, float]]:
    """The ends of the longest runs of sorted `ranks` that span less than the `difference`."""
    groups, reached = [], 0
    for first, low in enumerate(ranks):
        last = max(index for index, rank in enumerate(ranks) if rank - low < difference)
        if last > max(first, reached):
            groups.append((low, ranks[last]))
            reached = last
    return groups
