"""`Project`, the open pool behind every command. Heavy imports wait until they are needed."""

import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias, overload

from dask_al.core.annotations import Annotation, Status
from dask_al.core.classes import as_text, as_texts, costs_from_mapping, loose
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError, listed
from dask_al.core.progress import notes
from dask_al.core.settings import number
from dask_al.labelling import annotating, status
from dask_al.storage import open_folder
from dask_al.storage.folder import PathLike, is_s3, local_path
from dask_al.storage.log import Change
from dask_al.store.state import State, annotations_changes, costs_change
from dask_al.tables.sheet import Sheet

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike
    from scipy.sparse import sparray, spmatrix

    from dask_al.engine.stored_pool import StoredPool
    from dask_al.tables.export import Output as TableOutput

Source: TypeAlias = "PathLike | pd.DataFrame | ArrayLike | sparray | spmatrix"
Output: TypeAlias = PathLike | BinaryIO


def open_pool(path: PathLike) -> "Project":
    """Open a pool that `ingest` made. This reads the pool's log, but none of its rows.

    Parameters
    ----------
    path : path
        The pool's folder, or its ``s3://`` URL.

    Returns
    -------
    Project
        The open pool.

    Examples
    --------
    >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
    >>> dask_al.open_pool("pool.zarr").status()["rows"]
    20
    """
    return Project(State(open_folder(path)))


