"""The settings that a pool stores: names of registered methods, and plain values."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from dask_al.core.classes import named_shares
from dask_al.core.errors import InputError
from dask_al.core.method import Method, Registry
from dask_al.core.progress import notes
from dask_al.core.settings import SHARED_SETTINGS, Settings, is_import_path, require_no_budget
from dask_al.kernels.neighbourhoods import choose_neighbourhood
from dask_al.labelling.label_states import label_state_of
from dask_al.models import MODELS
from dask_al.query.learner import Learner, known_settings, require_known
from dask_al.store import spending
from dask_al.store.state import State
from dask_al.strategies import STRATEGIES

_FARTHEST_LOOKAHEAD = 1000  # labels; OPAL's best m is hardly ever larger


def settings_for(state: State, given: Mapping[str, Any]) -> Settings:
    """The settings of a call on a pool. Those that are `given` override the stored ones.

    If the pool has a budget, the default lookahead is the number of labels that it still buys.
    """
    stored = dict(state.settings)
    if parameters := stored.keys() - set(SHARED_SETTINGS):
        for name in sorted(parameters - known_settings().keys()):
            notes.warning(
                f"The pool stores the setting {name!r}, which nothing installed here has. It is "
                f"ignored. Remove it with `dask-al settings POOL {name}=`."
            )
    if state.budget is not None and "lookahead" not in stored:
        prices, some = spending.prices_of(state), np.linspace(0, state.size - 1, 64, dtype=int)
        labels = math.floor(spending.left(state) / (prices.of(some).mean() if prices else 1))
        stored["lookahead"] = min(max(labels, 1), _FARTHEST_LOOKAHEAD)
    return Settings.of(given, stored)


def storable(state: State, given: Mapping[str, Any]) -> dict[str, Any]:
    """The pool's settings after a change. None removes a setting, even an unknown or bad one."""
    require_no_budget(given)
    changed = _named("strategy", STRATEGIES, given) | _named("model", MODELS, given)
    changed |= {name: value for name, value in given.items() if name not in ("strategy", "model")}
    kept = {name: value for name, value in state.settings.items() if name not in changed}
    new = {name: value for name, value in changed.items() if value is not None}
    if unknown := changed.keys() - new.keys() - state.settings.keys() - known_settings().keys():
        require_known(min(unknown), None)
    if new:
        settings = Settings.of(new, kept)
        learner = Learner.of(settings)
        learner.warn_of_unused(settings.given)
        label_state = label_state_of(state, settings)
        learner.require_able(label_state.costs)
        if "share" in new:
            new["share"] = named_shares(label_state.costs.classes, new["share"])
        if "find" in new:
            new["find"] = label_state.sought or ""
        choose_neighbourhood(settings, state.measured)
    return kept | {name: _plain(name, value) for name, value in new.items()}


def _named(key: str, registry: Registry[Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A strategy or a model as its registered name and its parameters, if one is given."""
    if key not in given:
        return {}
    value = given[key]
    if value is None or (isinstance(value, str) and not is_import_path(value)):
        return {key: value}
    if isinstance(value, Method):
        for name, kind in registry.classes().items():
            if kind is type(value):
                return {key: name, **value.get_params()}
    raise InputError(
        f"A pool stores only the name of a registered {key}, and no scikit-learn model or other "
        f"code, since opening a pool never imports what it names. Pass --{key} to each command, "
        "or register the class as an entry point."
    )


def _plain(name: str, value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, default=lambda array: array.tolist(), allow_nan=False))
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"A pool stores only JSON values, and {name}={value!r} is none.") from None
