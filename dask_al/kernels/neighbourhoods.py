"""The kernels that say which labels count for a row: Gaussian, or identical rows only."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dask_al.core import row_numbers
from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest, scrambled
from dask_al.core.moments import Moments
from dask_al.core.settings import Settings
from dask_al.kernels import gaussian
from dask_al.kernels.classwise import row_sums

# Whitened values must stay inside float32.
_LARGEST_WHITENED = 1e36


class Frequencies(NamedTuple):
    """Kernel frequency estimates: the paper's n for each row, and each class's fraction of it."""

    total: Floats
    probabilities: Floats


FrequencyEstimator = Callable[[Floats], Frequencies]


class Neighbourhood(Protocol):
    """A kernel K(x, r) from 0 to 1, with K(x, x) = 1, that says how near two rows are."""

    @property
    def key(self) -> int:
        """A digest that is equal only for equal kernels."""

    def sums(self, features: Floats, references: Floats) -> Floats:
        """Σ_r K(x, r) for each row x."""
        return self.weighted_sums(features, references, np.ones((len(references), 1)))[:, 0]

    def weighted_sums(self, features: Floats, references: Floats, weights: Floats) -> Floats:
        """Σ_r weights[r, c] K(x, r) for each row x and column c."""

    def power_sums(self, features: Floats, references: Floats, order_free: bool) -> Floats:
        """Σ_r K and Σ_r K². If `order_free`, any split of the references gives the same total."""

    def frequencies(self, features: Floats, references: Floats, weights: Floats) -> Frequencies:
        """Eq. 1, with one column of weights for each class."""

    def penaliser(self, features: Floats, references: Floats) -> Floats:
        """The factor of local penalisation, Π_r (1 - K(x, r)). It is never quite zero."""

    def matrix(self, features: Floats, references: Floats) -> Floats:
        """K(x, r), with a line for each reference."""


@dataclass(frozen=True, eq=False)
class Gaussian(Neighbourhood):
    """Eq. 1. `factor` is Σ^(-1/2): a vector where Σ is diagonal, else a matrix."""

    centre: Floats
    factor: Floats

    @classmethod
    def over(cls, moments: Moments, bandwidth: ArrayLike) -> "Gaussian":
        centre = moments.centre(coarseness=1 / 16)
        spare = row_numbers.WIDTH if row_numbers.are_among(moments) else 0
        factor = np.pad(_factor(bandwidth, len(centre) - spare), (0, spare))
        reach = np.maximum(moments.high - centre, centre - moments.low).max()
        if not reach * np.abs(factor).sum() < _LARGEST_WHITENED:
            raise InputError(f"The bandwidth is too small for features that reach {reach:g}.")
        return cls(centre, factor)

    @cached_property
    def key(self) -> int:
        return digest("gaussian", self.centre.tobytes(), self.factor.tobytes())

    def weighted_sums(self, features: Floats, references: Floats, weights: Floats) -> Floats:
        return gaussian.weighted_sums(self.whiten(features), self.whiten(references), weights)

    def power_sums(self, features: Floats, references: Floats, order_free: bool) -> Floats:
        return gaussian.power_sums(self.whiten(features), self.whiten(references), order_free)

    def frequencies(self, features: Floats, references: Floats, weights: Floats) -> Frequencies:
        rows, references = self.whiten(features), self.whiten(references)
        return frequencies_from(*gaussian.relative_sums(rows, references, weights))

    def penaliser(self, features: Floats, references: Floats) -> Floats:
        return gaussian.penaliser(self.whiten(features), self.whiten(references))

    def matrix(self, features: Floats, references: Floats) -> Floats:
        return gaussian.matrix(self.whiten(features), self.whiten(references))

    def nearest(self, features: Floats, references: Floats) -> Floats:
        """Each row's distance to its nearest reference, in the coordinates of `whiten`."""
        rows, references = self.whiten(features), self.whiten(references)
        squares = -gaussian.relative_sums(rows, references, references[:, :0])[1]
        return np.sqrt(np.maximum(squares, 0))  # on wide rows, a zero can round to below zero

    def whiten(self, features: Floats) -> Floats:
        """Coordinates in which the kernel is 2 ** -(squared distance)."""
        return gaussian.whiten(features, self.centre, self.factor)


