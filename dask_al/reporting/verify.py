"""`dask_al.verify`: reads every file that a pool or a results folder depends on."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from dask_al.core.errors import StorageError, counted
from dask_al.core.progress import progress
from dask_al.experiments.results.cells import cells_in
from dask_al.experiments.results.grids import holds_results, latest_grid
from dask_al.storage import open_folder
from dask_al.storage.folder import Folder, PathLike
from dask_al.store.arrays import Array, coordinates, damaged, row_arrays
from dask_al.store.state import State

_MOST_LISTED = 20

Check = Callable[[], Any]


def verify(path: PathLike) -> int:
    """Read every file of a pool or a results folder, and check it for damage.

    Parameters
    ----------
    path : path
        The pool or the results folder.

    Returns
    -------
    int
        The number of parts, such as chunks, that were checked.

    Raises
    ------
    StorageError
        If files are damaged or missing. The message names the first twenty.

    Examples
    --------
    >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
    >>> dask_al.verify("pool.zarr")
    4
    """
    if holds_results(folder := open_folder(path)):
        return _passed(folder, list(_of_results(folder)))
    with State(folder, whole_log=True).reading() as state:
        return _passed(folder, list(_of_pool(state)))


def _passed(folder: Folder, checks: list[Check]) -> int:
    faults = []
    with progress("Checking", len(checks), "files") as bar:
        for check in checks:
            try:
                check()
            except StorageError as error:
                faults.append(str(error))
            bar.update()
    if faults := list(dict.fromkeys(faults)):
        heading = f"Found {counted(len(faults), 'fault')} in {folder}:"
        raise StorageError("\n".join([heading, *faults[:_MOST_LISTED]]))
    return len(checks)


def _of_results(folder: Folder) -> Iterator[Check]:
    yield partial(latest_grid, folder)
    yield from (partial(cells_in, folder, name) for name in folder.names("cells"))


def _of_pool(state: State) -> Iterator[Check]:
    """The checks of a pool's arrays. The log was already checked when `state` was opened."""
    sizes = {array: len(names) for array, names in coordinates(state.schema).items()}
    sizes |= dict.fromkeys(row_arrays(state.schema).values(), state.size)
    for array, size in sizes.items():
        yield partial(_require_rows, state.folder, array, size)
        with suppress(StorageError):  # the check above reports it
            for block in array.as_stored(state.folder).blocks:
                chunks = range(math.ceil(size / block.chunk_rows))
                yield from (partial(block.read, state.folder, chunk) for chunk in chunks)


def _require_rows(folder: Folder, array: Array, size: int) -> None:
    """An array may have more rows than the log, if an append has just added some."""
    rows = array.stored_metadata(folder)["shape"][0]
    if rows < size or (rows > size and array.dimensions[0] != "row"):
        raise damaged(folder, array.metadata_key)
