"""Arithmetic on arrays of rows by classes. Unlike in BLAS, a row's result is the same in any block.

It is fastest on column-major arrays, which is what the Gaussian sums return.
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
    """rows @ vectors.T, for float32 rows in row-major order."""
    out = np.empty((len(vectors), len(rows)))
    _dots(frozen(rows, np.float32), frozen(vectors, np.float64), out)
    return out.T


def row_sums(values: Floats) -> Floats:
    """values.sum(axis=1, keepdims=True)."""
    return product(values, np.ones((values.shape[1], 1)))


def squared_distances(values: Floats, points: Floats) -> Floats:
    """The squared Euclidean distance from each row to each of a few points."""
    out = np.zeros((len(points), len(values)))
    _squared_distances(frozen(values.T, np.float64), frozen(points, np.float64), out)
    return out.T


def two_smallest(values: Floats) -> tuple[Ints, Floats, Floats]:
    """Each row's argmin, its smallest value and its second smallest."""
    argmin = np.zeros(len(values), np.int64)
    first, second = np.full((2, len(values)), np.inf)
    _two_smallest(frozen(values.T, np.float64), argmin, first, second)
    return argmin, first, second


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
def _two_smallest(values: Floats, argmin: Ints, first: Floats, second: Floats) -> None:
    for i in range(len(values)):
        line = values[i]
        for row in range(len(line)):
            value, least = line[row], first[row]
            argmin[row] += (value < least) * (i - argmin[row])  # no branch, so it vectorises
            second[row] = min(second[row], max(value, least))
            first[row] = min(value, least)
