"""`dask_al.ingest`."""

from collections.abc import Sequence

from dask_al.api.project import Project, Source
from dask_al.columns.text.column import located
from dask_al.core.classes import as_text, as_texts
from dask_al.core.errors import InputError
from dask_al.core.moments import SCALINGS
from dask_al.core.settings import require_one_of, whole_number
from dask_al.features.roles import Roles
from dask_al.ingestion.modes import Mode, ingested
from dask_al.storage import open_folder
from dask_al.storage.folder import PathLike
from dask_al.tables.table import Dialect


def ingest(
    source: "Source | Sequence[Source]",
    pool: PathLike,
    *,
    id: str | None = None,
    label: str | None = None,
    keep: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    category: str | Sequence[str] = (),
    number: str | Sequence[str] = (),
    date: str | Sequence[str] = (),
    text: str | Sequence[str] = (),
    show: str | Sequence[str] = (),
    encoder: PathLike | None = None,
    price: str | None = None,
    scale: str | None = None,
    chunk_rows: int | None = None,
    append: bool = False,
    overwrite: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
) -> Project:
    """Make a pool from a table, or append a table to a pool.

    Dask tasks read the table's partitions, so it need not fit in memory. Every column that is not
    given another role becomes features.

    Parameters
    ----------
    source : path, data frame, array, or a list of these
        A CSV, TSV, JSON Lines, Parquet, ``.xlsx`` or ``.npy`` file, a folder or a glob of such
        files, or a Zarr array, each local or on ``s3://``. Or a pandas or Dask data frame, or a
        2-D NumPy, sparse, Dask or xarray array.
    pool : path
        The pool's folder or ``s3://`` URL. Unless you append or overwrite, it must be new or empty.
    id : str, optional
        The column of unique ids. By default, ids are row numbers from 0.
    label : str, optional
        A column whose filled cells are the first labels.
    keep : str or sequence of str, optional
        Columns to show on sheets instead of using them as features.
    ignore : str or sequence of str, optional
        Columns to leave out.
    category, number, date : str or sequence of str, optional
        Columns to read as that type instead of the detected one. A date column may be given with
        its format, as in ``"day=%d/%m/%Y"``.
    text : str or sequence of str, optional
        Columns of free text to embed. They are shown on sheets too.
    show : str or sequence of str, optional
        Feature columns to show on sheets too, exactly as they are in the table.
    encoder : str or path, optional
        What embeds the text: a model's name on the Hugging Face Hub, a folder that holds one, or
        ``"hashing"``. The default is all-MiniLM-L6-v2. A model needs the extra ``text``.
    price : str, optional
        The column that says what it costs to label each row. By default, each label costs 1.
    scale : {"standard", "minmax", "none"}, optional
        How to scale numbers. The default is ``"standard"``.
    chunk_rows : int, optional
        The number of rows in a stored chunk. The default depends on the table's shape.
    append : bool, default False
        Add the rows to an existing pool, encoded and scaled like its other rows.
    overwrite : bool, default False
        Replace an existing pool on a disk. The new pool takes over its labels, audit, costs,
        budget and settings, as `Project.take_over` does. If that is refused, nothing changes.
    encoding, separator, decimal : str, optional
        Needed only for a text file in which they cannot be detected.

    Returns
    -------
    Project
        The open pool.

    Examples
    --------
    >>> table = pd.DataFrame(
    ...     {"claim": ["a", "b", "c"], "amount": [9.5, 80.0, 12.5], "outcome": ["ok", None, None]}
    ... )
    >>> pool = dask_al.ingest(table, "claims.zarr", id="claim", label="outcome")
    >>> status = pool.status()
    >>> status["rows"], status["features"], status["labelled"]
    (3, 1, 1)
    """
    if scale is not None:
        require_one_of("scale", scale, SCALINGS)
    if chunk_rows is not None:
        chunk_rows = whole_number("The number of rows in a chunk", chunk_rows, 1, 2**40)
    id, label, price = (as_text(name) or None for name in (id, label, price))
    named = map(as_texts, (keep, ignore, category, number, date, text))
    encoder = located(encoder) if encoder else None
    roles = Roles(id, label, price, *named, encoder=encoder, show=as_texts(show))
    if append and overwrite:
        raise InputError("Give either --append or --overwrite.")
    mode: Mode = "append" if append else "overwrite" if overwrite else "create"
    dialect = Dialect(encoding, separator, decimal)
    return Project(ingested(open_folder(pool), mode, source, dialect, roles, scale, chunk_rows))
