"""What acting on the first rows of the review list saves: by the model, and by the audit."""

import operator
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from dask_al.core.arrays import Floats, Ints
from dask_al.core.pool import Block, Pool
from dask_al.inference.review_list import savings_over
from dask_al.query.predict import Predictor
from dask_al.reporting.rendering import png
from dask_al.store.state import State

# The savings are counted in bins between these multiples of the highest cost, from high to low.
_STEPS = 2.0 ** np.arange(20, -20, -1 / 32)
_EDGES = np.concatenate([_STEPS, [0], -_STEPS[::-1]])
_BEYOND_THE_BEST = 2.5  # times as many rows are drawn


class SavingCurve(NamedTuple):
    """The savings from acting on the first `rows` of the list, over acting on none."""

    rows: Floats
    believed: Floats
    audited: Floats | None

    @property
    def best_rows(self) -> int:
        return int(self.rows[self.believed.argmax()])


def saving_curve(state: State, pool: Pool, predictor: Predictor, commonest: int) -> SavingCurve:
    """For the rows that train nothing, as in an evaluation."""
    labelled = np.array(sorted(state.labels), np.int64)
    part = partial(_histogram, predictor, commonest, labelled)
    rows, believed = pool.fold(part, operator.add, "Predicting").cumsum(axis=1)
    audited = _audited(state, pool, predictor, commonest)
    if audited is not None:
        audited = np.append(0, rows[-1] * audited.cumsum())
    return SavingCurve(np.append(0, rows), np.append(0, believed), audited)


def _binned(predictor: Predictor, commonest: int, block: Block) -> tuple[Ints, Floats, Ints]:
    """Each row's bin, its saving, and the class that acting gives it."""
    predictor = predictor.for_block(block)
    pieces = block.pieces(predictor.piece_rows)
    found = [
        savings_over(commonest, predictor(p).probabilities, predictor.matrices(p)) for p in pieces
    ]
    savings, classes = map(np.concatenate, zip(*found, strict=True))
    return (
        np.searchsorted(-_EDGES, -savings / predictor.costs.matrix.max(), "right"),
        savings,
        classes,
    )


def _histogram(predictor: Predictor, commonest: int, labelled: Ints, block: Block) -> Floats:
    bins, savings, _ = _binned(predictor, commonest, block)
    counts = np.ones(len(bins))
    counts[block.positions_of(labelled)] = 0
    return np.array([np.bincount(bins, w, len(_EDGES) + 1) for w in (counts, counts * savings)])


def _audited(state: State, pool: Pool, predictor: Predictor, commonest: int) -> Floats | None:
    """Each bin's part of the mean saving of a row, by the audit's answers."""
    classes, audit = predictor.costs.classes, state.audit
    if audit is None:
        return None
    answers = {row: a.label for row, a in sorted(audit.annotations.items()) if a.label in classes}
    if not answers:
        return None
    block = pool.take(np.array(list(answers)))
    bins, _, acted = _binned(predictor, commonest, block)
    is_true = np.equal.outer(list(answers.values()), classes).astype(np.float64)
    costs = (predictor.expected_costs(block, is_true, c) for c in (0 * acted + commonest, acted))
    weights = 1 / np.array([audit.inclusion[row] for row in answers])
    weights /= weights.sum()
    return np.bincount(bins, weights * operator.sub(*costs), len(_EDGES) + 1).astype(np.float64)


def saving_figure(curve: SavingCurve) -> bytes:
    figure = Figure((10, 4), layout="constrained")
    axes, best, total = figure.subplots(), curve.best_rows, curve.rows[-1]
    most = min(max(_BEYOND_THE_BEST * best, total / 100, 10), max(total, 1))
    shown = slice(np.searchsorted(curve.rows, most) + 1)
    axes.axhline(0, color="0.6", linewidth=0.8)
    axes.plot(curve.rows[shown], curve.believed[shown], "C0", label="as the model believes")
    if curve.audited is not None:
        axes.plot(curve.rows[shown], curve.audited[shown], "C1", label="as the audit measures")
    if best:
        axes.axvline(best, color="0.3", linestyle=":", label=f"the model stops at {best:,}")
    axes.set(
        xlabel="rows reviewed, best first", ylabel="saving over reviewing none", xlim=(0, most)
    )
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1.01, 1))
    return png(figure)
