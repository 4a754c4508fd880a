"""`Sheet`, the rows that `ask` hands to a person for labelling."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dask_al.core.errors import InputError
from dask_al.storage.folder import PathLike
from dask_al.storage.output_files import OutputFile, S3OutputFile, output_file, write_all
from dask_al.storage.user_files import File
from dask_al.tables.formulas import csv_line

if TYPE_CHECKING:
    import pandas as pd

SHEET_COLUMNS = ("id", "score", "label")


@dataclass(frozen=True)
class Sheet:
    """The rows that `Project.ask` chose for labelling, best first. `len` counts them.

    Attributes
    ----------
    ids : list of str
        The ids of the rows.
    scores : list of float
        Each row's score at the moment when it was chosen.
    kept : dict
        The rows' text in each column that `ingest` was told to keep.
    tolerance : float
        How far the first row's score may lie below the best score in the pool, as a fraction of
        that score. The bound holds with the probability that the setting `confidence` gives.
    reasons : dict
        Further columns of the sheet, such as ``prediction`` and ``nearby``.

    Examples
    --------
    >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
    >>> sheet = pool.ask(3)
    >>> len(sheet), sheet.reasons["rank"]
    (3, [1, 2, 3])
    """

    ids: list[str]
    scores: list[float]
    kept: dict[str, list[str]]
    tolerance: float
    reasons: dict[str, list[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    def to_csv(self) -> str:
        """Format the sheet as CSV, as ``dask-al ask`` prints it.

        Returns
        -------
        str
            A header and one line for each row, with a blank column ``label`` to fill in.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.ask(3).to_csv().splitlines()[0]
        'id,score,label,rank,prediction,nearby,gain,ref'
        """
        columns = self._columns()
        cells = (map(_as_text, row) for row in zip(*columns.values(), strict=True))
        return "".join(map(csv_line, [columns, *cells]))

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the sheet to a new file, as ``dask-al ask --out`` does.

        Parameters
        ----------
        path : path
            A path or an ``s3://`` URL that ends in ``.xlsx`` or ``.csv``.
        force : bool, default False
            Replace the file if it exists, although it may hold someone's answers.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.ask(3).save("sheet.xlsx")
        >>> pd.read_excel("sheet.xlsx").columns[:3].tolist()
        ['id', 'score', 'label']
        """
        with sheet_file(path, force).open() as file:
            if os.fspath(path).lower().endswith(".csv"):
                write_all(file, self.to_csv().encode())
            else:
                from dask_al.tables.excel import write_workbook  # slow to import

                columns = self._columns()
                write_workbook(file, list(columns), zip(*columns.values(), strict=True))

    def to_pandas(self) -> "pd.DataFrame":
        """Convert the sheet to a data frame.

        Returns
        -------
        pandas.DataFrame
            The columns of `to_csv`. Fill in ``label``, and pass the frame to `Project.label`.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> frame = pool.ask(3).to_pandas()
        >>> frame["label"] = ["ok", "fraud", "ok"]
        >>> pool.label(frame)
        3
        """
        import pandas as pd

        return pd.DataFrame(self._columns())

    def _columns(self) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {"id": self.ids, "score": self.scores}
        columns |= {"label": [""] * len(self), **self.kept}
        for name, values in self.reasons.items():
            while name in map(str.casefold, columns):  # a kept column keeps its name
                name += "_"
            columns[name] = values
        return columns


def sheet_file(path: PathLike, force: bool) -> OutputFile | S3OutputFile:
    """The file for a sheet. An earlier sheet is never replaced unasked."""
    if not os.fspath(path).lower().endswith((".csv", ".xlsx")):
        raise InputError(f"Cannot tell the format of {path}. End its name in .xlsx or .csv.")

    def refuse(file: File) -> bool:
        raise InputError(
            f"{file} exists, and may hold answers. Name another file, or replace it with --force."
        )

    return output_file(path, refuse, force)


def _as_text(value: Any) -> str:
    return f"{value:.9g}" if isinstance(value, float) else str(value)
