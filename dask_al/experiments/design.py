"""Joins a job with its data: checks that they fit, and names every series of cells."""

import json
import platform
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np

from dask_al import models
from dask_al.core.arrays import NO_ROWS
from dask_al.core.dataset import LARGEST_DATA_BYTES, Dataset
from dask_al.core.errors import InputError
from dask_al.core.hashing import digest
from dask_al.core.pool import MemoryPool
from dask_al.core.section import within
from dask_al.core.settings import Settings
from dask_al.core.version import __version__
from dask_al.experiments.cost_specs import CostSpec
from dask_al.experiments.data_entry import DataEntry
from dask_al.experiments.job import Job, StrategyEntry
from dask_al.experiments.results.grids import Grid
from dask_al.experiments.results.labelled import bytes_when_open
from dask_al.experiments.simulation import Protocol
from dask_al.experiments.trial import Trial
from dask_al.models import sklearn_adapter
from dask_al.query.label_state import LabelState
from dask_al.strategies import STRATEGIES, require_able, resolved

_LARGEST_RESULTS_BYTES = 4 * 2**30
_LIBRARIES = ("numpy", "scipy", "numba", "dask", "scikit-learn")


@dataclass(frozen=True, eq=False)
class Pairing:
    """One strategy on one data set. Costs that lead to the same picks share a trial."""

    dataset: int
    title: str
    trials: list[Trial]


class Design:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.data: list[Dataset] = []
        self.pairings: list[Pairing] = []
        self._datasets: list[dict[str, Any]] = []
        self._chosen: dict[str, list[Settings]] = {entry.name: [] for entry in job.strategies}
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
                settings = Settings.of(entry.settings(job.settings) | strategy.settings)
                costs = (strategy.selecting or CostSpec()).costs(data, 0)
                settings = resolved(settings, counts[-1])
                require_able(settings.strategy, costs)
                start = LabelState(NO_ROWS, NO_ROWS, costs)
                models.fit(start.problem(pool.take(NO_ROWS), pool.moments, settings))
            self._chosen[strategy.name].append(settings)
            trials: dict[CostSpec, Trial] = {}
            keys.append([*self._series(data, protocol, strategy, settings, trials)])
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
        settings: Settings,
        trials: dict[CostSpec, Trial],
    ) -> Iterator[str]:
        """The key for each of the job's costs, which is also entered into its trial."""
        blind = not STRATEGIES[settings.strategy].uses_costs
        named = settings
        if settings.model not in list(models.MODELS):
            named = replace(settings, model=sklearn_adapter.fingerprint(settings.model))
        for cost_spec in self.job.costs.values():
            selecting = CostSpec() if blind else strategy.selecting or cost_spec
            causes = [asdict(part) for part in (protocol, named, selecting, cost_spec)]
            spelt = json.dumps(causes, default=lambda value: np.asarray(value).tolist())
            key = f"{digest(__version__, data.key, strategy.batch, spelt):016x}"
            trials.setdefault(selecting, Trial(protocol, settings, strategy.batch, selecting, {}))
            trials[selecting].judged[key] = cost_spec
            yield key


def _described(name: str, chosen: list[Settings]) -> dict[str, Any]:
    """What `auto` means can differ between the data sets."""
    return {
        "name": name,
        "base": " or ".join(dict.fromkeys(settings.strategy for settings in chosen)),
        "model": " or ".join(dict.fromkeys(models.model_name(s.model) for s in chosen)),
        "reconstruction": any(STRATEGIES[s.strategy].reconstruction for s in chosen),
    }


def _versions() -> dict[str, str]:
    own = {"dask-al": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}
