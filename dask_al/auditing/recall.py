"""The recall of a search: the share of a class's rows that have been labelled as such.

It rests on the audit's random draw alone, and on no model. docs/background/method.md has the rules.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dask_al.auditing.estimates import Estimate
from dask_al.auditing.totals import UNKNOWN, Values, WeightedSample
from dask_al.core.arrays import Floats, Ints
from dask_al.store.audit import MOST_AUDIT_ROWS, Audit
from dask_al.store.state import State

_BISECTIONS = 40


class Part(NamedTuple):
    """The rows of a pool that meet a condition."""

    taken: set[int]  # those of them that are labelled, pending, skipped or in the audit
    size: int
    covered: int  # how many have no label, and could be drawn by the audit


def found_by_class(
    state: State, classes: Iterable[str], part: Part | None = None
) -> dict[str, dict[str, Any]]:
    """For each class, the `count` of the rows that have its label, and their `recall`."""
    evidence = _Evidence(state, part)
    searches = {name: evidence.search_for(name) for name in classes}
    return {name: {"count": one.count, "recall": one.recall()} for name, one in searches.items()}


def progress_by_class(
    state: State, classes: Iterable[str], target: float
) -> dict[str, dict[str, Any]]:
    """As `found_by_class`, with whether the `target` is `shown`, and the price of showing it."""
    evidence, found = _Evidence(state), {}
    for name in classes:
        search = evidence.search_for(name)
        recall = search.recall()
        shown = search.shows(target)
        found[name] = {
            "count": search.count,
            "recall": recall,
            "target": target,
            "shown": shown,
            "rows_not_covered": search.not_covered,
            "audit_labels": 0 if shown else evidence.labels_to_show(search, target),
        }
    return found


@dataclass(frozen=True, eq=False)
class _Search:
    """What the labels and the audit say about one class."""

    count: int  # of its labels, with those in the audit
    members: Ints  # for each audit row: 1 if it has the class, 0 if not, or UNKNOWN
    inclusion: Floats
    population: int  # the rows for which the audit stands
    not_covered: int  # rows without a label that the audit could not draw
    unknown: int  # all rows without a label or an audit answer
    found_since: Ints  # for each row that was found after a draw, the audit's size at that time

    def recall(self) -> Estimate:
        fewest, likely, most = self._missed()
        return {
            "estimate": None if likely is None else self._share(likely, if_none=None),
            "low": self._share(most, if_none=0.0),
            "high": self._share(fewest, if_none=1.0),
        }

    def shows(self, target: float) -> bool:
        return self.count > 0 and self.count >= target * (self.count + self.most_missed)

    @property
    def most_missed(self) -> float:
        return self._missed()[2]

    def _share(self, missed: float, if_none: float | None) -> float | None:
        return self.count / (self.count + missed) if self.count + missed else if_none

    def _missed(self) -> tuple[float, float | None, float]:
        """The class's rows that have no label: the low end, the estimate and the high end.

        The audit also stands for rows that the search has found since, so those are taken off.
        """
        known, hits = self.members != UNKNOWN, int((self.members == 1).sum())
        if not known.any():
            return 0.0, None if self.unknown else 0.0, float(self.unknown)
        strata, counts = np.zeros(len(self.members), np.int64), np.array([self.population])
        sample = WeightedSample.of(strata, self.members, self.inclusion, counts)
        low, high = sample.ends(Values(sample.truth * 1.0, np.zeros(1), np.ones(1))).interval()
        weights = sample.weights[: len(known)]
        rate = np.average(self.members[known], weights=weights[known])
        others = max(rate * self.population - hits, 0)
        then, now = self.found_since, len(known)
        after_all_draws = min(int((then == now).sum()), others)
        # Of a row that was found between two draws, the audit stands only for this much.
        parts = then * (self.population - now) / (now * (self.population - then))
        fewest = low - hits - len(then)
        likely = max(others - parts.sum(), 0) + rate * self.not_covered
        most = high - hits - after_all_draws + self.not_covered
        ends = np.clip([min(fewest, likely), likely, max(most, likely)], 0, self.unknown)
        return float(ends[0]), float(ends[1]), float(ends[2])


class _Evidence:
    """What all classes share."""

    def __init__(self, state: State, part: Part | None = None) -> None:
        self._state, audit = state, state.audit or Audit(None, 0, set(), {}, {}, [])
        within = sum(row < audit.pool_rows for row in state.labels.keys() | audit.left_out)
        taken, self._size, self._covered = part or (
            state.taken,
            state.size,
            audit.pool_rows - within,
        )
        self._labels = {row: label for row, label in state.labels.items() if row in taken}
        self._counts = Counter(state.taken[row].label for row in taken)
        drawn = {row: a for row, a in audit.annotations.items() if row in taken}
        self._answers = np.array([a.label or "" for a in drawn.values()], object)
        self._inclusion = np.array([audit.inclusion[row] for row in drawn])
        self._is_waiting = np.array([a.status in ("pending", "tied") for a in drawn.values()], bool)
        # For each size that the audit has had, how many of its rows then are among those drawn.
        sizes = np.cumsum([row in drawn for row in audit.annotations]).tolist()
        self._since: dict[str, list[int]] = {}
        for row, size in audit.taken_since.items():
            if row in self._labels:
                self._since.setdefault(self._labels[row], []).append(sizes[size - 1])
        self._labelled_since = sum(map(len, self._since.values()))

    def search_for(self, name: str) -> _Search:
        unlabelled, is_answered = self._size - len(self._labels), self._answers != ""
        return _Search(
            self._counts[name],
            np.where(is_answered, self._answers == name, UNKNOWN),
            self._inclusion,
            self._covered + self._labelled_since,
            unlabelled - self._covered,
            unlabelled - int(is_answered.sum()),
            np.array(self._since.get(name, ()), np.int64),
        )

    def labels_to_show(self, search: _Search, target: float) -> int | None:
        """How many more audit answers would show the target, if none of them has the class.

        They include the audit's unanswered rows. None if no audit could show it.
        """
        free, waiting = self._state.size - len(self._state.taken), self._is_waiting.sum()
        most = min(free, MOST_AUDIT_ROWS - len(self._inclusion))
        largest = self._topped_up(search, most)
        if not largest.shows(target):
            # Past the audit's limit, the bound still falls in proportion to the rows.
            allowed = search.count * (1 / target - 1) - largest.not_covered
            if most == free or allowed <= 0:
                return None
            rows = len(largest.members) * (largest.most_missed - largest.not_covered) / allowed
            return min(math.ceil(rows) - len(self._inclusion), free) + int(waiting)
        too_few, enough = -1, most
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            is_enough = self._topped_up(search, middle).shows(target)
            too_few, enough = (too_few, middle) if is_enough else (middle, enough)
        return enough + int(waiting)

    def _topped_up(self, search: _Search, rows: int) -> _Search:
        """The search after a uniform draw of more rows, where no new answer has the class."""
        waiting = self._is_waiting
        members = np.append(np.where(waiting, 0, search.members), np.zeros(rows, np.int64))
        answered = replace(search, members=members, unknown=search.unknown - waiting.sum() - rows)
        if rows == 0:
            return answered
        covered = self._state.size - len(self._state.annotations)
        chance = self._chance_of_draw(covered, rows)
        return replace(
            answered,
            inclusion=np.append(np.maximum(self._inclusion, chance), np.full(rows, chance)),
            population=covered + self._labelled_since,
            not_covered=len(self._state.annotations) - len(self._labels),
        )

    def _chance_of_draw(self, covered: int, rows: int) -> float:
        """The inclusion probability at which a uniform draw is expected to add so many rows."""
        earlier, undrawn = self._inclusion, self._covered - len(self._inclusion)
        # Each audit row stands for some undrawn rows, whose random numbers lie above its own limit.
        per_row = undrawn / (np.sum(1 / earlier - 1) or 1) / earlier
        low, high, new = 0.0, 1.0, max(covered - self._covered, 0)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            added = new * middle + per_row @ np.maximum(middle - earlier, 0)
            low, high = (middle, high) if added < rows else (low, middle)
        return high
