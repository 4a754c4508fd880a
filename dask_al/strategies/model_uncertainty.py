"""The ALCE paper's uncertainty sampling baselines, which ignore the costs: UC-D, UC-E and ID."""

from dask_al.models.probabilities import entropy, sigmoid
from dask_al.strategies.base import BuiltInStrategy, Scorer
from dask_al.strategies.context import QueryContext


class Distance(BuiltInStrategy):
    """The smallest top decision value."""

    default_model = "svm"
    uses_costs = False

    def scorer(self, context: QueryContext) -> Scorer:
        model = context.model
        return lambda X: sigmoid(-model.decision_function(X).max(axis=1))


class Entropy(BuiltInStrategy):
    """The entropy of the class probabilities."""

    default_model = "svm"
    uses_costs = False

    def scorer(self, context: QueryContext) -> Scorer:
        model = context.model
        return lambda X: entropy(model.predict_proba(X))


class InformationDensity(Entropy):
    """The entropy of the class probabilities, times the density."""

    density_power = 1
    reconstruction = True
