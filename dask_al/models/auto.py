"""The default model."""

from dask_al.core.arrays import Floats, Ints
from dask_al.core.settings import AUTO_MODEL, Settings, number
from dask_al.models.base import Model

MOST_LOGISTIC_LABELS = 100_000


class Auto(Model):
    """Kernel logistic regression where it applies, and otherwise the Parzen window."""

    min_classes = 0

    def __init__(self, regularisation: float = 1.0) -> None:
        self.regularisation = checked_regularisation(regularisation)

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        from dask_al.models.fitted import fitted_copy

        pool = self.pool_context
        return fitted_copy(self.chosen_for(len(y), pool.settings), X, y, costs, pool)

    def chosen_for(self, labels: int, settings: Settings) -> Model:
        from dask_al.models.logistic import KernelLogistic
        from dask_al.models.parzen import Parzen

        name = auto_choice(labels, settings.neighbourhood)
        model = KernelLogistic(self.regularisation) if name == AUTO_MODEL else Parzen()
        model.registered_name = name
        return model


def auto_choice(labels: int, neighbourhood: str) -> str:
    # The kernel models would ignore counted neighbourhoods.
    return "parzen" if neighbourhood == "counts" or labels > MOST_LOGISTIC_LABELS else AUTO_MODEL


def checked_regularisation(value: float) -> float:
    return number("regularisation", value, 1e-3, 1e6)
