"""The figure of a search: the rows that it has found against the labels that it took."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dask_al.core.arrays import Mask
from dask_al.reporting.rendering import png

_MOST_POINTS = 2000
_HEADROOM = 2.5  # times the finds; a higher end of the interval would flatten their curve


def finds_figure(name: str, is_find: Mask, search: dict[str, Any]) -> bytes:
    """`is_find` has an entry for each label in its order, and `search` is as in the status."""
    figure = Figure((10, 4), layout="constrained")
    axes, count, recall = figure.subplots(), search["count"], search["recall"]
    labels = np.unique(np.linspace(0, len(is_find), _MOST_POINTS).astype(int))
    finds = np.append(0, is_find.cumsum())
    axes.plot(labels, finds[labels], color="C0", label="found by the asks")
    top = max(count, 1)
    if count > finds[-1]:
        axes.plot(
            len(is_find), count, "o", color="C0", clip_on=False, label="with the audit's finds"
        )
    if recall["estimate"]:
        fewest, likely, most = (count / recall[key] for key in ("high", "estimate", "low"))
        axes.axhspan(fewest, most, color="C1", alpha=0.15, lw=0, label="its 95 % interval")
        axes.axhline(likely, color="C1", linestyle="--", label="all there are, by the audit")
        top = max(min(most, _HEADROOM * count), likely)
    axes.set(title=f"Rows of {name[:60]!r}", xlabel="labels", xlim=(0, max(len(is_find), 1)))
    axes.set_ylim(0, 1.05 * top)
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1.01, 1), reverse=True)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True))
    return png(figure)
