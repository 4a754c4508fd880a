"""Writes a report's tables and figures to the subfolder `report`, sparing users' own files."""

import re
from contextlib import ExitStack

from dask_al.core.progress import notes
from dask_al.reporting.latex import is_untouched
from dask_al.storage import log
from dask_al.storage.disk import Disk
from dask_al.storage.folder import Folder
from dask_al.storage.output_files import OutputFile, figure_size, sync

_SUBFOLDER = "report"
_NUMBERED = re.compile(r"(mean-ranks|win-matrix)-\d+\.tex|critical-difference-\d+\.png")

Parts = dict[str, bytes | None]  # by file name; None for a table that is empty this time


def figure_name(number: int, dataset: str) -> str:
    return f"curves-{number}-{re.sub(r'[^A-Za-z0-9]+', '-', dataset)[:40]}.png"


def write_parts(folder: Folder, parts: Parts, force: bool) -> None:
    """Writes the new tables and figures, and only then removes the outdated ones."""
    if not parts:
        return
    new = {name: data for name, data in parts.items() if data is not None}
    stale = []
    known = {*parts, *_figure_names(folder)}
    for name in sorted(n for n in folder.names(_SUBFOLDER) if n in known or _NUMBERED.fullmatch(n)):
        is_ours = _is_ours(name, folder.read(f"{_SUBFOLDER}/{name}"), new.get(name))
        if is_ours and name not in new:
            stale.append(name)
        elif name in new and not is_ours and not force:
            del new[name]
            notes.warning(
                f"{folder / _SUBFOLDER}/{name} is not as dask-al wrote it, and is left alone. "
                "Replace it with --force."
            )
    _write_together(folder, new)
    for name in stale:
        folder.remove(f"{_SUBFOLDER}/{name}")


def _figure_names(folder: Folder) -> set[str]:
    """The names of all figures that an earlier report on this folder may have written."""
    grids = [entry.changes[0]["grid"] for entry in log.entries(folder, 0)]
    return {
        figure_name(number, dataset["name"])
        for grid in grids
        for place, dataset in enumerate(grid["datasets"], 1)
        for number in range(1, place + 1)  # data sets without a finished cell are not numbered
    }


def _is_ours(name: str, old: bytes | None, new: bytes | None) -> bool:
    """Whether the existing content `old` looks like a table or figure that dask-al wrote."""
    if not old:
        return old is not None  # an empty file holds nothing to lose
    if name.endswith(".tex"):
        return is_untouched(old)
    if name.endswith(".png"):
        return figure_size(old) is not None
    columns = _columns(old)
    return columns[-1] == b"reconstruction" and set(columns) <= set(_columns(new or old))


def _columns(table: bytes) -> list[bytes]:
    return table.partition(b"\n")[0].split(b",")


def _write_together(folder: Folder, parts: dict[str, bytes]) -> None:
    """Writes the files. On a disk, none is replaced until all have been written."""
    if not isinstance(folder, Disk):
        for name, data in parts.items():
            folder.write(f"{_SUBFOLDER}/{name}", data)
        return
    (folder.path / _SUBFOLDER).mkdir(exist_ok=True)
    with ExitStack() as drafts:
        for name, data in parts.items():
            file = drafts.enter_context(
                OutputFile(folder.path / _SUBFOLDER / name, force=True).open()
            )
            file.write(data)
            sync(file)
