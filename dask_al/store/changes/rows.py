"""The changes that an ingest logs: the schema, new rows, and a pool that begins anew."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from dask_al.columns.schema import Schema
from dask_al.core.moments import STATISTICS, Moments
from dask_al.storage.log import Fields
from dask_al.store.changes.base import Change
from dask_al.store.contents import Append, Contents, Notation

_MOST_DRIFT = 0.05  # in the rows or the total variance, before a pool is measured anew


@dataclass(frozen=True)
class Overwrite(Change):
    """The pool begins anew with the changes that follow."""

    kind = "overwrite"

    overwritten: int

    def apply(self, pool: Contents, entry: Collection[str]) -> None:
        pool.clear(self.overwritten)

    @classmethod
    def snapshot(cls, pool: Contents) -> list[Self]:
        return [cls(pool.overwritten)]


@dataclass(frozen=True)
class SetSchema(Change):
    kind = "layout"

    schema: Schema

    @classmethod
    def from_json(cls, stored: Fields) -> Self:
        return cls(Schema.from_json(stored["layout"]))

    def to_json(self) -> Fields:
        return {"layout": self.schema.to_json()}

    def apply(self, pool: Contents, entry: Collection[str]) -> None:
        pool.schema = self.schema

    @classmethod
    def snapshot(cls, pool: Contents) -> list[Self]:
        return [cls(pool.schema)]


@dataclass(frozen=True)
class AddRows(Change):
    """The pool now has the rows that the `moments` count. `files` come from `Staging.claim`."""

    kind = "rows"

    moments: Moments
    data_version: str = field(default_factory=lambda: uuid.uuid4().hex)
    is_measured: bool = True
    notations: list[Notation] = field(default_factory=list)  # of the new rows
    files: Fields = field(default_factory=dict)
    append: Append | None = None  # in a snapshot, the latest one

    @classmethod
    def appended(cls, pool: Contents, new: Moments, drift: list[str]) -> Self:
        """If the pool stays close to its `measured` moments, those stay in use."""
        moments, measured = pool.moments.merged(new), pool.measured
        before, after = measured.variance.sum(), moments.variance.sum()
        has_grown = moments.count > (1 + _MOST_DRIFT) * measured.count
        is_measured = bool(has_grown or abs(after - before) > _MOST_DRIFT * before)
        return cls(moments, is_measured=is_measured, append=Append(pool.size, drift))

    @classmethod
    def from_json(cls, stored: Fields) -> Self:
        moments = Moments(stored["rows"], *(np.array(stored[name]) for name in STATISTICS))
        notations = [Notation(*fields) for fields in stored.get("notations", ())]
        append = Append(*stored["append"]) if "append" in stored else None
        is_measured = stored.get("measured", True)
        return cls(moments, stored["data_version"], is_measured, notations, append=append)

    def to_json(self) -> Fields:
        stored: Fields = {"rows": self.moments.count, "data_version": self.data_version}
        stored |= {name: getattr(self.moments, name).tolist() for name in STATISTICS}
        if not self.is_measured:
            stored["measured"] = False
        if self.notations:
            stored["notations"] = self.notations
        if self.append:
            stored["append"] = self.append
        return stored | self.files

    def apply(self, pool: Contents, entry: Collection[str]) -> None:
        pool.moments, pool.data_version = self.moments, self.data_version
        pool.first_rows = pool.first_rows or self.moments.count
        pool.append = self.append
        pool.notations = pool.notations + self.notations
        if self.is_measured:
            pool.measured, pool.measured_version = self.moments, self.data_version
            pool.schema = pool.schema.with_fills(self.moments.mean.tolist())

    @classmethod
    def snapshot(cls, pool: Contents) -> list[Self]:
        return [
            cls(replace(pool.measured, count=pool.first_rows)),
            cls(pool.measured, pool.measured_version),
            cls(pool.moments, pool.data_version, False, pool.notations, append=pool.append),
        ]