class Counts(Neighbourhood):
    """Disjoint neighbourhoods: two rows are neighbours if all their features are equal."""

    key = digest("counts")

    def weighted_sums(self, features: Floats, references: Floats, weights: Floats) -> Floats:
        return _equal_sums(features, references, weights)

    def power_sums(self, features: Floats, references: Floats, order_free: bool) -> Floats:
        return _equal_sums(features, references, np.ones((len(references), 2)))

    def frequencies(self, features: Floats, references: Floats, weights: Floats) -> Frequencies:
        return frequencies_from(_equal_sums(features, references, weights), np.zeros(1))

    def penaliser(self, features: Floats, references: Floats) -> Floats:
        return gaussian.LEAST_PENALISER ** self.sums(features, references)

    def matrix(self, features: Floats, references: Floats) -> Floats:
        return np.equal.outer(_fingerprints(references), _fingerprints(features)).astype(np.float32)


def choose_neighbourhood(settings: Settings, moments: Moments, factor: float = 1) -> Neighbourhood:
    """The kernel that the settings ask for. `factor` widens only the default bandwidth."""
    if settings.neighbourhood == "counts":
        if settings.bandwidth is not None:
            raise InputError("The neighbourhood 'counts' has no bandwidth. Leave it out.")
        return Counts()
    given = settings.bandwidth
    return Gaussian.over(moments, factor * default_bandwidth(moments) if given is None else given)


def rbf_width(moments: Moments) -> float:
    """The σ of scikit-learn's gamma="scale", which is much wider than a Parzen window."""
    return math.sqrt(float((moments.spread**2).sum()) / 2) or 1.0


def default_bandwidth(moments: Moments) -> float:
    """The mean criterion of Chaudhuri et al. (2017). It needs no labels."""
    rows, total = min(moments.count, 200), float((moments.spread**2).sum())
    if total == 0:
        return 1.0  # all rows are equal, so any bandwidth gives the same kernel
    return math.sqrt(2 * rows * total / ((rows - 1) * math.log((rows - 1) / 2e-12)))


def frequencies_from(sums: Floats, exponents: Floats) -> Frequencies:
    """The frequencies `sums * 2**exponents`. In a row without any, the classes share equally."""
    total = row_sums(sums)[:, 0]
    if total.all():
        shares = sums / total[:, None]
    else:
        equal = np.full_like(sums, 1 / sums.shape[1])
        shares = np.divide(sums, total[:, None], out=equal, where=total[:, None] > 0)
    # n stays above zero however far the labels are: the gain depends on p̂'s side of τ.
    logs = np.maximum(exponents, -120).astype(np.float32) * np.float32(math.log(2))
    return Frequencies(total * np.exp(logs), shares)


def _factor(bandwidth: ArrayLike, width: int) -> Floats:
    shapes = f"one number, one for each of the {width} features, or a {width} by {width} matrix"
    try:
        values = np.asarray(bandwidth, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"The bandwidth must be {shapes}, not {bandwidth!r}.") from None
    if values.ndim < 2 and not ((values >= 1e-300) & (values < np.inf)).all():
        raise InputError(f"The bandwidth must be positive and finite, not {values.tolist()}.")
    if values.shape in ((), (width,)):
        return np.broadcast_to(1 / values, width).copy()
    if values.shape != (width, width):
        raise InputError(f"The bandwidth must be {shapes}, not of shape {values.shape}.")
    try:
        if np.isfinite(values).all() and np.allclose(values, values.T, rtol=1e-6, atol=0):
            return np.linalg.inv(np.linalg.cholesky(values)).T.astype(np.float64)
    except np.linalg.LinAlgError:
        pass
    raise InputError("A bandwidth matrix must be symmetric and positive definite.")


def _equal_sums(features: Floats, references: Floats, weights: Floats) -> Floats:
    known, cells = np.unique(_fingerprints(references), return_inverse=True)
    table = np.zeros((len(known) + 1, weights.shape[1]))  # the last line is for rows with no match
    np.add.at(table, cells, weights)
    wanted = _fingerprints(features)
    lines = np.searchsorted(known, wanted)
    lines[np.append(known, np.uint64(0))[lines] != wanted] = len(known)
    return table[lines]


def _fingerprints(features: Floats) -> NDArray[np.uint64]:
    prints = np.ones(len(features), np.uint64)
    for column in features.T:
        # This drops any row numbers, and turns -0 into 0.
        values = np.where(np.abs(column) > row_numbers.NEGLIGIBLE, column, 0)
        bits = values.astype(np.float64).view(np.uint64)
        prints = scrambled(prints + scrambled(bits))
    return prints
