"""What models and strategies may know about a pool, apart from its labels."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.hashing import Hashes
from dask_al.core.hints import Hint, Searched
from dask_al.core.moments import Moments
from dask_al.core.pool import AS_ARRAY, View
from dask_al.core.progress import notes
from dask_al.core.settings import Settings
from dask_al.core.votes import FallibleVotes
from dask_al.kernels.neighbourhoods import (
    Gaussian,
    Neighbourhood,
    choose_neighbourhood,
    default_bandwidth,
    rbf_width,
)
from dask_al.kernels.tails import PowerTransform

_COPY_REACH = 0.15  # of the usual distance between neighbours in the sample


@dataclass(frozen=True, eq=False)
class PoolContext:
    """A pool's statistics and classes, and the kernels that follow from them and the settings.

    With a dictionary of `warnings`, as in a job, nothing is logged. Warnings are collected there,
    each detail under its summary.
    """

    moments: Moments
    classes: tuple[str, ...]
    settings: Settings
    warnings: dict[str, str] | None = None
    power_transform: PowerTransform | None = None  # only for a model that uses it
    views: tuple[View, ...] = (AS_ARRAY,)
    hints: tuple[Hint, ...] = ()
    searched: Searched = field(default_factory=dict)
    sample: Floats | None = None  # random rows, if there are hints or searches
    old_labels: Hashes | None = None  # of the rows whose labels get an intercept of their own
    votes: FallibleVotes | None = None  # by the position of their labels in this round
    _neighbourhoods: dict[float, Neighbourhood] = field(default_factory=dict)

    def neighbourhood(self, bandwidth_factor: float = 1) -> Neighbourhood:
        """The kernel of label counts, the density and batches."""
        if bandwidth_factor not in self._neighbourhoods:
            near = choose_neighbourhood(self.settings, self.moments, bandwidth_factor)
            self._neighbourhoods[bandwidth_factor] = near
        return self._neighbourhoods[bandwidth_factor]

    @cached_property
    def default_rbf_kernel(self) -> Gaussian:
        return Gaussian.over(self.moments, rbf_width(self.moments))

    @property
    def rbf_kernel(self) -> Gaussian:
        """The kernel of the kernel models. With a given bandwidth, it is the neighbourhood."""
        near, given = self.neighbourhood(), self.settings.bandwidth is not None
        return near if given and isinstance(near, Gaussian) else self.default_rbf_kernel

    @cached_property
    def linear_kernel(self) -> Gaussian:
        """The default RBF kernel with a more exact centre. It whitens rows for the linear term."""
        return Gaussian(self.moments.centre(2**-20), self.default_rbf_kernel.factor)

    @cached_property
    def copy_kernel(self) -> Gaussian:
        """A kernel that reaches only a row's near copies, whatever the number of features."""
        assert self.sample is not None
        distinct = np.unique(self.sample[:, self.moments.spread > 0], axis=0).astype(np.float64)
        distinct -= distinct.mean(axis=0)
        norms = (distinct**2).sum(axis=1)
        squares = norms + norms[:, None] - 2 * distinct @ distinct.T
        np.fill_diagonal(squares, np.inf)
        gap = np.float32(np.sqrt(max(np.median(squares.min(axis=1)), 0)))  # to the nearest row
        usual = default_bandwidth(self.moments)
        return Gaussian.over(self.moments, np.clip(_COPY_REACH * gap, usual / 100, usual))

    def note(self, text: str) -> None:
        if self.warnings is None:
            notes.warning(text)

    def warn(self, summary: str, detail: str) -> None:
        """A note that a job passes on too, once for each summary."""
        self.note(f"{summary} {detail}")
        if self.warnings is not None:
            self.warnings.setdefault(summary, detail)
