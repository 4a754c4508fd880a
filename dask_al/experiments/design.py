"""Joins a job with its data: checks that they fit, and names every series of cells."""

import platform
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np

from dask_al.core.arrays import NO_ROWS
from dask_al.core.classes import as_text
from dask_al.core.costs import Costs
from dask_al.core.dataset import LARGEST_DATA_BYTES, Dataset
from dask_al.core.errors import InputError, listed
from dask_al.core.pool import MemoryPool, Pool
from dask_al.core.progress import notes
from dask_al.core.section import within
from dask_al.core.settings import Settings
from dask_al.core.version import __version__
from dask_al.experiments.cost_specs import CostSpec
from dask_al.experiments.data_entry import DataEntry
from dask_al.experiments.job import Job, StrategyEntry, judge_for
from dask_al.experiments.keys import as_json, cell_key, method_values
from dask_al.experiments.results.grids import SKIPPED, Grid
from dask_al.experiments.results.labelled import bytes_when_open
from dask_al.experiments.stored_data import StoredDataset
from dask_al.experiments.trial import Series, Trial
from dask_al.models.fitted import FittedModel
from dask_al.models.pool_context import PoolContext
from dask_al.query.learner import Learner
from dask_al.strategies.base import built_in_options

_LARGEST_RESULTS_BYTES = 4 * 2**30
_LIBRARIES = ("numpy", "scipy", "numba", "dask", "scikit-learn")

_Chosen = tuple[Learner, Learner]  # the one that picks, and the judge


@dataclass(frozen=True, eq=False)
class Pairing:
    """One way of picking on one data set. Series with the same picks share a trial."""

    dataset: int
    trials: list[Trial]


class Design:
    """A job's data sets, its trials, and the grid that names their cells.

    `as_stored` gives the cells that releases up to 0.4.0 stored: each strategy is its own judge,
    copies of a row may lie on both sides of a split, and far values are scaled like any others.
    """

    def __init__(self, job: Job, as_stored: bool = False) -> None:
        self.job, self._as_stored = job, as_stored
        self.data: list[Dataset] = []
        self.pairings: list[Pairing] = []
        self._datasets: list[dict[str, Any]] = []
        self._chosen: dict[str, list[_Chosen]] = {entry.name: [] for entry in job.strategies}
        self._keys: list[list[list[str]]] = []
        with within(job.name):
            for entry in job.datasets:
                with within(f"data set {entry.name!r}"):
                    self._add(entry)
            costs = [{"name": name, "tau": cost_spec.tau} for name, cost_spec in job.costs.items()]
            strategies = [_described(entry, self._chosen[entry.name]) for entry in job.strategies]
            axes = (job.runs, self._datasets, costs, strategies, self._keys)
            self.grid = Grid(job.text, _versions(), *axes)
            if (size := bytes_when_open(self.grid)) > _LARGEST_RESULTS_BYTES:
                raise InputError(
                    f"Its results would take {size / 2**30:,.1f} GiB in memory, and the limit is "
                    "4 GiB. Split the job, or use fewer checkpoints."
                )

    def _with_one_judge(self, shared: dict[str, Any], labels: int) -> list[StrategyEntry]:
        """The strategies. If their default models differ, the default of `auto` judges them."""
        strategies = self.job.strategies
        if self.job.has_judge or self._as_stored:
            return strategies
        defaults = {}
        for strategy in strategies:
            settings = Settings.of(strategy.settings, shared)
            if not (strategy.judge or strategy.is_own_judge) and settings.model == "auto":
                learner = Learner.of(settings, as_published=True)
                defaults[strategy.name] = str(learner.for_labels(labels).model)
        if len(set(defaults.values())) < 2:
            return strategies
        judge = {"model": "auto"}
        usual = str(Learner.of(Settings.of(judge, shared)).for_labels(labels).model)
        return [
            replace(strategy, judge=judge)
            if defaults.get(strategy.name, usual) != usual
            else strategy
            for strategy in strategies
        ]

    def _add(self, entry: DataEntry) -> None:
        job = self.job
        cost_specs = [entry.costs] if entry.costs else list(job.costs.values())
        data = entry.load(self._as_stored, [name for spec in cost_specs for name in spec.columns])
        if sum(d.held_bytes for d in [*self.data, data]) > LARGEST_DATA_BYTES:
            raise InputError("The data sets together pass the limit of 1 GiB. Split the job.")
        protocol, keys = job.protocol(entry, data), []
        if self._as_stored:
            protocol = replace(protocol, machine=False)
        for cost_spec in cost_specs:
            cost_spec.costs(data, 0)
        pool = data.pool if isinstance(data, StoredDataset) else MemoryPool(data.features)
        skipped, most, sought = [], protocol.checkpoints[-1], set[str]()
        picking: dict[tuple[str, int], dict[CostSpec, Trial]] = {}  # by method and batch
        for strategy in self._with_one_judge(entry.settings(job.settings), most):
            with within(f"strategy {strategy.name!r}"):
                settings = _settings_on(data, strategy, entry.settings(job.settings))
                sought |= {settings.find} if settings.find else set()
                learner = Learner.of(settings, as_published=True).for_labels(most)
                judge = (judge_for(strategy.judge, settings.inherited) or learner).for_labels(most)
                self._chosen[strategy.name].append((learner, judge))
                if job.skip_unsuited and learner.strategy.two_classes and len(data.classes) > 2:
                    keys.append([SKIPPED] * len(cost_specs))
                    skipped.append(strategy.name)
                    continue
                costs = (strategy.selecting or CostSpec()).costs(data, 0)
                _require_able(learner, judge, costs, pool)
            shape, title = (protocol.train, pool.width), f"{strategy.name} on {entry.name}"
            apart = None if strategy.judge is None else judge
            method = method_values(learner, settings, apart, shape)
            unjudged = as_json(method_values(learner, settings, None, shape))
            trials = picking.setdefault((unjudged, strategy.batch), {})
            keys.append([])
            for cost_spec in cost_specs:
                selecting = strategy.selecting or cost_spec
                is_guided = settings.find or data.hints or protocol.recheck
                if not (learner.strategy.uses_costs or is_guided):
                    selecting = CostSpec()
                trial = trials.setdefault(
                    selecting, Trial(protocol, learner, strategy.batch, selecting, {})
                )
                series = Series(title, judge, cost_spec)
                keys[-1].append(key := cell_key(data, trial, method, series))
                trial.judged.setdefault(key, series)
        self.pairings += [Pairing(len(self.data), list(own.values())) for own in picking.values()]
        if skipped:
            notes.info(f"Skipping {listed(skipped)} on {entry.name!r}, for its many classes.")
        self.data.append(data)
        self._keys.append([list(by_strategy) for by_strategy in zip(*keys, strict=True)])
        self._datasets.append(
            {
                "name": entry.name,
                "classes": list(data.classes),
                "train": protocol.train,
                "test": data.test_rows or len(data.truth) - protocol.train,
                "labels": list(protocol.checkpoints),
                "credit": entry.credit,
            }
            | job.oracles.spent(protocol)
            | _sought_entry(sought, data)
        )


