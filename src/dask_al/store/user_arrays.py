"""Reads a user's own Zarr array from a task, wherever that task runs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import zarr
from zarr.storage import LocalStore

from dask_al.core.errors import InputError


def zarr_reader(array: "zarr.Array[Any]") -> Callable[[slice], Any]:
    """Zarr reads chunks that it cannot find as zeros, so each task first finds the array itself."""
    store = array.store
    if isinstance(store, LocalStore):
        store = LocalStore(store.root.resolve(), read_only=True)
    return partial(_read, store, array.path)


def _read(store: Any, path: str, rows: slice) -> Any:
    try:
        array = zarr.open_array(store, path=path, mode="r")
    except FileNotFoundError:
        raise InputError(f"A worker cannot find the Zarr array {path!r} in {store}.") from None
    return array[rows]
