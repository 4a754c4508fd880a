"""A mixture of a few Gaussians that stands in for the kernel density of a large pool.

Its centres come from k-means on a sample, and its weights from least squares against the sample's
own density. It is about as exact as 2,048 random references. See docs/background/method.md.
"""

from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.cache import Cache
from dask_al.core.pool import Block
from dask_al.kernels import gaussian
from dask_al.kernels.neighbourhoods import Gaussian

CENTRES = 90
_LLOYD_STEPS, _WEIGHT_STEPS = 6, 200
_WIDENINGS = (1.0, 1.1, 1.25, 1.4)  # of the kernel, since a centre stands for rows around it
_LARGEST_ERROR = 0.2  # the root mean square of the relative errors on the sample


@dataclass(frozen=True, eq=False)
class Mixture:
    """The density of a block's rows. `centres` are whitened by the `kernel`."""

    kernel: Gaussian
    centres: Floats
    weights: Floats
    pool_size: int

    def __call__(self, block: Block) -> Floats:
        rows = self.kernel.whiten(block.features)
        sums = gaussian.weighted_sums(rows, self.centres, self.weights[:, None])[:, 0]
        return (1 / self.pool_size + sums).astype(np.float32)


def mixture_for(
    kernel: Gaussian, sample: Floats, pool_size: int, cache: Cache, key: str
) -> Mixture | None:
    """The mixture that is stored under `key`, or a new one. None if none follows the density."""
    if (stored := cache.load(name := f"mixture-{key}")) is None:
        stored = _fitted(kernel, sample).astype("<f8").view(np.uint8)
        cache.store(name, stored)
    values = stored.view("<f8")
    error, widening = values[:2]
    if error > _LARGEST_ERROR:
        return None
    weights, centres = values[2 : 2 + CENTRES], values[2 + CENTRES :].reshape(CENTRES, -1)
    wider = Gaussian(kernel.centre, kernel.factor / widening)
    return Mixture(wider, centres / widening, weights, pool_size)


def _fitted(kernel: Gaussian, sample: Floats) -> Floats:
    """The error, the widening, the weights and the centres, in one array."""
    rows = kernel.whiten(sample)
    others = gaussian.weighted_sums(rows, rows, np.ones((len(rows), 1)))[:, 0] - 1
    density = np.maximum(others, 0) / (len(rows) - 1)
    if np.median(others) < 1:  # most rows have no neighbour in the sample
        return np.array([np.inf, 1])
    centres, shares = _k_means(rows.astype(np.float64))
    # Errors count relative to the density, except where it is too low for the sample to tell.
    units = density + 0.1 * np.median(density)
    fits = []
    for widening in _WIDENINGS:
        design = gaussian.matrix(rows / widening, centres / widening).T / units[:, None]
        weights = _non_negative_least_squares(design, density / units, shares)
        fits.append(
            (np.sqrt(np.mean((design @ weights - density / units) ** 2)), widening, weights)
        )
    error, widening, weights = min(fits, key=lambda fit: fit[0])
    return np.concatenate([[error, widening], weights, centres.ravel()])


def _k_means(rows: Floats) -> tuple[Floats, Floats]:
    """The centres, and each one's share of the rows."""
    centres = rows[np.linspace(0, len(rows) - 1, CENTRES).astype(np.int64)]
    for _ in range(_LLOYD_STEPS):
        nearest = ((centres**2).sum(axis=1) - 2 * rows @ centres.T).argmin(axis=1)
        members = np.equal.outer(np.arange(CENTRES), nearest).astype(np.float64)
        counts = members.sum(axis=1, keepdims=True)
        centres = np.where(counts > 0, members @ rows / np.maximum(counts, 1), centres)
    return centres, counts[:, 0] / len(rows)


def _non_negative_least_squares(design: Floats, targets: Floats, weights: Floats) -> Floats:
    """Lee and Seung's multiplicative updates. Stopping early keeps the weights near the first."""
    gram, moments = design.T @ design, design.T @ targets
    for _ in range(_WEIGHT_STEPS):
        weights = weights * moments / (gram @ weights + 1e-30)
    return weights
