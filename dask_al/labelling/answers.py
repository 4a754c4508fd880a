"""Reads the answers that people send back: in a file, a data frame or a mapping."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from dask_al.columns.cells.labels import LabelReader
from dask_al.columns.schema import Schema
from dask_al.core.annotations import Answer, require_room_for
from dask_al.core.classes import as_text
from dask_al.core.errors import InputError
from dask_al.core.executor import IN_TURN
from dask_al.core.progress import notes
from dask_al.labelling.matching import is_mapping, require_pool_ids, rows_of_answers
from dask_al.labelling.sheets import cells_of
from dask_al.sheets import label_studio
from dask_al.sheets.formulas import unescaped
from dask_al.sheets.label_tools import ID_KEY, LABELLER_COLUMNS, ToolTable, is_from_a_tool
from dask_al.sheets.refs import Reference
from dask_al.sheets.sheet import unused_name
from dask_al.store.state import State
from dask_al.tables.folders import SourceFile
from dask_al.tables.opening import find_sources, open_file
from dask_al.tables.table import MOST_PARTITION_BYTES, Dialect, FileOptions, Table

_EXPECTED = ("id", "label")


def read_for(
    state: State, source: Any, dialect: Dialect, labeller: object, comment: object
) -> tuple[list[tuple[int, str]], list[Answer]]:
    """The filled-in answers, and before them each one's row with its stored id."""
    answers = _read_answers(source, dialect, state)
    if not answers:
        notes.warning("No label is filled in, so nothing was stored.")
    rows = rows_of_answers(state, answers, is_from_sheet=not is_mapping(source))
    require_pool_ids(state, source, rows, answers)
    return rows, _signed(_without_table_values(state, rows, answers), labeller, comment)


def _read_answers(source: Any, dialect: Dialect, state: State) -> list[Answer]:
    """The answers whose label is filled in."""
    if isinstance(source, list | tuple):
        raise InputError("Give answers as {id: class}, or as a file or frame with id and label.")
    if not is_mapping(source):
        answers = []
        for table in _tables(source, dialect, state.schema):
            answers += _in_table(table, state.schema, LabelReader(state.classes))
            require_room_for(len(answers))
        return answers
    filled = [(as_text(i), as_text(label)) for i, label in source.items() if as_text(label)]
    place = "Answer {} (counting from 0)".format
    return [Answer(*pair, partial(place, index)) for index, pair in enumerate(filled)]


def _signed(answers: list[Answer], labeller: object, comment: object) -> list[Answer]:
    """The answers, with this labeller and comment where they have none of their own."""
    name, remark = as_text(labeller), as_text(comment)
    return [a._replace(labeller=a.labeller or name, comment=a.comment or remark) for a in answers]


def _without_table_values(
    state: State, rows: list[tuple[int, str]], answers: list[Answer]
) -> list[Answer]:
    """Drops a labeller or a comment that is only the row's own value in a column of that name."""
    answers = list(answers)
    for field, names in (("labeller", LABELLER_COLUMNS), ("comment", ("comment",))):
        filled = [index for index, answer in enumerate(answers) if getattr(answer, field)]
        for column in state.schema.source_columns:
            if filled and column.casefold() in names:
                own = cells_of(state, column, [rows[index][0] for index in filled])
                for index, value in zip(filled, own, strict=False):
                    if getattr(answers[index], field) == value:
                        answers[index] = answers[index]._replace(**{field: ""})  # type: ignore[arg-type]
    return answers


def _tables(source: Any, dialect: Dialect, schema: Schema) -> Iterator[Table]:
    """Each file and worksheet is read by itself, since people's sheets differ in their columns."""
    (found,) = find_sources([source], any_format=True)
    for table in [found] if isinstance(found, Table) else _opened(found, dialect):
        if is_from_a_tool(table, schema.source_columns):
            yield ToolTable(table)
        elif table.is_sparse:  # JSON Lines, in which a label may be a list
            yield from table.partitions(IN_TURN, MOST_PARTITION_BYTES, "label")
        else:
            yield table


def _opened(files: list[SourceFile], dialect: Dialect) -> Iterator[Table]:
    for source in files:
        if label_studio.is_export(source.file, dialect.encoding):
            yield label_studio.ExportTable(source.file, dialect.encoding)
        else:
            yield from open_file(source, FileOptions(dialect, _EXPECTED, allows_several=True))


def _remark_column(table: Table, schema: Schema, *names: str) -> str | None:
    """The column with one of these names. One that dask-al itself named goes first."""
    own = [unused_name(name, schema.source_columns) for name in names]
    # The pool's own table, with labels added, has columns that no sheet shows.
    unshown = [
        name for name in [*schema.slices, *schema.ignored, *schema.empty] if name not in schema.kept
    ]
    is_source = not table.find("ref") and len(unshown) > 1 and all(map(table.find, unshown))
    return next(filter(None, map(table.find, own if is_source else [*own, *names])), None)


def _in_table(table: Table, schema: Schema, reader: LabelReader) -> list[Answer]:
    row_id = table.find(ID_KEY) or table.require("id")
    label = table.require("label")
    remarks = [_remark_column(table, schema, *names) for names in (LABELLER_COLUMNS, ["comment"])]
    references = [name for name in table.columns if name.casefold().rstrip("_") == "ref"]
    # In a history from `export`, a later line about a row replaces the earlier ones.
    is_history = table.columns[:4] == ["id", "label", "time", "status"]
    _require_no_ranks(table)
    answers = list[Answer]()
    for batch in table.batches([row_id, label, *filter(None, remarks), *references]):
        labels = reader.read(batch, label, batch.text(label)).to_pylist()
        others = (
            batch.text(name).to_pylist() if name else [""] * len(batch)
            for name in (row_id, *remarks, *references)
        )
        for index, cells in enumerate(zip(labels, *others, strict=True)):
            answer, own_id, labeller, comment, *codes = cells
            if answer or is_history:
                reference = next((c for c in reversed(codes) if Reference.parse(c)), "")
                remark = unescaped(labeller), unescaped(comment)
                place = batch.lazy_place(index)
                answers.append(Answer(own_id, unescaped(answer), place, reference, *remark, True))
        require_room_for(len(answers))
    if is_history:
        answers = [answer for answer in {a.id: a for a in answers}.values() if answer.label]
    return answers


def _require_no_ranks(table: Table) -> None:
    """A table from `export --votes` must not turn machines and corrections into people's votes."""
    if len(table.columns) != 4 or table.columns[::3] != ["id", "rank"]:
        return
    for batch in table.batches(["rank"]):
        if {"machine", "correction"} & set(batch.text("rank").to_pylist()):
            raise InputError(
                "This is a list of votes, whose ranks would be lost. To move them to a new pool, "
                "give `dask-al label` the old pool in the place of a file."
            )
