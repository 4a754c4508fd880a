"""The key of a series of cells: a digest of all that decides their numbers.

Keys are stored. So that they stay the same, a new setting enters a key only where it is used.
"""

import json
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from dask_al.core.dataset import Dataset
from dask_al.core.hashing import digest
from dask_al.core.method import Method, is_built_in
from dask_al.core.settings import Settings
from dask_al.density.estimate import is_exact
from dask_al.experiments.cost_specs import CostSpec
from dask_al.experiments.fingerprint import fingerprint
from dask_al.experiments.trial import Series, Trial
from dask_al.models.gaussian_process import GaussianProcess
from dask_al.models.priors import MOST_COMMON_ROWS
from dask_al.models.sklearn_adapter import SklearnAdapter
from dask_al.query.learner import Learner
from dask_al.query.plan import FEWEST_BOUNDED_ROWS
from dask_al.strategies.base import built_in_options
from dask_al.strategies.opal import CsPal

# Change it when a release changes the numbers of a built-in method.
_NUMBERS_VERSION = "0.2.0"
# Every key holds these settings, in this order, and with these values where a job gives none.
_IN_EVERY_KEY: dict[str, Any] = {
    "strategy": "auto",
    "model": "auto",
    "lookahead": 40,
    "bandwidth": None,
    "density": "auto",
    "seed": 0,
    "neighbourhood": "gaussian",
    "tolerance": 0.01,
    "confidence": 0.999,
    "effort": 1.0,
    "max_hours": 1.0,
    "density_power": None,
    "sample": 4096,
    "regularisation": 1.0,
    "embedding": "auto",
    "dimension": 1.0,
    "reading": "bayes",
    "eta": 0.05,
    "refit_every": 1,
}


def cell_key(data: Dataset, trial: Trial, method: dict[str, Any], series: Series) -> str:
    defaults = {field.name: field.default for field in fields(trial.protocol)}
    protocol = {name: v for name, v in asdict(trial.protocol).items() if v != defaults[name]}
    causes: list[Any] = [protocol, method, asdict(trial.selecting), asdict(series.costs)]
    if _has_prior_for_common_class(data, trial, series):
        causes.append("a prior for a common class")
    causes += [digest(data.cost_columns[name].tobytes()) for name in series.costs.columns]
    return f"{digest(_NUMBERS_VERSION, data.key, trial.batch, as_json(causes)):016x}"


def as_json(values: object) -> str:
    return json.dumps(values, default=lambda value: np.asarray(value).tolist())


def _has_prior_for_common_class(data: Dataset, trial: Trial, series: Series) -> bool:
    """Whether the Gaussian process gives other numbers than it did before release 0.7."""
    if len(data.classes) != 2 or data.hints or trial.learner.settings.find:
        return False
    if trial.protocol.train > MOST_COMMON_ROWS and not trial.learner.settings.share:
        return False
    uses = (trial.learner, trial.selecting), (series.judge, series.costs)
    equal = CostSpec(), CostSpec(0.5)
    return any(isinstance(own.model, GaussianProcess) and spec not in equal for own, spec in uses)


def method_values(
    learner: Learner, settings: Settings, judge: Learner | None, shape: tuple[int, int]
) -> dict[str, Any]:
    """What decides a learner's numbers on a pool of some `shape`."""
    values = {**settings.inherited, **settings.given}
    spelt = {name: values.get(name, default) for name, default in _IN_EVERY_KEY.items()}
    spelt |= {name: int(spelt[name]) for name in ("lookahead", "sample", "refit_every")}
    spelt |= {"strategy": _spelt(learner.strategy), "model": _spelt(learner.model)}
    if is_built_in(strategy := learner.strategy):
        spelt |= {name: v for name, v in strategy.get_params().items() if name not in _IN_EVERY_KEY}
    if learner.settings.spread_batches is not None:
        spelt["spread_batches"] = learner.spreads
    if settings.share:
        spelt["share"] = sorted((str(name), share) for name, share in settings.share.items())
    if settings.find:
        spelt["find"] = settings.find
    power = strategy.density_power or learner.settings.density_power
    if power and not is_exact(*shape, learner.settings):
        races = built_in_options(strategy).races or learner.wants_proof
        spelt["estimated density"] = [3 if races else 2, races]
    if isinstance(strategy, CsPal) and spelt["refit_every"] > 1 and shape[0] >= FEWEST_BOUNDED_ROWS:
        spelt["bounded"] = False  # cells without this mark may have missed the best rows
    if judge:
        model, shared = judge.model, judge.settings
        spelt["judge"] = [_spelt(model), repr(model), shared.bandwidth, shared.neighbourhood]
    # In stored keys, the lookahead has the name "budget".
    return {"budget" if name == "lookahead" else name: value for name, value in spelt.items()}


def _spelt(method: Method) -> str:
    if isinstance(method, SklearnAdapter):
        return fingerprint(method.classifier)
    return str(method) if is_built_in(method) else fingerprint(method)
