"""What models and strategies may know about a pool, apart from its labels."""

from dataclasses import dataclass, field

from dask_al.core.memo import Memo
from dask_al.core.moments import Moments
from dask_al.core.pool import AS_ARRAY, View
from dask_al.core.progress import notes
from dask_al.core.settings import Settings
from dask_al.kernels.neighbourhoods import Gaussian, Neighbourhood, choose_neighbourhood, rbf_width
from dask_al.kernels.tails import PowerTransform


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
    _kernels: Memo = field(default_factory=Memo)

    def neighbourhood(self, bandwidth_factor: float = 1) -> Neighbourhood:
        """The kernel of label counts, the density and batches."""
        return self._kernels.keep(
            bandwidth_factor,
            lambda: choose_neighbourhood(self.settings, self.moments, bandwidth_factor),
        )

    @property
    def default_rbf_kernel(self) -> Gaussian:
        moments = self.moments
        return self._kernels.keep("rbf", lambda: Gaussian.over(moments, rbf_width(moments)))

    @property
    def rbf_kernel(self) -> Gaussian:
        """The kernel models' kernel. A given bandwidth holds for it and the neighbourhood alike."""
        near, given = self.neighbourhood(), self.settings.bandwidth is not None
        return near if given and isinstance(near, Gaussian) else self.default_rbf_kernel

    @property
    def linear_kernel(self) -> Gaussian:
        """Its whitening gives a linear kernel's coordinates, which need a more exact centre."""
        factor = self.default_rbf_kernel.factor
        return self._kernels.keep("linear", lambda: Gaussian(self.moments.centre(2**-20), factor))

    def note(self, text: str) -> None:
        if self.warnings is None:
            notes.warning(text)

    def warn(self, summary: str, detail: str) -> None:
        """A note that a job passes on too, once for each summary."""
        self.note(f"{summary} {detail}")
        if self.warnings is not None:
            self.warnings.setdefault(summary, detail)
