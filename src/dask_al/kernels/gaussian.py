"""Sums of the Gaussian kernel K(x, r) = exp(-|x - r|² / 2) over reference rows r.

Rows come from `whiten`, which also folds in the factor that makes K = 2 ** -|x - r|².
A row's result is bit for bit the same whatever other rows share the call.
"""

import math

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.kernels.blas import one_blas_thread
from dask_al.kernels.jit import frozen, inlined, kernel, relaxed
from dask_al.kernels.lanes import (
    WIDTH,
    Lanes,
    any_negative,
    filled,
    least,
    load,
    low_bits_as_exponent,
    store,
)

WIDEST_FUSED = 48  # above this many features a matrix product is quicker
# A row that coincides with a reference keeps this much clearance, so copies can still be ranked.
LEAST_CLEARANCE = 2.0**-20

_TO_BASE_TWO = math.sqrt(0.5 / math.log(2))
_GROUP = 32  # references whose distances stay in the L1 cache together
_PRODUCT_ROWS = 8 * WIDTH
_PRODUCT_REFERENCES = 16 * _GROUP
_FARTHEST = 1e30  # squared distances stop here, short of float32's infinity
_ROUNDER = 1.5 * 2**23  # adding this to a float32 rounds it to a whole number

_PLAIN, _RELATIVE, _ORDER_FREE, _CLEARANCE = range(4)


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


def order_free_sums(rows: Floats, references: Floats) -> Floats:
    """Σ_j K(x, r_j), added in float64 alone, so that splitting the references changes nothing."""
    return _run(_ORDER_FREE, rows, references, np.ones((len(references), 1)))[0][:, 0]


def clearance(rows: Floats, references: Floats) -> Floats:
    """Π_j (1 - K(x, r_j)): one far from all references, nearly zero on top of one."""
    return _run(_CLEARANCE, rows, references, np.ones((len(references), 1)))[0][:, 0]


def _run(mode: int, rows: Floats, references: Floats, weights: Floats) -> tuple[Floats, Floats]:
    if rows.shape[1] != references.shape[1] or len(references) != len(weights):
        raise ValueError("rows, references and weights do not fit together")
    totals = np.empty((weights.shape[1], len(rows)))
    shifts = np.empty(len(rows))
    inputs = [frozen(array, np.float32) for array in (rows, references, weights)]
    # BLAS may round by the number of references, which an order-free sum must not see.
    if rows.shape[1] <= WIDEST_FUSED or mode == _ORDER_FREE:
        _fused(mode, inputs[0], inputs[1], inputs[2], totals, shifts)
    else:
        with one_blas_thread():
            _by_product(mode, inputs[0], inputs[1], inputs[2], totals, shifts)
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
def _half_to_the(power: Lanes) -> Lanes:
    """2 ** -power to 2e-7, and zero from 127 up."""
    power = least(power, 127.0)
    whole = (_ROUNDER + 127) - power
    f = ((_ROUNDER + 127) - whole) - power
    tail = 0.055507337 + f * (0.009671513 + f * 0.001326473)
    return (1.0 + f * (0.693146978 + f * (0.240222421 + f * tail))) * low_bits_as_exponent(whole)


@inlined
def _start(mode: int, total: Floats, shift: Floats) -> None:
    total[:] = 1.0 if mode == _CLEARANCE else 0.0
    shift[:] = _FARTHEST if mode == _RELATIVE else 0.0


@inlined
def _absorb(mode: int, squares: Floats, weights: Floats, total: Floats, shift: Floats) -> None:
    """Add one group of references, given as squared distances, to the totals of WIDTH rows."""
    count = len(weights)
    if mode == _ORDER_FREE:
        running = load(total, 0)
        for j in range(count):
            running = running + _half_to_the(load(squares, j))
        store(total, 0, running)
        return
    if mode == _CLEARANCE:
        running = load(total, 0)
        for j in range(count):
            running = running * (1.0 - _half_to_the(load(squares, j)) * (1 - LEAST_CLEARANCE))
        store(total, 0, running)
        return
    if mode == _RELATIVE:
        nearest = load(shift, 0)
        for j in range(count):
            nearest = least(load(squares, j), nearest)
        fade = _half_to_the(load(shift, 0) - nearest)
        store(shift, 0, nearest)
        for c in range(len(total)):
            store(total, c, load(total, c) * fade)
        for j in range(count):
            store(squares, j, _half_to_the(least(load(squares, j), _FARTHEST) - nearest))
    else:
        for j in range(count):
            store(squares, j, _half_to_the(load(squares, j)))
    for c in range(len(total)):
        subtotal = filled(np.float32(0))
        for j in range(count):
            subtotal = subtotal + load(squares, j) * weights[j, c]
        store(total, c, load(total, c) + subtotal)


