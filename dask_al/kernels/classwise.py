"""Arithmetic across a row's classes. Unlike BLAS, it rounds a row the same in any block.

Arrays have a line for each row, but are quickest if stored class by class, as the sums return them.
"""

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.kernels.jit import frozen, kernel, relaxed

_TILE = 512  # rows that stay in the L1 cache together


def product(values: Floats, matrix: Floats) -> Floats:
    """values @ matrix."""
    out = np.zeros((matrix.shape[1], len(values)))
    _product(frozen(values.T, np.float64), frozen(matrix, np.float64), out)
    return out.T


def dots(rows: Floats, vectors: Floats) -> Floats:
    """rows @ vectors.T, for float32 rows that are stored one after the other."""
    out = np.empty((len(vectors), len(rows)))
    _dots(frozen(rows, np.float32), frozen(vectors, np.float64), out)
    return out.T


def row_sums(values: Floats) -> Floats:
    """As a column."""
    return product(values, np.ones((values.shape[1], 1)))


def squared_distances(values: Floats, points: Floats) -> Floats:
    """From each row to each of a few points."""
    out = np.zeros((len(points), len(values)))
    _squared_distances(frozen(values.T, np.float64), frozen(points, np.float64), out)
    return out.T


def two_smallest(values: Floats) -> tuple[Ints, Floats, Floats]:
    """Where each row's smallest value first lies, that value, and the next smallest."""
    places, (first, second) = np.zeros(len(values), np.int64), np.full((2, len(values)), np.inf)
    _two_smallest(frozen(values.T, np.float64), places, first, second)
    return places, first, second


@kernel
def _product(values: Floats, matrix: Floats, out: Floats) -> None:
    for start in range(0, out.shape[1], _TILE):
        for j in range(len(out)):
            total = out[j, start : start + _TILE]
            for i in range(len(values)):
                line, factor = values[i, start : start + _TILE], matrix[i, j]
                for row in range(len(total)):
                    total[row] += line[row] * factor


@kernel
def _dots(rows: Floats, vectors: Floats, out: Floats) -> None:
    for row in range(len(rows)):
        for j in range(len(vectors)):
            out[j, row] = _dot(rows, row, vectors, j)


@relaxed
def _dot(rows: Floats, row: int, vectors: Floats, j: int) -> float:
    total = 0.0
    for k in range(rows.shape[1]):
        total += rows[row, k] * vectors[j, k]
    return total


@kernel
def _squared_distances(values: Floats, points: Floats, out: Floats) -> None:
    for start in range(0, out.shape[1], _TILE):
        for j in range(len(out)):
            total = out[j, start : start + _TILE]
            for i in range(len(values)):
                line, coordinate = values[i, start : start + _TILE], points[j, i]
                for row in range(len(total)):
                    total[row] += (line[row] - coordinate) ** 2


@kernel
def _two_smallest(values: Floats, places: Ints, first: Floats, second: Floats) -> None:
    for i in range(len(values)):
        line = values[i]
        for row in range(len(line)):
            value, least = line[row], first[row]
            places[row] += (value < least) * (i - places[row])
            second[row] = min(second[row], max(value, least))
            first[row] = min(value, least)
