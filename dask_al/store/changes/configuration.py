"""The changes that set a pool's costs, budget and settings."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from dask_al.core.costs import Costs
from dask_al.core.errors import InputError, StorageError
from dask_al.core.progress import notes
from dask_al.core.settings import from_stored, is_import_path
from dask_al.storage.log import Fields
from dask_al.store.changes.base import Change
from dask_al.store.contents import Contents


@dataclass(frozen=True)
class SetCosts(Change):
    kind = "costs"

    costs: Costs

    @classmethod
    def from_json(cls, stored: Fields) -> Self:
        return cls(Costs(tuple(stored["classes"]), np.array(stored["matrix"])))

    def to_json(self) -> Fields:
        return {"classes": self.costs.classes, "matrix": self.costs.matrix.tolist()}

    def apply(self, pool: Contents, entry: Collection[str]) -> None:
        pool.costs = self.costs

    @classmethod
    def snapshot(cls, pool: Contents) -> list[Self]:
        change = pool.costs and costs_change(pool.costs)
        return [change] if type(change) is cls else []


class SetRowCosts(SetCosts):
    """Costs with formulas. A release that knows none must refuse them, and not use their means."""

    kind = "row-costs"

    @classmethod
    def from_json(cls, stored: Fields) -> Self:
        return cls(SetCosts.from_json(stored).costs.with_formula_entries(stored["formulas"]))

    def to_json(self) -> Fields:
        return super().to_json() | {"formulas": self.costs.formula_entries()}


def costs_change(costs: Costs) -> SetCosts:
    return SetRowCosts(costs) if costs.formulas else SetCosts(costs)


@dataclass(frozen=True)
class SetBudget(Change):
    kind = "budget"

    budget: float | None = None

    def taken_over(self, old: Contents, new: Contents) -> Self | None:
        if self.budget is None or new.latest.get(SetBudget, SetBudget()).budget is not None:
            return None
        if len({(pool.schema.price_column or "").casefold() for pool in (old, new)}) > 1:
            raise InputError(
                "The labels have other prices now, so the budget would mean something else. Remove "
                "it with `dask-al budget --clear`, and set it again afterwards."
            )
        return self


@dataclass(frozen=True)
class SetSettings(Change):
    kind = "settings"

    settings: dict[str, Any]

    @classmethod
    def from_json(cls, stored: Fields) -> Self:
        if is_import_path(stored["settings"].get("model", "auto")):
            raise StorageError("The pool's log names code to import, which is not allowed.")
        return cls(from_stored(stored["settings"]))

    def taken_over(self, old: Contents, new: Contents) -> Self | None:
        if new.latest.get(SetSettings, SetSettings({})).settings:
            return None
        is_by_feature = isinstance(self.settings.get("bandwidth"), list)
        if not is_by_feature or new.schema.features == old.schema.features:
            return self
        notes.warning("The stored bandwidth is not taken over, since the features are others now.")
        return replace(self, settings={k: v for k, v in self.settings.items() if k != "bandwidth"})
