"""`dask_al.report`."""

import re
from pathlib import Path

from dask_al.core.errors import InputError
from dask_al.core.progress import notes
from dask_al.experiments.results.grids import latest_grid
from dask_al.reporting.parts import write_parts
from dask_al.reporting.pool_page import pool_page
from dask_al.reporting.results_page import results_page
from dask_al.storage import open_folder
from dask_al.storage.disk import Disk
from dask_al.storage.folder import PathLike, local_path
from dask_al.storage.output_files import output_file, sync
from dask_al.storage.user_files import File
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
    place: Path | str
    key = "derived/report.html" if is_pool else "report.html"
    if out is not None:
        place = local_path(out).parent.resolve() / local_path(out).name
        if not place.name.lower().endswith((".html", ".htm")):
            raise InputError(f"The page's name must end in .html, but it is {place.name!r}.")
    else:
        place = folder.path / key if isinstance(folder, Disk) else folder / key
    if is_pool:  # check what the folder holds before creating anything in it
        State(folder)
    else:
        latest_grid(folder)
    if isinstance(place, Path):
        place.parent.mkdir(parents=True, exist_ok=True)
    with output_file(place, _is_page, force).open() as file:
        page, parts = (
            (pool_page(folder), {}) if is_pool else results_page(folder, reference, measure)
        )
        file.write(page.encode())
        sync(file)  # notice a full disk before any table or figure is replaced
        try:
            write_parts(folder, parts, force)
        except OSError as error:
            if out is None:
                raise
            notes.warning(f"Writing the page alone. Cannot save its tables in {folder}: {error}")
    return place


def _is_page(file: File) -> bool:
    return _PAGE.match(file.read(0, 4096)) is not None
