"""Label Studio's formats: tasks and a labelling config to send, and its JSON exports to read."""

import json
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from dask_al.core.annotations import CANCELLED, SKIP_ANSWERS
from dask_al.core.classes import as_text
from dask_al.core.errors import InputError
from dask_al.storage.user_files import File
from dask_al.tables.cells import batches_of
from dask_al.tables.table import Batch, Table
from dask_al.tables.text_file import WHOLE, TextFile, suffix_of
from dask_al.tables.typed import reading

ID_KEY = "dask_al_id"  # since exports have Label Studio's own task number in `id`
_COLUMNS = ["id", "label", "ref", "labeller", "comment"]
_MOST_CHARACTERS = 2**30


def tasks(ids: list[str], references: list[str], shown: dict[str, list[str]]) -> bytes:
    """A task for each row. The labeller sees its id and the `shown` columns."""
    found = []
    for index, (row_id, reference) in enumerate(zip(ids, references, strict=True)):
        row = {"id": row_id} | {name: cells[index] for name, cells in shown.items()}
        found.append({"data": {ID_KEY: row_id, "ref": reference, "row": row}})
    return json.dumps(found, ensure_ascii=False, indent=1).encode()


def config(classes: list[str]) -> bytes:
    """A view with the row as a table, a choice of one class, and a comment."""
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Table", name="row", value="$row")
    choices = ElementTree.SubElement(
        view, "Choices", name="label", toName="row", choice="single", required="true"
    )
    for name in [*classes, *[answer for answer in SKIP_ANSWERS if answer not in classes][:1]]:
        # Label Studio takes $word for a variable. An export holds the alias, if there is one.
        choice = ElementTree.SubElement(choices, "Choice", value=name.replace("$", "＄"))
        if "$" in name:
            choice.set("alias", name)
    ElementTree.SubElement(
        view, "TextArea", name="comment", toName="row", placeholder="Comment", maxSubmissions="1"
    )
    ElementTree.indent(view)
    return f"{ElementTree.tostring(view, 'unicode')}\n".encode()


def is_export(file: File, encoding: str | None) -> bool:
    """Whether a file is one JSON list, as opposed to JSON Lines."""
    if suffix_of(file) != ".json":
        return False
    with reading(file, "JSON"), TextFile(file, encoding).open(WHOLE, None) as text:
        return text.read(4096).lstrip().startswith("[")


class ExportTable(Table):
    """An export as JSON or JSON-MIN, with a row for each annotation."""

    def __init__(self, file: File, encoding: str | None) -> None:
        super().__init__(str(file), _COLUMNS)
        with reading(file, "JSON"), TextFile(file, encoding).open(WHOLE, None, "strict") as text:
            if len(whole := text.read(_MOST_CHARACTERS)) == _MOST_CHARACTERS:
                raise InputError(f"{file} passes the limit of 1 GiB. Export it as CSV.")
            self._entries = json.loads(whole)

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        return batches_of(self, self.columns, self._rows())

    def place(self, record: int) -> str:
        return f"{self.name}, entry {record + 1}"

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        for record, entry in enumerate(self._entries):
            try:
                rows = list(_of_task(entry)) if "data" in entry else [_of_record(entry)]
            except InputError as error:
                raise InputError(f"{self.place(record)}: {error}") from None
            except (AttributeError, LookupError, TypeError):
                raise InputError(
                    f"{self.place(record)}: this is no task of Label Studio."
                ) from None
            yield from ((record, row) for row in rows)


def _of_task(task: dict[str, Any]) -> Iterator[list[str]]:
    data = task["data"]
    for annotation in task.get("annotations") or ():
        values = [result["value"] for result in annotation.get("result") or ()]
        choices = [choice for value in values for choice in value.get("choices", ())]
        comments = [text for value in values for text in value.get("text", ())]
        is_cancelled = annotation.get("was_cancelled") or annotation.get("skipped")
        yield [
            as_text(data.get(ID_KEY, data.get("id"))),
            CANCELLED if is_cancelled else _one_choice(choices),
            as_text(data.get("ref")),
            _person(annotation.get("completed_by")),
            " ".join(comments),
        ]


def _of_record(record: dict[str, Any]) -> list[str]:
    """A record of JSON-MIN, in which the task's number has replaced any `id`."""
    label, comment = record.get("label"), record.get("comment")
    row_id = record.get(ID_KEY, None if "annotation_id" in record else record["id"])
    if row_id is None and not record.get("ref"):
        raise InputError("this has only Label Studio's task number. Export the tasks as JSON.")
    return [
        as_text(row_id),
        _one_choice(label["choices"] if isinstance(label, dict) else [label]),
        as_text(record.get("ref")),
        _person(record.get("annotator")),
        " ".join(comment["text"]) if isinstance(comment, dict) else as_text(comment),
    ]


def _one_choice(choices: list[Any]) -> str:
    if len(choices) > 1 or any(isinstance(choice, list | dict) for choice in choices):
        raise InputError("this has several choices, but a row takes one label.")
    return as_text(choices[0]) if choices else ""


def _person(user: Any) -> str:
    """A user's address, or else their number."""
    return as_text(user.get("email") or user.get("id") if isinstance(user, dict) else user)
