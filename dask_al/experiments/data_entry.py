"""The `[[datasets]]` entries of a job."""

import re
from numbers import Real
from pathlib import Path
from typing import Any

from dask_al import datasets
from dask_al.core.classes import as_text, as_texts
from dask_al.core.dataset import Dataset
from dask_al.core.errors import InputError
from dask_al.core.moments import SCALINGS
from dask_al.core.section import Section
from dask_al.core.settings import Settings, require_one_of, whole_number
from dask_al.features.in_memory import read_dataset
from dask_al.features.roles import Roles
from dask_al.storage.folder import local_path
from dask_al.tables.opening import open_table
from dask_al.tables.table import Dialect

_DIALECT = ("encoding", "separator", "decimal")
_COLUMNS = ("ignore", "category", "number", "date")
_TABLE_KEYS = ("path", "label", "id", *_COLUMNS, *_DIALECT)
_SETTINGS = ("bandwidth", "refit_every", "sample")  # those that suit one data set and not another
KEYS = ("name", "as", "positive", "train", "scale", *_SETTINGS, *_TABLE_KEYS)
_DEFAULT_TRAIN = 0.6


class DataEntry:
    """A built-in data set or a user's table. Its keys are checked at once, and `load` reads it."""

    def __init__(self, entry: Any, folder: Path) -> None:
        self._keys = keys = Section({"name": entry} if isinstance(entry, str) else entry, KEYS)
        self._scale = keys.optional_text("scale")
        if self._scale is not None:
            require_one_of("scale", self._scale, SCALINGS)
        Settings.of(keys.only(_SETTINGS))
        self._path, self._built_in = None, None
        if keys.only(_TABLE_KEYS):
            self._path = folder / local_path(keys.text("path"))
            keys.text("label")
        else:
            require_one_of("built-in data set", keys.text("name"), list(datasets.BUILT_IN))
            self._built_in = datasets.BUILT_IN[keys.text("name")]
        self.name = keys.text("as", keys.text("name", self._path.stem if self._path else None))
        self.credit = self._built_in.credit if self._built_in else ""
        self.first_labels = self._built_in.first_labels if self._built_in else 0

    def settings(self, of_job: dict[str, Any]) -> dict[str, Any]:
        """The settings for this data set: the entry's override the job's, and those the paper's.

        The paper's bandwidth applies only with the paper's scaling and a Gaussian kernel.
        """
        paper = self._built_in
        same_scale = paper and self._scale in (None, paper.scale)
        gaussian = of_job.get("neighbourhood") != "counts"
        default = {"bandwidth": paper.bandwidth} if paper and same_scale and gaussian else {}
        return default | of_job | self._keys.only(_SETTINGS)

    def load(self) -> Dataset:
        positive = self._keys.values.get("positive", self._built_in and self._built_in.positive)
        data = self._table() if self._path else datasets.load(self._keys.text("name"), self._scale)
        return data if positive is None else data.one_against_the_rest(as_text(positive))

    def train_rows(self, rows: int) -> int:
        default = self._built_in.train if self._built_in else _DEFAULT_TRAIN
        train = self._keys.values.get("train", default)
        if isinstance(train, Real) and not isinstance(train, int) and 0 < float(train) <= 1:
            train = round(float(train) * rows)
        count = whole_number("train, unless a share below 1,", train, 1, 2**31)
        if count >= rows:
            raise InputError(f"Training on {count:,} of its {rows:,} rows leaves none to test on.")
        return count

    def _table(self) -> Dataset:
        keys = self._keys
        for key, value in keys.only(_DIALECT).items():
            if not isinstance(value, str):  # not `keys.text`, which would refuse a tab
                raise InputError(f"{key} must be text in quotes, not {value!r}.")
        dialect = Dialect(**keys.only(_DIALECT))
        columns = (as_texts(keys.values.get(key, ())) for key in _COLUMNS)
        roles = Roles(keys.optional_text("id"), keys.text("label"), None, (), *columns)
        try:
            table = open_table(self._path, dialect, expected=(keys.text("label"),))
            return read_dataset(table, roles, self._scale or "standard", dialect)
        except InputError as error:
            if not re.search(r" --\w", str(error)):  # the message names no command-line option
                raise
            remark = 'In a job, such options are keys of the data set, as in ignore = ["note"].'
            raise InputError(f"{error} {remark}") from None
