"""`dask_al.report`."""

from pathlib import Path

from dask_al.core.errors import InputError
from dask_al.reporting.pool_page import pool_page
from dask_al.reporting.results_page import results_page
from dask_al.store.folder import Folder, PathLike, local_path


def report(path: PathLike, *, out: PathLike | None = None, reference: str | None = None) -> Path:
    """Write one self-contained HTML page on a folder of results or on a pool, and return its path.

    For results, `reference` (by default the job's first strategy) is set against the others, and
    the figures and CSV tables also go into the subfolder `report`.
    """
    folder = Folder.at(path)
    is_pool = folder.read("zarr.json") is not None
    if is_pool and reference is not None:
        raise InputError("A pool has no strategies to compare. Leave out --reference.")
    usual = folder.path / ("derived/report.html" if is_pool else "report.html")
    target = usual if out is None else local_path(out).resolve()
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"End the page's name in .html, not {target.name!r}.")
    page = pool_page(folder) if is_pool else results_page(folder, reference)
    Folder(target.parent).write(target.name, page.encode(), synced=False)
    return target
