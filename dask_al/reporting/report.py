"""`dask_al.report`."""

import re
from pathlib import Path
from typing import Any

from dask_al.core.errors import InputError
from dask_al.core.progress import notes
from dask_al.experiments.results.grids import latest_grid
from dask_al.reporting.parts import Parts, write_parts
from dask_al.reporting.pool_page import pool_page
from dask_al.reporting.results_page import results_page
from dask_al.storage import open_folder
from dask_al.storage.disk import Disk
from dask_al.storage.folder import PathLike, local_path
from dask_al.storage.output_files import OutputFile, head_of, not_replaced, sync
from dask_al.store.state import State

# How templates/base.html starts, in this and all earlier releases.
_PAGE = re.compile(rb'<!doctype html>\n<html lang="en">\n.*: dask-al report</title>', re.DOTALL)


def report(
    path: PathLike,
    *,
    out: PathLike | None = None,
    reference: str | None = None,
    force: bool = False,
) -> Any:
    """Write one self-contained HTML page on a folder of results or on a pool, and return its path.

    For results, `reference` (by default the job's first strategy) is set against the others, and
    the figures and CSV tables also go into the subfolder `report`. For a page on S3, the result is
    its URL. Replacing a file that is not an earlier report needs `force=True`.
    """
    folder = open_folder(path)
    is_pool = folder.read("zarr.json") is not None
    if is_pool and reference is not None:
        raise InputError("A pool has no strategies to compare. Leave out --reference.")
    home, key = folder, "derived/report.html" if is_pool else "report.html"
    if out is not None:
        home, key = open_folder(local_path(out).parent), local_path(out).name
    if not key.lower().endswith((".html", ".htm")):
        raise InputError(f"End the page's name in .html, not {key!r}.")

    def made() -> tuple[str, Parts]:
        return (pool_page(folder), {}) if is_pool else results_page(folder, reference)

    if not isinstance(home, Disk):
        if not force and (old := home.read(key)) and not _PAGE.match(old):
            raise not_replaced(home / key)
        page, parts = made()
        write_parts(folder, parts, force)
        home.write(key, page.encode())
        return home / key
    if is_pool:  # refuse any other folder before something is made in it
        State(folder)
    else:
        latest_grid(folder)
    (home.path / key).parent.mkdir(parents=True, exist_ok=True)
    with OutputFile(home.path / key, _is_page, force).open() as file:
        page, parts = made()
        file.write(page.encode())
        sync(file)  # a full disk shows before any part is replaced
        try:
            write_parts(folder, parts, force)
        except OSError as error:
            if out is None:
                raise
            notes.warning(f"Writing the page alone, without its tables in {folder}: {error}")
    return home.path / key


def _is_page(path: Path) -> bool:
    return _PAGE.match(head_of(path)) is not None
