"""Delta, Iceberg and Hudi tables, whose Parquet files alone may not give the table's rows."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet

from dask_al.storage import open_folder
from dask_al.storage.folder import Folder, is_s3
from dask_al.storage.user_files import File, Listing, find_files

Keys = dict[str, str]  # columns that have one value in all of a file's rows

# For each format: its metadata's folder, a pattern for those files, and one for its data folders.
_FORMATS = {
    "Delta": ("_delta_log", r".*", r"(_change_data/|[^/]{1,8}/)?([^/]*=[^/]*/)*"),
    "Iceberg": ("metadata", r"metadata/[^/]*\.metadata\.json[^/]*", r"(data/.*)?"),
    "Hudi": (".hoodie", r".*", r".*"),
}
_ROOT = re.compile(r"(.*?)(?:^|/)(?:_delta_log|\.hoodie|metadata)/")
_OUTDATED = "Its files may hold rows that were deleted or replaced."
_RENAMED = "Its files may hold columns that were dropped or renamed."


class _Unreadable(Exception):
    """Its argument says how the files differ from the table."""


class ManagedTable(NamedTuple):
    """A table in one of these formats. Unless it has a `problem`, its files are all current."""

    kind: str
    root: str
    problem: str = ""
    keys: dict[str, Keys] | None = None  # of a Delta table, by the files' paths below its root

    def __str__(self) -> str:
        return f"the {self.kind} table {self.root}"

    @property
    def explanation(self) -> str:
        return f"{self.problem} Export the table to plain Parquet files in a folder of their own."

    def keys_of(self, file: File) -> Keys:
        """Iceberg's files hold all columns, and its folders name only hidden partitions."""
        path = f"{open_folder(file.folder)}/{file.name.rpartition('/')[2]}"
        return (self.keys or {}).get(path.removeprefix(f"{self.root}/"), {})


class ManagedTables:
    """Finds the tables that files belong to. It reads each table's metadata once."""

    def __init__(self) -> None:
        self._read = cache(_read)

    def around(self, folder: str) -> list[ManagedTable]:
        return list(filter(None, (self._read(*place) for place in _possible_tables(folder))))

    def by_folder(self, listing: Listing) -> dict[str, list[ManagedTable]]:
        """The tables around the folder of each listed file, and around the listing's base."""
        folders = {file.folder for file in listing.files.values()}
        if not is_s3(listing.base):
            return {folder: self.around(folder) for folder in folders | {listing.base}}
        # Looking into every folder would take many requests.
        roots = filter(None, map(_ROOT.match, [*listing.files, *listing.hidden]))
        places = {listing.base, *(f"{listing.base}/{root[1]}" for root in roots)}
        found = {place: self.around(place) for place in places}
        tables = [table for some in found.values() for table in some]
        return found | {
            folder: [table for table in tables if f"{folder}/".startswith(f"{table.root}/")]
            for folder in folders
        }


def _possible_tables(folder: str) -> Iterator[tuple[str, str]]:
    """Yield the format and root of each table that could keep data in this folder."""
    parts = str(open_folder(folder)).split("/")
    for depth in range(3 if is_s3(folder) else 1, len(parts) + 1):
        below = "".join(f"{part}/" for part in parts[depth:])
        for name, (_, _, data) in _FORMATS.items():
            if re.fullmatch(data, below):
                yield name, "/".join(parts[:depth]) or "/"


def _read(kind: str, place: str) -> ManagedTable | None:
    root, (metadata, pattern, _) = open_folder(place), _FORMATS[kind]
    try:
        if not any(re.fullmatch(pattern, key) for key in root.walk(metadata)):
            return None
    except PermissionError:  # a folder above the user's own
        return None
    with suppress(ValueError, LookupError, TypeError, OSError, pa.ArrowException):
        try:
            # A failed write leaves files that are not part of the table.
            files = {k: f for k, f in find_files(place).files.items() if k.endswith(".parquet")}
            if kind == "Delta" and (keys := _delta_files(root)).keys() == files.keys():
                return ManagedTable(kind, place, keys=keys)
            if kind == "Iceberg" and _iceberg_has_just(root, list(files.values())):
                return ManagedTable(kind, place)
        except _Unreadable as error:
            return ManagedTable(kind, place, error.args[0])
    return ManagedTable(kind, place, _OUTDATED)


def _contents(root: Folder, prefix: str, names: list[str]) -> Iterator[bytes]:
    return (data or b"" for data in root.read_each(f"{prefix}/{name}" for name in names))


def _delta_actions(root: Folder) -> Iterator[dict[str, Any]]:
    """The actions in a Delta log: the newest checkpoint's, and then the later commits'."""
    names = sorted(name for name in root.names("_delta_log") if re.match(r"\d{20}\.", name))
    checkpoints = [name for name in names if re.fullmatch(r"\d+\.checkpoint.*\.parquet", name)]
    version = checkpoints[-1][:20] if checkpoints else ""
    for data in _contents(root, "_delta_log", [n for n in checkpoints if n[:20] == version]):
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        yield from file.read(["add", "metaData"]).to_pylist()
    commits = [name for name in names if name[20:] == ".json" and name[:20] > version]
    for data in _contents(root, "_delta_log", commits):
        yield from map(json.loads, filter(None, data.splitlines()))


def _delta_files(root: Folder) -> dict[str, Keys]:
    """The current files of a Delta table, each with its values of the partition columns."""
    files: dict[str, Keys] = {}
    for action in _delta_actions(root):
        options = dict((action.get("metaData") or {}).get("configuration") or {})
        if options.get("delta.columnMapping.mode", "none") != "none":
            raise _Unreadable(_RENAMED)
        if removed := action.get("remove"):
            files.pop(unquote(removed["path"]), None)
        if added := action.get("add"):
            if added.get("deletionVector"):
                raise _Unreadable(_OUTDATED)
            values = dict(added.get("partitionValues") or {})
            files[unquote(added["path"])] = {name: text or "" for name, text in values.items()}
    return files


def _iceberg_has_just(root: Folder, files: list[File]) -> bool:
    """Whether these are the files of the current snapshot, judged by their number and size."""
    names = [name for name in root.names("metadata") if name.endswith(".metadata.json")]
    versions = list(map(json.loads, _contents(root, "metadata", names)))
    table = max(versions, key=lambda version: version["last-updated-ms"])
    summaries = {snapshot["snapshot-id"]: snapshot["summary"] for snapshot in table["snapshots"]}
    summary, size = summaries[table["current-snapshot-id"]], sum(file.size for file in files)
    if int(summary["total-delete-files"]) or int(summary["total-data-files"]) != len(files):
        return False
    current = _iceberg_schemas(table).get(table.get("current-schema-id"), set())
    if any(old - current for version in versions for old in _iceberg_schemas(version).values()):
        raise _Unreadable(_RENAMED)
    return int(summary.get("total-files-size", size)) == size


def _iceberg_schemas(table: dict[str, Any]) -> dict[int | None, set[tuple[int, str]]]:
    """The ids and names of each schema's fields. Old writers give one schema, without an id."""
    schemas = {one["schema-id"]: one for one in table.get("schemas", ())}
    if not schemas and "schema" in table:
        schemas = {None: table["schema"]}
    return {key: {(f["id"], f["name"]) for f in one["fields"]} for key, one in schemas.items()}
