"""A fitted model as named arrays. The names and shapes are part of a saved model's format."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from dask_al.kernels.neighbourhoods import Gaussian, Neighbourhood
from dask_al.models.base import Model

Arrays = dict[str, NDArray[Any]]


class SavableModel(Model):
    """A built-in model. Once fitted, it can be written as arrays and read back."""

    def to_arrays(self) -> Arrays:
        """All that its predictions depend on."""
        raise NotImplementedError

    def restore(self, stored: "StoredArrays") -> None:
        """Makes a new model equal to the one that gave these arrays."""
        raise NotImplementedError


@dataclass(frozen=True)
class StoredArrays:
    """A file's arrays, for a model of so many features and classes.

    Each is checked when it is read, since compiled kernels check no bounds.
    """

    arrays: Arrays
    width: int
    classes: int

    def array(self, name: str, *shape: int | None) -> NDArray[Any]:
        """None stands for any length."""
        found = self.arrays[name]
        fits = all(want in (None, has) for want, has in zip(shape, found.shape, strict=True))
        if not fits or found.dtype.kind not in "fib":
            raise ValueError(f"the array {name} has the wrong shape or type")
        return found

    def kernel(self, name: str) -> Gaussian:
        shape = [self.width] * (2 if self.arrays[f"{name}_factor"].ndim == 2 else 1)
        centre = self.array(f"{name}_centre", self.width)
        return Gaussian(centre, self.array(f"{name}_factor", *shape))


def kernel_arrays(name: str, kernel: Neighbourhood) -> Arrays:
    if not isinstance(kernel, Gaussian):
        return {}
    return {f"{name}_centre": kernel.centre, f"{name}_factor": kernel.factor}
