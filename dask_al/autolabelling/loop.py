"""The loop of `autolabel`. It chooses the next batch while threads wait for the labeller."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from dask_al.autolabelling.answering import Answering, Batch
from dask_al.autolabelling.calls import caller_of
from dask_al.autolabelling.frames import frame_of, table_columns
from dask_al.autolabelling.watching import Watch, usual_patience
from dask_al.core.annotations import MOST_LABELS, Annotation
from dask_al.core.errors import InputError, counted
from dask_al.core.hashing import digest
from dask_al.core.progress import held_notes, notes, progress, require_not_cancelled
from dask_al.core.settings import number, whole_number
from dask_al.engine.stored_pool import StoredPool
from dask_al.labelling.annotating import require_machine_name, warn_of_new_classes
from dask_al.labelling.asking import Asking, basis_of_asks, choice_for
from dask_al.labelling.handing_out import Choice, hand_out
from dask_al.labelling.sheets import sheet_for
from dask_al.selection.batch import LARGEST_BATCH
from dask_al.storage.heartbeat import SILENCE_SECONDS, Heartbeat, heartbeats_in
from dask_al.store import spending
from dask_al.store.changes.marks import marks_for
from dask_al.store.contents import audit_of
from dask_al.store.state import State

_MOST_CALLS, _MOST_RETRIES = 256, 20
_GRACE_SECONDS = 0.05  # for a quick labeller, whose answers can then guide the next batch
_POLL_SECONDS = 1
_ENDINGS = {
    "count": "That is the number of labels that was wanted.",
    "budget": "It stopped at the budget. Raise that with `dask-al budget`.",
    "rows": "It stopped because no row is left to ask for.",
}


@dataclass(frozen=True)
class Options:
    """The arguments of `autolabel`."""

    n: int | None
    until: int | None
    batch: int
    labeller: str
    where: str | None
    audit: bool
    timeout: float
    retries: int
    concurrency: int
    patience: int | None
    settings: Mapping[str, Any]

    def __post_init__(self) -> None:
        counts = {name: v for name, v in (("n", self.n), ("until", self.until)) if v is not None}
        if len(counts) + self.audit != 1:
            raise InputError("Give one of -n, --until and --audit.")
        if self.audit and (self.where or self.settings):
            raise InputError("The audit's rows are drawn already, so no option can choose them.")
        for name, value in counts.items():
            whole_number(name, value, 0, MOST_LABELS)
        whole_number("batch", self.batch, 1, LARGEST_BATCH)
        number("timeout", self.timeout, 1e-3, 1e9)
        whole_number("retries", self.retries, 0, _MOST_RETRIES)
        whole_number("concurrency", self.concurrency, 1, _MOST_CALLS)
        if self.patience is not None:
            whole_number("patience", self.patience, 2, MOST_LABELS)


def autolabel(
    state: State, pool: Callable[[], StoredPool], function: object, options: Options
) -> dict[str, Any]:
    call, name = caller_of(function), options.labeller
    require_machine_name(state.refreshed(), name)
    with _alone(state, name):
        wanted, known = _wanted(state.refreshed(), options), state.answered_classes
        with progress("Labelling", wanted, "labels") as bar:
            watch = Watch(options.patience or usual_patience(state.costs), bar)
            own = State(state.folder), name, call, options.timeout, options.retries
            answering = Answering(*own, watch)
            if lost := answering.release():
                notes.info(f"Freed {counted(lost, 'row')} that an earlier run left unanswered.")
            before = spending.spent(state.refreshed())
            _Loop(state, pool, options, answering, wanted, bar).run()
    spent = spending.spent(state.refreshed()) - before
    warn_of_new_classes(state, known)
    summary = (
        f"{name!r} gave {counted(watch.labels, 'label')} in {counted(watch.calls, 'call')}, and "
        f"spent {spent:,.10g}."
    )
    if watch.fault:
        kept = " Its labels are stored." if watch.labels else ""
        raise InputError(f"{watch.fault}\n{summary}{kept}")
    if watch.failed:
        notes.warning(
            f"Skipped {counted(watch.failed, 'row')} without a usable answer. `dask-al export "
            "--history` gives the reasons, and `dask-al release --skipped` frees them."
        )
    notes.info(f"{summary} {_ENDINGS[watch.reason]}")
    counts = {"labels": watch.labels, "failed": watch.failed, "calls": watch.calls}
    return counts | {"spent": spent, "stopped": watch.reason}


def _wanted(state: State, options: Options) -> int:
    if options.audit:
        return sum(a.status == "pending" for a in audit_of(state).annotations.values())
    if options.until is None:
        return options.n or 0
    votes = (vote for annotation in state.annotations.values() for vote in annotation.stored_votes)
    return max(options.until - sum(vote.labeller == options.labeller for vote in votes), 0)


@contextmanager
def _alone(state: State, labeller: str) -> Iterator[None]:
    """A run frees its labeller's pending rows, so no other run may be waiting for them."""
    folder, prefix = state.folder, f"derived/labellers/{digest(labeller):016x}"
    with Heartbeat(folder, prefix, keeps_record=False) as own:
        for other in heartbeats_in(folder, prefix):
            if not other["alive"]:
                with suppress(OSError):
                    folder.remove(f"{prefix}/{other['id']}.json")
            elif other["id"] != own.id:
                raise InputError(
                    f"{labeller!r} is labelling this pool already, on {other['host']}. For more "
                    f"calls at once, use --concurrency. If that run has died, wait "
                    f"{SILENCE_SECONDS} seconds."
                )
        yield


