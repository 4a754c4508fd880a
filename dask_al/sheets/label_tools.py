"""The answers in other labelling tools' flat exports, where a field `label` may not be one.

A record is a line of such a file. Its keys are in lower case, with {"a": {"b": 1}} as `a.b`.
"""

import ast
import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from dask_al.core.annotations import CANCELLED, REJECTED
from dask_al.core.classes import as_text
from dask_al.core.errors import InputError
from dask_al.core.executor import IN_TURN
from dask_al.tables.cells import NumberedRows, RowTable
from dask_al.tables.json_lines import PRODIGY_KEYS, one_choice
from dask_al.tables.table import MOST_PARTITION_BYTES, Table

ID_KEY = "dask_al_id"  # since exports have the tool's own number in `id`
COLUMNS = ["id", "label", "ref", "labeller", "comment"]

ExportLine = Mapping[str, Any]

_VERDICTS = ("accept", "reject", "ignore")
_SAGEMAKER_CLASS = re.compile(r".+-metadata\.class-name")
_ARGILLA = re.compile(r"responses\..+|.+\.responses|annotation_agent")
LABELLER_COLUMNS = ("labeller", "labeler", "annotator")
_LABELLERS = (*LABELLER_COLUMNS, "_annotator_id", "asreview_user_name")


def is_from_a_tool(table: Table, own_columns: Collection[str]) -> bool:
    """Whether a table needs `answer_in`. `own_columns` are those of the pool's table."""
    keys = {name.casefold() for name in table.columns} - {name.casefold() for name in own_columns}
    if keys & {*PRODIGY_KEYS, "annotation_id", "asreview_label"}:
        return True
    # People add a column `answer` to sheets too, but not to JSON Lines.
    if "answer" in keys and (table.is_sparse or "accept" in keys):
        return True
    return any(_SAGEMAKER_CLASS.fullmatch(key) or _ARGILLA.fullmatch(key) for key in keys)


class ToolTable(RowTable):
    """A tool's export as a table of answers."""

    def __init__(self, table: Table) -> None:
        super().__init__(table.name, COLUMNS)
        self._table = table

    def place(self, record: int) -> str:
        return self._table.place(record)

    def rows(self, columns: list[str]) -> NumberedRows:
        names = self._table.columns
        # JSON Lines give the one accepted option as it is, and other files its list as text.
        parts = self._table.partitions(IN_TURN, MOST_PARTITION_BYTES, "accept")
        for batch in (batch for part in parts for batch in part.batches(names)):
            cells = {name.casefold(): batch.text(name).to_pylist() for name in names}
            if "accept" in cells and not self._table.is_sparse:
                cells["accept"] = list(map(_as_list, cells["accept"]))
            for index, number in enumerate(batch.records):
                try:
                    answer = answer_in({key: texts[index] for key, texts in cells.items()})
                except InputError as error:
                    raise batch.error(index, str(error)) from None
                yield number, [answer[name] for name in columns]


def answer_in(record: ExportLine) -> dict[str, str]:
    """A record's text in each of the `COLUMNS`."""
    if any(map(_ARGILLA.fullmatch, record)):
        raise InputError(
            "this looks like an export of Argilla, which keeps suggestions and discarded drafts "
            "beside the answers. Save the submitted responses as a table with id and label."
        )
    # Label Studio puts its task number in `id`. Prodigy's users often keep theirs in `meta`.
    ids = [ID_KEY] if "annotation_id" in record else [ID_KEY, "id", "meta.id"]
    row_id, reference = _first(record, *ids), _first(record, "ref", "meta.ref")
    if not row_id and not reference and "annotation_id" in record:
        raise InputError("this has only Label Studio's task number. Export the tasks as JSON.")
    comment = _first(record, "comment", "comment.text", "asreview_note")
    cells = [row_id, _label(record), reference, _first(record, *_LABELLERS), comment]
    return dict(zip(COLUMNS, cells, strict=True))


def _label(record: ExportLine) -> str:
    if "annotation_id" in record and not as_text(record["annotation_id"]):
        return ""  # nobody has answered, so any label is the task's own
    for key in record:
        if key == "asreview_label" or _SAGEMAKER_CLASS.fullmatch(key):
            return as_text(record[key])
    verdict = record.get("answer")
    if verdict == "ignore":
        return CANCELLED
    if verdict in _VERDICTS and "accept" in record:  # a choice among options
        return one_choice(record["accept"]) if verdict == "accept" else CANCELLED
    if "label" not in record and "label.choices" not in record and "annotation_id" not in record:
        raise InputError("this has no field 'label'.")
    label = record.get("label.choices", record.get("label"))
    if isinstance(label, str) and label.startswith('{"choices":'):  # as in Label Studio's CSV
        label = json.loads(label)["choices"]
    name = one_choice(label)
    return REJECTED + name if verdict == "reject" and name else name


def _as_list(text: str) -> Any:
    try:
        return ast.literal_eval(text) if text.startswith("[") else text
    except (ValueError, SyntaxError):
        return text


def _first(record: ExportLine, *keys: str) -> str:
    values = (record.get(key) for key in keys)
    texts = (" ".join(map(as_text, v)) if isinstance(v, list) else as_text(v) for v in values)
    return next(filter(None, texts), "")
