"""Scored rows, and the top-k among them. Each chunk of a query yields these, to be merged."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from dask_al.core.arrays import NO_ROWS, Floats, Ints, Mask
from dask_al.core.hashing import uniform
from dask_al.core.pool import Block


@dataclass(frozen=True, eq=False)
class Candidates:
    """Rows with their utilities and densities. A row's score is utility * density ** power.

    A row that cannot be queried, such as a labelled one, has a utility of minus infinity.
    """

    rows: Ints
    features: Floats
    utility: Floats
    density: Floats
    power: float

    @classmethod
    def none_of(cls, block: Block, power: float) -> "Candidates":
        return cls(NO_ROWS, block.features[:0].copy(), np.empty(0), np.empty(0), power)

    @classmethod
    def concatenated(cls, parts: list["Candidates"]) -> "Candidates":
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.features for part in parts]),
            np.concatenate([part.utility for part in parts]),
            np.concatenate([part.density for part in parts]),
            parts[0].power,
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Ints | Mask | slice) -> "Candidates":
        is_gather = isinstance(index, np.ndarray) and index.dtype != bool
        return Candidates(
            self.rows[index],
            # For whole rows, `take` is several times as fast as indexing.
            self.features.take(cast(Ints, index), axis=0) if is_gather else self.features[index],
            self.utility[index],
            self.density[index],
            self.power,
        )

    def joined(self, other: "Candidates") -> "Candidates":
        return Candidates.concatenated([self, other])

    def without(self, other: "Candidates") -> "Candidates":
        return self[~np.isin(self.rows, other.rows)]

    def with_density(self, density: Floats) -> "Candidates":
        return replace(self, density=density)

    @property
    def free(self) -> Mask:
        """Which rows can be queried."""
        return self.utility > -np.inf

    @cached_property
    def scores(self) -> Floats:
        return self.utility * self.density**self.power if self.power else self.utility

    def top(self, keys: Floats, count: int, salt: int) -> Ints:
        """The positions of the free rows with the `count` largest keys, best first.

        Ties are broken by a hash of the row number, so the result does not depend on the chunks.
        """
        if count < len(keys):
            threshold = keys.max() if count == 1 else np.partition(keys, -count)[-count]
            near = np.flatnonzero(keys >= threshold)
        else:
            near = np.arange(len(keys))
        near = near[self.utility[near] > -np.inf]
        if len(near) < 2:
            return near
        draws = uniform(salt, self.rows[near])
        if len(near) > 2 * count:  # many keys tie, so drop most of them before sorting
            above_tie = keys[near] > keys[near].min()
            kept = np.argpartition(np.where(above_tie, 2.0, draws), -count)[-count:]
            near, draws = near[kept], draws[kept]
        return near[np.lexsort((-draws, -keys[near]))[:count]]
