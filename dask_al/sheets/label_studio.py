"""Label Studio's formats: tasks and a labelling config to send, and its JSON exports to read."""

import json
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from dask_al.core.annotations import CANCELLED, SKIP_ANSWERS
from dask_al.core.classes import as_text
from dask_al.core.errors import InputError, listed
from dask_al.sheets.label_tools import COLUMNS, ID_KEY, answer_in
from dask_al.storage.user_files import File
from dask_al.tables.cells import NumberedRows, RowTable
from dask_al.tables.json_lines import one_choice
from dask_al.tables.text_file import WHOLE, TextFile, suffix_of
from dask_al.tables.typed import reading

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


class ExportTable(RowTable):
    """A JSON list of tasks or of flat records, as in JSON-MIN, with a row for each answer."""

    row_name = "entry"

    def __init__(self, file: File, encoding: str | None) -> None:
        super().__init__(str(file), COLUMNS)
        with reading(file, "JSON"), TextFile(file, encoding).open(WHOLE, None, "strict") as text:
            if len(whole := text.read(_MOST_CHARACTERS)) == _MOST_CHARACTERS:
                raise InputError(f"{file} passes the limit of 1 GiB. Export it as CSV.")
            self._entries = json.loads(whole)

    def rows(self, columns: list[str]) -> NumberedRows:
        controls = set[str]()
        for record, entry in enumerate(self._entries, 1):
            try:
                is_task = isinstance(entry.get("data"), dict)
                rows = list(_of_task(entry, controls)) if is_task else [answer_in(_flat(entry))]
            except InputError as error:
                raise InputError(f"{self.place(record)}: {error}") from None
            except (AttributeError, LookupError, TypeError):
                raise InputError(
                    f"{self.place(record)}: this is no task of Label Studio."
                ) from None
            yield from ((record, [row[name] for name in columns]) for row in rows)
        if controls and "label" not in controls:
            raise InputError(
                f"{self.name} has answers to {listed(sorted(controls))}, but none to a control "
                "named 'label'. Give that name to the control that holds the classes."
            )


def _of_task(task: dict[str, Any], controls: set[str]) -> Iterator[dict[str, str]]:
    """A task's answers to the control `label`. Its controls of choices are added to `controls`."""
    data = task["data"]
    for annotation in task.get("annotations") or task.get("completions") or ():
        reviews = annotation.get("reviews")
        if reviews and reviews[-1].get("accepted") is False:
            continue
        choices, comments = list[str](), list[str]()
        for result in annotation.get("result") or ():
            name, value = result.get("from_name"), result.get("value", {})
            if "choices" in value:
                controls.add(name or "label")
                choices += value["choices"] if name in ("label", None) else []
            elif name == "label":
                raise InputError("its control 'label' is not one of Choices.")
            elif name in ("comment", None):
                comments += value.get("text", ())
        is_cancelled = annotation.get("was_cancelled") or annotation.get("skipped")
        yield {
            "id": as_text(data.get(ID_KEY, data.get("id"))),
            "label": CANCELLED if is_cancelled else one_choice(choices),
            "ref": as_text(data.get("ref")),
            "labeller": _person(annotation.get("completed_by")),
            "comment": " ".join(comments),
        }


def _flat(entry: dict[str, Any]) -> dict[str, Any]:
    record = {}
    for key, value in entry.items():
        if key == "annotator":
            record[key] = _person(value)
        elif isinstance(value, dict):
            record |= {f"{key.casefold()}.{name}": cell for name, cell in _flat(value).items()}
        else:
            record[key.casefold()] = value
    return record


def _person(user: Any) -> str:
    """A user's address, or else their number."""
    return as_text(user.get("email") or user.get("id") if isinstance(user, dict) else user)
