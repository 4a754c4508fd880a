"""Gets a machine's answers for one sheet, and stores each as it arrives."""

import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty

import numpy as np
import pandas as pd

from dask_al.autolabelling.calls import Call, Ended, Reply
from dask_al.autolabelling.watching import Watch
from dask_al.core.annotations import CANCELLED, Annotation, Answer
from dask_al.core.classes import LabelNormaliser, as_text
from dask_al.core.errors import InputError
from dask_al.labelling.annotating import Storing, annotations_for, meant_class
from dask_al.store import spending
from dask_al.store.changes.base import Change
from dask_al.store.changes.extra_answers import AddExtraAnswers
from dask_al.store.changes.marks import marks_for
from dask_al.store.state import State

FIRST_WAIT, _BACK_OFF, _LONGEST_WAIT = 1.0, 4, 300.0  # seconds before a retry
_POLL_SECONDS = 0.1
_MOST_AT_ONCE = 20_000  # items from a call's queue, so that an endless one still times out
_LONGEST_COMMENT = 500
_STORING = Storing(ignore_conflicts=True, machine=True, audit=True)


@dataclass(frozen=True, eq=False)
class Batch:
    """Rows that are pending for the machine: as it sees them, and each id's number and ref."""

    frame: pd.DataFrame
    rows: dict[str, int]
    refs: dict[str, str]


@dataclass(eq=False)
class Answering:
    """The part of a run that all its threads share. It has a `state` of its own.

    A pending row's price covers its current call. So that price is charged once more when a retry
    starts, and when the row stops being pending without a label.
    """

    state: State
    labeller: str
    call: Callable[[pd.DataFrame], Call]
    timeout: float
    retries: int
    watch: Watch
    interrupted: threading.Event = field(default_factory=threading.Event)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def answer(self, batch: Batch) -> None:
        """From the second retry on, each row has a call to itself, so none can spoil another."""
        left = dict.fromkeys(batch.rows, "")  # the ids without an answer, each with the reason
        self._call(batch, list(left), left)
        for retry in range(self.retries):
            wait = min(FIRST_WAIT * _BACK_OFF**retry, _LONGEST_WAIT)
            if not left or self.watch.has_stopped.wait(wait):
                return
            is_last = retry == self.retries - 1
            for ids in [[row_id] for row_id in left] if retry else [list(left)]:
                if self.watch.has_stopped.is_set():
                    return
                if not self._charged(batch, ids):
                    self._give_up(batch, list(left), left)
                    return
                self._call(batch, ids, left)
                if is_last:
                    self._give_up(batch, ids, left)
        self._give_up(batch, list(left), left)

    def release(self, failed: Collection[int] = ()) -> int:
        """Frees the machine's pending rows, whose number it returns, and the `failed` ones."""
        state, pending = self.state, list[int]()

        def changes() -> list[Change]:
            pending[:] = [r for r in sorted(state.pending) if self._is_own(r, "pending")]
            freed = {
                row: Annotation(
                    state.taken[row].id, "pending" if state.is_audited(row) else "unlabelled"
                )
                for row in [*pending, *(row for row in failed if self._is_own(row, "skipped"))]
            }
            return marks_for(state, freed) + AddExtraAnswers.of(paid=pending)

        with self._lock:
            state.commit(changes)
        return len(pending)

    def _call(self, batch: Batch, ids: list[str], left: dict[str, str]) -> None:
        call = self.call(batch.frame[batch.frame["id"].isin(ids)].reset_index(drop=True)).start()
        deadline, asked = time.monotonic() + self.timeout, set(ids)
        self.watch.count_call()
        try:
            while True:
                replies, ended = _arrived(call)
                firsts = {reply.id: reply for reply in reversed(replies)}
                new = [reply for i, reply in reversed(firsts.items()) if i in asked and i in left]
                self._store(batch, new, left)
                if not ended and (time.monotonic() > deadline or self.interrupted.is_set()):
                    ended = Ended(f"The call took over its limit of {self.timeout:g} seconds.")
                if ended:
                    left.update(dict.fromkeys(asked & left.keys(), ended.why))
                    return
        finally:
            call.cancel()

    def _give_up(self, batch: Batch, ids: list[str], left: dict[str, str]) -> None:
        if not self.interrupted.is_set():
            self._store(batch, [Reply(i, CANCELLED, left[i]) for i in ids if i in left], left)

    def _store(self, batch: Batch, replies: list[Reply], left: dict[str, str]) -> None:
        """A reply that names no class skips its row, with the reason as its comment."""
        if not replies:
            return
        state, answers = self.state, list[Answer]()
        rows = [(batch.rows[reply.id], reply.id) for reply in replies]

        def changes() -> list[Change]:
            normaliser = state.normaliser()
            answers[:] = [self._checked(batch, reply, normaliser) for reply in replies]
            new, _ = annotations_for(state, rows, answers, _STORING)
            skipped = [row for row, annotation in new.items() if annotation.status == "skipped"]
            return marks_for(state, new) + AddExtraAnswers.of(paid=skipped)

        with self._lock:
            state.commit(changes)
            for (row, row_id), answer in zip(rows, answers, strict=True):
                del left[row_id]
                label = None if answer.label == CANCELLED else answer.label
                self.watch.observe(row, label, answer.comment)

    def _checked(self, batch: Batch, reply: Reply, normaliser: LabelNormaliser) -> Answer:
        label = as_text(reply.label) if np.isscalar(reply.label) else ""
        remarks = batch.refs[reply.id], self.labeller, reply.comment[:_LONGEST_COMMENT]
        answer = Answer(reply.id, label, lambda: "The machine's answer", *remarks)
        why = answer.comment or f"The labeller answered {reply.label!r}."
        try:
            if label and meant_class(self.state, batch.rows[reply.id], answer, normaliser):
                return answer
        except InputError as error:
            why = str(error.__context__ or error)
        return answer._replace(label=CANCELLED, comment=why[:_LONGEST_COMMENT])

    def _charged(self, batch: Batch, ids: list[str]) -> bool:
        """Pays for a retry, unless the budget does not allow it."""
        state, rows = self.state, [batch.rows[row_id] for row_id in ids]

        def changes() -> list[Change]:
            is_affordable = spending.price_of(state, rows) <= spending.left(state)
            return AddExtraAnswers.of(paid=rows) if is_affordable else []

        with self._lock:
            if not (is_paid := bool(state.commit(changes))):
                self.watch.stop("budget")
        return is_paid

    def _is_own(self, row: int, status: str) -> bool:
        own = self.state.taken.get(row)
        return own is not None and (own.status, own.labeller) == (status, self.labeller)


def _arrived(call: Call) -> tuple[list[Reply], Ended | None]:
    """All that is in a call's queue, after a short wait for the first item."""
    replies = list[Reply]()
    with suppress(Empty):
        for count in range(_MOST_AT_ONCE):
            item = call.arrived.get(timeout=0 if count else _POLL_SECONDS)
            if isinstance(item, Ended):
                return replies, item
            replies += item
    return replies, None
