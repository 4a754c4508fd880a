"""Reads the answers that people send back: in a file, a data frame or a mapping."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from dask_al.core.annotations import Answer, require_room_for
from dask_al.core.classes import as_text
from dask_al.core.errors import InputError
from dask_al.core.progress import notes
from dask_al.features.schema import Schema
from dask_al.labelling.references import row_in
from dask_al.tables import label_studio
from dask_al.tables.formulas import unescaped
from dask_al.tables.labels import LabelReader
from dask_al.tables.opening import find_source, open_file
from dask_al.tables.sheet import unused_name
from dask_al.tables.table import Dialect, Table

_LABELLER_COLUMNS = ("labeller", "labeler", "annotator")


def is_mapping(source: Any) -> bool:
    return hasattr(source, "items") and not hasattr(source, "columns")


def read_answers(source: Any, dialect: Dialect, schema: Schema) -> list[Answer]:
    """The answers whose label is filled in."""
    if isinstance(source, list | tuple):
        raise InputError("Give answers as {id: class}, or as a file or frame with id and label.")
    if not is_mapping(source):
        answers = []
        for table in _tables(source, dialect):
            answers += _in_table(table, schema)
            require_room_for(len(answers))
        return answers
    filled = [(as_text(i), as_text(label)) for i, label in source.items() if as_text(label)]
    place = "Answer {} (counting from 0)".format
    return [Answer(*pair, partial(place, index)) for index, pair in enumerate(filled)]


def signed(answers: list[Answer], labeller: object, comment: object) -> list[Answer]:
    """The answers, with this labeller and comment where they have none of their own."""
    name, remark = as_text(labeller), as_text(comment)
    return [a._replace(labeller=a.labeller or name, comment=a.comment or remark) for a in answers]


def _tables(source: Any, dialect: Dialect) -> Iterator[Table]:
    """Each file is read by itself, since people's sheets differ in their columns."""
    if isinstance(found := find_source(source), Table):
        yield found
        return
    for file, keys in found:
        if label_studio.is_export(file, dialect.encoding):
            yield label_studio.ExportTable(file, dialect.encoding)
        else:
            yield open_file(file, keys, dialect, expected=("id", "label"))


def _remark_column(table: Table, schema: Schema, *names: str) -> str | None:
    """The column with one of these names, unless it may be a column of the pool's table."""
    is_task = isinstance(table, label_studio.ExportTable) or table.find(label_studio.ID_KEY)
    taken = () if is_task else schema.source_columns  # a task keeps the row's columns apart
    for name in names:
        if found := table.find(unused_name(name, taken)):
            return found
    for name in names:
        # A kept column is on every sheet, so nobody will have added it.
        if (found := table.find(name)) and name not in map(str.casefold, schema.kept):
            notes.warning(
                f"The column {found!r} of {table.name} is not stored, because the pool's table has "
                f"a column of that name. If a labeller added it, rename it to "
                f"{unused_name(name, taken)!r} and send the answers again."
            )
    return None


def _in_table(table: Table, schema: Schema) -> list[Answer]:
    row_id = table.find(label_studio.ID_KEY) or table.require("id")
    label = table.require("label")
    remarks = [_remark_column(table, schema, *names) for names in (_LABELLER_COLUMNS, ["comment"])]
    references = [name for name in table.columns if name.casefold().rstrip("_") == "ref"]
    answers, reader = [], LabelReader()
    for batch in table.batches([row_id, label, *filter(None, remarks), *references]):
        labels = reader.read(batch, label, batch.text(label)).to_pylist()
        others = (
            batch.text(name).to_pylist() if name else [""] * len(batch)
            for name in (row_id, *remarks, *references)
        )
        for index, cells in enumerate(zip(labels, *others, strict=True)):
            answer, own_id, labeller, comment, *codes = cells
            if answer:
                reference = next((c for c in reversed(codes) if row_in(c) is not None), "")
                remark = unescaped(labeller), unescaped(comment)
                place = batch.lazy_place(index)
                answers.append(Answer(own_id, unescaped(answer), place, reference, *remark))
        require_room_for(len(answers))
    return answers
