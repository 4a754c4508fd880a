"""Slow, literal versions of the paper's formulas. They share no code with the package."""

from fractions import Fraction

import mpmath
import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax


def exact_gain(n, p, tau, m):
    """Eq. 36 with Eq. 33 in 60 digits. Fractions decide the ties exactly."""
    n, p, tau = Fraction(n), Fraction(p), Fraction(tau)
    p = p if n else tau
    gamma = mpmath.gamma

    with mpmath.workdps(60):

        def real(fraction):
            return mpmath.mpf(fraction.numerator) / fraction.denominator

        a, b, t = real(n * p), real(n * (1 - p)), real(tau)

        def integral(m, k):
            share = (n * p + k) / (n + m) if m else p
            if share < tau:
                term = (1 - t) * gamma(1 - k + m + b) * gamma(2 + k + a) / gamma(3 + m + a + b)
            elif share == tau:
                term = (t - t**2) * gamma(1 - k + m + b) * gamma(1 + k + a) / gamma(2 + m + a + b)
            else:
                term = t * gamma(2 - k + m + b) * gamma(1 + k + a) / gamma(3 + m + a + b)
            return mpmath.binomial(m, k) * term

        change = integral(0, 0) - sum(integral(m, k) for k in range(m + 1))
        return float((a + b + 1) / m * mpmath.binomial(a + b, a) * change)


def summed_gains(n, p, tau, budget, prior=(1, 1)):
    """Eq. 20 in float64 for m = 1..budget, by adding up every outcome. Shape (budget, rows)."""
    alpha, beta = n * p + prior[0], n * (1 - p) + prior[1]

    def decision(lead):
        return np.where(lead > 0, 1.0, np.where(lead < 0, 0.0, 1 - tau))

    gains, chances = [], np.ones((1, len(n)))
    for m in range(1, budget + 1):
        k = np.arange(m + 1)[:, None]
        rise = chances * (alpha + k[:-1]) / (alpha + beta + m - 1)  # Pólya's urn
        none = np.zeros((1, len(n)))
        chances = np.vstack([chances - rise, none]) + np.vstack([none, rise])
        change = decision(n * (p - tau) + np.round(k - tau * m, 9)) - decision(p - tau)
        gains.append((chances * change * ((alpha + k) / (alpha + beta + m) - tau)).sum(axis=0) / m)
    return np.array(gains)


def log_kernel(rows, references, bandwidth):
    """The exponent of Eq. 1, for one bandwidth, one for each feature, or a matrix Σ."""
    rows, references, bandwidth = (np.asarray(v, float) for v in (rows, references, bandwidth))
    if bandwidth.ndim == 2:
        return -0.5 * cdist(rows, references, "mahalanobis", VI=np.linalg.inv(bandwidth)) ** 2
    return -0.5 * cdist(rows / bandwidth, references / bandwidth, "sqeuclidean")


def label_statistics(rows, labelled, positive, bandwidth):
    logs = log_kernel(rows, labelled, bandwidth)
    return np.maximum(np.exp(logs).sum(axis=1), 1e-300), softmax(logs, axis=1) @ positive


def density(rows, bandwidth):
    """Eq. 2. Equal rows are computed once."""
    distinct, inverse, counts = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    sums = [
        np.exp(np.maximum(log_kernel(distinct[at : at + 128], distinct, bandwidth), -100)) @ counts
        for at in range(0, len(distinct), 128)
    ]
    return np.concatenate(sums)[inverse] / len(rows)


def figure_one(rows, labelled, positive, tau, budget, bandwidth, prior=(1, 1), power=1):
    """The scores of the paper's algorithm, and which rows are clear of a decision boundary."""
    n, p = label_statistics(rows, rows[labelled], positive, bandwidth)
    scores = summed_gains(n, p, tau, budget, prior).max(axis=0) * density(rows, bandwidth) ** power
    offsets = np.unique([k - tau * m for m in range(1, budget + 1) for k in range(m + 1)])
    gaps = np.abs((n * (p - tau))[:, None] + offsets[np.abs(offsets) > 1e-9])
    clear = (np.abs(p - tau) > 1e-4) & (gaps.min(axis=1) > 1e-5 * (n + 1e-3))
    clear[labelled] = False
    return scores, clear


def refitted_losses(name, rows, labelled, positive, tau, bandwidth):
    """Each row's expected mean loss after its label, by fitting a new Parzen window each time."""
    beta = 0 if name == "margineantu" else 0.001
    others = np.setdiff1d(np.arange(len(rows)), labelled)

    def posterior(at, members, classes):
        weights = np.exp(log_kernel(rows[at], rows[members], bandwidth))
        counts = weights @ np.eye(2)[np.array(classes, int)] + beta
        return counts / counts.sum(axis=1, keepdims=True)

    def loss(members, classes):
        if name == "margineantu":
            prices = np.array([[0, tau], [1 - tau, 0]])[np.array(positive, int)]
            return (posterior(labelled, members, classes) * prices).sum(axis=1).mean()
        p = posterior(others, members, classes)
        return (1 - p.max(axis=1) if name == "chapelle" else -(p * np.log(p)).sum(axis=1)).mean()

    after = [
        posterior([row], labelled, positive)[0]
        @ [loss([*labelled, row], [*positive, answer]) for answer in (0, 1)]
        for row in others
    ]
    return loss(labelled, positive), np.array(after)
