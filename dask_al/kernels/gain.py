"""OPAL's gain (Eq. 36), for every lookahead m in one pass. See docs/background/method.md."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError
from dask_al.kernels.jit import frozen, inlined, kernel, relaxed

LARGEST_LOOKAHEAD = 100_000
_TIE = 1e-12  # p̂ this close to τ is a tie, so that one in ten ties with τ = 0.1
_TILE, _GROUP = 128, 16

BetaPrior = tuple[ArrayLike, ArrayLike]  # positive and negative pseudo-counts


def opal_gain(n: ArrayLike, p: ArrayLike, tau: ArrayLike, m: ArrayLike) -> Floats:
    """Compute the expected reduction in cost, per label, from `m` more labels near a row.

    This is Eq. 36 of the OPAL paper. The arguments are broadcast against each other.

    Parameters
    ----------
    n : array_like
        The number of labels in the neighbourhood. It need not be a whole number.
    p : array_like
        The fraction of those labels that are positive. It is ignored where `n` is 0.
    tau : array_like
        A false positive costs `tau`, and a false negative costs ``1 - tau``.
    m : array_like
        The number of further labels, a whole number from 1 to 100,000.

    Returns
    -------
    numpy.ndarray or float
        The gain, in the broadcast shape of the arguments.

    Examples
    --------
    >>> dask_al.opal_gain(n=2, p=[0.5, 1.0], tau=0.5, m=1).round(4).tolist()
    [0.05, 0.0]
    """
    return _checked_gains(n, p, tau, m, "m", every_m=False)[0]


def best_gain(n: ArrayLike, p: ArrayLike, tau: ArrayLike, budget: ArrayLike) -> tuple[Floats, Ints]:
    """Find the largest `opal_gain` over m = 1, ..., `budget`.

    The arguments are broadcast against each other.

    Parameters
    ----------
    n : array_like
        The number of labels in the neighbourhood. It need not be a whole number.
    p : array_like
        The fraction of those labels that are positive. It is ignored where `n` is 0.
    tau : array_like
        A false positive costs `tau`, and a false negative costs ``1 - tau``.
    budget : array_like
        The lookahead: the largest m to try, a whole number from 1 to 100,000.

    Returns
    -------
    gain : numpy.ndarray or float
        The largest gain.
    m : numpy.ndarray or int
        The smallest m that reaches it.

    Examples
    --------
    >>> gain, m = dask_al.best_gain(n=2, p=0.5, tau=0.5, budget=40)
    >>> round(float(gain), 4), int(m)
    (0.05, 1)
    """
    return _checked_gains(n, p, tau, budget, "budget", every_m=True)


def largest_gain(n: Floats, p: Floats, tau: ArrayLike, lookahead: int, prior: BetaPrior) -> Floats:
    """`best_gain` under a prior, without checks. Like τ, the prior may differ from row to row."""
    return _gains(n, p, np.atleast_1d(tau), np.array([lookahead]), prior, every_m=True)[0]


def gain_bound(counts: Floats, tau: ArrayLike, prior: BetaPrior) -> Floats:
    """An upper bound on `largest_gain` for any lookahead, at a small part of its cost.

    `counts` has each row's sums of negative and of positive labels, which may be off by 2e-5.
    """
    bounds = np.empty(len(counts))
    negatives, positives = (frozen(column, np.float32) for column in counts.T)
    taus, alphas, betas = (frozen(np.atleast_1d(v), np.float64) for v in (tau, *prior))
    _bound(negatives, positives, taus, alphas, betas, bounds)
    return bounds


@kernel
def _bound(
    negatives: Floats,
    positives: Floats,
    taus: Floats,
    alphas: Floats,
    betas: Floats,
    bounds: Floats,
) -> None:
    """The gain of one label is known exactly. For more, Scarf's inequality bounds it.

    That bound falls with the number of labels, so it takes the fewest that can change the decision.
    """
    for row in range(len(bounds)):
        at = np.uintp(row)
        tau, alpha, beta = _of_row(taus, at), _of_row(alphas, at), _of_row(betas, at)
        n = np.float64(negatives[row]) + positives[row]
        size, lead, slack = n + alpha + beta, positives[row] - tau * n, 4e-5 * n + 1e-10
        mean, error = (positives[row] + alpha) / size, slack / size
        if_negative = _gain_bound(mean + error, size, tau, -lead - slack)
        if_positive = _gain_bound(1 - mean + error, size, 1 - tau, lead - slack)
        # Near a tie, the decision may be either.
        largest = max(
            _either(lead <= slack, if_negative, 0.0), _either(lead >= -slack, if_positive, 0.0)
        )
        bounds[row] = 1.001 * largest + 1e-12


@inlined
def _gain_bound(mean: float, size: float, tau: float, lead: float) -> float:
    """For a negative decision, which holds until new positives outweigh the `lead`."""
    fewest = min(lead / max(1 - tau, 1e-300), 2.0 * LARGEST_LOOKAHEAD)
    of_one = _either(fewest <= 1, mean * ((mean * size + 1) / (size + 1) - tau), 0.0)
    m, beyond = max(fewest, 2.0), mean - tau
    variance = abs(mean * (1 - mean)) / (size + 1) * m / (size + m)
    return max(of_one, float(np.sqrt(variance + beyond * beyond) + beyond) / (2 * m))


def _checked_gains(
    n: ArrayLike, p: ArrayLike, tau: ArrayLike, m: ArrayLike, m_name: str, every_m: bool
) -> tuple[Floats, Ints]:
    n, p, tau, m = (np.asarray(value, np.float64) for value in (n, p, tau, m))
    _require("n", n, (n >= 0) & (n <= 1e100), "from 0 to 1e100")
    _require("p", p, (p >= 0) & (p <= 1) | (n == 0), "from 0 to 1")
    _require("tau", tau, (tau >= 0) & (tau <= 1), "from 0 to 1")
    whole = (m >= 1) & (m <= LARGEST_LOOKAHEAD) & (m == np.floor(m))
    _require(m_name, m, whole, f"a whole number from 1 to {LARGEST_LOOKAHEAD:,}")
    shape = np.broadcast_shapes(n.shape, p.shape, tau.shape, m.shape)
    flat = [v.ravel() if v.size == 1 else np.broadcast_to(v, shape).ravel() for v in (tau, m)]
    n, p = (np.broadcast_to(value, shape).ravel() for value in (n, p))
    gains, steps = _gains(n, p, flat[0], flat[1], (1.0, 1.0), every_m)
    return gains.reshape(shape)[()], steps.reshape(shape)[()]


def _require(name: str, values: NDArray[Any], valid: NDArray[Any], rule: str) -> None:
    if not valid.all():
        raise InputError(
            f"{name} must be {rule}, not {np.broadcast_to(values, valid.shape)[~valid][0]:g}."
        )


def _gains(
    n: Floats, p: Floats, tau: Floats, m: NDArray[Any], prior: BetaPrior, every_m: bool
) -> tuple[Floats, Ints]:
    gains, steps = np.empty(len(n)), np.empty(len(n), np.int64)
    n, p, tau, m = (frozen(value, np.float64) for value in (n, p, tau, m))
    alphas, betas = (frozen(np.atleast_1d(value), np.float64) for value in prior)
    _walk(n, p, tau, m, alphas, betas, every_m, gains, steps)
    return gains, steps


# A tile's state is one flat array, so that the compiler can see that its fields do not overlap.
_ROW, _LAST, _CEILING, _ALPHA, _SIZE, _RISE, _OFFSET, _SLACK = range(0, 8 * _TILE, _TILE)
_AT_TIE, _COUNT, _MARGIN, _CHANCE, _SUM, _BEST, _STEP, _END = range(8 * _TILE, 16 * _TILE, _TILE)


@kernel
def _walk(
    n: Floats,
    p: Floats,
    taus: Floats,
    lookaheads: Floats,
    alphas: Floats,
    betas: Floats,
    every_m: bool,
    gains: Floats,
    steps: Ints,
) -> None:
    """Fill `gains` and `steps`. The arrays after `p` hold one value per row, or one for all."""
    state = np.ones(_END)
    for first in range(0, len(n), _TILE):
        active = min(_TILE, len(n) - first)
        for t in range(active):
            i = np.uintp(first + t)
            state[_ROW + t] = i
            prior = _of_row(alphas, i), _of_row(betas, i)
            _begin(state, t, n[i], p[i], _of_row(taus, i), _of_row(lookaheads, i), prior)
        m = 0
        while active:
            if not every_m:
                state[_BEST:_STEP] = -np.inf
            # Whole groups only: a scalar remainder could round differently from the vector loop.
            for t in range(-(-active // _GROUP) * _GROUP):
                _advance(state, t, float(m))
            m += 1
            if len(lookaheads) > 1 or m == lookaheads[0]:
                active = _retire(state, active, m, every_m, gains, steps)
            elif every_m and m & (m - 1) == 0:
                settled = 0
                for t in range(active):
                    settled += _is_settled(state, t, m)
                if 3 * settled >= active:
                    active = _retire(state, active, m, every_m, gains, steps)


@inlined
def _is_settled(state: Floats, t: int, m: int) -> bool:
    """Whether no larger m can beat the best gain. The ceiling bounds the total gain of any m."""
    return bool(state[_BEST + t] * (m + 1) > state[_CEILING + t])


@inlined
def _retire(state: Floats, active: int, m: int, every_m: bool, gains: Floats, steps: Ints) -> int:
    """Write out the results so far, move the unfinished rows to the front, and count them."""
    kept = 0
    for t in range(active):
        i = np.uintp(state[_ROW + t])
        gains[i], steps[i] = state[_BEST + t], state[_STEP + t]
        if m < state[_LAST + t] and not (every_m and _is_settled(state, t, m)):
            for field in range(0, _END, _TILE):
                state[field + kept] = state[field + t]
            kept += 1
    return kept


@inlined
def _of_row(values: Floats, row: np.uintp) -> float:
    value: float = values[row] if len(values) > 1 else values[0]
    return value


@inlined
def _begin(
    state: Floats, t: int, n: float, p: float, tau: float, last: float, prior: tuple[float, float]
) -> None:
    share = p if n > 0 else tau
    gap = abs(share - tau)
    alpha = n * share + prior[0]
    if share - tau > _TIE:  # rename the classes so that the current decision is negative
        alpha, tau = n * (1 - share) + prior[1], 1 - tau
    size = n + prior[0] + prior[1]
    slack = _TIE * (n + 1) + 1e-15 * last
    # Even for a tiny n, keep p̂ further from τ than the slack, or it would count as a tie.
    lead = 0.0 if gap <= _TIE else -max(n * gap, 2 * slack)
    offset = alpha - tau * size - lead
    start = -(1 - tau) * offset / size if gap <= _TIE else 0.0
    # Knowing the true p would gain E[max(p - τ, 0)]. The mean and variance of p bound that.
    mean = alpha / size
    square = mean * (1 - mean) / (size + 1) + (mean - tau) ** 2
    state[_CEILING + t] = start + (np.sqrt(square) + mean - tau) / 2 + 1e-12
    state[_LAST + t] = last
    state[_ALPHA + t] = alpha
    state[_SIZE + t] = size
    state[_RISE + t] = 1 - tau
    state[_OFFSET + t] = offset
    state[_SLACK + t] = slack
    state[_AT_TIE + t] = (1 - tau) * offset  # Eq. 18: a tie is positive with probability 1 - τ
    state[_COUNT + t] = 0.0
    state[_MARGIN + t] = lead + 1 - tau
    state[_CHANCE + t] = 1.0
    state[_SUM + t] = start
    state[_BEST + t] = -np.inf
    state[_STEP + t] = 1.0


@relaxed
def _advance(state: Floats, t: int, m: float) -> None:
    """Update one row's state from m new labels to m + 1.

    k is the largest count of new positives that leaves the decision negative, and `margin` is
    a + k + 1 - τ (n + m + 1). Both outcomes share one division and no branch, to vectorise.
    """
    k, margin, slack = state[_COUNT + t], state[_MARGIN + t], state[_SLACK + t]
    s, positives, negatives = state[_SIZE + t] + m, state[_ALPHA + t] + k, m + 1 - k
    crosses = margin > slack
    unit = state[_CHANCE + t] / (s * (s + 1) * _either(crosses, negatives, k + 1))
    excess = (margin + state[_OFFSET + t]) * positives * _either(crosses, negatives, k - m)
    total = state[_SUM + t] + excess * unit
    reach = (m + 1) * _either(crosses, s - positives, positives) * unit
    stays = _either(crosses, 1.0, 0.0)
    at_tie = _either(stays - margin > slack, 0.0, state[_AT_TIE + t])
    gain, best = (total + at_tie * reach) * (1 / (m + 1)), state[_BEST + t]
    state[_COUNT + t] = k + 1 - stays
    state[_MARGIN + t] = margin - stays + state[_RISE + t]
    state[_CHANCE + t] = reach * (s + 1)
    state[_SUM + t] = total
    # A conditional store here would become a masked one, which is slow on AMD processors.
    state[_BEST + t] = np.fmax(best, gain)
    state[_STEP + t] += _either(gain > best, m + 1 - state[_STEP + t], 0.0)


@inlined
def _either(condition: bool, yes: float, no: float) -> float:
    return yes if condition else no
