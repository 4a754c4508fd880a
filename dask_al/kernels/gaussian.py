"""Sums of the Gaussian kernel K(x, r) = exp(-|x - r|² / 2) over reference rows r.

Rows come from `whiten`, which also folds in the factor that makes K = 2 ** -|x - r|².
A row's result is bit for bit the same whatever other rows share the call.
"""

import math

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.kernels.jit import frozen, inlined, kernel, relaxed
from dask_al.kernels.lanes import (
    WIDTH,
    Lanes,
    any_negative,
    filled,
    least,
    load,
    load_quarter,
    low_bits_as_exponent,
    store,
)

WIDEST_NARROW = 32  # above this many features, distances come from a matrix product
# The penaliser of a row that equals a reference. It is above zero, so copies can still be ranked.
LEAST_PENALISER = 2.0**-20

_TO_BASE_TWO = math.sqrt(0.5 / math.log(2))
_GROUP = 30  # references whose distances fit in the L1 cache; `_multiply` needs a multiple of 5
_FEATURE_BLOCK = 64  # features that fit in the L1 cache during the matrix product
_MAX_SQUARE = 1e30  # squared distances are clipped to this, so they stay finite in float32
_ROUNDER = 1.5 * 2**23  # adding this to a float32 rounds it to a whole number

_PLAIN, _RELATIVE, _POWERS, _ORDER_FREE, _PENALISER, _MATRIX = range(6)
_NO_MATRIX = np.empty((0, 0), np.float32)


def whiten(rows: Floats, centre: Floats, factor: Floats) -> Floats:
    """(rows - centre) times `factor`, a vector or a matrix, narrowed to float32 only at the end."""
    out = np.empty(rows.shape, np.float32)
    apply = _scale if factor.ndim == 1 else _rotate
    apply(
        frozen(rows, np.float64 if rows.dtype == np.float64 else np.float32),
        frozen(centre, np.float64),
        frozen(factor * _TO_BASE_TWO, np.float64),
        out,
    )
    return out


def weighted_sums(rows: Floats, references: Floats, weights: Floats) -> Floats:
    """Σ_j weights[j, c] K(x, r_j) for each row x and column c."""
    return _run(_PLAIN, rows, references, weights)[0]


