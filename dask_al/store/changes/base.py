"""The base class of changes."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import ClassVar, Self

from dask_al.storage.log import Fields
from dask_al.store.contents import Contents


@dataclass(frozen=True)
class Change:
    """One change in an entry of the log.

    By default, its fields are JSON values, and it replaces the last change of its kind in
    `Contents.latest`. From there it goes into each snapshot, and into a pool that is rebuilt.
    """

    kind: ClassVar[str]

    @classmethod
    def from_json(cls, stored: Fields) -> Self:
        return cls(**{field.name: stored[field.name] for field in fields(cls)})

    def to_json(self) -> Fields:
        """The fields, without the `kind`."""
        return vars(self)

    def apply(self, pool: Contents, entry: Collection[str]) -> None:
        """`entry` names the kinds of all changes that happen together with this one."""
        pool.latest[type(self)] = self

    @classmethod
    def snapshot(cls, pool: Contents) -> list[Self]:
        """The fewest changes of this kind that restore what all of them have done to the pool.

        A kind that overrides `apply` must override this too, unless other kinds cover its effect.
        """
        return [pool.latest[cls]] if cls in pool.latest else []

    def taken_over(self, old: Contents, new: Contents) -> Self | None:
        """What a rebuilt pool gets in the place of this change from the old one's `latest`."""
        return None if type(self) in new.latest else self
