"""Hierarchical sampling (Dasgupta and Hsu 2008): draws from clusters that may still be mixed."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dask_al.core.arrays import Floats, Ints, Mask
from dask_al.core.errors import InputError
from dask_al.core.pool import Block, Column
from dask_al.core.problem import Problem
from dask_al.strategies import random

LARGEST_TREE = 16_384  # rows; building it takes 2 GiB


@dataclass(frozen=True, eq=False)
class Tree:
    """Ward's tree. The leaves come first and the root last. Node v has leaves[start[v]:stop[v]]."""

    children: list[list[int]]
    leaves: Ints
    start: Ints
    stop: Ints

    @classmethod
    def over(cls, features: Floats) -> "Tree":
        from scipy.cluster.hierarchy import leaves_list, ward

        size = len(features)
        if size > LARGEST_TREE:
            raise InputError(f"'hierarchical' takes a sample of at most {LARGEST_TREE:,} rows.")
        merges = ward(features)
        children, leaves = merges[:, :2].astype(int).tolist(), leaves_list(merges).astype(np.int64)
        start = np.argsort(leaves).tolist()
        for left, _ in children:
            start.append(start[left])
        sizes = np.append(np.ones(size), merges[:, 3]).astype(np.int64)
        return cls([[]] * size + children, leaves, np.array(start), np.array(start) + sizes)

    def sums(self, by_leaf: Floats, nodes: Ints | slice = slice(None)) -> Floats:
        running = np.cumsum(by_leaf[self.leaves], axis=0)
        running = np.concatenate([np.zeros_like(running[:1]), running])
        return running[self.stop[nodes]] - running[self.start[nodes]]


def prepare(problem: Problem) -> Column:
    sample = problem.sample
    if len(sample.rows) < 2:
        return random.indifferent
    tree = problem.memo.keep("tree", lambda: Tree.over(sample.features))
    counts, free = _labels_by_leaf(problem), ~np.isin(sample.rows, problem.rows)
    chances = np.zeros(len(free))
    for node, error in pruning(tree, counts, free):
        members = tree.leaves[tree.start[node] : tree.stop[node]]
        chances[members] = error / max(free[members].sum(), 1)
    return partial(_drawn, sample.rows, chances, random.prepare(problem))


def pruning(tree: Tree, counts: Floats, free: Mask) -> list[tuple[int, float]]:
    """The nodes that part the rows with the least bound on the error, and each one's bound."""
    labels = tree.sums(counts.sum(axis=1))
    errors, can_split = labels + tree.sums(free.astype(float)), np.zeros(len(labels), bool)
    seen = np.flatnonzero(labels)
    errors[seen], can_split[seen] = _bounds(tree.sums(counts, seen), errors[seen, None])
    can_split[: len(free)] = False
    bounds, least = errors.tolist(), errors.tolist()
    for node in np.flatnonzero(can_split).tolist():
        left, right = tree.children[node]
        least[node] = min(bounds[node], least[left] + least[right])
    kept, waiting = [], [len(bounds) - 1]
    while waiting:
        node = waiting.pop()
        if least[node] < bounds[node] - 1e-9:
            waiting += tree.children[node]
        else:
            kept.append((node, bounds[node]))
    return kept


def _bounds(counts: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """How many rows each node's class may get wrong, and whether any class is admissible."""
    labels = counts.sum(axis=1, keepdims=True)
    share, unseen = counts / labels, 1 - labels / rows
    slack = unseen / labels + np.sqrt(unseen * share * (1 - share) / labels)
    low = np.maximum(counts, rows * (share - slack))
    high = np.minimum(rows - labels + counts, rows * (share + slack))
    second, first = np.sort(high, axis=1)[:, -2:, None].transpose(1, 0, 2)
    admissible = rows - low < 2 * (rows - np.where(high == first, second, first))
    chosen = np.where(admissible, counts, -1).argmax(axis=1)
    some = admissible.any(axis=1)
    return rows[:, 0] - np.where(some, low[np.arange(len(low)), chosen], 0), some


def _labels_by_leaf(problem: Problem) -> Floats:
    """A label outside the sample joins the nearest leaf."""
    sample = problem.sample
    leaves = np.minimum(np.searchsorted(sample.rows, problem.rows), len(sample.rows) - 1)
    if (outside := sample.rows[leaves] != problem.rows).any():
        from scipy.spatial import KDTree

        leaves[outside] = KDTree(sample.features).query(problem.features[outside])[1]
    counts = np.zeros((len(sample.rows), len(problem.costs.classes)))
    np.add.at(counts, (leaves, problem.classes), 1)
    return counts


def _drawn(rows: Ints, chances: Floats, draw: Column, block: Block) -> Floats:
    """Over exponential draws, the largest score falls on a row in proportion to its chance."""
    inside = block.positions_of(rows)
    scores = np.zeros(len(block.rows))
    scores[inside] = chances[np.searchsorted(rows, block.rows[inside])]
    return scores / -np.log(draw(block))