@inlined
def _finish(first: int, total: Floats, shift: Floats, totals: Floats, shifts: Floats) -> None:
    count = min(WIDTH, len(shifts) - first)
    for c in range(len(total)):
        for lane in range(count):
            totals[c, np.uintp(first + lane)] = total[c, lane]
    for lane in range(count):
        shifts[np.uintp(first + lane)] = shift[lane]


@kernel
def _fused(
    mode: int, rows: Floats, references: Floats, weights: Floats, totals: Floats, shifts: Floats
) -> None:
    width = rows.shape[1]
    columns = np.zeros((width, WIDTH), np.float32)
    squares = np.empty((_GROUP, WIDTH), np.float32)
    total = np.empty((len(totals), WIDTH))
    shift = np.empty(WIDTH, np.float32)
    for first in range(0, len(rows), WIDTH):
        # Unsigned indices spare numba its test for negative ones.
        for lane in range(min(WIDTH, len(rows) - first)):
            for k in range(width):
                columns[k, lane] = rows[np.uintp(first + lane), k]
        _start(mode, total, shift)
        for start in range(0, len(references), _GROUP):
            for j in range(min(_GROUP, len(references) - start)):
                square = filled(np.float32(0))
                for k in range(width):
                    step = references[np.uintp(start + j), k] - load(columns, k)
                    square = square + step * step
                store(squares, j, square)
            _absorb(mode, squares, weights[start : start + _GROUP], total, shift)
        _finish(first, total, shift, totals, shifts)


@relaxed
def _squared_distance(a: Floats, b: Floats) -> np.float32:
    total = np.float32(0)
    for k in range(len(a)):
        total += (a[k] - b[k]) * (a[k] - b[k])
    return total


@kernel
def _by_product(
    mode: int, rows: Floats, references: Floats, weights: Floats, totals: Floats, shifts: Floats
) -> None:
    """|x - r|² = |x|² + |r|² - 2 x·r. BLAS sees padded tiles, so that it rounds all rows alike."""
    width, parts = rows.shape[1], _PRODUCT_ROWS // WIDTH
    origin = np.zeros(width, np.float32)
    padded = np.zeros((-(-len(references) // 8) * 8, width), np.float32)
    padded[: len(references)] = references
    reference_norms = np.empty(len(references), np.float32)
    for j in range(len(references)):
        reference_norms[j] = _squared_distance(references[j], origin)
    last_tile = np.zeros((_PRODUCT_ROWS, width), np.float32)
    norms = np.zeros(_PRODUCT_ROWS, np.float32)
    products = np.empty((_PRODUCT_REFERENCES, _PRODUCT_ROWS), np.float32)
    squares = np.empty((_GROUP, WIDTH), np.float32)
    total = np.empty((parts, len(totals), WIDTH))
    shift = np.empty((parts, WIDTH), np.float32)
    for first in range(0, len(rows), _PRODUCT_ROWS):
        tile = rows[first : first + _PRODUCT_ROWS]
        for i in range(len(tile)):
            norms[i] = _squared_distance(tile[i], origin)
        if len(tile) < _PRODUCT_ROWS:
            last_tile[: len(tile)] = tile
        _start(mode, total, shift)
        for base in range(0, len(references), _PRODUCT_REFERENCES):
            some = padded[base : base + _PRODUCT_REFERENCES]
            np.dot(
                some, (last_tile if len(tile) < _PRODUCT_ROWS else tile).T, products[: len(some)]
            )
            for start in range(base, min(base + _PRODUCT_REFERENCES, len(references)), _GROUP):
                for part in range(-(-len(tile) // WIDTH)):
                    for j in range(start, min(start + _GROUP, len(references))):
                        both = load(norms, part) + reference_norms[j]
                        square = both - load(products, (j - base) * parts + part) * 2.0
                        store(squares, j - start, square)
                        if any_negative(_trust(square, both)):
                            lanes = slice(part * WIDTH, (part + 1) * WIDTH)
                            _repair(
                                squares[j - start],
                                tile[lanes],
                                norms[lanes],
                                references[j],
                                reference_norms[j],
                            )
                    _absorb(
                        mode, squares, weights[start : start + _GROUP], total[part], shift[part]
                    )
        for part in range(-(-len(tile) // WIDTH)):
            _finish(first + part * WIDTH, total[part], shift[part], totals, shifts)


@inlined
def _trust(square: Lanes, norms: Lanes) -> Lanes:
    """Negative where long vectors lie so close together that the product's rounding shows."""
    return square - (norms - 64.0) * 0.0625


@inlined
def _repair(squares: Floats, rows: Floats, norms: Floats, reference: Floats, norm: float) -> None:
    for lane in range(len(rows)):
        if not _trust(squares[lane], norms[lane] + norm) >= 0:
            squares[lane] = _squared_distance(rows[lane], reference)
