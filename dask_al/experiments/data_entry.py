"""The `[[datasets]]` entries of a job."""

import re
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from dask_al import datasets
from dask_al.columns.schema import Schema
from dask_al.core.annotations import MOST_LABELS
from dask_al.core.classes import as_text, as_texts
from dask_al.core.dataset import LARGEST_DATA_BYTES, Dataset
from dask_al.core.errors import InputError, listed
from dask_al.core.moments import SCALINGS
from dask_al.core.progress import notes
from dask_al.core.section import Section
from dask_al.core.settings import Settings, require_one_of, whole_number
from dask_al.datasets import openml
from dask_al.experiments.copies import with_copies
from dask_al.experiments.cost_specs import named_costs
from dask_al.experiments.hint_entry import HintEntries
from dask_al.experiments.stored_data import read_pool
from dask_al.experiments.table_data import read_dataset
from dask_al.features.roles import Roles
from dask_al.storage.folder import is_s3, local_path
from dask_al.tables.opening import open_table
from dask_al.tables.table import Dialect

_DIALECT = ("encoding", "separator", "decimal")
_COLUMNS = ("ignore", "category", "number", "date", "text")
# The keys that each kind of source takes. A built-in data set takes only `scale`.
_SOURCES = {
    "pool": ("label", "hint"),
    "openml": ("label", "id", "group", "scale", "encoder", "hint", *_COLUMNS),
    "path": ("label", "id", "group", "scale", "test", "encoder", "hint", *_COLUMNS, *_DIALECT),
}
_SOURCE_KEYS = (*_SOURCES, *_SOURCES["path"])
# The settings that suit one data set and not another.
_SETTINGS = ("bandwidth", "refit_every", "sample", "find")
KEYS = ("name", "as", "positive", "train", "label_budget", "cost_file", *_SETTINGS, *_SOURCE_KEYS)
_DEFAULT_TRAIN = 0.6
_MOST_POOL_TEST_ROWS, _MOST_POOL_TEST_VALUES = 100_000, 2**25  # by default


