"""Replaces a pool on a disk with a new one that has taken over its labels."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from dask_al.core.errors import InputError, listed
from dask_al.core.progress import notes
from dask_al.labelling.take_over import take_over
from dask_al.storage.disk import Disk, sync_path
from dask_al.storage.folder import Folder
from dask_al.store.state import State

_OWN_NAMES = {"zarr.json", "log", "derived", "features", "feature", "id", "kept", "column", "price"}


def require_none_set_aside(folder: Folder) -> None:
    """A kill between the two renames of `overwrite` leaves the old pool under another name."""
    if isinstance(folder, Disk) and (aside := _aside(folder.path)).exists():
        raise InputError(
            f"An overwrite was interrupted, and left the old pool in {aside}. If {folder} is "
            "missing, give the old pool that name again. Otherwise delete it."
        )


def overwrite(folder: Folder, create: Callable[[Folder], None]) -> None:
    """The old pool stays as it is until the new one is complete."""
    if not isinstance(folder, Disk):
        raise InputError(
            "A pool on S3 cannot be overwritten. Make one under a new name, and give it the labels "
            "with `dask-al label NEW OLD`."
        )
    old, path = State(folder), folder.path
    if others := sorted({child.name for child in path.iterdir()} - _OWN_NAMES):
        raise InputError(f"Overwriting {folder} would delete {listed(others)}. Move that away.")
    with (
        folder.sole_writer(),
        tempfile.TemporaryDirectory(".partial", f".{path.name}.", path.parent) as scratch,
    ):
        create(new := Disk(Path(scratch, path.name)))
        entries = old.refreshed().entries
        take_over(rebuilt := State(new), old)
        if rebuilt.size < old.size:
            notes.warning(f"The pool had {old.size:,} rows, and now has {rebuilt.size:,}.")
        shutil.copymode(path, new.path)
        path.rename(aside := _aside(path))
        try:
            if State(Disk(aside)).entries != entries:
                raise InputError("Someone changed the pool while it was rebuilt. Try again.")
            new.path.rename(path)
        except BaseException:
            if not path.exists():
                aside.rename(path)
            raise
        sync_path(path.parent)
        aside.rename(Path(scratch, "old"))


def _aside(path: Path) -> Path:
    return path.with_name(f"{path.name}.overwritten")
