"""The metadata of a results folder: its format version, and a log of the jobs that ran into it."""

import json
import re
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

from dask_al.core.errors import InputError, StorageError, listed
from dask_al.core.version import __version__
from dask_al.storage import log
from dask_al.storage.folder import Folder

FORMAT = "dask-al results"
FORMAT_VERSION = 1
SKIPPED = ""  # in place of the key of a strategy that cannot run on a data set
_MARKER = "results.json"


@dataclass(frozen=True)
class Grid:
    """A job's data sets, costs, strategies and runs, as JSON values. See docs/formats.md."""

    job: str
    versions: dict[str, str]
    runs: int
    datasets: list[dict[str, Any]]
    costs: list[dict[str, Any]]
    strategies: list[dict[str, Any]]
    keys: list[list[list[str]]]  # the cells' keys, indexed by data set, costs and strategy

    @property
    def cell_keys(self) -> set[str]:
        return {key for row in chain(*self.keys) for key in row} - {SKIPPED}

    @property
    def cells(self) -> int:
        return self.runs * sum(key != SKIPPED for row in chain(*self.keys) for key in row)


def holds_results(folder: Folder) -> bool:
    data = folder.read(_MARKER)
    if data is None:
        return False
    try:
        marker = json.loads(data)
        name, version = marker["format"], int(marker["format_version"])
    except (ValueError, KeyError, TypeError):
        name = None
    if name != FORMAT:
        raise StorageError(f"{folder / _MARKER} is damaged, or belongs to another program.")
    if version > FORMAT_VERSION:
        raise StorageError(
            f"{folder} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade dask-al."
        )
    return True


def require_usable(folder: Folder) -> None:
    """Raises unless the folder is new, is empty or holds results."""
    if (names := folder.names("")) and not holds_results(folder):
        raise InputError(
            f"{folder} is a file, or holds something other than results: "
            f"{listed(sorted(names), 3)}. Name a new or empty folder."
        )


def latest_grid(folder: Folder) -> Grid:
    if not holds_results(folder) or not (grids := _grids(folder)):
        raise InputError(f"{folder} holds no results. Make them with `dask-al run`.")
    return grids[-1]


def record_grid(folder: Folder, grid: Grid) -> None:
    marker = {"format": FORMAT, "format_version": FORMAT_VERSION, "written_by": __version__}
    folder.create(_MARKER, json.dumps(marker).encode() + b"\n")
    while (grids := _grids(folder))[-1:] != [grid]:
        log.append(folder, len(grids), [{"kind": "grid", "grid": asdict(grid)}])


def keys_up_to_0_4(folder: Folder) -> set[str]:
    """The keys of the jobs that releases up to 0.4.0 ran into a folder."""
    grids = (grid for grid in _grids(folder) if re.match(r"0\.[0-4]\.", grid.versions["dask-al"]))
    return set().union(*(grid.cell_keys for grid in grids))


def _grids(folder: Folder) -> list[Grid]:
    if not folder.names("log"):
        return []
    return [Grid(**entry.changes[0]["grid"]) for entry in log.entries(folder, 0)]
