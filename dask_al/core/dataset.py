"""Rows whose classes are all known, so that labelling can be simulated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.classes import LabelNormaliser
from dask_al.core.costs import sorted_classes
from dask_al.core.errors import InputError, listed
from dask_al.core.hashing import digest
from dask_al.core.hints import Hint

LARGEST_DATA_BYTES = 2**30  # every worker holds all the data sets of a job


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features with their true classes. `truth` holds indices into the sorted `classes`."""

    features: Floats
    truth: Ints
    classes: tuple[str, ...]
    positive: str | None = None
    groups: Ints | None = None  # each row's, numbered from 0; a split keeps a group together
    test_rows: int = 0  # so many of the last rows are the test set of every run
    copies: Ints | None = None  # if any rows are copies, a number for each that its copies share
    columns: Sequence[slice] = ()  # of a user's table; see `Schema.separate_values`
    hints: tuple[Hint, ...] = ()
    cost_columns: Mapping[str, Floats] = field(default_factory=dict)  # that a job's formulas name

    @classmethod
    def of(cls, features: Floats, labels: Sequence[str]) -> "Dataset":
        classes = sorted_classes(labels)
        if len(classes) < 2:
            raise InputError(f"An experiment needs two classes or more, not {listed(classes)}.")
        position = {name: index for index, name in enumerate(classes)}
        truth = np.array([position[label] for label in labels], np.int64)
        return cls(np.ascontiguousarray(features, np.float32), truth, classes)

    def class_named(self, name: str) -> str:
        try:
            return LabelNormaliser(self.classes, declared=True)(name)
        except InputError:
            raise InputError(f"The class {name!r} is not among {listed(self.classes)}.") from None

    def one_against_the_rest(self, positive: str) -> Self:
        positive = self.class_named(positive)
        others = [name for name in self.classes if name != positive]
        classes = sorted_classes([positive, others[0] if len(others) == 1 else f"not {positive}"])
        is_second = (self.truth == self.classes.index(positive)) == (classes[1] == positive)
        truth = is_second.astype(self.truth.dtype)
        return replace(self, truth=truth, classes=classes, positive=positive)

    @property
    def held_bytes(self) -> int:
        return self.features.nbytes

    @cached_property
    def class_sizes(self) -> Ints:
        return class_counts(self.truth, len(self.classes))

    @cached_property
    def salt(self) -> int:
        """A hash of the labels alone, so that two scalings of a table get the same splits."""
        return digest(self.truth.astype("<i8").tobytes())

    @cached_property
    def key(self) -> int:
        """A hash of the whole data set."""
        values = self.features.astype("<f4").tobytes()
        key = digest(self.salt, values, repr(self.classes), repr(self.positive))
        key = self._with_hints(key)
        if self.copies is not None:
            key = digest(key, "copies")
        if self.groups is not None:
            return digest(key, self.groups.astype("<i8").tobytes())
        return digest(key, self.test_rows) if self.test_rows else key

    def _with_hints(self, key: int) -> int:
        for hint in self.hints:
            key = digest(key, hint.label, hint.text or "", hint.features.astype("<f4").tobytes())
        return key


def class_counts(truth: Ints, classes: int) -> Ints:
    # In pieces, because NumPy would widen a whole stored pool's classes to 64 bits.
    pieces = np.array_split(truth, len(truth) // 2**20 + 1)
    counts: Ints = np.sum([np.bincount(piece, minlength=classes) for piece in pieces], axis=0)
    return counts