class _Loop:
    def __init__(
        self,
        state: State,
        pool: Callable[[], StoredPool],
        options: Options,
        answering: Answering,
        wanted: int,
        bar: Any,
    ) -> None:
        self._state, self._pool, self._options = state, pool, options
        self._answering, self._watch = answering, answering.watch
        self._wanted, self._bar = wanted, bar
        self._columns = table_columns(state)
        self._busy: set[Future[None]] = set()
        self._handed_out = 0
        self._said: set[str] = set()

    def run(self) -> None:
        try:
            with ThreadPoolExecutor(self._options.concurrency) as threads:
                try:
                    self._hand_out_all(threads)
                    self._wait_until_at_most(0)
                    self._watch.finish()
                except BaseException as error:
                    self._watch.stop("error")
                    if not isinstance(error, Exception):  # or else paid calls may still finish
                        self._answering.interrupted.set()
                        notes.warning("Stopping. The answers so far are stored.")
                    raise
        finally:
            self._answering.release(self._watch.failed_by_fault)

    def _hand_out_all(self, threads: ThreadPoolExecutor) -> None:
        state, watch = self._state, self._watch
        while not watch.has_stopped.is_set():
            wait(self._busy if len(self._busy) == self._options.concurrency else (), _GRACE_SECONDS)
            self._wait_until_at_most(self._options.concurrency)
            # A row that has failed makes room for another.
            missing = self._wanted - self._handed_out + watch.failed * (not self._options.audit)
            if missing > 0 and (batch := self._next(min(missing, self._options.batch))):
                self._busy.add(threads.submit(self._answering.answer, batch))
                self._handed_out += len(batch.rows)
                budget = "" if state.budget is None else f" of {state.budget:,.10g}"
                self._bar.set_postfix_str(f"spent {spending.spent(state):,.10g}{budget}", False)
            elif self._busy:
                self._wait_until_at_most(0 if missing > 0 else len(self._busy) - 1)
            else:
                watch.stop(self._ending(missing))

    def _next(self, count: int) -> Batch | None:
        """Rows become pending only once a thread is free for them."""
        state, chosen = self._state, list[Batch]()

        def choose() -> Choice:
            choice = self._audit_choice(count) if self._options.audit else self._choice(count)
            ids, refs = choice.sheet.ids, choice.sheet.reasons["ref"]
            frame = frame_of(state, self._columns, choice.rows, ids)
            by_id = dict(zip(ids, choice.rows, strict=True)), dict(zip(ids, refs, strict=True))
            self._wait_until_at_most(self._options.concurrency - 1)
            is_wanted = bool(choice.rows) and not self._watch.has_stopped.is_set()
            chosen[:] = [Batch(frame, *by_id)] if is_wanted else []
            return choice if is_wanted else choice._replace(rows=[])

        hand_out(state, choose, lambda: basis_of_asks(state))
        return chosen[0] if chosen else None

    def _choice(self, count: int) -> Choice:
        """Each round would repeat the notes of an ask, so only new warnings get through."""
        own = self._options
        asking = Asking(count, own.where, (), own.settings, labeller=own.labeller)
        with held_notes() as said:
            choice = choice_for(self._state, self._pool(), asking)
        for level, text in said:
            if level >= logging.WARNING and text not in self._said:
                self._said.add(text)
                notes.warning(text)
        return choice

    def _audit_choice(self, count: int) -> Choice:
        state = self._state
        drawn = state.audit.annotations if state.audit else {}
        rows = [r for r, a in drawn.items() if a.status == "pending" and not a.labeller][:count]
        own = {r: Annotation(drawn[r].id, "pending", labeller=self._options.labeller) for r in rows}
        sheet = sheet_for(state, self._pool(), rows, [])
        paid = -math.inf  # when they were drawn, whatever is left now
        return Choice(rows, sheet, paid, marks_for(state, own), {r: drawn[r] for r in rows})

    def _wait_until_at_most(self, busy: int) -> None:
        """This raises any error of a thread that has ended."""
        while True:
            require_not_cancelled()
            for future in [future for future in self._busy if future.done()]:
                self._busy.remove(future)
                future.result()
            if len(self._busy) <= busy:
                return
            wait(self._busy, _POLL_SECONDS, FIRST_COMPLETED)

    def _ending(self, missing: int) -> str:
        state = self._state
        if missing <= 0:
            return "count"
        if state.budget is None or self._options.audit or len(state.taken) == state.size:
            return "rows"
        is_short = spending.left(state) < 1 or state.schema.price_column
        return "budget" if is_short else "rows"