class DataEntry:
    """A built-in data set, a table, a pool or a data set of OpenML.

    Its keys are checked at once, and `load` reads it.
    """

    def __init__(self, entry: Any, folder: Path) -> None:
        self._keys = keys = Section({"name": entry} if isinstance(entry, str) else entry, KEYS)
        self._folder, self._scale = folder, keys.optional_text("scale")
        if self._scale is not None:
            require_one_of("scale", self._scale, SCALINGS)
        Settings.of(keys.only(_SETTINGS))
        keys.require_not_both("test", "group")
        self._source, self._built_in = _source_of(keys), None
        if self._source is None:
            require_one_of("built-in data set", name := keys.text("name"), list(datasets.BUILT_IN))
            self._built_in = datasets.BUILT_IN[name]
        elif self._source == "openml":
            name = f"openml-{keys.whole('openml', 0, 1, 2**31)}"
        else:
            name = Path(keys.text(self._source)).stem
        if self._source == "path":
            keys.text("label")
        self.name = keys.text("as", keys.text("name", name))
        self.is_pool = self._source == "pool"
        self.credit = self._built_in.credit if self._built_in else ""
        self.first_labels = self._built_in.first_labels if self._built_in else 0
        budget = keys.whole("label_budget", 1, 1, MOST_LABELS)
        self.label_budget = budget if "label_budget" in keys else None
        self._hints = HintEntries(keys.several("hint") if "hint" in keys else [], folder)
        self.costs = named_costs(keys.text("cost_file"), folder) if "cost_file" in keys else None

    def settings(self, of_job: dict[str, Any]) -> dict[str, Any]:
        """The settings for this data set: the entry's override the job's, and those the paper's.

        The paper's bandwidth applies only with the paper's scaling and a Gaussian kernel.
        """
        paper = self._built_in
        same_scale = paper and self._scale in (None, paper.scale)
        gaussian = of_job.get("neighbourhood") != "counts"
        default = {"bandwidth": paper.bandwidth} if paper and same_scale and gaussian else {}
        return default | of_job | self._keys.only(_SETTINGS)

    def load(self, as_stored: bool = False, cost_columns: Sequence[str] = ()) -> Dataset:
        """`as_stored` is as for `Design`. Built-in data sets follow their papers in any case."""
        keys, schema = self._keys, None
        if self._built_in:
            if cost_columns:
                raise InputError("A built-in data set has no columns that costs could use.")
            data = datasets.load(keys.text("name"), self._scale)
        elif self.is_pool:
            place = keys.text("pool")
            place = place if is_s3(place) else str(self._path("pool"))
            data = stored = read_pool(place, keys.optional_text("label"), cost_columns)
            schema = stored.pool.table.schema
            if not as_stored:
                data = stored.with_copies()
        else:
            data, schema = self._table(not as_stored, cost_columns)
            data = data if as_stored else with_copies(data, self.name)
        positive = keys.values.get("positive", self._built_in and self._built_in.positive)
        data = data if positive is None else data.one_against_the_rest(as_text(positive))
        if data.test_rows:
            _require_shared_classes(data, self.name)
        if schema is None:
            return data
        return replace(data, hints=self._hints.load(data, schema, Dialect(**keys.only(_DIALECT))))

    def train_rows(self, data: Dataset) -> int:
        rows, width = len(data.truth) - data.test_rows, data.features.shape[1]
        default = self._built_in.train if self._built_in else _DEFAULT_TRAIN
        if self.is_pool:
            tested = min(_MOST_POOL_TEST_ROWS, _MOST_POOL_TEST_VALUES // width)
            default = max(round(default * rows), rows - tested)
        train = self._keys.values.get("train", rows if data.test_rows else default)
        if isinstance(train, Real) and not isinstance(train, int) and 0 < float(train) <= 1:
            train = round(float(train) * rows)
        count = whole_number("train, unless a share below 1,", train, 1, 2**31)
        if count > rows and data.test_rows:
            raise InputError(f"train is {count:,}, but the table has only {rows:,} rows.")
        if count >= rows and not data.test_rows:
            raise InputError(f"Training on {count:,} of its {rows:,} rows leaves none to test on.")
        if data.groups is not None and (largest := np.bincount(data.groups).max()) > rows - count:
            raise InputError(
                f"Its largest group has {largest:,} of its {rows:,} rows, so training on "
                f"{count:,} could leave no group to test on. Lower train."
            )
        if 4 * width * (rows - count) > LARGEST_DATA_BYTES:
            raise InputError(
                f"Its {rows - count:,} test rows pass the limit of 1 GiB. Raise train."
            )
        return count

    def _path(self, key: str) -> Path:
        return self._folder / local_path(self._keys.text(key))

    def _table(self, log_tails: bool, cost_columns: Sequence[str]) -> tuple[Dataset, Schema]:
        keys = self._keys
        for key, value in keys.only(_DIALECT).items():
            if not isinstance(value, str):  # not `keys.text`, which would refuse a tab
                raise InputError(f"{key} must be text in quotes, not {value!r}.")
        dialect = Dialect(**keys.only(_DIALECT))
        columns = {key: as_texts(keys.values.get(key, ())) for key in _COLUMNS}
        group, row_id = keys.optional_text("group"), keys.optional_text("id")
        if self._source == "openml":
            found = openml.fetch(int(keys.values["openml"]), keys.optional_text("label"))
            source, label, self.credit = found.frame, found.label, found.credit
            named = {group, row_id, *(name for names in columns.values() for name in names)}
            columns["category"] += [name for name in found.categories if name not in named]
        else:
            source, label = self._path("path"), keys.text("label")
        if (encoder := keys.optional_text("encoder")) and self._path("encoder").is_dir():
            encoder = str(self._path("encoder").resolve())
        roles = Roles(row_id, label, None, (), *columns.values(), encoder=encoder)
        try:
            table = open_table(source, dialect, expected=(label,))
            test = open_table(self._path("test"), dialect, (label,)) if "test" in keys else None
            scaling = self._scale or "standard"
            return read_dataset(
                table, roles, scaling, dialect, test, group, log_tails, cost_columns
            )
        except InputError as error:
            if not re.search(r" --\w", str(error)):  # the message names no command-line option
                raise
            remark = 'In a job, such options are keys of the data set, as in ignore = ["note"].'
            raise InputError(f"{error} {remark}") from None


def _require_shared_classes(data: Dataset, name: str) -> None:
    trained, tested = (set(part.tolist()) for part in np.split(data.truth, [-data.test_rows]))
    new = listed([data.classes[index] for index in sorted(tested - trained)])
    if len(trained) < 2 or trained.isdisjoint(tested):
        raise InputError(f"Only its test file has rows of {new}, so that cannot be learnt.")
    if not tested <= trained:
        notes.warning(f"In {name!r}, only the test file has rows of {new}. They count as errors.")


def _source_of(keys: Section) -> str | None:
    """The key that says where the data comes from. None for a built-in data set."""
    if not (given := [key for key in keys.only(_SOURCE_KEYS) if key != "scale"]):
        return None
    source = next((key for key in _SOURCES if key in given), "path")
    if source not in keys:
        raise InputError(f"The key 'path' is missing. A built-in data set takes no {given[0]!r}.")
    for key in keys.only(_SOURCE_KEYS):
        if key != source and key not in _SOURCES[source]:
            raise InputError(f"The key {key!r} does not go with {source!r}.")
    return source
