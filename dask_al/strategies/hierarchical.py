"""Hierarchical sampling (Dasgupta and Hsu 2008): draws from clusters that may still be mixed."""

from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats, Ints, Mask
from dask_al.core.errors import InputError
from dask_al.strategies.base import BuiltInStrategy, Scorer, indifferent
from dask_al.strategies.context import QueryContext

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


class Hierarchical(BuiltInStrategy):
    """A draw from the clusters that may still be mixed."""

    default_model = "svm"
    is_draw = uses_rows = uses_sample = True
    uses_costs = False
    _tree: tuple[Floats, Tree] | None = None  # with its sample, which all rounds of a run share

    def scorer(self, context: QueryContext) -> Scorer:
        sampled, draw = context.sample_rows, context.uniform
        if len(sampled) < 2:
            return indifferent
        if self._tree is None or self._tree[0] is not context.sample:
            self._tree = context.sample, Tree.over(context.sample)
        tree, free = self._tree[1], ~np.isin(sampled, context.rows)
        weights = np.zeros(len(free))
        for node, error in pruning(tree, _labels_by_leaf(context), free):
            members = tree.leaves[tree.start[node] : tree.stop[node]]
            weights[members] = error / max(free[members].sum(), 1)

        def utility(X: Floats, rows: Ints) -> Floats:
            # Over exponential draws, a row is the top one in proportion to its weight.
            places, found = _places(rows, sampled)
            return np.where(found, weights[places], 0) / -np.log(draw(rows))

        return utility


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


def _labels_by_leaf(context: QueryContext) -> Floats:
    """The labels of each class at each leaf. A label outside the sample joins the nearest leaf."""
    leaves, found = _places(context.rows, context.sample_rows)
    if not found.all():
        from scipy.spatial import KDTree

        leaves[~found] = KDTree(context.sample).query(context.X[~found])[1]
    counts = np.zeros((len(context.sample), len(context.costs)))
    np.add.at(counts, (leaves, context.y), 1)
    return counts


def _places(rows: Ints, sampled: Ints) -> tuple[Ints, Mask]:
    """Each row's position among the sampled rows, and whether it is one of them."""
    places = np.minimum(np.searchsorted(sampled, rows), len(sampled) - 1)
    return places, sampled[places] == rows
