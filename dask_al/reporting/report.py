"""`dask_al.report`."""

import re
from pathlib import Path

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
    measure: str | None = None,
    force: bool = False,
) -> Path | str:
    """Write a self-contained HTML page about a pool or a results folder.

    For results, the subfolder ``report`` also gets the figures, and the tables as CSV and LaTeX.

    Parameters
    ----------
    path : path
        The pool or the results folder.
    out : path, optional
        Where to write the page. The name must end in ``.html``. The default is ``report.html`` in
        a results folder, and ``derived/report.html`` in a pool.
    reference : str, optional
        The strategy with which all others are compared. The default is the job's first strategy.
        A pool's report takes none.
    measure : str, optional
        What the ranks, the win matrix and the learning curves go by: ``loss``, which is the
        default, ``accuracy``, ``balanced_accuracy``, ``macro_f1`` or ``rare_recall``. A pool's
        report takes none.
    force : bool, default False
        Replace a file even if it is not part of an earlier report.

    Returns
    -------
    pathlib.Path or str
        The path of the page, or its URL if it is on S3.

    Examples
    --------
    >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
    >>> dask_al.report("pool.zarr", out="progress.html").name
    'progress.html'
    """
    folder = open_folder(path)
    is_pool = folder.read("zarr.json") is not None
    if is_pool and (reference, measure) != (None, None):
        option = "--measure" if reference is None else "--reference"
        raise InputError(f"A pool has no strategies to compare. Leave out {option}.")
    home, key = folder, "derived/report.html" if is_pool else "report.html"
    if out is not None:
        home, key = open_folder(local_path(out).parent), local_path(out).name
    if not key.lower().endswith((".html", ".htm")):
        raise InputError(f"The page's name must end in .html, but it is {key!r}.")

    def made() -> tuple[str, Parts]:
        return (pool_page(folder), {}) if is_pool else results_page(folder, reference, measure)

    if not isinstance(home, Disk):
        if not force and (old := home.read(key)) and not _PAGE.match(old):
            raise not_replaced(home / key)
        page, parts = made()
        write_parts(folder, parts, force)
        home.write(key, page.encode())
        return home / key
    if is_pool:  # check what the folder holds before creating anything in it
        State(folder)
    else:
        latest_grid(folder)
    (home.path / key).parent.mkdir(parents=True, exist_ok=True)
    with OutputFile(home.path / key, _is_page, force).open() as file:
        page, parts = made()
        file.write(page.encode())
        sync(file)  # notice a full disk before any table or figure is replaced
        try:
            write_parts(folder, parts, force)
        except OSError as error:
            if out is None:
                raise
            notes.warning(f"Writing the page alone. Cannot save its tables in {folder}: {error}")
    return home.path / key


def _is_page(path: Path) -> bool:
    return _PAGE.match(head_of(path)) is not None
