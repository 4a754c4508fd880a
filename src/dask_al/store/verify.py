"""`dask_al.verify`: reads every file that a pool or a results folder depends on."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from dask_al.core.errors import StorageError, counted
from dask_al.core.progress import progress
from dask_al.store import spending
from dask_al.store.arrays import TextArray, expected_metadata
from dask_al.store.chunks import FeatureChunks
from dask_al.store.folder import Folder, PathLike
from dask_al.store.results.cells import cells_in
from dask_al.store.results.grids import holds_results, latest_grid
from dask_al.store.state import State

_MOST_LISTED = 20

Check = Callable[[], Any]


def verify(path: PathLike) -> int:
    """Returns the number of parts that were checked, or raises `StorageError` with the damage."""
    folder, faults = Folder.at(path), []
    checks = list(_of_results(folder) if holds_results(folder) else _of_pool(State(folder)))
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
    """Opening the state has checked the log."""
    folder, layout, prices = state.folder, state.layout, spending.prices_of(state)
    metadata = expected_metadata(layout)
    yield from (partial(_require_metadata, state, name, known) for name, known in metadata.items())
    features = FeatureChunks(folder, layout.chunk_rows, len(layout.features))
    for start in range(0, state.size, layout.chunk_rows):
        yield partial(features, start, start + 1)
        if prices:
            yield partial(prices.of, np.array([start]))
    for name, known in metadata.items():
        if known.get("data_type") == "string":
            step = known["chunk_grid"]["configuration"]["chunk_shape"][0]
            starts = range(0, known["shape"][0] or state.size, step)
            yield from (partial(_read_text, folder, name, start) for start in starts)


def _read_text(folder: Folder, name: str, start: int) -> None:
    TextArray(folder, name).between(start, start + 1)


def _require_metadata(state: State, name: str, known: dict[str, Any]) -> None:
    """Zarr's metadata has no checksum. An append that was killed may have left extra rows."""
    try:
        found = json.loads(state.folder.read(f"{name}/zarr.json") or b"")
        if known.get("shape", [1])[0] == 0 and found["shape"][0] >= state.size:
            found["shape"][0] = 0
        is_whole = all(found[key] == value for key, value in known.items() if value)
    except (ValueError, KeyError, TypeError, IndexError):
        is_whole = False
    if not is_whole:
        raise StorageError(f"{state.folder / name}/zarr.json is damaged. Restore it from a copy.")
