"""What all strategies share in a run: the split into pool and test rows, and the oracle."""

import math
from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Ints
from dask_al.core.dataset import Dataset
from dask_al.core.hashing import digest, shuffled, uniform


@dataclass(frozen=True)
class Protocol:
    """How a job splits a data set, how a run starts, and when it judges the model."""

    seed: int
    train: int  # rows in the pool
    first_labels: int  # of each class, given before the strategy starts
    checkpoints: tuple[int, ...]  # the numbers of labels at which the model is judged
    random_labels: int = 0  # of any class, given after the first labels
    split: str = "random"
    label_noise: float | tuple[float, ...] = 0.0  # the chance of a wrong answer, or by true class
    systematic_noise: bool = False  # whether the wrong answers lie together
    machine: bool = False  # whether the model knows that the oracle may err
    recheck: float = 0.0  # the share of the labels that a second oracle checks, which never errs

    def rechecks(self, labels: int) -> int:
        return math.floor(round(self.recheck * labels, 9))


def split(data: Dataset, protocol: Protocol, seed: int) -> tuple[Ints, Ints]:
    """The pool's rows, in a random order, and the test rows, of which none is a copy of those."""
    pool, test = _split(data, protocol, seed)
    if data.copies is None:
        return pool, test
    if data.groups is None:
        # Each class keeps its number of rows, but takes copies together.
        order = np.argsort(uniform(digest(seed, "copies"), data.copies), kind="stable")
        strata = data.truth if protocol.split == "stratified" else np.zeros_like(data.truth)
        sizes = np.bincount(strata[pool])
        chosen = np.concatenate([order[strata[order] == k][:n] for k, n in enumerate(sizes)])
        pool = chosen[shuffled(digest(seed, "pool"), len(chosen))]
        test = np.setdiff1d(order, pool)
    return pool, test[~np.isin(data.copies[test], data.copies[pool])]


def _split(data: Dataset, protocol: Protocol, seed: int) -> tuple[Ints, Ints]:
    size, train = len(data.truth) - data.test_rows, protocol.train
    order = shuffled(digest(seed, "split"), size)
    if data.groups is not None:
        # The group that fills the pool may have rows left over, which are used for nothing.
        places = uniform(digest(seed, "groups"), data.groups[order])
        ranked = np.argsort(places, kind="stable")
        return order[np.sort(ranked[:train])], order[places > places[ranked[train - 1]]]
    in_pool = np.arange(size) < train
    if protocol.split == "stratified":
        # Evenly spaced rows of a list that is sorted by class give each class its share.
        chosen = np.argsort(data.truth[order], kind="stable")
        offset = digest(seed, "strata") % size
        in_pool = np.isin(np.arange(size), chosen[(np.arange(train) * size + offset) // train])
        pool = order[in_pool][shuffled(digest(seed, "pool"), train)]
    else:
        pool = order[in_pool]
    return pool, np.arange(size, len(data.truth)) if data.test_rows else order[~in_pool]
