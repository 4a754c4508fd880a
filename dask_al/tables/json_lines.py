"""JSON Lines files: an object on each line. Numbers stay text, so that long ids lose no digit."""

import json
from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import Any, NamedTuple

from dask_al.core.classes import as_text
from dask_al.core.errors import InputError
from dask_al.core.executor import Executor
from dask_al.storage.user_files import File
from dask_al.tables.cells import NumberedRows, RowTable
from dask_al.tables.csv.records import MOST_COLUMNS
from dask_al.tables.table import MOST_PARTITION_BYTES, FileOptions, Table
from dask_al.tables.text_file import WHOLE, NoLineEnd, TextBlock, TextFile, grouped, suffix_of
from dask_al.tables.typed import reading

PRODIGY_KEYS = {"_input_hash", "_task_hash", "_view_id", "_annotator_id"}
_LONGEST_LINE = 2**24  # characters
_HINT = (
    "JSON Lines has an object on each line, as pandas writes it with "
    "to_json(orient='records', lines=True)."
)


class _BadLine(Exception):
    """Its arguments are the number of a line, and what is wrong with it."""


class _Scan(NamedTuple):
    block: TextBlock  # as if its first line were line 1
    lines: int
    keys: list[str]
    filled: set[str]  # the keys that are not always null
    fault: tuple[int, str] | None


class JsonLinesTable(RowTable):
    """The columns are the keys of all lines, so opening the file reads all of it."""

    is_sparse = True
    row_name = "line"

    def __init__(self, file: File, options: FileOptions) -> None:
        with reading(file, "JSON Lines"):
            self._text = text = TextFile(file, options.dialect.encoding)
            try:
                tasks = text.offsets(0, MOST_PARTITION_BYTES // 4) if text.is_splittable else [None]
                found = options.executor.map("Finding columns", partial(_scans, text), tasks)
            except NoLineEnd:
                found = [_scans(text, None)]
        self._blocks: list[TextBlock] = []
        keys: dict[str, None] = {}
        filled: set[str] = set()
        line = 1
        for scan in (scan for some in found for scan in some):
            if scan.fault:
                raise InputError(f"{file}, line {line - 1 + scan.fault[0]}: {scan.fault[1]}")
            self._blocks.append(scan.block._replace(line=line))
            keys |= dict.fromkeys(scan.keys)
            filled |= scan.filled
            line += scan.lines
        for parent in {key[:at] for key in keys for at, c in enumerate(key) if c == "."} - filled:
            keys.pop(parent, None)  # as in {"user": null} beside {"user": {"age": 30}}
        if not keys:
            raise InputError(f"{file} has no rows.")
        if line == 2 and suffix_of(file) == ".json":
            raise InputError(
                f"{file} holds a single JSON object. {_HINT} If it is one row, end the file's "
                "name in .jsonl."
            )
        super().__init__(str(file), list(keys))
        self._keys = dict(zip(self.columns, keys, strict=True))
        self._label: str | None = None  # the key of the labels

    def partitions(self, executor: Executor, most_bytes: int, label: str | None) -> list[Table]:
        parts: list[Table] = []
        for blocks in grouped(self._blocks, most_bytes):
            parts.append(part := copy(self))
            part._blocks, part._label = blocks, self._keys.get(self.find(label or "") or "")
        return parts

    def rows(self, columns: list[str]) -> NumberedRows:
        keys = [self._keys[name] for name in columns]
        with reading(self.name, "JSON Lines"):
            for block in self._blocks:
                for line, row in _objects(self._text, block):
                    if row is not None:
                        yield line, self._cells(line, row, keys)

    def _cells(self, line: int, row: dict[str, Any], keys: list[str]) -> list[str]:
        if self._label in row and self._label in keys:
            try:
                row[self._label] = _label_in(row, self._label)
            except InputError as error:
                raise InputError(f"{self.place(line)}: {error}") from None
        return [_as_text(row.get(key)) for key in keys]


def _label_in(record: dict[str, Any], key: str) -> str:
    """The label that a line of JSON has under a key, when a table is ingested."""
    is_prodigys = key == "label" or not PRODIGY_KEYS.isdisjoint(record)
    is_rejected = is_prodigys and record.get("answer") in ("reject", "ignore")
    return "" if is_rejected else one_choice(record[key])


def one_choice(choices: Any) -> str:
    """A label that may be given as a list of them."""
    if not isinstance(choices, list):
        return as_text(choices)
    if len(choices) > 1 or any(isinstance(choice, list | dict) for choice in choices):
        raise InputError("this has several choices, but a row takes one label.")
    return as_text(choices[0]) if choices else ""


def _scans(text: TextFile, offsets: range | None) -> list[_Scan]:
    spans = [(0, None)] if offsets is None else text.spans(offsets, 0)
    return [_scan(text, WHOLE._replace(start=start, stop=stop)) for start, stop in spans]


def _scan(text: TextFile, block: TextBlock) -> _Scan:
    keys: dict[str, Any] = {}  # with a value that is not null, if there is one
    line = 0
    try:
        for line, row in _objects(text, block):
            for key, value in (row or {}).items():
                if value is not None or key not in keys:
                    keys[key] = value
            if len(keys) > MOST_COLUMNS:
                raise _BadLine(line, f"this passes the limit of {MOST_COLUMNS:,} columns.")
    except _BadLine as error:
        return _Scan(block, line, [], set(), (error.args[0], error.args[1]))
    return _Scan(block, line, list(keys), {key for key in keys if keys[key] is not None}, None)


def _objects(text: TextFile, block: TextBlock) -> Iterator[tuple[int, dict[str, Any] | None]]:
    """Each line's number and flattened object, which is None for a blank line."""
    with text.open(block, newline=None, errors="strict") as lines:
        try:
            read = iter(partial(lines.readline, _LONGEST_LINE), "")
            for number, line in enumerate(read, block.line):
                yield number, None if line.isspace() else _parsed(number, line)
        except UnicodeError:
            raise text.wrong_encoding() from None


def _parsed(number: int, line: str) -> dict[str, Any]:
    if len(line) == _LONGEST_LINE:
        raise _BadLine(number, f"this line passes the limit of {_LONGEST_LINE:,} characters.")
    try:
        row, cause = _DECODER.decode(line), ""
    except KeyError as error:
        raise _BadLine(number, f"this line has the key {error.args[0]!r} twice.") from None
    except (ValueError, RecursionError) as error:
        row, cause = None, f" ({getattr(error, 'msg', 'it is nested too deeply')})"
    if not isinstance(row, dict):
        raise _BadLine(number, f"this is not one JSON object{cause}. {_HINT}")
    return row


def _flattened(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object, with {"a": {"b": 1}} as {"a.b": 1}. A repeated key raises a `KeyError`."""
    flat: dict[str, Any] = {}
    for key, value in pairs:
        if type(value) is dict:
            inner = {f"{key}.{name}": cell for name, cell in value.items()}
            for name in inner.keys() & flat.keys():
                raise KeyError(name)
            flat |= inner
        elif key in flat:
            raise KeyError(key)
        else:
            flat[key] = value
    return flat


_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_flattened
)


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        value = "[" + ", ".join("null" if cell is None else str(cell) for cell in value) + "]"
    text = "" if value is None else str(value)
    # Text that was cut short may end in half an emoji, which is no character.
    return text if text.isascii() else text.encode(errors="replace").decode()
