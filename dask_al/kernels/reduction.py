"""Error reduction: how far the loss on evaluation rows falls if a candidate gets a label.

That label adds the kernel value k to one class's frequency at each evaluation row, so nothing is
refitted. Below, t = k / n, where n is the row's total frequency, and a and b are the two classes'
probabilities there.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.kernels.jit import frozen, inlined, kernel
from dask_al.kernels.lanes import WIDTH, Lanes, filled, least, load, split_exponent, store

_ERROR, _ENTROPY, _LINEAR = range(3)
_TILE_VALUES = 2**20  # kernel values held at once
_GROUP = 32  # evaluation rows added in float32 before the sum is widened


@dataclass(frozen=True, eq=False)
class Loss:
    """A loss function on the evaluation rows.

    `table` has a row for each of them: 1 / n, followed by the terms that this `kind` needs.
    """

    kind: int
    table: Floats

    @classmethod
    def error(cls, total: Floats, probabilities: Floats) -> "Loss":
        """The expected error, min(a, b)."""
        now = probabilities.min(axis=1, keepdims=True)
        return cls(_ERROR, _table(total, probabilities - now, now))

    @classmethod
    def entropy(cls, total: Floats, probabilities: Floats) -> "Loss":
        """The entropy, -a ln a - b ln b. Neither probability may be zero."""
        terms = probabilities * np.log(probabilities)
        return cls(_ENTROPY, _table(total, probabilities, terms, -terms.sum(axis=1)))

    @classmethod
    def linear(cls, total: Floats, probabilities: Floats, costs: Floats) -> "Loss":
        """The expected cost: a and b, weighted by the row's `costs` of the two predictions."""
        gap = costs[:, 1] - costs[:, 0]
        return cls(_LINEAR, _table(total, probabilities[:, 1] * gap, -probabilities[:, 0] * gap))

    def mean_drops(self, candidates: Floats, matrix: Callable[[Floats], Floats]) -> Floats:
        """The mean reduction in the loss, for each candidate and each of its two labels.

        `matrix(candidates)` gives kernel values, of shape (evaluation rows, candidates).
        """
        count = len(candidates)
        padded = candidates[np.minimum(np.arange(-(-count // WIDTH) * WIDTH), count - 1)]
        drops = np.zeros((2, len(padded)))
        step = WIDTH * max(_TILE_VALUES // (WIDTH * len(self.table)), 1)
        for at in range(0, len(padded), step):
            tile = frozen(matrix(padded[at : at + step]), np.float32)
            _add_drops(self.kind, tile, self.table, drops[0, at:], drops[1, at:])
        return drops[:, :count].T / len(self.table)


def _table(total: Floats, *columns: Floats) -> Floats:
    return frozen(np.column_stack([1 / total, *columns]), np.float32)


@kernel
def _add_drops(kind: int, tile: Floats, table: Floats, first: Floats, second: Floats) -> None:
    runs = tile.shape[1] // WIDTH
    for start in range(0, len(table), _GROUP):
        lines = range(np.uintp(start), np.uintp(min(start + _GROUP, len(table))))
        for run in range(runs):
            one = other = filled(np.float32(0))
            for j in lines:
                t = load(tile, np.intp(j) * runs + run) * table[j, 0]
                shrink = 1.0 / (1.0 + t)
                if kind == _ERROR:
                    # lead_a or lead_b is zero, so nothing cancels however small t is.
                    lead_a, lead_b, now = table[j, 1], table[j, 2], table[j, 3]
                    one = one + (t * now - least(t + lead_a, lead_b)) * shrink
                    other = other + (t * now - least(t + lead_b, lead_a)) * shrink
                elif kind == _ENTROPY:
                    a, b, base = t + table[j, 1], t + table[j, 2], table[j, 5] - _log(1.0 + t)
                    one = one + (base + (a * _log(a) + table[j, 4]) * shrink)
                    other = other + (base + (b * _log(b) + table[j, 3]) * shrink)
                else:
                    one = one + t * shrink * table[j, 1]
                    other = other + t * shrink * table[j, 2]
            store(first, run, load(first, run) + one)
            store(second, run, load(second, run) + other)


@inlined
def _log(x: Lanes) -> Lanes:
    """The natural logarithm of positive numbers, to 1e-7."""
    rest, exponent = split_exponent(x)
    f = rest - 1.0
    tail = 0.199133479 + f * (-0.172782061 + f * (0.161262479 - f * 0.0989535074))
    series = 1.0 + f * (-0.500003751 + f * (0.33334606 + f * (-0.24968907 + f * tail)))
    return f * series + exponent * math.log(2)