class Project:
    """A stored pool, with its costs, labels and settings.

    Get one from `ingest` or `open_pool`. Several programs may use a pool at once: every method
    first reads the changes that the others have stored.

    Examples
    --------
    >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
    >>> pool.set_costs(positive="fraud", negative="ok", tau=0.1)
    >>> sheet = pool.ask(4)
    >>> pool.label({row: "fraud" if int(row) >= 10 else "ok" for row in sheet.ids})
    4
    >>> len(pool.predict())
    20
    """

    def __init__(self, state: State) -> None:
        self._state = state
        self._rows: StoredPool | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return open_pool, (str(self._state.folder),)

    def __setstate__(self, stored: dict[str, Any]) -> None:
        """Loads a pickle from 0.2.0, which holds a copy of the state."""
        self._state, self._rows = State(stored["_state"].folder), None

    def __repr__(self) -> str:
        return f"<dask_al.Project at {self._state.folder}, {self._state.size:,} rows>"

    def status(self, *, advice: bool = True) -> dict[str, Any]:
        """Summarise the pool, as ``dask-al status --json`` does.

        Parameters
        ----------
        advice : bool, default True
            Include advice on whether to stop labelling. That fits the model four times.

        Returns
        -------
        dict
            The counts ``rows``, ``labelled``, ``pending``, ``skipped``, ``unlabelled`` and
            ``features``; the number of labels in each of the ``classes``; the ``pending_ids``;
            the ``costs``, the ``budget`` and what is ``spent``; and the ``settings`` in force.
            With `advice`, ``stop`` holds the keys ``advised``, ``reason`` and ``trend``.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.label({0: "ok", 19: "fraud"})
        2
        >>> status = pool.status()
        >>> status["classes"], status["unlabelled"], status["stop"]["advised"]
        ({'fraud': 1, 'ok': 1}, 18, False)
        """
        found = status.counts(self._state.refreshed())
        return found | {"stop": status.advice(found, self._trend)} if advice else found

    def set_costs(
        self,
        costs: "Mapping[tuple[Any, Any], float] | PathLike | pd.DataFrame | None" = None,
        *,
        positive: Hashable = None,
        negative: Hashable = None,
        tau: float | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
    ) -> None:
        """Declare the classes, and what each wrong prediction costs.

        Give either `costs`, or all of `positive`, `negative` and `tau`.

        Parameters
        ----------
        costs : mapping, path or pandas.DataFrame, optional
            ``{(truth, predicted): cost}`` for every pair of different classes, or a table with
            the columns ``truth``, ``predicted`` and ``cost``.
        positive, negative : str or number, optional
            The two classes.
        tau : float, optional
            A false positive costs `tau`, and a false negative costs ``1 - tau``.
        encoding, separator, decimal : str, optional
            Needed only for a text file in which they cannot be detected.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.set_costs({("fraud", "ok"): 9, ("ok", "fraud"): 1})
        >>> pool.status()["costs"][0]
        {'truth': 'fraud', 'predicted': 'ok', 'cost': 9.0}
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
            from dask_al.tables.cost_files import read_costs
            from dask_al.tables.table import Dialect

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
        """Limit the total price of the labelled and pending rows. `ask` stays within the limit.

        Parameters
        ----------
        amount : float or None
            A number of labels or, if the pool has a price column, an amount in that column's
            units. None removes the limit.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.set_budget(3)
        >>> len(pool.ask(10))
        3
        """
        if amount is not None:
            amount = number("The budget", amount, 0, 1e30)
        change = {"kind": "budget", "budget": amount}
        self._state.commit(lambda: [] if self._state.budget == amount else [change])

    def set_settings(self, **settings: object) -> None:
        """Store settings in the pool, as defaults for all later calls.

        Parameters
        ----------
        **settings
            The settings to store. The value None removes one. A strategy or a model must be
            registered, since a pool stores only its name and its parameters.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.set_settings(strategy="random", seed=7)
        >>> pool.set_settings(seed=None)
        >>> pool.status()["stored_settings"]
        {'strategy': 'random'}
        """
        from dask_al.labelling.stored_settings import storable

        def changes() -> list[Change]:
            new = storable(self._state, settings)
            return [] if new == self._state.settings else [{"kind": "settings", "settings": new}]

        self._state.commit(changes)

    def ask(self, n: int = 1, *, dry_run: bool = False, **settings: object) -> Sheet:
        """Choose the rows to label next, and mark them as pending.

        A pending row is not handed out again unless it is released.

        Parameters
        ----------
        n : int, default 1
            How many rows to choose, up to 10,000.
        dry_run : bool, default False
            Choose the rows without marking them as pending.
        **settings
            Any of the settings, such as `strategy`, `model` or `seed`. They override the stored
            settings for this call.

        Returns
        -------
        Sheet
            The rows, best first. There are fewer than `n` if the budget or the pool runs out.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> sheet = pool.ask(3, strategy="random")
        >>> len(sheet), pool.status()["pending"]
        (3, 3)
        """
        from dask_al.labelling.asking import ask

        return ask(self._state, lambda: self._pool, n, dry_run, settings)

    def label(
        self,
        answers: "Mapping[Any, Hashable] | pd.Series | pd.DataFrame | PathLike",
        *,
        correct: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
    ) -> int:
        """Store labels. If any answer is refused, none is stored.

        Parameters
        ----------
        answers : mapping, pandas.Series, pandas.DataFrame or path
            ``{id: class}``, a series of classes indexed by id, or a table with the columns ``id``
            and ``label``, such as a filled-in sheet. Blank labels are ignored.
        correct : bool, default False
            Allow an answer to replace a different label that is already stored.
        encoding, separator : str, optional
            Needed only for a text file in which they cannot be detected.

        Returns
        -------
        int
            The number of labels that were new or changed.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.label({0: "ok", 19: "fraud"})
        2
        >>> pool.label({0: "fraud"}, correct=True)
        1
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
            from dask_al.tables.table import Dialect

            ids, labels, references, place = read_answers(answers, Dialect(encoding, separator))
            rows = annotating.resolve_sheet(self._state.refreshed(), ids, references, place)
        if not ids:
            notes.warning("No label is filled in, so nothing was stored.")
        known = set(self._state.labels.values())
        new = self._annotation(
            lambda: annotating.label_annotations(self._state, rows, labels, place, correct)
        )
        more = set(self._state.labels.values()) - known
        if more and len(known) > 1 and not self._state.costs:
            notes.warning(
                f"New classes: {listed(sorted(more))}. If that is a typo, label the rows again "
                "with --correct. After you set costs, classes that they do not name are refused."
            )
        return new

    def skip(self, ids: Iterable[Hashable]) -> int:
        """Set rows aside, so that `ask` does not choose them and the model ignores them.

        Parameters
        ----------
        ids : iterable
            The ids of the rows.

        Returns
        -------
        int
            The number of rows whose status changed.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.skip([3, 4])
        2
        """
        return self._set_status(ids, "skipped", correct=False)

    def release(self, ids: Iterable[Hashable], *, correct: bool = False) -> int:
        """Make pending or skipped rows unlabelled again, so that `ask` can choose them.

        Parameters
        ----------
        ids : iterable
            The ids of the rows.
        correct : bool, default False
            Also release labelled rows, which withdraws their labels.

        Returns
        -------
        int
            The number of rows whose status changed.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.release(pool.ask(3).ids)
        3
        """
        return self._set_status(ids, "unlabelled", correct)

    @overload
    def score(
        self, out: None = None, *, force: bool = ..., **settings: object
    ) -> "pd.DataFrame": ...
    @overload
    def score(self, out: Output, *, force: bool = ..., **settings: object) -> None: ...
    def score(
        self, out: Output | None = None, *, force: bool = False, **settings: object
    ) -> "pd.DataFrame | None":
        """Score every row that `ask` could choose. A higher score means a more useful label.

        Parameters
        ----------
        out : path or binary file, optional
            Where to write the table. A path or an ``s3://`` URL must end in ``.csv``, ``.tsv``,
            ``.parquet`` or ``.xlsx``, or in ``/`` for a folder of Parquet files that the workers
            write. An open file receives CSV.
        force : bool, default False
            Replace `out` even if it is not an earlier output of dask-al.
        **settings
            Any of the settings, such as `strategy`, `model` or `seed`. They override the stored
            settings for this call.

        Returns
        -------
        pandas.DataFrame or None
            The columns ``id`` and ``score``, or None if the table was written to `out`.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.label({0: "ok", 19: "fraud"})
        2
        >>> scores = pool.score()
        >>> list(scores.columns), len(scores)
        (['id', 'score'], 18)
        """
        from dask_al.labelling.outputs import scores

        output = self._output(out, force)
        frame: pd.DataFrame | None = output.write(scores(self._state, self._pool, settings, output))
        return frame

    @overload
    def predict(
        self, source: "Source | Sequence[Source] | None" = None, out: None = None, **options: Any
    ) -> "pd.DataFrame": ...
    @overload
    def predict(
        self, source: "Source | Sequence[Source] | None", out: Output, **options: Any
    ) -> None: ...
    @overload
    def predict(self, *, out: Output, **options: Any) -> None: ...
    def predict(
        self,
        source: "Source | Sequence[Source] | None" = None,
        out: Output | None = None,
        *,
        encoding: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        date: str | Iterable[str] = (),
        encoder: PathLike | None = None,
        force: bool = False,
        **settings: object,
    ) -> "pd.DataFrame | None":
        """Fit the model to the labels, and predict the class with the lowest expected cost.

        A few models, such as ``"svm"``, decide by a rule of their own instead.

        Parameters
        ----------
        source : path, data frame or array, optional
            New rows with the pool's feature columns, in any form that `ingest` takes. By default,
            the pool's rows are predicted.
        out : path or binary file, optional
            Where to write the table. A path or an ``s3://`` URL must end in ``.csv``, ``.tsv``,
            ``.parquet`` or ``.xlsx``, or in ``/`` for a folder of Parquet files that the workers
            write. An open file receives CSV.
        encoding, separator, decimal : str, optional
            Needed only for a text file in which they cannot be detected.
        date : str or iterable of str, optional
            ``"COLUMN=FORMAT"`` for each column whose date format differs from the pool's.
        encoder : str or path, optional
            Where the pool's sentence model is now, if its folder has moved.
        force : bool, default False
            Replace `out` even if it is not an earlier output of dask-al.
        **settings
            Any of the settings, such as `strategy`, `model` or `seed`. They override the stored
            settings for this call.

        Returns
        -------
        pandas.DataFrame or None
            The columns ``id``, ``prediction`` and ``expected_cost``, and a probability
            ``p_CLASS`` for each class. None if the table was written to `out`.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.label({0: "ok", 19: "fraud"})
        2
        >>> pool.predict(np.array([[0.1], [0.9]]))["prediction"].tolist()
        ['ok', 'fraud']
        >>> pool.predict(out="predictions.csv")
        """
        from dask_al.features.roles import Roles
        from dask_al.features.sentence_models import located
        from dask_al.labelling.outputs import new_predictions, predictions
        from dask_al.tables.source import Sources
        from dask_al.tables.table import Dialect

        if not force and _same_file(source, out):
            raise InputError(
                f"The predictions would replace their source, {out}. Name another file, or "
                "replace it with --force."
            )
        output, dialect = self._output(out, force), Dialect(encoding, separator, decimal)
        if source is None:
            pieces = predictions(self._state, self._pool, settings, output)
        else:
            roles = Roles(date=as_texts(date), encoder=located(encoder) if encoder else None)
            sources = Sources(source, dialect)
            pieces = new_predictions(self._state, self._pool, settings, output, sources, roles)
        frame: pd.DataFrame | None = output.write(pieces)
        return frame

    @overload
    def export(
        self, out: None = None, *, history: bool = ..., force: bool = ...
    ) -> "pd.DataFrame": ...
    @overload
    def export(self, out: Output, *, history: bool = ..., force: bool = ...) -> None: ...
    def export(
        self, out: Output | None = None, *, history: bool = False, force: bool = False
    ) -> "pd.DataFrame | None":
        """Return or write the stored labels.

        Parameters
        ----------
        out : path or binary file, optional
            Where to write the table. A path or an ``s3://`` URL must end in ``.csv``, ``.tsv``,
            ``.parquet`` or ``.xlsx``. An open file receives CSV.
        history : bool, default False
            List every change that each row has had, with an extra column ``status``.
        force : bool, default False
            Replace `out` even if it is not an earlier output of dask-al.

        Returns
        -------
        pandas.DataFrame or None
            The columns ``id``, ``label`` and ``time``, or None if the table was written to `out`.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.label({0: "ok", 19: "fraud"})
        2
        >>> pool.export()[["id", "label"]].to_numpy().tolist()
        [['0', 'ok'], ['19', 'fraud']]
        """
        from dask_al.labelling.exports import label_columns

        if (output := self._output(out, force)).is_written_by_tasks:
            raise InputError("Labels go into one file. Name it, as in labels.csv.")
        frame: pd.DataFrame | None = output.write(
            [output.prepare(0, label_columns(self._state, history))]
        )
        return frame

    def _output(self, out: Output | None, force: bool) -> "TableOutput":
        from dask_al.labelling.exports import earlier_tables
        from dask_al.tables.export import open_output

        return open_output(out, earlier_tables(self._state.refreshed()), force)

    def _set_status(self, ids: Iterable[Hashable], status: Status, correct: bool) -> int:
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

        if self._rows is None or self._rows.data_version != self._state.data_version:
            self._rows = StoredPool(self._state)
        return self._rows

    def _trend(self, counts: list[int]) -> list[dict[str, Any]]:
        from dask_al.labelling.stability import trend

        return trend(self._state, self._pool, counts)


def _same_file(one: Any, other: Any) -> bool:
    places = [os.fspath(place) for place in (one, other) if isinstance(place, str | os.PathLike)]
    if len(places) < 2 or any(map(is_s3, places)):
        return len(places) == 2 and places[0].rstrip("/") == places[1].rstrip("/")
    paths = [local_path(place) for place in places]
    return all(path.exists() for path in paths) and paths[0].samefile(paths[1])
