"""The change that names the rows from which asks choose until the next full pass."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from dask_al.store.changes.base import Change
from dask_al.store.contents import Contents


@dataclass(frozen=True)
class SetWorkingSet(Change):
    """The counts are those at the full pass. A rebuilt pool does not take this over."""

    kind = "working-set"

    basis: str  # a digest of all else that the rows were chosen under
    labels: int
    taken: int
    finds: int  # of the class that is searched for
    rows: dict[str, list[int]]  # for each share of an ask

    def apply(self, pool: Contents, entry: Collection[str]) -> None:
        pool.working_set = self

    @classmethod
    def snapshot(cls, pool: Contents) -> list[Self]:
        return [pool.working_set] if pool.working_set else []
