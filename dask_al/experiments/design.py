"""Joins a job with its data: checks that they fit, and names every series of cells."""

import json
import platform
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import numpy as np

from dask_al.core.arrays import NO_ROWS
from dask_al.core.dataset import LARGEST_DATA_BYTES, Dataset
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest
from dask_al.core.method import is_built_in
from dask_al.core.pool import MemoryPool
from dask_al.core.section import within
from dask_al.core.settings import RELEASED_DEFAULTS, Settings
from dask_al.core.version import __version__
from dask_al.experiments.cost_specs import CostSpec
from dask_al.experiments.data_entry import DataEntry
from dask_al.experiments.fingerprint import fingerprint
from dask_al.experiments.job import Job, StrategyEntry
from dask_al.experiments.results.grids import Grid
from dask_al.experiments.results.labelled import bytes_when_open
from dask_al.experiments.simulation import Protocol
from dask_al.experiments.trial import Trial
from dask_al.models.fitted import FittedModel
from dask_al.models.pool_context import PoolContext
from dask_al.models.sklearn_adapter import SklearnAdapter
from dask_al.query.learner import Learner

_LARGEST_RESULTS_BYTES = 4 * 2**30
# Part of every cell's key. Change it when a release changes the numbers of a built-in method.
_NUMBERS_VERSION = "0.2.0"
_LIBRARIES = ("numpy", "scipy", "numba", "dask", "scikit-learn")


@dataclass(frozen=True, eq=False)
class Pairing:
    """One strategy on one data set. Costs that lead to the same picks share a trial."""

    dataset: int
    title: str
    trials: list[Trial]


class Design:
    """A job's data sets, its trials, and the grid that names their cells."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.data: list[Dataset] = []
        self.pairings: list[Pairing] = []
        self._datasets: list[dict[str, Any]] = []
        self._chosen: dict[str, list[Learner]] = {entry.name: [] for entry in job.strategies}
        self._keys: list[list[list[str]]] = []
        with within(job.name):
            for entry in job.datasets:
                with within(f"data set {entry.name!r}"):
                    self._add(entry)
            costs = [{"name": name, "tau": cost_spec.tau} for name, cost_spec in job.costs.items()]
            strategies = [_described(name, chosen) for name, chosen in self._chosen.items()]
            axes = (job.runs, self._datasets, costs, strategies, self._keys)
            self.grid = Grid(job.text, _versions(), *axes)
            if (size := bytes_when_open(self.grid)) > _LARGEST_RESULTS_BYTES:
                raise InputError(
                    f"Its results would take {size / 2**30:,.1f} GiB in memory, and the limit is "
                    "4 GiB. Split the job, or use fewer checkpoints."
                )

    def _add(self, entry: DataEntry) -> None:
        job, data = self.job, entry.load()
        if sum(d.features.nbytes for d in [*self.data, data]) > LARGEST_DATA_BYTES:
            raise InputError("The data sets together pass the limit of 1 GiB. Split the job.")
        train = entry.train_rows(len(data.truth))
        first = entry.first_labels if job.first_labels is None else job.first_labels
        counts = job.label_counts(train, first * len(data.classes))
        protocol = Protocol(job.seed, train, first, counts)
        for cost_spec in job.costs.values():
            cost_spec.costs(data, 0)
        pool, keys = MemoryPool(data.features), []
        for strategy in job.strategies:
            with within(f"strategy {strategy.name!r}"):
                settings = Settings.of(strategy.settings, entry.settings(job.settings))
                costs = (strategy.selecting or CostSpec()).costs(data, 0)
                learner = Learner.of(settings, as_published=True).for_labels(counts[-1])
                learner.require_able(costs)
                context = PoolContext(pool.moments, costs.classes, learner.settings, {})
                context.neighbourhood()  # this and a fit on no labels refuse what does not suit
                FittedModel(learner.model, data.features[:0], NO_ROWS, costs.matrix, context)
            self._chosen[strategy.name].append(learner)
            trials: dict[CostSpec, Trial] = {}
            method = _method_values(learner, settings)
            keys.append([*self._series(data, protocol, strategy, learner, method, trials)])
            title = f"{strategy.name} on {entry.name}"
            self.pairings.append(Pairing(len(self.data), title, list(trials.values())))
        self.data.append(data)
        self._keys.append([list(by_strategy) for by_strategy in zip(*keys, strict=True)])
        self._datasets.append(
            {
                "name": entry.name,
                "classes": list(data.classes),
                "train": train,
                "test": len(data.truth) - train,
                "labels": list(counts),
                "credit": entry.credit,
            }
        )

    def _series(
        self,
        data: Dataset,
        protocol: Protocol,
        strategy: StrategyEntry,
        learner: Learner,
        method: dict[str, Any],
        trials: dict[CostSpec, Trial],
    ) -> Iterator[str]:
        """The key for each of the job's costs, which is also entered into its trial."""
        for cost_spec in self.job.costs.values():
            selecting = strategy.selecting or cost_spec
            if not learner.strategy.uses_costs:
                selecting = CostSpec()
            causes = [asdict(protocol), method, asdict(selecting), asdict(cost_spec)]
            spelt = json.dumps(causes, default=lambda value: np.asarray(value).tolist())
            key = f"{digest(_NUMBERS_VERSION, data.key, strategy.batch, spelt):016x}"
            trials.setdefault(selecting, Trial(protocol, learner, strategy.batch, selecting, {}))
            trials[selecting].judged[key] = cost_spec
            yield key


def _method_values(learner: Learner, settings: Settings) -> dict[str, Any]:
    """What decides a learner's numbers. For built-in methods it is spelt as 0.2.0 spelt it."""
    values = {**settings.inherited, **settings.given}
    spelt = {name: values.get(name, default) for name, default in RELEASED_DEFAULTS.items()}
    spelt |= {name: int(spelt[name]) for name in ("budget", "sample", "refit_every")}
    for name, method in (("strategy", learner.strategy), ("model", learner.model)):
        if isinstance(method, SklearnAdapter):
            spelt[name] = fingerprint(method.classifier)
        else:
            spelt[name] = str(method) if is_built_in(method) else fingerprint(method)
    return spelt


def _described(name: str, chosen: list[Learner]) -> dict[str, Any]:
    """A strategy's entry in the grid. What `auto` means can differ between the data sets."""
    return {
        "name": name,
        "base": str(chosen[0].strategy),
        "model": " or ".join(dict.fromkeys(str(learner.model) for learner in chosen)),
        "reconstruction": chosen[0].strategy.reconstruction,
    }


def _versions() -> dict[str, str]:
    own = {"dask-al": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}
