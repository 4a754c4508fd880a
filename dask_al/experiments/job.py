"""Reads a job file, and checks all of it that can be checked without the data."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise, product
from numbers import Integral
from pathlib import Path
from typing import Any

from dask_al.core.annotations import MOST_LABELS
from dask_al.core.dataset import Dataset
from dask_al.core.errors import InputError
from dask_al.core.method import parameters_of
from dask_al.core.progress import notes
from dask_al.core.section import Section, entry_place, read_toml, require_distinct, within
from dask_al.core.settings import Settings, number, require_no_budget, require_one_of, whole_number
from dask_al.experiments.cost_specs import CostSpec, named_costs
from dask_al.experiments.data_entry import KEYS as DATA_KEYS
from dask_al.experiments.data_entry import DataEntry
from dask_al.experiments.oracle_keys import OracleKeys
from dask_al.experiments.protocol import Protocol
from dask_al.query.learner import Learner, known_settings, require_known
from dask_al.selection.batch import LARGEST_BATCH
from dask_al.storage.folder import PathLike, local_path
from dask_al.strategies.base import Strategy

MOST_CELLS = 2_000_000
_MOST_USUAL_CHECKPOINTS = 200
_OWN_JUDGE = "own"  # each strategy is judged by the model that chose its rows
_PROTOCOL = ["runs", "seed", "labels", "checkpoints", "first_labels", "random_labels", "batch"]
_PROTOCOL += ["split", "judge", "skip_unsuited"]
_PROTOCOL += ["label_noise", "systematic_noise", "machine", "recheck", "recheck_price"]
_KEYS = ["datasets", "strategies", "tau", "costs", *_PROTOCOL]


@dataclass(frozen=True)
class StrategyEntry:
    name: str
    settings: dict[str, Any]  # its own, which outrank the job's and the data set's
    batch: int
    selecting: CostSpec | None  # where it selects by other costs than those it is judged by
    judge: dict[str, Any] | None  # the settings of the evaluated model, if another one picks
    entry: str  # its name in the job file
    variant: str  # its place on the job's lists of models and batch sizes
    is_own_judge: bool  # because it says so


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
            if "label_budget" in values:
                raise InputError("'label_budget' is a key of a data set. The job's is 'labels'.")
            require_no_budget(values)
            keys = Section(values, [*_KEYS, *self._settings])
            self.runs = keys.whole("runs", 10, 1, MOST_CELLS)
            self.seed = keys.whole("seed", 0, 0, 2**64 - 1)
            self._read_protocol(keys)
            self.settings = keys.only(self._settings)
            models, batches = _axis(keys, "model"), _axis(keys, "batch")
            if models:
                del self.settings["model"]
            self.batch = max(
                whole_number("batch", size, 1, LARGEST_BATCH)
                for size in batches or [keys.values.get("batch", 1)]
            )
            self.checkpoints = _checkpoints(keys, self.batch)
            self._follows_batches = "checkpoints" not in keys
            shared = Settings.of(self.settings).given
            for name, value in shared.items():
                require_known(name, value)
            Learner.of(Settings.of({"model": shared.get("model")}))
            self._unused = set(shared)  # by all the strategies so far
            self.strategies, self.datasets = [], []
            for model, batch in product(models or [None], batches or [None]):
                for count, entry in enumerate(keys.several("strategies"), 1):
                    with within(entry_place("strategy", count, entry)):
                        self.strategies.append(self._strategy(entry, model, batch))
            for count, entry in enumerate(keys.several("datasets"), 1):
                with within(entry_place("data set", count, entry)):
                    _require_no_stray_keys(entry, [*_KEYS, *self._settings])
                    self.datasets.append(DataEntry(entry, folder))
            self.costs = _costs(keys, folder, any(entry.costs for entry in self.datasets))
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

    def protocol(self, entry: DataEntry, data: Dataset) -> Protocol:
        train, first = entry.train_rows(data), self._first_labels
        if first is None:
            first = 0 if self._random_labels else entry.first_labels
        if self._split != "random" and (data.groups is not None or entry.is_pool):
            raise InputError("A stratified split does not go with 'group' or 'pool'.")
        given = first * len(data.classes) + self._random_labels
        counts = self._label_counts(train, given, entry.label_budget)
        protocol = Protocol(self.seed, train, first, counts, self._random_labels, self._split)
        return self.oracles.added_to(protocol, data, entry.is_pool)

    def _label_counts(self, train: int, first: int, budget: int | None) -> tuple[int, ...]:
        """The number of labels at each checkpoint. None is below that of the `first` labels."""
        points = self.checkpoints
        counts = [round(c * train) if isinstance(c, float) else c for c in points]
        if budget is not None:
            counts = [round(budget * point / points[-1]) for point in points]
        if counts[-1] < first:
            raise InputError(f"Its {first:,} first labels are more than the {counts[-1]:,} in all.")
        counts = [max(count, first, 1) for count in counts]
        # Checkpoints are part of a cell's key, so only these two keys may move them to batch ends.
        if self._follows_batches and (budget or self._random_labels):
            counts = [min(count + (first - count) % self.batch, counts[-1]) for count in counts]
        if counts[-1] > train:
            raise InputError(f"{counts[-1]:,} labels are more than its {train:,} training rows.")
        return tuple(counts)

    def _read_protocol(self, keys: Section) -> None:
        first_labels = keys.whole("first_labels", 0, 0, MOST_LABELS)
        self._first_labels = first_labels if "first_labels" in keys else None
        self._random_labels = keys.whole("random_labels", 0, 0, MOST_LABELS)
        self._split = keys.text("split", "random")
        require_one_of("split", self._split, ["random", "stratified"])
        self.oracles = OracleKeys(keys)
        self.has_judge = "judge" in keys
        is_own = keys.values.get("judge", _OWN_JUDGE) == _OWN_JUDGE
        self._judge = None if is_own else {"model": keys.values["judge"]}
        judge_for(self._judge, {})
        self.skip_unsuited = keys.flag("skip_unsuited")

    def _strategy(self, entry: Any, model: Any, batch: int | None) -> StrategyEntry:
        """A checked entry of `strategies`, for one of the job's models and batch sizes."""
        values = entry if isinstance(entry, Mapping) else {"name": entry}
        if not isinstance(entry, str | Strategy | Mapping):
            raise InputError(f"Expected a name, a dask_al.Strategy or a table, not {entry!r}.")
        require_no_budget(values)
        strategy = values.get("name")
        own = [
            *self._settings,
            *(parameters_of(type(strategy)) if isinstance(strategy, Strategy) else ()),
        ]
        listed = {key: v for key, v in (("model", model), ("batch", batch)) if v is not None}
        keys = Section({**values, **listed}, ["name", "as", "tau", "batch", "judge", *own])
        if both := [key for key in listed if key in values]:
            raise InputError(f"It cannot have its own {both[0]}, since the job lists several.")
        if not isinstance(strategy, Strategy):
            strategy = keys.text("name")
        given = keys.only(own) | {"strategy": strategy}
        settings = Settings.of(given, self.settings)
        learner = Learner.of(settings, as_published=True)
        # The job's judge must be the same for all, so only its own judge gets an entry's settings.
        has_judge = "judge" in keys and "judge" not in own
        judge = given | {"model": keys.values["judge"]} if has_judge else self._judge
        if is_own := has_judge and keys.values["judge"] == _OWN_JUDGE:
            judge = None
        judging = judge_for(judge, self.settings) or learner
        idle = judging.unused(settings.given) if has_judge else settings.given
        learner.warn_of_unused({key: settings.given[key] for key in idle})
        self._unused &= {*learner.unused(settings.inherited)} & {
            *judging.unused(settings.inherited)
        }
        parts = {
            "model": _short(model if model == "auto" else learner.model),
            "batch": f"batch {batch}",
        }
        name, variant = keys.text("as", str(strategy)), ", ".join(str(parts[key]) for key in listed)
        return StrategyEntry(
            f"{name} ({variant})" if variant else name,
            given,
            keys.whole("batch", self.batch, 1, LARGEST_BATCH),
            CostSpec(number("tau", keys.values["tau"], 0, 1)) if "tau" in keys else None,
            judge,
            name,
            variant,
            is_own,
        )


