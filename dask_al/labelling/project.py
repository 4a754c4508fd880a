"""An open pool: the object behind every command. Heavy imports wait until they are needed."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, BinaryIO

from dask_al.core.annotations import Annotation, Status
from dask_al.core.classes import as_text, as_texts, costs_from_mapping, loose
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError, listed
from dask_al.core.progress import notes
from dask_al.core.settings import number
from dask_al.labelling import annotating, status
from dask_al.storage import open_folder
from dask_al.storage.folder import PathLike, local_path
from dask_al.storage.log import Change
from dask_al.store.state import State, annotations_changes, costs_change
from dask_al.tables.sheet import Sheet

if TYPE_CHECKING:
    from dask_al.engine.stored_pool import StoredPool


def open_pool(path: PathLike) -> "Project":
    """Open a pool made by `ingest`. This reads its log and none of its rows."""
    return Project(State(open_folder(path)))


class Project:
    """A stored pool with its costs and labels. Each call first sees what others have stored.

    `**settings` are those of docs/settings.md: strategy, model, budget, bandwidth and so on.
    An `out` that holds anything but an earlier output is replaced only with `force=True`.
    """

    def __init__(self, state: State) -> None:
        self._state = state
        self._rows: StoredPool | None = None

    def __repr__(self) -> str:
        return f"<dask_al.Project at {self._state.folder}, {self._state.size:,} rows>"

    def status(self, *, advice: bool = True) -> dict[str, Any]:
        """Counts of rows and labels, the costs, the budget, the settings, and whether to stop.

        The last, under the key `stop`, fits the model four times. `advice=False` leaves it out.
        """
        found = status.counts(self._state.refreshed())
        return found | {"stop": status.advice(found, self._trend)} if advice else found

    def set_costs(
        self,
        costs: PathLike | Mapping[tuple[Any, Any], float] | None = None,
        *,
        positive: Any = None,
        negative: Any = None,
        tau: float | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
    ) -> None:
        """Declare the classes and costs: by a file, by {(truth, predicted): cost}, or by `tau`.

        With `tau`, a false positive costs `tau` and a false negative `1 - tau`.
        """
        given = [value is not None for value in (positive, negative, tau)]
        if not (all(given) if costs is None else not any(given)):
            raise InputError("Give either a cost file, or all of --positive, --negative and --tau.")
        if tau is not None:
            known = set(self._state.refreshed().labels.values())
            spelt = {loose(name): name for name in known}  # labels saved as 1.0 are the class 1
            names = (as_text(positive), as_text(negative))
            one, other = (n if n in known else spelt.get(loose(n), n) for n in names)
            new = Costs.from_tau(one, other, tau)
        elif not isinstance(costs, str | os.PathLike) and not hasattr(costs, "columns"):
            new = costs_from_mapping(costs)
        else:
            from dask_al.tables import Dialect
            from dask_al.tables.cost_files import read_costs

            labelled = set(self._state.refreshed().labels.values())
            new = read_costs(costs, Dialect(encoding, separator, decimal), labelled)

        def changes() -> list[Change]:
            if left_out := sorted(set(self._state.labels.values()) - set(new.classes)):
                raise InputError(
                    f"Some rows are labelled {listed(left_out)}, but the costs name only "
                    f"{listed(new.classes)}. Add the class, or withdraw those labels with "
                    "`dask-al release --correct`."
                )
            old = self._state.costs
            return [] if old and old.pairs() == new.pairs() else [costs_change(new)]

        self._state.commit(changes)

    def set_budget(self, amount: float | None) -> None:
        """Limit what labelled and pending rows may cost in all: labels, or the prices' units."""
        if amount is not None:
            amount = number("The budget", amount, 0, 1e30)
        change = {"kind": "budget", "budget": amount}
        self._state.commit(lambda: [] if self._state.budget == amount else [change])

    def set_settings(self, **settings: Any) -> None:
        """Store settings for all later calls, which can still override them. None removes one."""
        from dask_al.labelling.stored_settings import storable

        def changes() -> list[Change]:
            new = storable(self._state, settings)
            return [] if new == self._state.settings else [{"kind": "settings", "settings": new}]

        self._state.commit(changes)

    def ask(self, n: int = 1, *, dry_run: bool = False, **settings: Any) -> Sheet:
        """The `n` rows to label next. Unless this is a dry run, they become pending."""
        from dask_al.labelling.asking import ask

        return ask(self._state, lambda: self._pool, n, dry_run, settings)

    def label(
        self,
        answers: Any,
        *,
        correct: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
    ) -> int:
        """Store all the answers or none, and return how many were new.

        `answers` is {id: class} or a series, or a file or data frame with `id` and `label`.
        Blank labels are passed over. Changing a stored label needs `correct=True`.
        """
        if isinstance(answers, list | tuple):
            raise InputError(
                "Give answers as {id: class}, or as a file or frame with id and label."
            )
        if hasattr(answers, "items") and not hasattr(answers, "columns"):
            filled = [(as_text(i), as_text(c)) for i, c in answers.items() if as_text(c)]
            ids, labels = [pair[0] for pair in filled], [pair[1] for pair in filled]
            place: Callable[[int], str] = "Answer {} (counting from 0)".format
            rows = annotating.resolve(self._state.refreshed(), ids, place)
        else:
            from dask_al.labelling.answers import read_answers
            from dask_al.tables import Dialect

            ids, labels, references, place = read_answers(answers, Dialect(encoding, separator))
            rows = annotating.resolve_sheet(self._state.refreshed(), ids, references, place)
        if not ids:
            notes.warning("No label is filled in.")
        known = set(self._state.labels.values())
        new = self._annotation(
            lambda: annotating.label_annotations(self._state, rows, labels, place, correct)
        )
        more = set(self._state.labels.values()) - known
        if more and len(known) > 1 and not self._state.costs:
            notes.warning(
                f"New classes: {listed(sorted(more))}. Mend a typo with --correct. Once costs "
                "declare the classes, others are refused."
            )
        return new

    def skip(self, ids: Iterable[Any]) -> int:
        """Never ask for these rows again, and learn nothing from them. Returns how many changed."""
        return self._set_status(ids, "skipped", correct=False)

    def release(self, ids: Iterable[Any], *, correct: bool = False) -> int:
        """Let rows be asked for again, and return how many changed.

        Withdrawing a label needs `correct=True`.
        """
        return self._set_status(ids, "unlabelled", correct)

    def score(
        self, out: PathLike | BinaryIO | None = None, *, force: bool = False, **settings: Any
    ) -> Any:
        """`id` and `score` of each row that could be asked for: to `out`, or as a data frame."""
        from dask_al.labelling.outputs import scores

        return self._write(scores(self._state.refreshed(), self._pool, settings), out, force)

    def predict(
        self,
        source: Any = None,
        out: PathLike | BinaryIO | None = None,
        *,
        encoding: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        date: str | Iterable[str] = (),
        force: bool = False,
        **settings: Any,
    ) -> Any:
        """The cheapest class for each row of the pool or `source`: to `out`, or as a data frame."""
        from dask_al.labelling.outputs import predictions
        from dask_al.tables import Dialect

        if not force and _same_file(source, out):
            raise InputError(
                f"The predictions would replace their source, {out}. Name another file, or "
                "replace it with --force."
            )
        state, dialect = self._state.refreshed(), Dialect(encoding, separator, decimal)
        pieces = predictions(state, self._pool, settings, source, dialect, as_texts(date))
        return self._write(pieces, out, force)

    def export(
        self, out: PathLike | BinaryIO | None = None, *, history: bool = False, force: bool = False
    ) -> Any:
        """Each label's `id`, `label` and `time`: to `out`, or as a data frame.

        With `history`, every change that a row ever had, with its `status`.
        """
        from dask_al.labelling.exports import label_columns

        return self._write([label_columns(self._state.refreshed(), history)], out, force)

    def _write(self, pieces: Iterable[Any], out: PathLike | BinaryIO | None, force: bool) -> Any:
        from dask_al.labelling.exports import earlier_tables
        from dask_al.tables.export import export

        return export(pieces, out, earlier_tables(self._state), force)

    def _set_status(self, ids: Iterable[Any], status: Status, correct: bool) -> int:
        texts = as_texts(ids)
        rows = annotating.resolve(self._state.refreshed(), texts, None)
        return self._annotation(
            lambda: annotating.status_annotations(self._state, rows, status, correct)
        )

    def _annotation(self, decide: Callable[[], dict[int, Annotation]]) -> int:
        stored = self._state.commit(lambda: annotations_changes(decide()))
        return sum(len(change["marks"]) for change in stored)

    @property
    def _pool(self) -> "StoredPool":
        from dask_al.engine.stored_pool import StoredPool

        if self._rows is None or self._rows.derived.data_version != self._state.data_version:
            self._rows = StoredPool(self._state)
        return self._rows

    def _trend(self, counts: list[int]) -> list[dict[str, Any]]:
        from dask_al.labelling.stability import trend

        return trend(self._state, self._pool, counts)


def _same_file(one: Any, other: Any) -> bool:
    paths = [local_path(path) for path in (one, other) if isinstance(path, str | os.PathLike)]
    return len(paths) == 2 and all(path.exists() for path in paths) and paths[0].samefile(paths[1])
