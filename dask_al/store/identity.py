"""Checks that a folder holds a pool that this release can read, and tells which one it is."""

import json
from contextlib import suppress

from dask_al.core.errors import InputError, StorageError
from dask_al.storage import log
from dask_al.storage.disk import Disk
from dask_al.storage.folder import Folder
from dask_al.store import staging

FORMAT = "dask-al pool"
FORMAT_VERSION = 4


def restore_if_set_aside(folder: Folder) -> None:
    """Release 0.4.0 left a pool under another name if it was killed during an overwrite."""
    if isinstance(folder, Disk) and not folder.path.exists():
        aside = Disk(folder.path.with_name(f"{folder.name}.overwritten"))
        if log.first_changes(aside):
            with suppress(FileNotFoundError):  # someone else was quicker
                aside.path.rename(folder.path)


def require_not_vacant(folder: Folder) -> None:
    if (found := staging.leftovers(folder)) is None:
        return
    if staging.has_embeddings(found):
        raise InputError(
            f"The first ingest into {folder} is not finished. If it was interrupted, run that "
            "ingest again to resume it."
        )
    raise InputError(f"There is no pool at {folder}. Make one with `dask-al ingest`.")


def pool_identity(folder: Folder) -> str:
    """A pool's random id, which differs if the pool is made anew. Raises if there is no pool."""
    metadata = folder.read("zarr.json")
    if metadata is None:
        restore_if_set_aside(folder)
        require_not_vacant(folder)
        for change in log.first_changes(folder):
            if "staged" in change:
                staging.finish(folder, change)
        metadata = folder.read("zarr.json")
    try:
        attributes = json.loads(metadata or b"{}")["attributes"]
        version = int(attributes["format_version"]) if attributes["format"] == FORMAT else None
    except (ValueError, KeyError, TypeError):
        version = None
    if metadata is None and folder.read("results.json"):
        raise InputError(f"{folder} holds the results of a job, and is not a pool.")
    if version is None and log.first_changes(folder):
        raise StorageError(f"{folder / 'zarr.json'} is damaged. Restore it from a copy.")
    if version is None:
        raise InputError(f"{folder} is not a dask-al pool. Make one with `dask-al ingest`.")
    if version > FORMAT_VERSION:
        raise StorageError(
            f"{folder} has format version {version}, and this dask-al reads up to version "
            f"{FORMAT_VERSION}. Upgrade dask-al."
        )
    return str(attributes.get("identity"))