def judge_for(own: dict[str, Any] | None, shared: Mapping[str, Any]) -> Learner | None:
    """A learner with the judging model."""
    if own is None:
        return None
    with within("judge"):
        return Learner.of(Settings.of(own | {"strategy": "auto"}, shared))


def _short(model: object) -> str:
    """A model's name without the path of its module."""
    return re.sub(r"^(\w+\.)+", "", str(model))


def _axis(keys: Section, key: str) -> list[Any]:
    """The values of a key that is given as a list."""
    return keys.several(key) if isinstance(keys.values.get(key), list | tuple) else []


def _setting_keys() -> list[str]:
    others = ("strategy", "seed", "max_hours", "full_pass")
    return [name for name in known_settings() if name not in others]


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


def _costs(keys: Section, folder: Path, has_cost_files: bool) -> dict[str, CostSpec]:
    keys.require_not_both("tau", "costs")
    if has_cost_files:
        if keys.only(["tau", "costs"]):
            raise InputError(
                "Give either costs for the job or a cost_file for a data set, not both."
            )
        return {"own costs": CostSpec()}
    if "tau" in keys:
        taus = [number("tau", tau, 0, 1) for tau in keys.several("tau")]
        named = [(f"tau={tau:.12g}", CostSpec(tau)) for tau in taus]
    else:
        names = keys.several("costs") if "costs" in keys else ["equal"]
        named = [(name, named_costs(name, folder)) for name in names]
    require_distinct("costs", [name for name, _ in named], "List each once.")
    return dict(named)


def _require_no_stray_keys(entry: Any, job_keys: list[str]) -> None:
    """In TOML, every key below a [[datasets]] line belongs to that data set."""
    if not isinstance(entry, Mapping):
        return
    require_no_budget(entry)
    for key in entry:
        if key == "labels":
            raise InputError(
                "Unknown key 'labels'. Did you mean 'label', the column of classes, or "
                "'label_budget'? The job's own 'labels' goes above [[datasets]]."
            )
        if key in job_keys and key not in DATA_KEYS:
            raise InputError(f"The key {key!r} belongs to the job. Move it above [[datasets]].")
