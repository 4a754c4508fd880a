"""Counts a run's answers, and stops it if the labeller seems broken."""

import threading
from collections import Counter, deque
from typing import Any

from dask_al.core.costs import Costs, regrets
from dask_al.core.errors import counted

_FEWEST_JUDGED, _WINDOW = 20, 100  # of the latest rows, among which most must not fail
_FIRST_JUDGED = 5  # rows, if none has got a label
_LEAST_PATIENCE, _MOST_PATIENCE, _PATIENCE_FOR_RATIO = 200, 2000, 10


class Watch:
    """`patience` is how many equal answers in a row are suspicious."""

    def __init__(self, patience: int, bar: Any) -> None:
        self.labels = self.failed = self.calls = 0
        self.has_stopped = threading.Event()
        self.reason = ""  # why it has stopped
        self.fault = ""  # what is wrong with the labeller
        self.failed_by_fault: list[int] = []  # rows that deserve another try
        self._patience, self._bar, self._lock = patience, bar, threading.Lock()
        self._latest = deque[tuple[int, str]](maxlen=_WINDOW)  # with the reason for any failure
        self._label, self._streak = "", 0

    def count_call(self) -> None:
        with self._lock:
            self.calls += 1

    def observe(self, row: int, label: str | None, why: str) -> None:
        """Takes note of a row that has got a label, or has failed for good."""
        self._latest.append((row, why if label is None else ""))
        if label is None:
            self.failed += 1
            self._judge_failures(_FEWEST_JUDGED if self.labels else _FIRST_JUDGED)
        else:
            self.labels += 1
            self._bar.update()
            self._judge_streak(label)

    def stop(self, reason: str, fault: str = "") -> None:
        self.reason, self.fault = self.reason or reason, self.fault or fault
        self.has_stopped.set()

    def finish(self) -> None:
        """A run that ends early may not have had enough rows to be judged yet."""
        if self.failed > self.labels and not self.fault:
            self._judge_failures(1)

    def _judge_failures(self, fewest: int) -> None:
        failures = {row: why for row, why in self._latest if why}
        if len(self._latest) >= fewest and len(failures) > len(self._latest) / 2:
            ((commonest, _),) = Counter(failures.values()).most_common(1)
            self.failed_by_fault += failures
            self.stop(
                "failures",
                f"The labeller failed on {len(failures)} of its last "
                f"{counted(len(self._latest), 'row')}. Those are free again. The commonest cause: "
                f"{commonest}",
            )

    def _judge_streak(self, label: str) -> None:
        self._label, self._streak = label, 1 + self._streak * (label == self._label)
        if self._streak >= self._patience:
            self.stop(
                "one answer",
                f"The labeller has answered {label!r} {self._streak:,} times in a row. Check some "
                "of those labels with `dask-al ask --recheck`. If they are right, give a hint for "
                "another class, or raise --patience.",
            )


def usual_patience(costs: Costs | None) -> int:
    """The dearer a class is to miss, the rarer it is among the rows that are asked for."""
    misses = regrets(costs.matrix).max(axis=1) if costs else [1.0]
    ratio = max(misses) / max(min(misses), max(misses) / _MOST_PATIENCE)
    return round(min(max(_PATIENCE_FOR_RATIO * ratio, _LEAST_PATIENCE), _MOST_PATIENCE))
