"""Reads the answers that people send back: in a file, a data frame or a mapping."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from dask_al.core.annotations import Answer, require_room_for
from dask_al.core.classes import as_text
from dask_al.core.errors import InputError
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


def read_answers(source: Any, dialect: Dialect, pool_columns: Collection[str]) -> list[Answer]:
    """The answers whose label is filled in. The `pool_columns` hold no labeller or comment."""
    if isinstance(source, list | tuple):
        raise InputError("Give answers as {id: class}, or as a file or frame with id and label.")
    if not is_mapping(source):
        answers = []
        for table in _tables(source, dialect):
            answers += _in_table(table, pool_columns)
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


def _in_table(table: Table, pool_columns: Collection[str]) -> list[Answer]:
    if isinstance(table, label_studio.ExportTable) or table.find(label_studio.ID_KEY):
        pool_columns = ()  # a task keeps them apart

    def optional(*names: str) -> str | None:
        return next(filter(None, (table.find(unused_name(n, pool_columns)) for n in names)), None)

    row_id = table.find(label_studio.ID_KEY) or table.require("id")
    label, remarks = table.require("label"), [optional(*_LABELLER_COLUMNS), optional("comment")]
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
                notes = unescaped(labeller), unescaped(comment)
                place = batch.lazy_place(index)
                answers.append(Answer(own_id, unescaped(answer), place, reference, *notes))
        require_room_for(len(answers))
    return answers
