"""Reads a job file, and checks all of it that can be checked without the data."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from pathlib import Path
from typing import Any

from dask_al.core.annotations import MOST_LABELS
from dask_al.core.errors import InputError
from dask_al.core.progress import notes
from dask_al.core.section import Section, entry_place, read_toml, require_distinct, within
from dask_al.core.settings import Settings, number, require_one_of, whole_number
from dask_al.experiments.cost_specs import RECIPES, CostSpec
from dask_al.experiments.data_entry import KEYS as DATA_KEYS
from dask_al.experiments.data_entry import DataEntry
from dask_al.query.learner import Learner, known_settings, require_known, settings_of
from dask_al.selection.batch import LARGEST_BATCH
from dask_al.storage.folder import PathLike, local_path
from dask_al.strategies.base import Strategy
from dask_al.tables.cost_files import read_costs
from dask_al.tables.table import Dialect

MOST_CELLS = 2_000_000
_MOST_USUAL_CHECKPOINTS = 200
_PROTOCOL = ["runs", "seed", "labels", "checkpoints", "first_labels", "batch"]
_KEYS = ["datasets", "strategies", "tau", "costs", *_PROTOCOL]


@dataclass(frozen=True)
class StrategyEntry:
    name: str
    settings: dict[str, Any]  # its own, which outrank the job's and the data set's
    batch: int
    selecting: CostSpec | None  # where it selects by other costs than those it is judged by


class Job:
    """A checked job, from the path of a TOML file or from the same keys as a dictionary."""

    def __init__(self, job: PathLike | Mapping[str, Any]) -> None:
        if isinstance(job, Mapping):
            self.name, folder, values = "The job", Path(), job
            self.text = json.dumps(job, indent=2, default=str)
        else:
            self.name, folder = str(job), local_path(job).parent
            self.text, values = read_toml(local_path(job), "job file")
        with within(self.name):
            self._settings = _setting_keys()
            keys = Section(values, [*_KEYS, *self._settings])
            self.runs = keys.whole("runs", 10, 1, MOST_CELLS)
            self.seed = keys.whole("seed", 0, 0, 2**64 - 1)
            first_labels = keys.whole("first_labels", 0, 0, MOST_LABELS)
            self.first_labels = first_labels if "first_labels" in keys else None
            self.batch = keys.whole("batch", 1, 1, LARGEST_BATCH)
            self.checkpoints = _checkpoints(keys, self.batch)
            self.settings = keys.only(self._settings)
            shared = Settings.of(self.settings).given
            for name, value in shared.items():
                require_known(name, value)
            Learner.of(Settings.of({"model": shared.get("model")}))
            self._unused = set(shared)  # by all the strategies so far
            self.costs = _costs(keys, folder)
            self.strategies, self.datasets = [], []
            for count, entry in enumerate(keys.several("strategies"), 1):
                with within(entry_place("strategy", count, entry)):
                    self.strategies.append(self._strategy(entry))
            for count, entry in enumerate(keys.several("datasets"), 1):
                with within(entry_place("data set", count, entry)):
                    _require_no_stray_keys(entry, [*_KEYS, *self._settings])
                    self.datasets.append(DataEntry(entry, folder))
            for name in sorted(self._unused):
                notes.warning(f"The job's setting {name!r} has no effect on any of its strategies.")
            remedy = "Give one another name with the key 'as'."
            require_distinct("strategies", [entry.name for entry in self.strategies], remedy)
            require_distinct("data sets", [entry.name for entry in self.datasets], remedy)
            if self.cells > MOST_CELLS:
                raise InputError(
                    f"{self.cells:,} cells pass the limit of {MOST_CELLS:,} for one job."
                )

    @property
    def cells(self) -> int:
        return len(self.datasets) * len(self.costs) * len(self.strategies) * self.runs

    def label_counts(self, train: int, first: int) -> tuple[int, ...]:
        """A checkpoint that would come before the first labels is judged on them."""
        counts = [round(c * train) if isinstance(c, float) else c for c in self.checkpoints]
        if counts[-1] < first:
            raise InputError(f"Its {first:,} first labels are more than the {counts[-1]:,} in all.")
        counts = [max(count, first, 1) for count in counts]
        if counts[-1] > train:
            raise InputError(f"{counts[-1]:,} labels are more than its {train:,} training rows.")
        return tuple(counts)

    def _strategy(self, entry: Any) -> StrategyEntry:
        values = entry if isinstance(entry, Mapping) else {"name": entry}
        if not isinstance(entry, str | Strategy | Mapping):
            raise InputError(f"Expected a name, a dask_al.Strategy or a table, not {entry!r}.")
        strategy = values.get("name")
        own = [
            *self._settings,
            *(settings_of(type(strategy)) if isinstance(strategy, Strategy) else ()),
        ]
        keys = Section(values, ["name", "as", "tau", "batch", *own])
        if not isinstance(strategy, Strategy):
            strategy = keys.text("name")
        given = keys.only(own) | {"strategy": strategy}
        settings = Settings.of(given, self.settings)
        learner = Learner.of(settings, as_published=True)
        learner.warn_of_unused(settings.given)
        self._unused &= set(learner.unused(settings.inherited))
        return StrategyEntry(
            keys.text("as", str(strategy)),
            given,
            keys.whole("batch", self.batch, 1, LARGEST_BATCH),
            CostSpec(number("tau", keys.values["tau"], 0, 1)) if "tau" in keys else None,
        )


def _setting_keys() -> list[str]:
    return [name for name in known_settings() if name not in ("strategy", "seed", "max_hours")]


def _checkpoints(keys: Section, batch: int) -> list[int] | list[float]:
    keys.require_not_both("labels", "checkpoints")
    if "checkpoints" not in keys:
        labels = keys.whole("labels", 40, 1, MOST_LABELS)
        step = batch * -(-labels // (batch * _MOST_USUAL_CHECKPOINTS))
        return [*range(step, labels, step), labels]
    given = keys.several("checkpoints")
    points: list[Any]
    if any(isinstance(value, Integral) and int(value) > 1 for value in given) or given == [1]:
        points = [whole_number("A count in checkpoints", v, 1, MOST_LABELS) for v in given]
    else:
        points = [number("A share in checkpoints", value, 1e-9, 1) for value in given]
    if any(later <= earlier for earlier, later in pairwise(points)):
        raise InputError(f"checkpoints must rise, but are {given}.")
    return points


def _costs(keys: Section, folder: Path) -> dict[str, CostSpec]:
    keys.require_not_both("tau", "costs")
    if "tau" in keys:
        taus = [number("tau", tau, 0, 1) for tau in keys.several("tau")]
        named = [(f"tau={tau:.12g}", CostSpec(tau)) for tau in taus]
    else:
        names = keys.several("costs") if "costs" in keys else ["equal"]
        named = [(name, _cost_spec(name, folder)) for name in names]
    require_distinct("costs", [name for name, _ in named], "List each once.")
    return dict(named)


def _cost_spec(name: Any, folder: Path) -> CostSpec:
    if not isinstance(name, str):
        raise InputError(f"costs must name a recipe or a cost file, not {name!r}.")
    if not set(name) & set("./") and not (folder / name).is_file():
        require_one_of("cost recipe", name, list(RECIPES))
    if name in RECIPES:
        return CostSpec(recipe=name)
    return CostSpec(pairs=tuple(read_costs(folder / local_path(name), Dialect()).pairs().items()))


def _require_no_stray_keys(entry: Any, job_keys: list[str]) -> None:
    """In TOML, every key below a [[datasets]] line belongs to that data set."""
    for key in entry if isinstance(entry, Mapping) else ():
        if key in job_keys and key not in (*DATA_KEYS, "labels"):
            raise InputError(f"The key {key!r} belongs to the job. Move it above [[datasets]].")