def _settings_on(data: Dataset, strategy: StrategyEntry, shared: dict[str, Any]) -> Settings:
    """In a job, `find` may be false, or true for the positive class or else the rarest."""
    settings = Settings.of(strategy.settings, shared)
    if settings.find is None:
        return settings
    if settings.find is True:
        name = data.positive or data.classes[data.class_sizes.argmin()]
    elif name := "" if settings.find is False else as_text(settings.find):
        name = data.class_named(name)
    return replace(settings, find=name)


def _sought_entry(searched: set[str], data: Dataset) -> dict[str, str]:
    """The class whose recall the results give: the one that is searched for, or else hinted."""
    if len(searched) > 1:
        raise InputError(
            f"Its strategies search for {listed(sorted(searched))}. List the data set once for "
            "each class, with its own 'find'."
        )
    names = [*searched, *(hint.label for hint in data.hints)]
    return {"sought": names[0]} if names else {}


def _require_able(learner: Learner, judge: Learner, costs: Costs, pool: Pool) -> None:
    """A neighbourhood and a fit on no labels refuse the settings that do not suit the data."""
    try:
        learner.require_able(costs)
    except InputError as error:
        raise InputError(f"{error} Or give the job skip_unsuited = true.") from None
    context = PoolContext(pool.moments, costs.classes, learner.settings, {})
    context.neighbourhood()
    for model in (learner.model, judge.model):
        FittedModel(model, np.empty((0, pool.width)), NO_ROWS, costs.matrix, context)


def _described(strategy: StrategyEntry, chosen: list[_Chosen]) -> dict[str, Any]:
    """A strategy's entry in the grid. What `auto` means can differ between the data sets."""
    learners, judges = zip(*chosen, strict=True)
    return {
        "name": strategy.name,
        "base": str(learners[0].strategy),
        "model": " or ".join(dict.fromkeys(str(learner.model) for learner in learners)),
        "reconstruction": built_in_options(learners[0].strategy).reconstruction,
        "judge": " or ".join(dict.fromkeys(str(judge.model) for judge in judges)),
        "batch": strategy.batch,
        "entry": strategy.entry,
        "variant": strategy.variant,
    }


def _versions() -> dict[str, str]:
    own = {"dask-al": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}
