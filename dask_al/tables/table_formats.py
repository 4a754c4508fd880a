"""Detects Delta, Iceberg and Hudi tables, whose Parquet files may hold outdated rows."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dask_al.core.errors import InputError
from dask_al.core.progress import notes

# For each format: a glob that identifies a table's root, and a pattern for its data folders.
_FORMATS = {
    "Delta": ("_delta_log", r"(_change_data/|\w\w/)?([^/]*=[^/]*/)*"),
    "Iceberg": ("metadata/*.metadata.json*", r"(data/.*)?"),
    "Hudi": (".hoodie", r".*"),
}
_REMEDY = (
    "Its files may hold rows that were deleted or replaced. Export the table to plain Parquet "
    "files in a folder of their own."
)


def require_plain_files(folders: list[Path]) -> None:
    """Refuse folders that belong to such a table, unless its rows were only ever appended."""
    if found := _changed_table(folders):
        raise InputError(f"Cannot read {found}. {_REMEDY}")


def warn_if_in_a_table(file: Path) -> None:
    """Warn if a file belongs to such a table. It is still read, since the user named it."""
    if found := _changed_table([file.parent]):
        notes.warning(f"{file} belongs to {found}. {_REMEDY}")


def _changed_table(folders: list[Path]) -> str | None:
    """Name a table that includes one of these folders and may hold outdated rows, if any."""
    for name, root in sorted({table for folder in folders for table in _tables_around(folder)}):
        with suppress(ValueError, LookupError, TypeError, OSError):
            added = _added_to_delta(root) if name == "Delta" else _added_to_iceberg(root)
            # A failed write leaves files that are not part of the table.
            files = (file.relative_to(root) for file in root.rglob("*.parquet"))
            if added == sum(file.parts[0] != "_delta_log" for file in files):
                continue
        return f"the {name} table {root}"
    return None


def _tables_around(folder: Path) -> Iterator[tuple[str, Path]]:
    """Yield the format and root of each table that keeps data in this folder."""
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        below = "".join(f"{part}/" for part in folder.parts[len(root.parts) :])
        for name, (marker, data) in _FORMATS.items():
            if re.fullmatch(data, below) and any(root.glob(marker)):
                yield name, root


def _added_to_delta(root: Path) -> int | None:
    """The number of files that a Delta log adds, or None if it deletes rows or maps columns."""
    count = 0
    for commit in root.glob("_delta_log/" + "[0-9]" * 20 + ".json"):
        for action in map(json.loads, filter(None, commit.read_bytes().splitlines())):
            options = action.get("metaData", {}).get("configuration") or {}
            renames = options.get("delta.columnMapping.mode", "none") != "none"
            if renames or action.get("remove") or action.get("add", {}).get("deletionVector"):
                return None
            count += "add" in action
    return count


def _added_to_iceberg(root: Path) -> int | None:
    """The number of files in the current snapshot, or None if some of them record deletions."""
    versions = (json.loads(file.read_bytes()) for file in root.glob("metadata/*.metadata.json"))
    table = max(versions, key=lambda version: version["last-updated-ms"])
    summaries = {snapshot["snapshot-id"]: snapshot["summary"] for snapshot in table["snapshots"]}
    summary = summaries[table["current-snapshot-id"]]
    return None if int(summary["total-delete-files"]) else int(summary["total-data-files"])