def relative_sums(rows: Floats, references: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """`weighted_sums` as (s, e) with sums = s * 2**e, where s cannot underflow for a far row."""
    sums, shifts = _run(_RELATIVE, rows, references, weights)
    return sums, -shifts


def power_sums(rows: Floats, references: Floats, order_free: bool) -> Floats:
    """The columns Σ_j K(x, r_j) and Σ_j K(x, r_j)².

    `order_free` adds in float64 alone, so that splitting the references changes nothing.
    """
    mode = _ORDER_FREE if order_free else _POWERS
    return _run(mode, rows, references, np.ones((len(references), 2)))[0]


def penaliser(rows: Floats, references: Floats) -> Floats:
    """The local penaliser Π_j (1 - K(x, r_j)): 1 far from all references, nearly 0 at any."""
    return _run(_PENALISER, rows, references, np.ones((len(references), 1)))[0][:, 0]


def matrix(rows: Floats, references: Floats) -> Floats:
    """The kernel matrix K(x, r_j), of shape (references, rows)."""
    out = np.empty((len(references), -(-len(rows) // WIDTH) * WIDTH), np.float32)
    _run(_MATRIX, rows, references, np.empty((len(references), 0)), out)
    return out[:, : len(rows)]


def _run(
    mode: int, rows: Floats, references: Floats, weights: Floats, out: Floats = _NO_MATRIX
) -> tuple[Floats, Floats]:
    if rows.shape[1] != references.shape[1] or len(references) != len(weights):
        raise ValueError("rows, references and weights do not fit together")
    totals = np.empty((weights.shape[1], len(rows)))
    shifts = np.empty(len(rows))
    rows, references, weights = (frozen(array, np.float32) for array in (rows, references, weights))
    _sums(mode, rows, references, weights, totals, shifts, out)
    return totals.T, shifts


@kernel
def _scale(rows: Floats, centre: Floats, factor: Floats, out: Floats) -> None:
    for i in range(rows.shape[0]):
        for k in range(rows.shape[1]):
            out[i, k] = (rows[i, k] - centre[k]) * factor[k]


@kernel
def _rotate(rows: Floats, centre: Floats, factor: Floats, out: Floats) -> None:
    # Not BLAS, whose rounding depends on the number of rows.
    total = np.empty(rows.shape[1])
    for i in range(rows.shape[0]):
        total[:] = 0.0
        for k in range(rows.shape[1]):
            value = rows[i, k] - centre[k]
            for j in range(rows.shape[1]):
                total[j] += value * factor[k, j]
        for j in range(rows.shape[1]):
            out[i, j] = total[j]


@inlined
def _exp2_negative(power: Lanes) -> Lanes:
    """2 ** -power to 2e-7, and zero from 127 up."""
    power = least(power, 127.0)
    whole = (_ROUNDER + 127) - power
    f = ((_ROUNDER + 127) - whole) - power
    tail = 0.055507337 + f * (0.009671513 + f * 0.001326473)
    return (1.0 + f * (0.693146978 + f * (0.240222421 + f * tail))) * low_bits_as_exponent(whole)


@inlined
def _accumulate(mode: int, squares: Floats, weights: Floats, total: Floats, shift: Floats) -> None:
    """Add one group of references, given as squared distances, to the totals of WIDTH rows."""
    count = len(weights)
    if mode == _ORDER_FREE:
        first, second = load(total, 0), load(total, 1)
        for j in range(count):
            value = _exp2_negative(load(squares, j))
            first, second = first + value, second + value * value
        store(total, 0, first)
        store(total, 1, second)
        return
    if mode == _POWERS:
        ones = twos = filled(np.float32(0))
        for j in range(count):
            value = _exp2_negative(load(squares, j))
            ones, twos = ones + value, twos + value * value
        store(total, 0, load(total, 0) + ones)
        store(total, 1, load(total, 1) + twos)
        return
    if mode == _PENALISER:
        running = load(total, 0)
        for j in range(count):
            running = running * (1.0 - _exp2_negative(load(squares, j)) * (1 - LEAST_PENALISER))
        store(total, 0, running)
        return
    if mode == _RELATIVE:
        nearest = load(shift, 0)
        for j in range(count):
            nearest = least(load(squares, j), nearest)
        rescale = _exp2_negative(load(shift, 0) - nearest)
        store(shift, 0, nearest)
        for c in range(len(total)):
            store(total, c, load(total, c) * rescale)
        for j in range(count):
            store(squares, j, _exp2_negative(least(load(squares, j), _MAX_SQUARE) - nearest))
    else:
        for j in range(count):
            store(squares, j, _exp2_negative(load(squares, j)))
    for c in range(len(total)):
        subtotal = filled(np.float32(0))
        for j in range(count):
            subtotal = subtotal + load(squares, j) * weights[j, c]
        store(total, c, load(total, c) + subtotal)


@kernel
def _sums(
    mode: int,
    rows: Floats,
    references: Floats,
    weights: Floats,
    totals: Floats,
    shifts: Floats,
    out: Floats,
) -> None:
    """The main loop, over tiles of WIDTH rows (one in each lane) and groups of references."""
    width = rows.shape[1]
    columns = np.zeros((width, WIDTH), np.float32)
    squares = np.empty((_GROUP, WIDTH), np.float32)
    total = np.empty((len(totals), WIDTH))
    shift = np.empty(WIDTH, np.float32)
    origin = np.zeros(width, np.float32)
    row_norms, headroom = np.zeros(WIDTH, np.float32), np.zeros(WIDTH, np.float32)
    norms = np.zeros(len(references), np.float32)
    if width > WIDEST_NARROW:
        for j in range(len(references)):
            norms[j] = _squared_distance(references[j], origin)
    for first in range(0, len(rows), WIDTH):
        tile = rows[first : first + WIDTH]
        _transpose(tile, columns)
        if width > WIDEST_NARROW:
            store(row_norms, 0, _from_differences(columns, origin))
        total[:] = 1.0 if mode == _PENALISER else 0.0
        shift[:] = _MAX_SQUARE if mode == _RELATIVE else 0.0
        for start in range(0, len(references), _GROUP):
            group = slice(start, start + _GROUP)
            some = references[group]
            if width > WIDEST_NARROW:
                _multiply(columns, some, squares)
                _from_products(tile, row_norms, some, norms[group], squares, headroom)
            else:
                for j in range(len(some)):
                    store(squares, j, _from_differences(columns, some[j]))
            if mode == _MATRIX:
                for j in range(len(some)):
                    at = ((start + j) * out.shape[1] + first) // WIDTH
                    store(out, at, _exp2_negative(load(squares, j)))
            else:
                _accumulate(mode, squares, weights[group], total, shift)
        # Unsigned indices spare numba its test for negative ones.
        for c in range(len(total)):
            for lane in range(len(tile)):
                totals[c, np.uintp(first + lane)] = total[c, lane]
        for lane in range(len(tile)):
            shifts[np.uintp(first + lane)] = shift[lane]


@inlined
def _transpose(tile: Floats, columns: Floats) -> None:
    for start in range(0, len(columns), 16):  # a cache line at a time
        for lane in range(len(tile)):
            for k in range(np.uintp(start), np.uintp(min(start + 16, len(columns)))):
                columns[k, lane] = tile[lane, k]


@inlined
def _from_differences(columns: Floats, reference: Floats) -> Lanes:
    """The squared distances from a tile's rows to one reference."""
    square = filled(np.float32(0))
    for k in range(len(columns)):
        step = reference[k] - load(columns, k)
        square = square + step * step
    return square


@inlined
def _multiply(columns: Floats, references: Floats, products: Floats) -> None:
    """references @ columns. Not by BLAS, which rounds a row by its place in the matrix."""
    products[:] = 0
    last = len(references) - 1
    for start in range(0, len(columns), _FEATURE_BLOCK):
        stop = min(start + _FEATURE_BLOCK, len(columns))
        # Five references by a quarter of the lanes fill the registers and need the fewest loads.
        for j in range(0, len(references), 5):
            j0, j1, j2 = np.uintp(j), np.uintp(min(j + 1, last)), np.uintp(min(j + 2, last))
            j3, j4 = np.uintp(min(j + 3, last)), np.uintp(min(j + 4, last))
            for quarter in range(4):
                at = 4 * j + quarter
                p0, p1 = load_quarter(products, at), load_quarter(products, at + 4)
                p2, p3 = load_quarter(products, at + 8), load_quarter(products, at + 12)
                p4 = load_quarter(products, at + 16)
                for k in range(np.uintp(start), np.uintp(stop)):
                    x = load_quarter(columns, 4 * np.intp(k) + quarter)
                    p0 = p0 + references[j0, k] * x
                    p1 = p1 + references[j1, k] * x
                    p2 = p2 + references[j2, k] * x
                    p3 = p3 + references[j3, k] * x
                    p4 = p4 + references[j4, k] * x
                for index, product in enumerate((p0, p1, p2, p3, p4)):
                    store(products, at + 4 * index, product)


@inlined
def _from_products(
    rows: Floats,
    row_norms: Floats,
    references: Floats,
    norms: Floats,
    squares: Floats,
    headroom: Floats,
) -> None:
    """Turns x·r into |x|² + |r|² - 2 x·r in place, and recomputes pairs that lose precision.

    `headroom` is scratch space. It is negative where long vectors lie close together, which is
    where the subtraction cancels.
    """
    for j in range(len(references)):
        both = load(row_norms, 0) + norms[j]
        square = both - load(squares, j) * 2.0
        store(squares, j, square)
        store(headroom, 0, square - (both - 64.0) * 0.0625)
        if any_negative(load(headroom, 0)):
            for lane in range(len(rows)):
                if not headroom[lane] >= 0:
                    squares[j, lane] = _squared_distance(rows[lane], references[j])


@relaxed
def _squared_distance(a: Floats, b: Floats) -> np.float32:
    total = np.float32(0)
    for k in range(len(a)):
        total += (a[k] - b[k]) * (a[k] - b[k])
    return total
