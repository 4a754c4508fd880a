"""`dask_al.report`."""

from typing import Any

from dask_al.core.errors import InputError
from dask_al.reporting.pool_page import pool_page
from dask_al.reporting.results_page import results_page
from dask_al.store.disk import Disk
from dask_al.store.folder import Folder, PathLike, local_path


def report(path: PathLike, *, out: PathLike | None = None, reference: str | None = None) -> Any:
    """Write one self-contained HTML page on a folder of results or on a pool, and return its path.

    For results, `reference` (by default the job's first strategy) is set against the others, and
    the figures and CSV tables also go into the subfolder `report`. For a page on S3, the result is
    its URL.
    """
    folder = Folder.at(path)
    is_pool = folder.read("zarr.json") is not None
    if is_pool and reference is not None:
        raise InputError("A pool has no strategies to compare. Leave out --reference.")
    home, key = folder, "derived/report.html" if is_pool else "report.html"
    if out is not None:
        home, key = Folder.at(local_path(out).parent), local_path(out).name
    if not key.lower().endswith((".html", ".htm")):
        raise InputError(f"End the page's name in .html, not {key!r}.")
    page = pool_page(folder) if is_pool else results_page(folder, reference)
    home.write(key, page.encode(), synced=False)
    return home.path / key if isinstance(home, Disk) else home / key
