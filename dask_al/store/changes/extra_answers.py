"""The change to what a pool remembers of rechecks, second labellers and failed calls."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from dask_al.storage.log import Fields
from dask_al.store.changes.base import Change
from dask_al.store.contents import Contents


@dataclass(frozen=True)
class AddExtraAnswers(Change):
    """What to add to some rows' numbers, by the names in `ExtraAnswers`."""

    kind = "extra-answers"

    added: Mapping[str, Mapping[int, int]]
    refs: dict[str, int] | None = None  # the row of each ref that is handed out

    @classmethod
    def of(cls, amount: int = 1, **rows: Iterable[int]) -> list[Change]:
        """A list with the change that adds one amount for all these rows, if there are any."""
        added = {name: own for name, some in rows.items() if (own := dict.fromkeys(some, amount))}
        return [cls(added)] if added else []

    @classmethod
    def from_json(cls, stored: Fields) -> Self:
        return cls({name: dict(own) for name, own in stored["added"].items()}, stored.get("refs"))

    def to_json(self) -> Fields:
        added = {name: list(own.items()) for name, own in self.added.items()}
        return {"added": added} | ({"refs": self.refs} if self.refs else {})

    def apply(self, pool: Contents, entry: Collection[str]) -> None:
        pool.references.hand_out(self.refs, {})
        for name, own in self.added.items():
            numbers = getattr(pool.extra, name)
            for row, amount in own.items():
                numbers[row] += amount
                if numbers[row] <= 0:
                    del numbers[row]

    @classmethod
    def snapshot(cls, pool: Contents) -> list[Self]:
        added = {name: own for name, own in vars(pool.extra).items() if own}
        return [cls(added)] if added else []

    def moved(self, rows: Mapping[int, int]) -> "AddExtraAnswers":
        """For a pool in which the rows have these new numbers."""
        return AddExtraAnswers(
            {
                name: {rows[row]: amount for row, amount in own.items() if row in rows}
                for name, own in self.added.items()
            }
        )
