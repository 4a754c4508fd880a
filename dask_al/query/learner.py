"""Turns settings into a strategy and a model. Workers get these objects, and look up no name."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from dask_al.core.costs import Costs
from dask_al.core.errors import InputError, listed
from dask_al.core.method import M, Registry, parameters_of
from dask_al.core.progress import notes
from dask_al.core.settings import (
    AUTO_MODEL,
    AUTO_STRATEGY,
    SHARED_SETTINGS,
    Settings,
    is_import_path,
    require_one_of,
)
from dask_al.models import MODELS
from dask_al.models.auto import LOGISTIC_MODELS
from dask_al.models.base import Model
from dask_al.strategies import STRATEGIES
from dask_al.strategies.base import Strategy, has_batch_rule

_RACE_SETTINGS = {"effort", "tolerance", "confidence"}


@dataclass(frozen=True, eq=False)
class Learner:
    """An active learner: a strategy, a model, and the settings that belong to neither."""

    strategy: Strategy
    model: Model
    settings: Settings
    wants_proof: bool = False  # whether a setting of the race was named

    @classmethod
    def of(cls, settings: Settings, *, as_published: bool = False) -> "Learner":
        """Make the methods that the settings name.

        The model `auto` is the strategy's default. It predicts the cheapest class, unless the
        strategy is to run `as_published`, with a model that may ignore the costs.
        """
        wanted = settings.strategy
        if not isinstance(wanted, str | Strategy):
            raise InputError(f"The strategy must be a name or a dask_al.Strategy, not {wanted!r}.")
        strategy = _made(STRATEGIES, AUTO_STRATEGY if wanted == "auto" else wanted, settings)
        if isinstance(settings.model, str) and settings.model == "auto":
            model = _auto_model(strategy, settings, as_published)
        else:
            model = _model(settings.model, settings)
        shared = replace(settings, strategy="auto", model="auto", given={}, inherited={})
        wants_proof = not _RACE_SETTINGS.isdisjoint([*settings.given, *settings.inherited])
        return cls(strategy, model, shared, wants_proof)

    @property
    def spreads(self) -> bool:
        """Whether picks and pending rows lower the scores near them."""
        if self.strategy.is_draw or has_batch_rule(self.strategy):
            return False
        given = self.settings.spread_batches
        return self.strategy.spread_batches if given is None else given

    def for_labels(self, labels: int) -> "Learner":
        """This learner, with `auto` replaced by the model that it chooses for so many labels."""
        return replace(self, model=self.model.chosen_for(labels, self.settings))

    def with_stand_in(self, labels: int) -> "Learner":
        """This learner with a model that can start from hints, or from the labels of one class."""
        if self.for_labels(labels).model.uses_hints:
            return self
        return replace(self, model=_model(AUTO_MODEL, self.settings))

    def unused(self, values: Mapping[str, Any]) -> list[str]:
        """The names in `values` that have no effect on this strategy and this model."""
        used = {
            *SHARED_SETTINGS,
            *parameters_of(type(self.strategy)),
            *parameters_of(type(self.model)),
        }
        if has_batch_rule(self.strategy) or self.strategy.is_draw:
            used.remove("spread_batches")
        if not (self.strategy.uses_sample or has_batch_rule(self.strategy)):
            used.remove("sample")
        return [name for name in values if name not in used]

    def warn_of_unused(self, values: Mapping[str, Any]) -> None:
        """Warns of each setting that has no effect, and refuses one that no method has."""
        for name in self.unused(values):
            require_known(name, values[name], parameters_of(type(self.strategy)))
            cause = f"it is no parameter of the strategy {self.strategy} or the model {self.model}"
            if name == "spread_batches":
                cause = f"{self.strategy} makes its batches by a rule of its own"
            notes.warning(f"The setting {name!r} has no effect: {cause}.")

    def require_able(self, costs: Costs) -> None:
        if self.strategy.two_classes and len(costs.classes) > 2:
            able = [name for name, kind in STRATEGIES.classes().items() if not kind.two_classes]
            raise InputError(
                f"The strategy '{self.strategy}' needs two classes, but there are "
                f"{len(costs.classes)}: {listed(costs.classes)}. These take any number: "
                f"{listed(able, 40)}."
            )


def known_settings() -> dict[str, list[type]]:
    """Every setting, with the registered classes that have it as a parameter."""
    known: dict[str, list[type]] = {name: [] for name in SHARED_SETTINGS}
    for kind in [*STRATEGIES.classes().values(), *MODELS.classes().values()]:
        for name in parameters_of(kind):
            known.setdefault(name, []).append(kind)
    return known


def require_known(name: str, value: Any, others: Iterable[str] = ()) -> None:
    """Refuses a setting that no registered class has, or a value that none of them takes."""
    if name in SHARED_SETTINGS:
        return
    known = known_settings()
    require_one_of("setting", name, list(dict.fromkeys([*known, *others])))
    errors = []
    for kind in known[name]:
        try:
            _instance(kind, {name: value})
            return
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _auto_model(strategy: Strategy, settings: Settings, as_published: bool) -> Model:
    name = strategy.default_model
    if name in LOGISTIC_MODELS:
        model = _model("auto", settings)
        vars(model)["preferred"] = name
        return model
    return _model(name if as_published else MODELS[name].bayes_variant or name, settings)


def _model(wanted: Any, settings: Settings) -> Model:
    if is_import_path(wanted) or not isinstance(wanted, str | Model):
        from dask_al.models.sklearn_adapter import SklearnAdapter, imported_model

        wanted = imported_model(wanted) if isinstance(wanted, str) else SklearnAdapter(wanted)
    try:
        return _made(MODELS, wanted, settings)
    except InputError as error:
        if not str(error).startswith("Unknown model"):
            raise
        raise InputError(f"{error} Or give an import path, such as sklearn.svm.SVC.") from None


def _made(registry: Registry[M], wanted: str | M, settings: Settings) -> M:
    """The method with its parameters set. An object keeps its own, unless they are given anew."""
    if not isinstance(wanted, str):
        changed = _parameters(type(wanted), settings.given)
        return wanted.with_params(**changed) if changed else wanted
    kind = registry[wanted]
    method = _instance(kind, _parameters(kind, {**settings.inherited, **settings.given}))
    method.registered_name = wanted
    return method


def _parameters(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    own = parameters_of(kind).keys() - {"strategy", "model"}
    return {name: value for name, value in values.items() if name in own}


def _instance(kind: type[M], parameters: dict[str, Any]) -> M:
    try:
        return kind(**parameters)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make {kind.__name__}: {error}") from error
