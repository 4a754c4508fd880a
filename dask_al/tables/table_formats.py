"""Detects Delta, Iceberg and Hudi tables, whose Parquet files may hold outdated rows."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from dask_al.core.errors import InputError
from dask_al.core.progress import notes
from dask_al.storage import open_folder
from dask_al.storage.folder import Folder, is_s3
from dask_al.storage.user_files import File, Listing

# For each format: its metadata's folder, a pattern for those files, and one for its data folders.
_FORMATS = {
    "Delta": ("_delta_log", r".*", r"(_change_data/|\w\w/)?([^/]*=[^/]*/)*"),
    "Iceberg": ("metadata", r"metadata/[^/]*\.metadata\.json[^/]*", r"(data/.*)?"),
    "Hudi": (".hoodie", r".*", r".*"),
}
_ROOT = re.compile(r"(.*?)(?:^|/)(?:_delta_log|\.hoodie|metadata)/")
_REMEDY = (
    "Its files may hold rows that were deleted or replaced. Export the table to plain Parquet "
    "files in a folder of their own."
)


def require_plain_files(listing: Listing) -> None:
    """Refuse folders that belong to such a table, unless its rows were only ever appended."""
    folders = {listing.base}
    if is_s3(listing.base):  # looking into every folder would take many requests
        roots = filter(None, map(_ROOT.match, [*listing.files, *listing.hidden]))
        folders.update(f"{listing.base}/{root[1]}" for root in roots)
    else:
        folders.update(file.folder for file in listing.files.values())
    if found := _changed_table(folders):
        raise InputError(f"Cannot read {found}. {_REMEDY}")


def warn_if_in_a_table(file: File) -> None:
    """Warn if a file belongs to such a table. It is still read, since the user named it."""
    if found := _changed_table({file.folder}):
        notes.warning(f"{file} belongs to {found}. {_REMEDY}")


def _changed_table(folders: set[str]) -> str | None:
    """Name a table that includes one of these folders and may hold outdated rows, if any."""
    for name, place in sorted({table for folder in folders for table in _possible_tables(folder)}):
        root = open_folder(place)
        metadata, pattern, _ = _FORMATS[name]
        try:
            if not any(re.fullmatch(pattern, key) for key in root.walk(metadata)):
                continue
        except PermissionError:  # a folder above the user's own
            continue
        with suppress(ValueError, LookupError, TypeError, OSError):
            added = _added_to_delta(root) if name == "Delta" else _added_to_iceberg(root)
            # A failed write leaves files that are not part of the table.
            files = (key for key in root.walk("") if key.endswith(".parquet"))
            if added == sum(not key.startswith("_delta_log/") for key in files):
                continue
        return f"the {name} table {root}"
    return None


def _possible_tables(folder: str) -> Iterator[tuple[str, str]]:
    """Yield the format and root of each table that could keep data in this folder."""
    parts = str(open_folder(folder)).split("/")
    for depth in range(3 if is_s3(folder) else 1, len(parts) + 1):
        below = "".join(f"{part}/" for part in parts[depth:])
        for name, (_, _, data) in _FORMATS.items():
            if re.fullmatch(data, below):
                yield name, "/".join(parts[:depth]) or "/"


def _contents(root: Folder, prefix: str, pattern: str) -> Iterator[bytes]:
    keys = [f"{prefix}/{name}" for name in root.names(prefix) if re.fullmatch(pattern, name)]
    return (data or b"" for data in root.read_each(keys))


def _added_to_delta(root: Folder) -> int | None:
    """The number of files that a Delta log adds, or None if it deletes rows or maps columns."""
    count = 0
    for commit in _contents(root, "_delta_log", r"\d{20}\.json"):
        for action in map(json.loads, filter(None, commit.splitlines())):
            options = action.get("metaData", {}).get("configuration") or {}
            renames = options.get("delta.columnMapping.mode", "none") != "none"
            if renames or action.get("remove") or action.get("add", {}).get("deletionVector"):
                return None
            count += "add" in action
    return count


def _added_to_iceberg(root: Folder) -> int | None:
    """The number of files in the current snapshot, or None if some of them record deletions."""
    versions = map(json.loads, _contents(root, "metadata", r".*\.metadata\.json"))
    table = max(versions, key=lambda version: version["last-updated-ms"])
    summaries = {snapshot["snapshot-id"]: snapshot["summary"] for snapshot in table["snapshots"]}
    summary = summaries[table["current-snapshot-id"]]
    return None if int(summary["total-delete-files"]) else int(summary["total-data-files"])
