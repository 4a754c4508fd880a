"""The default model."""

from dask_al.core.arrays import Floats, Ints
from dask_al.core.settings import AUTO_MODEL, Settings, number
from dask_al.models import MODELS
from dask_al.models.base import Model

MOST_LOGISTIC_LABELS = 100_000
LOGISTIC_MODELS = ("gaussian-process", "kernel-logistic")


class Auto(Model):
    """The `preferred` logistic model where it applies, and otherwise the Parzen window."""

    min_classes = 0

    def __init__(self, regularisation: float = 1.0) -> None:
        self.regularisation = checked_regularisation(regularisation)
        self.preferred = AUTO_MODEL

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        from dask_al.models.fitted import fitted_copy

        pool = self.pool_context
        return fitted_copy(self.chosen_for(len(y), pool.settings), X, y, costs, pool)

    def chosen_for(self, labels: int, settings: Settings) -> Model:
        name = auto_choice(self.preferred, labels, settings.neighbourhood)
        parameters = {"regularisation": self.regularisation} if name == self.preferred else {}
        model = MODELS[name](**parameters)
        model.registered_name = name
        return model


def auto_choice(preferred: str, labels: int, neighbourhood: str) -> str:
    """The model that `auto` stands for, given the strategy's default."""
    name = AUTO_MODEL if preferred == "auto" else preferred
    # The logistic models would ignore counted neighbourhoods.
    is_unfit = neighbourhood == "counts" or labels > MOST_LOGISTIC_LABELS
    return "parzen" if name in LOGISTIC_MODELS and is_unfit else name


def checked_regularisation(value: float) -> float:
    return number("regularisation", value, 1e-3, 1e6)
