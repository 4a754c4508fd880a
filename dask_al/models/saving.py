"""The built-in models as named arrays. The names and shapes are part of a saved model's format."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dask_al.core.errors import InputError
from dask_al.kernels.neighbourhoods import Counts, Gaussian, Neighbourhood
from dask_al.kernels.tails import PowerTransform
from dask_al.models.base import Model
from dask_al.models.cost_embedding import CostEmbedding
from dask_al.models.embedding import ClassPoints
from dask_al.models.gaussian_process import GaussianProcess
from dask_al.models.logistic import KernelLogistic, fitted_classes
from dask_al.models.naive_bayes import NaiveBayes
from dask_al.models.parzen import Parzen
from dask_al.models.probabilities import ClassFrequencies
from dask_al.models.rbf import Expansion
from dask_al.models.ridge import KernelRidge
from dask_al.models.svm import BayesSvm, Svm

Arrays = dict[str, NDArray[Any]]

_KINDS: dict[str, type[Model]] = {
    "class-frequencies": ClassFrequencies,
    "gaussian-process": GaussianProcess,
    "kernel-logistic": KernelLogistic,
    "kernel-ridge": KernelRidge,
    "cost-embedding": CostEmbedding,
    "svm": Svm,
    "svm-bayes": BayesSvm,
    "parzen": Parzen,
    "naive-bayes": NaiveBayes,
}
_TRANSFORM = ("median", "factor", "gain", "offset")


def as_arrays(model: Model) -> tuple[str, Arrays]:
    """The kind of a fitted model, and all that its predictions depend on."""
    kinds = [name for name, kind in _KINDS.items() if type(model) is kind]
    if not kinds:
        raise InputError(
            f"The model {model} cannot be saved, since loading it would run code. Use a built-in "
            "model. In Python, you can also pickle what `fit` returns, at your own risk."
        )
    arrays: Arrays = {}
    if isinstance(model, ClassFrequencies | KernelRidge):
        arrays["prior"] = model.prior_
    if isinstance(model, KernelRidge | BayesSvm):
        arrays |= _of_expansion(model.expansion_)
    if isinstance(model, CostEmbedding):
        arrays |= model.points_._asdict()
    if isinstance(model, BayesSvm):
        arrays |= {"slopes": model.slopes_, "intercepts": model.intercepts_}
    if isinstance(model, KernelLogistic):
        arrays |= _of_expansion(model.rbf_term_) | _of_kernel("linear", model.axes_)
        arrays["coefs"] = np.array(model.coefs_)
    if isinstance(model, GaussianProcess):
        arrays["seen"] = model.seen_
        arrays |= {f"transform_{name}": getattr(model.transform_, name) for name in _TRANSFORM}
    if isinstance(model, NaiveBayes):
        arrays |= _of_kernel("kernel", model.near_) | model.normals_._asdict()
    elif isinstance(model, Parzen):
        arrays |= _of_kernel("kernel", model.near_) | {"X": model.X_, "y": model.y_}
    return kinds[0], arrays


def from_arrays(kind: str, arrays: Mapping[str, NDArray[Any]], width: int, classes: int) -> Model:
    """The inverse of `as_arrays`. It raises a KeyError or a ValueError if they do not fit."""
    model, stored = _KINDS[kind](), _Stored(arrays, width)
    if isinstance(model, ClassFrequencies | KernelRidge):
        model.prior_ = stored.array("prior", classes)
    if isinstance(model, KernelRidge | BayesSvm):
        model.expansion_ = stored.expansion(classes)
    if isinstance(model, CostEmbedding):
        truths = stored.array("truths", classes, None)
        model.points_ = ClassPoints(truths, stored.array("predictions", *truths.shape))
    if isinstance(model, BayesSvm):
        model.slopes_ = stored.array("slopes", classes)
        model.intercepts_ = stored.array("intercepts", classes)
    if isinstance(model, KernelLogistic):
        logits, views = len(fitted_classes(classes)), 2 if kind == "gaussian-process" else 1
        model.rbf_term_, model.axes_ = stored.expansion(logits), stored.kernel("linear")
        model.coefs_ = list(stored.array("coefs", views, logits, width))
    if isinstance(model, GaussianProcess):
        model.seen_ = stored.array("seen", classes).astype(bool)
        parts = (stored.array(f"transform_{name}", width) for name in _TRANSFORM)
        model.transform_ = PowerTransform(*parts)
    if isinstance(model, NaiveBayes):
        means, precisions = (stored.array(n, classes, width) for n in ("means", "precisions"))
        peaks = stored.array("log2_peaks", classes)
        model.use_normals(stored.kernel("kernel"), means, precisions, peaks)
    elif isinstance(model, Parzen):
        X = stored.array("X", None, width)
        near = stored.kernel("kernel") if "kernel_centre" in arrays else Counts()
        model.use_labels(near, X, stored.array("y", len(X)), classes)
    return model


def _of_kernel(name: str, kernel: Neighbourhood) -> Arrays:
    if not isinstance(kernel, Gaussian):
        return {}
    return {f"{name}_centre": kernel.centre, f"{name}_factor": kernel.factor}


def _of_expansion(expansion: Expansion) -> Arrays:
    arrays = {"references": expansion.references, "weights": expansion.weights}
    offsets = {} if expansion.offsets is None else {"offsets": expansion.offsets}
    return _of_kernel("kernel", expansion.kernel) | arrays | offsets


class _Stored:
    """Hands out arrays whose shapes it has checked, since compiled kernels check no bounds."""

    def __init__(self, arrays: Mapping[str, NDArray[Any]], width: int) -> None:
        self._arrays, self._width = arrays, width

    def array(self, name: str, *shape: int | None) -> NDArray[Any]:
        """None stands for any length."""
        found = self._arrays[name]
        fits = all(want in (None, has) for want, has in zip(shape, found.shape, strict=True))
        if not fits or found.dtype.kind not in "fib":
            raise ValueError(f"the array {name} has the wrong shape or type")
        return found

    def kernel(self, name: str) -> Gaussian:
        shape = [self._width] * (2 if self._arrays[f"{name}_factor"].ndim == 2 else 1)
        centre = self.array(f"{name}_centre", self._width)
        return Gaussian(centre, self.array(f"{name}_factor", *shape))

    def expansion(self, columns: int) -> Expansion:
        references = self.array("references", None, self._width)
        weights = self.array("weights", len(references), columns)
        offsets = self.array("offsets", columns) if "offsets" in self._arrays else None
        return Expansion(self.kernel("kernel"), references, weights, offsets)
