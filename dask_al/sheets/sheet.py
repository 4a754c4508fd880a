"""`Sheet`, the rows that `ask` hands to a person for labelling."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dask_al.core.errors import InputError, counted
from dask_al.sheets.formulas import csv_line
from dask_al.storage.folder import PathLike
from dask_al.storage.output_files import OutputFile, S3OutputFile, output_file, write_all
from dask_al.storage.user_files import File

if TYPE_CHECKING:
    import pandas as pd

SHEET_COLUMNS = ("id", "score", "label")
_MOST_SHOWN = 30  # rows, in a repr


@dataclass(frozen=True)
class Sheet:
    """The rows that `Project.ask` or `Project.audit` chose for labelling. `len` counts them.

    Attributes
    ----------
    ids : list of str
        The ids of the rows.
    scores : list of float
        Each row's score at the moment when it was chosen. They fall from row to row, unless the
        strategy has its own batch rule. A sheet for an audit or a recheck has none.
    kept : dict
        The rows' text in each column that is kept or shown.
    tolerance : float
        How far the first row's score may lie below the best score in the pool, as a fraction of
        that score. The bound holds with the probability that the setting `confidence` gives.
        It is 1 or more if nothing was proved.
    reasons : dict
        Further columns of the sheet, such as ``prediction`` and ``nearby``.
    classes : tuple of str
        The classes that the pool knew when it made the sheet.
    second : Sheet or None
        With `overlap`, the sheet for the second labeller.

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
    classes: tuple[str, ...] = ()
    second: "Sheet | None" = None

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        table = self.to_pandas().to_string(index=False, max_rows=_MOST_SHOWN, max_colwidth=40)
        return f"<dask_al.Sheet of {counted(len(self), 'row')}>" + (f"\n{table}" if self else "")

    def _repr_html_(self) -> str:
        table: str = self.to_pandas().to_html(index=False, max_rows=_MOST_SHOWN)
        return table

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
            A path or an ``s3://`` URL that ends in ``.xlsx``, ``.csv`` or ``.json``. The last gives
            tasks for Label Studio, and beside them a labelling config that ends in ``.xml``.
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
            elif os.fspath(path).lower().endswith(".json"):
                from dask_al.sheets.label_studio import tasks

                self._save_config(os.fspath(path)[: -len("json")] + "xml", force)
                write_all(file, tasks(self.ids, self.reasons["ref"], self.kept))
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

    def _save_config(self, path: str, force: bool) -> None:
        from dask_al.sheets.label_studio import config

        if len(self.classes) < 2:
            raise InputError("Label Studio needs the classes. Name them with `dask-al costs`.")
        text = config(list(self.classes))
        with output_file(path, lambda old: old.read(0, old.size) == text, force).open() as file:
            write_all(file, text)

    def _columns(self) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {"id": self.ids}
        if len(self.scores) == len(self):
            columns["score"] = self.scores
        columns |= {"label": [""] * len(self), **self.kept}
        for name, values in self.reasons.items():
            columns[unused_name(name, columns)] = values
        return columns


def unused_name(name: str, others: Iterable[str]) -> str:
    """The name of one of our columns, with underscores added while a user's column has it."""
    taken = set(map(str.casefold, others))
    while name in taken:
        name += "_"
    return name


def sheet_file(path: PathLike, force: bool) -> OutputFile | S3OutputFile:
    """The file for a sheet. An earlier sheet is never replaced unasked."""
    if not os.fspath(path).lower().endswith((".csv", ".xlsx", ".json")):
        raise InputError(
            f"Cannot tell the format of {path}. End its name in .xlsx or .csv, or in .json for "
            "Label Studio."
        )

    def refuse(file: File) -> bool:
        raise InputError(
            f"{file} exists, and may hold answers. Name another file, or replace it with --force."
        )

    return output_file(path, refuse, force)


def _as_text(value: Any) -> str:
    return f"{value:.9g}" if isinstance(value, float) else str(value)
