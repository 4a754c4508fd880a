"""The rows in a race, with what the samples so far say of their densities."""

from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats, Ints, Mask
from dask_al.selection.candidates import Candidates

# The lines of a tally: the sample's expected size, the sums of the kernel values and of their
# squares over its other rows, and the lowest upper bound on the density that any sample has given.
SAMPLE, SUMS, SQUARES, CEILING = range(4)


def empty_tally(rows: int) -> Floats:
    tally = np.zeros((4, rows), np.float32)
    tally[CEILING] = 1
    return tally


@dataclass(frozen=True, eq=False)
class Rivals:
    """Candidates, and a column of the `tally` for each. A tally does not depend on the labels."""

    candidates: Candidates
    tally: Floats

    @classmethod
    def of(cls, candidates: Candidates) -> "Rivals":
        return cls(candidates, empty_tally(len(candidates)))

    def __len__(self) -> int:
        return len(self.candidates)

    def __getitem__(self, index: Ints | Mask | slice) -> "Rivals":
        return Rivals(self.candidates[index], self.tally[:, index])

    def joined(self, other: "Rivals") -> "Rivals":
        return Rivals(
            self.candidates.joined(other.candidates), np.hstack([self.tally, other.tally])
        )

    def without(self, other: Candidates) -> "Rivals":
        return self[~np.isin(self.candidates.rows, other.rows)]
