"""A folder of output files that workers write. The files take their places once all are written."""

import re
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress

from dask_al.core.errors import InputError, listed
from dask_al.storage.disk import Disk
from dask_al.storage.folder import Folder
from dask_al.storage.output_files import not_replaced
from dask_al.storage.user_files import File, find_files

_PART = re.compile(r"dask-al-\d{12}\.parquet")
_DRAFT = re.compile(r"_dask-al-[0-9a-f]{32}")
_SUCCESS = "_SUCCESS"  # as Spark marks a complete folder


class OutputParts:
    """A folder of parts. It may hold only earlier parts, or with `force` other files too."""

    def __init__(self, folder: Folder, force: bool) -> None:
        self._folder, self._force = folder, force
        self._draft = f"_dask-al-{uuid.uuid4().hex}"

    def check(self, is_earlier_output: Callable[[File], bool]) -> None:
        if isinstance(self._folder, Disk) and self._folder.path.is_file():
            raise InputError(f"{self._folder} is a file. Name a folder.")
        names = self._folder.names("")
        if "zarr.json" in names or "results.json" in names:
            raise InputError(
                f"{self._folder} holds a pool, results or an array. Name another folder."
            )
        if self._force:
            return
        parts = set(filter(_PART.fullmatch, names))
        own = {*parts, *filter(_DRAFT.fullmatch, names), *([_SUCCESS] if self._is_marked() else [])}
        if others := set(names) - own:
            raise InputError(
                f"{self._folder} holds {listed(sorted(others), 3)}, which dask-al did not write. "
                "Name another folder, or pass --force to write the parts beside those files."
            )
        if not parts:
            return
        for name, file in find_files(str(self._folder)).files.items():
            if name in parts and not is_earlier_output(file):
                raise not_replaced(file)

    def write_part(self, first_row: int, data: bytes) -> str:
        """Write one part into the draft, and return its name. Tasks call this during `write`."""
        if self._folder.read(f"{self._draft}/begun") is None:
            raise InputError(
                f"A worker cannot reach {self._folder}, or another command writes there too. "
                "Every worker must see that folder at that path."
            )
        name = f"dask-al-{first_row:012d}.parquet"
        self._folder.write(f"{self._draft}/parts/{name}", data)
        return name

    def write(self, is_earlier_output: Callable[[File], bool], parts: Iterable[str]) -> None:
        """Run the tasks, by consuming the names of their `parts`, and replace the earlier parts."""
        folder = self._folder
        is_new = isinstance(folder, Disk) and not folder.path.exists()
        for name in filter(_DRAFT.fullmatch, folder.names("")):  # left by a command that was killed
            folder.remove(name)
        try:
            folder.write(f"{self._draft}/begun", b"")
            written = set(parts)
            self.check(is_earlier_output)  # someone may have saved a file while we computed
            if self._is_marked():
                folder.remove(_SUCCESS)
            for name in set(filter(_PART.fullmatch, folder.names(""))) - written:
                folder.remove(name)
            folder.move_up(f"{self._draft}/parts", {})
            if not written <= set(folder.names("")):
                raise InputError(
                    f"Another command wrote to {folder} meanwhile. Run this one again."
                )
            if _SUCCESS not in folder.names(""):
                folder.write(_SUCCESS, b"")
        finally:
            with suppress(OSError):
                folder.remove(f"{self._draft}/begun")
                folder.remove(self._draft)
                if is_new and isinstance(folder, Disk):
                    folder.path.rmdir()  # which fails unless it is still empty

    def _is_marked(self) -> bool:
        with suppress(IsADirectoryError):
            return self._folder.read(_SUCCESS) == b""
        return False
