"""Cost specifications: the ways in which a job sets a run's misclassification costs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.costs import Cost, Costs
from dask_al.core.dataset import Dataset
from dask_al.core.errors import InputError, listed
from dask_al.core.hashing import digest, uniform
from dask_al.core.row_costs import RowCosts
from dask_al.core.settings import require_one_of
from dask_al.sheets.cost_files import read_costs
from dask_al.storage.folder import local_path
from dask_al.tables.table import Dialect

# Each recipe makes a cost matrix from two matrices: uniform random numbers, and the size of the
# true class divided by the size of the predicted class.
RECIPES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "equal": lambda draws, ratios: np.ones(draws.shape),
    "proportional-rare-cheap": lambda draws, ratios: 2000 * draws * ratios,
    "proportional-rare-dear": lambda draws, ratios: 2000 * draws / ratios,
    "balanced": lambda draws, ratios: (1 / ratios).max(axis=1, keepdims=True),
    "tenfold": lambda draws, ratios: 10**draws,
    "hundredfold": lambda draws, ratios: 100**draws,
}


@dataclass(frozen=True)
class CostSpec:
    """Costs given by `tau`, else by `pairs` of (truth, predicted) with a cost, else by `recipe`."""

    tau: float | None = None
    pairs: tuple[tuple[tuple[str, str], Cost], ...] = ()
    recipe: str = "equal"

    def costs(self, data: Dataset, seed: int) -> Costs:
        if self.tau is not None:
            return Costs.from_tau(*_positive_and_negative(data), self.tau)
        if not self.pairs:
            sizes = data.class_sizes.astype(np.float64)
            draws = uniform(digest(seed, "costs"), np.arange(len(sizes) ** 2))
            matrix = RECIPES[self.recipe](draws.reshape(len(sizes), -1), sizes[:, None] / sizes)
            return Costs(data.classes, matrix * (1 - np.eye(len(sizes))))
        costs = Costs.from_pairs(dict(self.pairs))
        if costs.classes != data.classes:
            raise InputError(
                f"Its classes are {listed(data.classes)}, but the costs name "
                f"{listed(costs.classes)}."
            )
        if not costs.formulas:
            return costs
        return costs.with_means(row_costs(data, costs).values.mean(axis=1))

    @property
    def columns(self) -> list[str]:
        has_formula = any(isinstance(cost, str) for _, cost in self.pairs)
        return Costs.from_pairs(dict(self.pairs)).columns if has_formula else []


def row_costs(data: Dataset, costs: Costs) -> RowCosts:
    """Of all the data set's rows."""
    return RowCosts.of(costs, data.cost_columns, "Row {} (counted from 0)".format)


def named_costs(name: object, folder: Path) -> CostSpec:
    """A recipe, or a cost file in the job's folder."""
    if not isinstance(name, str):
        raise InputError(f"costs must name a recipe or a cost file, not {name!r}.")
    if not set(name) & set("./") and not (folder / name).is_file():
        require_one_of("cost recipe", name, list(RECIPES))
    if name in RECIPES:
        return CostSpec(recipe=name)
    return CostSpec(pairs=tuple(read_costs(folder / local_path(name), Dialect()).pairs().items()))


def _positive_and_negative(data: Dataset) -> tuple[str, str]:
    if data.positive is None:
        raise InputError(
            f"tau needs a positive class. Name one of {listed(data.classes)} with the key "
            "'positive'."
        )
    return data.positive, next(name for name in data.classes if name != data.positive)
