"""The answers that different labellers gave for a row, and the label that follows from them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dask_al.core.arrays import Ints

MACHINE = "machine"  # the labeller of `autolabel`, unless it is given another name


class Vote(NamedTuple):
    """One labeller's answer. A correction `settles` the row, whatever the other votes say."""

    labeller: str
    label: str
    is_machine: bool = False
    settles: bool = False

    @property
    def rank(self) -> int:
        return 2 if self.settles else int(not self.is_machine)


def winner(votes: Sequence[Vote]) -> str | None:
    """The label with the most votes of the highest rank, or None if they tie."""
    rank = max(vote.rank for vote in votes)
    (first, most), *others = Counter(v.label for v in votes if v.rank == rank).most_common(2)
    return None if others and others[0][1] == most else first


def is_confirmed(votes: Sequence[Vote]) -> bool:
    """Whether a person stands behind a label that was looked at twice."""
    rank = max(vote.rank for vote in votes)
    return rank == 2 or (rank == 1 and len(votes) > 1 and winner(votes) is not None)


class FallibleVotes(NamedTuple):
    """The votes of labellers who may err, as columns of numbers for a model."""

    rows: Ints
    labellers: Ints
    classes: Ints
    sure: Ints  # the rows among these whose labels are right, whatever the votes say
    labels: int = 0  # how many labelled rows `among` was given

    def among(self, labelled: Ints) -> "FallibleVotes":
        """The votes on these sorted rows, with each row's position in the place of its number."""
        kept = np.isin(self.rows, labelled)
        positions = np.searchsorted(labelled, self.rows[kept])
        sure = np.flatnonzero(np.isin(labelled, self.sure))
        return FallibleVotes(
            positions, self.labellers[kept], self.classes[kept], sure, len(labelled)
        )
