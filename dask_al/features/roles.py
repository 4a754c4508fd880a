"""Which column of a table is the id, the label, kept text or a feature."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from dask_al.columns.base import Column
from dask_al.columns.categories import Category, HashedCategory
from dask_al.columns.numeric import Date, Number
from dask_al.columns.schema import Schema
from dask_al.columns.text.column import HASHING, Text, located
from dask_al.columns.text.sentence_models import DEFAULT_ENCODER
from dask_al.core.classes import as_texts
from dask_al.core.errors import InputError, listed
from dask_al.core.executor import Executor
from dask_al.core.moments import require_width
from dask_al.core.progress import notes
from dask_al.features.detection import infer_columns
from dask_al.features.fitting import most_padded_rows
from dask_al.features.problems import Problems
from dask_al.sheets.sheet import SHEET_COLUMNS
from dask_al.storage.folder import PathLike
from dask_al.tables.source import Partitions


@dataclass(frozen=True)
class Roles:
    """The columns that the user named for each role. A date may be `NAME=FORMAT`."""

    id: str | None = None
    label: str | None = None
    price: str | None = None
    keep: Sequence[str] = ()
    ignore: Sequence[str] = ()
    category: Sequence[str] = ()
    number: Sequence[str] = ()
    date: Sequence[str] = ()
    text: Sequence[str] = ()
    encoder: str | None = field(default=None, kw_only=True)
    show: Sequence[str] = field(default=(), kw_only=True)  # features that are kept as text too
    earlier: Sequence[Text] = field(default=(), kw_only=True)  # those of a pool that is rebuilt

    @classmethod
    def for_new_rows(cls, date: str | Iterable[str], encoder: PathLike | None) -> "Roles":
        return cls(date=as_texts(date), encoder=located(encoder) if encoder else None)

    @property
    def needs_model(self) -> bool:
        return bool(self.text) and self.encoder != HASHING

    @property
    def date_formats(self) -> dict[str, str | None]:
        parts = (re.fullmatch(r"(?s)(.*?)(?:=([^=]*%[^=]*))?", given) for given in self.date)
        if excel_style := [given for given in self.date if re.search("(?i)=.*yy", given)]:
            raise InputError(
                f"Write the format in {excel_style[0]!r} as for strptime, such as %d/%m/%Y."
            )
        return {part[1]: part[2] for part in parts if part}


def draft_schema(
    partitions: Partitions, roles: Roles, scaling: str, executor: Executor, problems: Problems
) -> Schema:
    """A schema without scaling, levels or chunk size yet. Column names follow the first table."""
    table = partitions.parts[0]
    singles = (roles.id, roles.label, roles.price)
    id_column, label, price = (None if n is None else table.require(n) for n in singles)
    kept, ignored, categories, numbers, texts = (
        list(dict.fromkeys(table.require(name) for name in names))
        for names in (roles.keep, roles.ignore, roles.category, roles.number, roles.text)
    )
    formats = {table.require(name): given for name, given in roles.date_formats.items()}
    kept = _without(kept, texts)
    others = [name for name in (id_column, label, price) if name is not None] + kept + ignored
    named = [*categories, *numbers, *texts, *formats]
    if twice := [name for name, times in Counter(others + named).items() if times > 1]:
        raise InputError(f"The column {twice[0]!r} was given two roles. Choose one.")
    shown = _without(list(dict.fromkeys(map(table.require, roles.show))), [*kept, *texts])
    if unseen := [name for name in shown if name in (*ignored, label)]:
        raise InputError(f"The column {unseen[0]!r} is no feature. To only show it, use --keep.")
    shown = _without(shown, others)
    if clashing := [name for name in kept + shown if name.casefold() in SHEET_COLUMNS]:
        raise InputError(f"The sheet has its own column {clashing[0]!r}. Rename yours to keep it.")
    if roles.encoder and not texts:
        raise InputError("An --encoder needs a column of text. Name one with --text.")
    names = _without(table.columns, others)
    # Unnamed columns are left out here, and checked to be empty as they are read.
    names = _without(names, _without(table.unnamed, named))
    require_width(len(names))
    for name in names:
        if name.casefold() in ("id", "label"):
            notes.warning(f"The column {name!r} becomes a feature. Did you mean --{name.lower()}?")
    declared = categories + numbers + texts
    undeclared = [name for name in _without(names, declared) if not formats.get(name)]
    columns = infer_columns(partitions.parts, undeclared, executor, problems)
    draft_text = partial(
        Text.draft, encoder=roles.encoder or DEFAULT_ENCODER, earlier=roles.earlier
    )
    columns |= zip(texts, executor.map("Loading the encoder", draft_text, texts), strict=True)
    columns |= {name: Category(name, [], declared=True) for name in categories}
    columns |= {name: Number(name) for name in numbers}
    for name, given in formats.items():
        if given or not isinstance(columns[name], Date):
            columns[name] = Date(name, date_format=given)
    # Whoever labels a row must see its text.
    kept += shown + [name for name in texts if name.casefold() not in SHEET_COLUMNS]
    require_width(sum(max(len(columns[name].features), 1) for name in names))
    schema = Schema([columns[n] for n in names], scaling, id_column, label, kept, ignored, 0, price)
    has_index = any(first.has_own_index for first in partitions.firsts)
    is_array = all(first.is_array for first in partitions.firsts)
    return replace(
        schema, lost_index=has_index and id_column is None, table="array" if is_array else "stored"
    )


def _without(names: list[str], others: list[str]) -> list[str]:
    unwanted = set(others)
    return [name for name in names if name not in unwanted]


def schema_for_append(
    stored: Schema, roles: Roles, scaling: str | None, chunk_rows: int | None
) -> Schema:
    """The schema for appended rows. Only labels, ignored columns and date formats may change."""

    def loosely(names: Sequence[str | None]) -> set[str]:
        return {name.casefold() for name in names if name is not None}

    def named(*kinds: type[Column]) -> set[str]:
        return loosely([column.name for column in stored.columns if isinstance(column, kinds)])

    formats = roles.date_formats
    # The first ingest may have made its chunks smaller than was asked for.
    cut_down = most_padded_rows(len(stored.features)) <= stored.chunk_rows < (chunk_rows or 0)
    agreements = {
        "--price": loosely([roles.price]) <= loosely([stored.price_column]),
        "--number": loosely(roles.number) <= named(Number),
        "--date": loosely(list(formats)) <= named(Date),
        "--text": loosely(roles.text) <= named(Text),
        "--encoder": not roles.encoder or bool(named(Text)),
        "--id": loosely([roles.id]) <= loosely([stored.id_column]),
        "--keep": loosely(roles.keep) <= loosely(stored.kept),
        "--show": loosely(roles.show) <= loosely(stored.kept),
        "--category": loosely(roles.category) <= named(Category, HashedCategory),
        "--ignore": loosely(roles.ignore).isdisjoint(loosely(list(stored.slices))),
        "--scale": scaling in (None, stored.scaling),
        "--chunk-rows": chunk_rows in (None, stored.chunk_rows) or cut_down,
    }
    if changed := [option for option, agrees in agreements.items() if not agrees]:
        raise InputError(
            f"Appended rows are read like the pool's first rows, so {listed(changed)} cannot "
            "change. Leave it out, or make a new pool."
        )
    is_label_ignored = loosely([stored.label_column]) <= loosely(roles.ignore)
    label = roles.label or (None if is_label_ignored else stored.label_column)
    given = {name.casefold(): known for name, known in formats.items() if known}

    def adjusted(column: Column) -> Column:
        if isinstance(column, Date):
            return replace(
                column, date_format=given.get(column.name.casefold(), column.date_format)
            )
        return column.moved(roles.encoder) if isinstance(column, Text) and roles.encoder else column

    columns = list(map(adjusted, stored.columns))
    ignored = [*stored.ignored, *roles.ignore]
    return replace(stored, columns=columns, label_column=label, ignored=ignored)
