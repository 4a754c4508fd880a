"""What the kernel models share: their RBF kernel, and predictions as Gaussian sums."""

import math
from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.work import Work
from dask_al.kernels import gaussian
from dask_al.kernels.neighbourhoods import Gaussian
from dask_al.models.auto import checked_regularisation
from dask_al.models.saving import Arrays, SavableModel, StoredArrays, kernel_arrays

MOST_LABELS = 10_000  # their kernel matrix takes 800 MB
DEFAULT_VARIANCE = 1 / math.log(2)  # the pool's total, once the default kernel has whitened it


@dataclass(frozen=True, eq=False)
class Expansion:
    """x ↦ Σ_j weights[j] K(x, r_j) + offsets. The `references` are whitened."""

    kernel: Gaussian
    references: Floats
    weights: Floats
    offsets: Floats | None = None

    def __call__(self, features: Floats) -> Floats:
        sums = gaussian.weighted_sums(self.kernel.whiten(features), self.references, self.weights)
        if self.offsets is not None:
            sums += self.offsets
        return sums

    def to_arrays(self) -> Arrays:
        arrays = {"references": self.references, "weights": self.weights}
        offsets = {} if self.offsets is None else {"offsets": self.offsets}
        return kernel_arrays("kernel", self.kernel) | arrays | offsets

    @classmethod
    def restored(cls, stored: StoredArrays, columns: int) -> "Expansion":
        references = stored.array("references", None, stored.width)
        weights = stored.array("weights", len(references), columns)
        offsets = stored.array("offsets", columns) if "offsets" in stored.arrays else None
        return cls(stored.kernel("kernel"), references, weights, offsets)


def expansion_work(references: int, columns: int) -> Work:
    return Work(row=references * columns / 20, pairs=references)


class KernelModel(SavableModel):
    """A model on the RBF kernel. A larger `regularisation` makes it smoother."""

    uses_rbf_kernel = True

    def __init__(self, regularisation: float = 1.0) -> None:
        self.regularisation = checked_regularisation(regularisation)


def gram(kernel: Gaussian, X: Floats) -> tuple[Floats, Floats]:
    """The labelled rows, whitened, and the kernel values between them."""
    if len(X) > MOST_LABELS:
        raise InputError(
            f"{len(X):,} labels pass the limit of kernel ridge and the SVMs, "
            f"{MOST_LABELS:,}. Leave the strategy and the model at 'auto'."
        )
    references = kernel.whiten(X)
    return references, gaussian.matrix(references, references).astype(np.float64)
