"""Finds Delta, Iceberg and Hudi tables, whose Parquet files may hold deleted and replaced rows."""

import re
from pathlib import Path

from dask_al.core.errors import InputError
from dask_al.core.progress import notes

# For each format: what lies in a table's own folder, and where below it the data files go.
_FORMATS = {
    "Delta": ("_delta_log", r"(_change_data/|\w\w/)?([^/]*=[^/]*/)*"),
    "Iceberg": ("metadata/*.metadata.json*", r"(data/.*)?"),
    "Hudi": (".hoodie", r".*"),
}
_REMEDY = (
    "Its files may hold rows that were deleted or replaced. Export the table to plain Parquet "
    "files in a folder of their own."
)


def require_not_in_a_table(folder: Path) -> None:
    """Refuses a table's own folder, and its folders of data."""
    if found := _table_around(folder):
        raise InputError(f"Cannot read {found}. {_REMEDY}")


def warn_if_in_a_table(file: Path) -> None:
    """A file that the user names is read as it is."""
    if found := _table_around(file.parent):
        notes.warning(f"{file} belongs to {found}. {_REMEDY}")


def _table_around(folder: Path) -> str | None:
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        below = "".join(f"{part}/" for part in folder.parts[len(root.parts) :])
        for name, (marker, data) in _FORMATS.items():
            if re.fullmatch(data, below) and any(root.glob(marker)):
                return f"the {name} table {root}"
    return None
