"""`Project`, the open pool behind every command. Heavy imports wait until they are needed."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias, overload

from dask_al.auditing.search_status import search_status
from dask_al.core.classes import as_text, as_texts
from dask_al.core.errors import InputError
from dask_al.core.settings import Settings, is_sklearn_model, number
from dask_al.core.votes import MACHINE
from dask_al.labelling import costs as cost_setting
from dask_al.labelling import matching, status
from dask_al.labelling.wording import summary_in_words
from dask_al.sheets.sheet import Sheet
from dask_al.storage import open_folder
from dask_al.storage.folder import PathLike
from dask_al.store.changes.base import Change
from dask_al.store.changes.configuration import SetBudget, SetSettings
from dask_al.store.state import State

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike
    from scipy.sparse import sparray, spmatrix

    from dask_al.autolabelling.calls import CommandIn
    from dask_al.engine.stored_pool import StoredPool
    from dask_al.inference.classifier import FittedClassifier
    from dask_al.sheets.export import Output

Source: TypeAlias = "PathLike | pd.DataFrame | ArrayLike | sparray | spmatrix"
PathOrFile: TypeAlias = PathLike | BinaryIO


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

    def __repr__(self) -> str:
        summary = ""
        with suppress(InputError, OSError):  # it may have been replaced or deleted
            summary = f": {summary_in_words(self.status(advice=False))}"
        return f"<dask_al.Project at {self._state.folder}, {self._state.size:,} rows{summary}>"

    def status(self, *, advice: bool = True, recall: float | str | None = None) -> dict[str, Any]:
        """Summarise the pool, as ``dask-al status --json`` does.

        Parameters
        ----------
        advice : bool, default True
            Include ``stop``. Its ``trend`` fits the model four times.
        recall : float or str, optional
            The recall that a search should reach, such as 0.95 or ``"95%"``. The default is 0.9.

        Returns
        -------
        dict
            The counts ``rows``, ``labelled``, ``pending``, ``skipped``, ``tied``, ``unlabelled``
            and ``features``; the number of labels in each of the ``classes``; the ``pending_ids``
            and the ``recheck_ids`` that wait for an answer;
            the ``costs``, the ``budget`` and what is ``spent``; and the ``settings`` in force.
            ``audit`` is None, or counts the audit's ``rows``, which are in no other count.
            ``appended`` is None, or gives the latest append's ``rows``, how many of them are
            ``labelled`` and ``audited``, and its ``drift``: a sentence for each changed column.
            Each of the ``labellers`` has its ``answers``, how many were ``overruled``, whether it
            is a ``machine``, and its ``errors`` on each true class. Those and the ``agreement`` are
            shares of some ``rows``, with an ``estimate`` and its 95 % ``low`` and ``high``.
            Each of the ``hints`` has a ``class``, and a ``text`` or a number of ``rows``.
            For each class that was searched for, ``search`` holds the ``count`` and ``recall`` as
            in `evaluate`, whether the ``target`` is ``shown``, and how many more ``audit_labels``
            would show it if none is a find. That is None if no number would.
            With `advice`, ``stop`` holds ``advised``, which is true once no row is left, its
            ``reason``, and the ``trend``: what the last tenths of the labels changed.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.label({0: "ok", 19: "fraud"})
        2
        >>> status = pool.status()
        >>> status["classes"], status["unlabelled"], status["stop"]["advised"]
        ({'fraud': 1, 'ok': 1}, 18, False)
        """
        with self._state.reading() as state:
            found = status.counts(state) | {"search": search_status(state, recall)}
            if advice:
                trend = status.recent_trend(found, self._trend)
                found["stop"] = status.advice(found) | {"trend": trend}
            return found

    def set_costs(
        self,
        costs: "Mapping[Any, float | str] | PathLike | pd.DataFrame | None" = None,
        *,
        positive: Hashable = None,
        negative: Hashable = None,
        tau: float | str | None = None,
        rename: Mapping[Any, Hashable] | None = None,
        encoding: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
    ) -> None:
        """Declare the classes, and what each wrong prediction costs.

        Give either `costs`, or all of `positive`, `negative` and `tau`. With `rename`, you may
        give neither.

        Parameters
        ----------
        costs : mapping, path or pandas.DataFrame, optional
            ``{(truth, predicted): cost}`` for every pair of different classes, or ``{class: the
            cost of missing it}``. Or a table: with the columns ``truth``, ``predicted`` and
            ``cost``, with ``truth`` and ``cost``, or square, with ``truth`` or ``predicted`` as
            the name of its rows. A cost may be a formula of columns, as in ``"0.75 * amount"``.
        positive, negative : str or number, optional
            The two classes.
        tau : float or str, optional
            A false positive costs `tau`, and a false negative costs ``1 - tau``. It may be a
            fraction, such as ``"1/11"``.
        rename : mapping, optional
            ``{old: new}``, to rename classes in the labels, the audit and the costs. Classes that
            get the same name are merged. New costs must use the new names.
        encoding, separator, decimal : str, optional
            Needed only for a text file in which they cannot be detected.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.set_costs({("fraud", "ok"): 9, ("ok", "fraud"): 1})
        >>> pool.status()["costs"][0]
        {'truth': 'fraud', 'predicted': 'ok', 'cost': 9.0}
        >>> pool.set_costs(rename={"ok": "honest"})
        >>> list(pool.status()["classes"])
        ['fraud', 'honest']
        """
        read = None
        if not rename or any(value is not None for value in (costs, positive, negative, tau)):
            dialect = encoding, separator, decimal
            read = cost_setting.cost_reader(
                costs, positive, negative, tau, dialect, lambda: self._pool
            )
        cost_setting.set_costs(self._state, lambda: self._pool, read, rename or {})

    def hint(
        self,
        label: Hashable = None,
        *,
        text: str | None = None,
        rows: "Source | Sequence[Source] | None" = None,
        clear: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        date: str | Iterable[str] = (),
        encoder: PathLike | None = None,
    ) -> None:
        """Say what a class looks like. That guides the asks and the model until labels overrule it.

        Give one of `text`, `rows` and `clear`. A new hint joins the earlier ones.

        Parameters
        ----------
        label : str or number
            The class. With `clear`, leave it out to mean all classes.
        text : str, optional
            A few words that describe the class's rows. The pool needs a column of text.
        rows : path, data frame or array, optional
            Examples of the class from outside the pool, with the pool's feature columns.
        clear : bool, default False
            Remove the class's hints.
        encoding, separator, decimal, date, encoder : optional
            As for `predict`.

        Examples
        --------
        >>> pool = dask_al.ingest(pd.DataFrame({"amount": range(20)}), "pool.zarr")
        >>> pool.hint("fraud", rows=pd.DataFrame({"amount": [25, 30]}))
        >>> pool.ask(1).ids
        ['19']
        """
        from dask_al.features.roles import Roles
        from dask_al.labelling.hints import change_hints
        from dask_al.tables.table import Dialect

        dialect, roles = Dialect(encoding, separator, decimal), Roles.for_new_rows(date, encoder)
        change_hints(self._state, label, text, rows, clear, dialect, roles)

    def set_budget(self, amount: float | None) -> None:
        """Limit the total price of the labelled, pending and audit rows.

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
        self._state.commit(lambda: [] if self._state.budget == amount else [SetBudget(amount)])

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
            return [] if new == self._state.settings else [SetSettings(new)]

        self._state.commit(changes)

    def ask(
        self,
        n: int = 1,
        *,
        dry_run: bool = False,
        where: str | None = None,
        show: str | Iterable[str] = (),
        recheck: bool = False,
        overlap: float = 0.0,
        **settings: object,
    ) -> Sheet:
        """Choose the rows to label next, and mark them as pending.

        A pending row is not handed out again unless it is released.

        Parameters
        ----------
        n : int, default 1
            How many rows to choose, up to 10,000.
        dry_run : bool, default False
            Choose the rows without marking them as pending.
        where : str, optional
            A condition that the rows must meet, such as ``"city == 'Oslo' and age >= 18"``. It is
            parsed, and never run as code.
        show : str or iterable of str, optional
            Feature columns to put on this sheet.
        recheck : bool, default False
            Give rows that have a label already, without showing it: those whose votes tie, those
            that the model doubts most, and some at random. Answer them through `label`.
        overlap : float, default 0
            The share of the rows, drawn at random, that a second labeller gets too. They are on
            the sheet's attribute `second`, and count against the budget twice.
        **settings
            Any of the settings, such as `strategy`, `model` or `seed`. They override the stored
            settings for this call. ``find=CLASS`` asks for the rows that most likely have that
            class, and puts each row's ``probability`` on the sheet.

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
        from dask_al.labelling.asking import Asking, ask
        from dask_al.labelling.rechecking import ask_again

        asking = Asking(n, where, as_texts(show), settings, overlap)
        return (ask_again if recheck else ask)(
            self._state, partial(self._pool_for, settings), asking, dry_run
        )

    def label(
        self,
        answers: "Mapping[Any, Hashable] | pd.Series | pd.DataFrame | PathLike",
        *,
        correct: bool = False,
        ignore_conflicts: bool = False,
        labeller: str | None = None,
        comment: str | None = None,
        machine: bool = False,
        audit: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
    ) -> int:
        """Store labels. If any answer is refused, none is stored.

        Answers of different named labellers are votes. The majority of the people decides, or else
        that of the machines. A row whose votes tie trains nothing.

        Parameters
        ----------
        answers : mapping, pandas.Series, pandas.DataFrame or path
            ``{id: class}``, a series of classes indexed by id, or a table with the columns ``id``
            and ``label``, such as a filled-in sheet or an export of Label Studio. Blank labels are
            ignored, and ``?`` or ``skip`` skips the row. A table may also have the columns
            ``labeller`` and ``comment``.
        correct : bool, default False
            Settle the rows with these answers, whatever is stored. A machine only changes its vote.
        ignore_conflicts : bool, default False
            Leave out the rows on which answers conflict, and store the others.
        labeller, comment : str, optional
            Who gave the answers, and a comment, for those that name none themselves.
        machine : bool, default False
            The labellers are programs. The pool remembers that of their names.
        audit : bool, default False
            Allow a machine to answer the audit's rows.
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
        from dask_al.labelling.annotating import Storing, store_answers
        from dask_al.labelling.answers import read_for
        from dask_al.tables.table import Dialect

        with self._state.reading() as state:
            rows, given = read_for(state, answers, Dialect(encoding, separator), labeller, comment)
        return store_answers(state, rows, given, Storing(correct, ignore_conflicts, machine, audit))

    def autolabel(
        self,
        function: "Callable[[pd.DataFrame], Any] | str | CommandIn",
        n: int | None = None,
        *,
        until: int | None = None,
        batch: int = 50,
        labeller: str = MACHINE,
        where: str | None = None,
        audit: bool = False,
        timeout: float = 600.0,
        retries: int = 2,
        concurrency: int = 1,
        patience: int | None = None,
        **settings: object,
    ) -> dict[str, Any]:
        """Ask and label in turns, with a program as the labeller. Each answer is stored at once.

        Give one of `n`, `until` and `audit`. A row without a usable answer is skipped. Every row of
        every call counts against the budget. It raises an `InputError` if most rows fail, or if
        the answer stays the same for too long.

        Parameters
        ----------
        function : callable or str
            It gets a data frame with ``id`` and the table's own columns. It returns a label for
            each row in turn, or ``{id: label}``. If it yields ``(id, label)``, each is stored at
            once. A string is a command, as for ``dask-al autolabel --command``.
        n : int, optional
            How many more labels to get.
        until : int, optional
            Stop once this labeller has so many labels in all. A second run then resumes the first.
        batch : int, default 50
            How many rows to choose at a time, and to give to one call.
        labeller : str, default "machine"
            The name under which its answers are stored, as those of a machine.
        where : str, optional
            A condition as for `ask`.
        audit : bool, default False
            Answer the audit's rows instead. `evaluate` then measures agreement with this machine.
        timeout : float, default 600
            The seconds that a call may take. A command is then killed, and a function ignored.
        retries : int, default 2
            How often to send an unanswered row again, after 1, 4, 16 seconds and so on.
        concurrency : int, default 1
            How many calls may run at once, each in a thread.
        patience : int, optional
            Stop after so many equal answers in a row. The default is 10 times the ratio of the
            dearest error to the cheapest, but from 200 to 2,000.
        **settings
            Any of the settings, such as `find` or `strategy`, as for `ask`.

        Returns
        -------
        dict
            The numbers of new ``labels``, of ``failed`` rows and of ``calls``, what was ``spent``,
            and why it ``stopped``: ``"count"``, ``"budget"``, or ``"rows"`` if none is left.

        Examples
        --------
        >>> pool = dask_al.ingest(pd.DataFrame({"amount": range(100)}), "pool.zarr")
        >>> pool.autolabel(lambda rows: np.where(rows.amount > 80, "fraud", "ok"), 20, batch=10)
        {'labels': 20, 'failed': 0, 'calls': 2, 'spent': 20, 'stopped': 'count'}
        """
        from dask_al.autolabelling.loop import Options, autolabel

        limits = timeout, retries, concurrency, patience
        options = Options(n, until, batch, as_text(labeller), where, audit, *limits, settings)
        return autolabel(self._state, partial(self._pool_for, settings), function, options)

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
        from dask_al.labelling.annotating import store_status

        return store_status(self._state, self._rows_with(ids), "skipped", correct=False)

    def release(
        self,
        ids: Iterable[Hashable] = (),
        *,
        pending: bool = False,
        skipped: bool = False,
        correct: bool = False,
    ) -> int:
        """Make pending or skipped rows unlabelled again, so that `ask` can choose them.

        A row of the audit stays in it, and waits for an answer again. A row that is out for a
        second look counts as pending, and keeps its label.

        Parameters
        ----------
        ids : iterable, optional
            The ids of the rows.
        pending, skipped : bool, default False
            Release every pending row, or every skipped row.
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
        from dask_al.labelling.annotating import store_status

        rows, state = self._rows_with(ids), self._state
        if pending:
            rows += [(row, a.id) for row, a in state.annotations.items() if a.status == "pending"]
            rows += [(row, state.taken[row].id) for row in state.second_looks if not correct]
        if skipped:
            rows += [(row, a.id) for row, a in state.taken.items() if a.status == "skipped"]
        return store_status(state, rows, "unlabelled", correct)

    def take_over(self, old: "Project | PathLike") -> int:
        """Copy the labels, audit, costs, budget and settings of a pool with the same rows.

        Use it after making a pool again with other columns. Rows are matched by their ids. Without
        ids they are matched by position, and the columns that both pools have must agree.

        Parameters
        ----------
        old : Project or path
            The other pool, which stays as it is.

        Returns
        -------
        int
            The number of labels and audit answers that were copied.

        Examples
        --------
        >>> table = pd.DataFrame({"claim": ["a", "b"], "amount": [9, 80], "age": [30, 41]})
        >>> old = dask_al.ingest(table, "old.zarr", id="claim", ignore="age")
        >>> old.label({"a": "ok", "b": "fraud"})
        2
        >>> dask_al.ingest(table, "new.zarr", id="claim").take_over(old)
        2
        """
        from dask_al.ingestion.take_over import take_over

        other = old if isinstance(old, Project) else open_pool(old)
        return take_over(self._state, other._state)

    def audit(
        self,
        n: int = 200,
        *,
        unanswered: bool = False,
        show: str | Iterable[str] = (),
        **settings: object,
    ) -> Sheet:
        """Draw rows by a random design, for `evaluate`. Their labels train nothing.

        Answer the sheet through `label`. A further call tops the audit up.

        Parameters
        ----------
        n : int, default 200
            How many rows to draw, up to 10,000. They count against the budget.
        unanswered : bool, default False
            Draw nothing, and give the audit's rows that still lack an answer.
        show : str or iterable of str, optional
            Feature columns to put on this sheet.
        **settings
            `seed` decides the first draw, and top-ups continue it. `model` and its settings say
            which model the draw should suit. The audit is valid for any model.

        Returns
        -------
        Sheet
            The rows in a random order, without scores or predictions.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> len(pool.audit(5, seed=0)), pool.status()["audit"]["unanswered"]
        (5, 5)
        """
        from dask_al.auditing import audits

        if unanswered:
            with self._state.reading() as state:
                return audits.unanswered(state, self._pool, as_texts(show))
        return audits.draw(
            self._state, partial(self._pool_for, settings), n, as_texts(show), settings
        )

    def evaluate(self, *, where: str | None = None, **settings: object) -> dict[str, Any]:
        """Estimate from the audit how good `predict` is on the rows that train nothing.

        Parameters
        ----------
        where : str, optional
            A condition as for `ask`, such as ``"month == 7"``. The figures are then for those rows.
        **settings
            Any of the settings, such as `model`, as for `predict`.

        Returns
        -------
        dict
            ``cost`` is the mean cost of a row, as a dictionary of the ``estimate`` and the ends
            ``low`` and ``high`` of its 95 % interval. ``total_cost``, the ``cost`` of the best
            ``constant`` prediction and the ``saving`` over it have the same form. If costs come
            from columns, that is the best rule that sees only a row's costs. The same goes for the
            ``share``, ``precision`` and ``recall`` of each of the ``classes``, with None for what
            is undefined. ``labels_to_halve`` is how many more answers would halve the interval.
            For each class, ``found`` has the ``count`` of the rows with its label, in the audit
            too, and their ``recall``: the share that they are of all its rows in the pool.
            ``labellers`` says whose answers the figures rest on.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 200).reshape(-1, 1), "pool.zarr")
        >>> pool.label({0: "ok", 199: "fraud"})
        2
        >>> pool.label({row: "fraud" if int(row) >= 150 else "ok" for row in pool.audit(60).ids})
        60
        >>> cost = pool.evaluate()["cost"]
        >>> cost["low"] < 0.25 < cost["high"]
        True
        """
        from dask_al.auditing.evaluating import evaluate

        with self._state.reading() as state:
            return evaluate(state, self._pool_for(settings), settings, where)

    def train_on_audit(self) -> int:
        """End the audit, and hand its answers over to training. They then evaluate nothing.

        Returns
        -------
        int
            The number of answers that became labels. Unanswered rows become pending.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.label(dict.fromkeys(pool.audit(5).ids, "ok"))
        5
        >>> pool.train_on_audit(), pool.status()["labelled"]
        (5, 5)
        """
        from dask_al.auditing.audits import hand_over

        return hand_over(self._state)

    def fit(self, **settings: object) -> "FittedClassifier":
        """Fit the model to the labels, and return it as a classifier that needs no pool.

        Parameters
        ----------
        **settings
            Any of the settings, such as `model`, as for `predict`.

        Returns
        -------
        FittedClassifier
            It predicts raw rows exactly as `predict` does, and `save` writes it to a file.

        Examples
        --------
        >>> pool = dask_al.ingest(pd.DataFrame({"amount": range(20)}), "pool.zarr")
        >>> pool.label({0: "ok", 19: "fraud"})
        2
        >>> pool.fit()
        <dask_al.FittedClassifier: gaussian-process on 2 labels of 'fraud', 'ok'>
        """
        from dask_al.inference.classifier import FittedClassifier
        from dask_al.inference.fitting import fitted, with_commonest

        with self._state.reading() as state:
            pool = self._pool_for(settings)
            return FittedClassifier(with_commonest(fitted(state, pool, settings), pool))

    @overload
    def score(
        self, out: None = None, *, force: bool = ..., **settings: object
    ) -> "pd.DataFrame": ...
    @overload
    def score(self, out: PathOrFile, *, force: bool = ..., **settings: object) -> None: ...
    def score(
        self, out: PathOrFile | None = None, *, force: bool = False, **settings: object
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
        from dask_al.labelling.scores import scores

        output = self._output(out, force)
        frame: pd.DataFrame | None = output.write(
            scores(self._state, partial(self._pool_for, settings), settings, output)
        )
        return frame

    @overload
    def predict(
        self, source: "Source | Sequence[Source] | None" = None, out: None = None, **options: Any
    ) -> "pd.DataFrame": ...
    @overload
    def predict(
        self, source: "Source | Sequence[Source] | None", out: PathOrFile, **options: Any
    ) -> None: ...
    @overload
    def predict(self, *, out: PathOrFile, **options: Any) -> None: ...
    def predict(
        self,
        source: "Source | Sequence[Source] | None" = None,
        out: PathOrFile | None = None,
        *,
        top: int | None = None,
        show: str | Iterable[str] = (),
        encoding: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        date: str | Iterable[str] = (),
        encoder: PathLike | None = None,
        labels: bool = False,
        integers: bool = False,
        force: bool = False,
        **settings: object,
    ) -> "pd.DataFrame | None":
        """Fit the model to the labels, and predict the class with the lowest expected cost.

        A labelled row of the pool gets its label. A few models, such as ``"svm"``, decide by a
        rule of their own.

        Parameters
        ----------
        source : path, data frame or array, optional
            New rows with the pool's feature columns, in any form that `ingest` takes. By default,
            the pool's rows are predicted.
        out : path or binary file, optional
            Where to write the table. A path or an ``s3://`` URL must end in ``.csv``, ``.tsv``,
            ``.parquet`` or ``.xlsx``, or in ``/`` for a folder of Parquet files that the workers
            write. An open file receives CSV.
        top : int, optional
            Give only so many rows, without labelled ones: those where acting saves most, best
            first. The column ``saving`` is what a row's best other class is expected to save over
            the commonest class.
        show : str or iterable of str, optional
            Columns to add to those rows.
        encoding, separator, decimal : str, optional
            Needed only for a text file in which they cannot be detected.
        date : str or iterable of str, optional
            ``"COLUMN=FORMAT"`` for each column whose date format differs from the pool's.
        encoder : str or path, optional
            Where the pool's sentence model is now, if its folder has moved.
        labels : bool, default False
            Add a column ``label`` before the prediction, which is filled for the pool's rows that
            have a label or an audit answer.
        integers : bool, default False
            Give the classes as integers and not as text. All of them must be integers.
        force : bool, default False
            Replace `out` even if it is not an earlier output of dask-al.
        **settings
            Any of the settings, such as `strategy`, `model` or `seed`. They override the stored
            settings for this call.

        Returns
        -------
        pandas.DataFrame or None
            The columns ``id``, ``prediction`` and ``expected_cost``, and a probability
            ``p_CLASS`` for each class. None if the table was written to `out`. The expected cost
            and the probabilities are the model's own belief; `evaluate` measures the real cost.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.label({0: "ok", 19: "fraud"})
        2
        >>> pool.predict(np.array([[0.1], [0.9]]))["prediction"].tolist()
        ['ok', 'fraud']
        >>> pool.predict(out="predictions.csv")
        """
        from dask_al.engine.executor import executor_for
        from dask_al.features.roles import Roles
        from dask_al.inference.fitting import fitted, with_commonest
        from dask_al.inference.pool_predictions import predictions
        from dask_al.inference.requests import Request
        from dask_al.sheets.export import require_other_file
        from dask_al.tables.source import Sources
        from dask_al.tables.table import Dialect

        require_other_file(source, out, force)
        output, dialect = self._output(out, force), Dialect(encoding, separator, decimal)
        pool, request = (
            partial(self._pool_for, settings),
            Request(top, as_texts(show), labels, integers),
        )
        if source is None:
            pieces = predictions(self._state, pool, settings, output, request)
        elif labels:
            raise InputError("Only the pool's own rows have labels. Leave out --labels.")
        else:
            sources, roles = Sources(source, dialect), Roles.for_new_rows(date, encoder)
            with self._state.reading() as state:
                model = fitted(state, pool(), settings).with_roles(roles)
                model = model if top is None else with_commonest(model, pool())
            executor = executor_for(sources, model.schema.is_slow)
            pieces = request.of_new_rows(model, sources, executor, output)
        frame: pd.DataFrame | None = output.write(pieces)
        return frame

    @overload
    def export(
        self,
        out: None = None,
        *,
        history: bool = ...,
        votes: bool = ...,
        audit: bool = ...,
        force: bool = ...,
    ) -> "pd.DataFrame": ...
    @overload
    def export(
        self,
        out: PathOrFile,
        *,
        history: bool = ...,
        votes: bool = ...,
        audit: bool = ...,
        force: bool = ...,
    ) -> None: ...
    def export(
        self,
        out: PathOrFile | None = None,
        *,
        history: bool = False,
        votes: bool = False,
        audit: bool = False,
        force: bool = False,
    ) -> "pd.DataFrame | None":
        """Return or write the stored labels.

        Parameters
        ----------
        out : path or binary file, optional
            Where to write the table. A path or an ``s3://`` URL must end in ``.csv``, ``.tsv``,
            ``.parquet`` or ``.xlsx``. An open file receives CSV.
        history : bool, default False
            List every change that each row has had, with an extra column ``status``.
        votes : bool, default False
            List each labeller's answer, as ``id``, ``label``, ``labeller`` and ``rank``.
        audit : bool, default False
            Give the audit's answers instead of the labels that train the model.
        force : bool, default False
            Replace `out` even if it is not an earlier output of dask-al.

        Returns
        -------
        pandas.DataFrame or None
            The columns ``id``, ``label`` and ``time``, or None if the table was written to `out`.
            ``labeller`` and ``comment`` follow if any label has one.

        Examples
        --------
        >>> pool = dask_al.ingest(np.linspace(0, 1, 20).reshape(-1, 1), "pool.zarr")
        >>> pool.label({0: "ok", 19: "fraud"})
        2
        >>> pool.export()[["id", "label"]].to_numpy().tolist()
        [['0', 'ok'], ['19', 'fraud']]
        """
        from dask_al.labelling.exports import label_columns, vote_columns

        if history and votes:
            raise InputError("Give either --history or --votes.")
        if (output := self._output(out, force)).is_written_by_tasks:
            raise InputError("Labels go into one file. Name it, as in labels.csv.")
        with self._state.reading() as state:
            columns = vote_columns(state, audit) if votes else label_columns(state, history, audit)
        output.require_room_for(len(columns["id"]))
        frame: pd.DataFrame | None = output.write([output.prepare(0, columns)])
        return frame

    def _output(self, out: PathOrFile | None, force: bool) -> "Output":
        from dask_al.labelling.exports import earlier_tables
        from dask_al.sheets.export import open_output

        return open_output(out, earlier_tables(self._state.refreshed()), force)

    def _rows_with(self, ids: Iterable[Hashable]) -> list[tuple[int, str]]:
        with self._state.reading() as state:
            return matching.resolve(state, as_texts(ids), None)

    @property
    def _pool(self) -> "StoredPool":
        from dask_al.engine.stored_pool import StoredPool

        if self._rows is None or self._rows.data_version != self._state.data_version:
            self._rows = StoredPool(self._state)
        return self._rows

    def _pool_for(self, settings: Mapping[str, Any]) -> "StoredPool":
        from dask_al.query.learner import Learner

        if not is_sklearn_model(settings.get("model")):  # a pool stores no such model
            return self._pool
        return self._pool.for_learner(Learner.of(Settings.of(settings, self._state.settings)))

    def _trend(self, counts: list[int]) -> list[dict[str, Any]]:
        from dask_al.labelling.stability import shuffled_rows, trend

        return trend(self._state, self._pool, shuffled_rows(self._state), counts)
