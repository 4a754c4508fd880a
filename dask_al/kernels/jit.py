"""The one place that sets numba's options."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from dask_al.kernels.cache import CheckedCache

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile on first use and keep the machine code on disk."""
    compiled = numba.njit(**_OPTIONS)(function)
    # If neither the install nor the home folder is writable, each process compiles.
    with suppress(RuntimeError):
        compiled._cache = CheckedCache(function)  # where `cache=True` puts numba's own
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """Compiles a helper that is inlined into kernels.

    Keep it in the same file as those kernels, because numba's cache watches only that file.
    """
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


def relaxed(function: Function) -> Function:
    """Like `inlined`, with fast math: the compiler may reorder arithmetic and assume no NaN."""
    flags = {"reassoc", "contract", "nnan", "nsz"}
    return cast(Function, numba.njit(forceinline=True, fastmath=flags, **_OPTIONS)(function))


def frozen(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """A contiguous read-only view, so that numba compiles one signature for all inputs."""
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view
