"""The ways in which a job sets a run's costs."""

from dataclasses import dataclass

from dask_al.core.costs import Costs
from dask_al.core.dataset import Dataset
from dask_al.core.errors import InputError, listed


@dataclass(frozen=True)
class Pricing:
    """By τ, or by a file's (truth, predicted, cost). With neither, all errors cost the same."""

    tau: float | None = None
    pairs: tuple[tuple[tuple[str, str], float], ...] = ()

    def costs(self, data: Dataset, seed: int) -> Costs:
        if self.tau is not None:
            return Costs.from_tau(*_positive_and_negative(data), self.tau)
        if not self.pairs:
            return Costs.equal(data.classes)
        costs = Costs.from_pairs(dict(self.pairs))
        if costs.classes != data.classes:
            raise InputError(
                f"Its classes are {listed(data.classes)}, but the costs name "
                f"{listed(costs.classes)}."
            )
        return costs


def _positive_and_negative(data: Dataset) -> tuple[str, str]:
    if data.positive is None:
        raise InputError(
            f"tau needs a positive class. Name one of {listed(data.classes)} with the key "
            "'positive'."
        )
    return data.positive, next(name for name in data.classes if name != data.positive)
