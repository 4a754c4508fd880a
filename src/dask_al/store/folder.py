"""The seam to storage. Everything in a pool or in results is read and written through `Folder`."""

import os
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path

from dask_al.core.errors import InputError

PathLike = str | os.PathLike[str]


class Folder(ABC):
    """Files by key. A reader sees the whole of a file or none of it.

    A folder pickles as its place alone, and `folder / key` names a file in a message.
    """

    scratch: Path | None = None  # for temporary files, if not the system's place

    @staticmethod
    def at(place: PathLike) -> "Folder":
        if os.fspath(place).startswith("s3://"):
            from dask_al.store.bucket import Bucket

            return Bucket.of(os.fspath(place))
        from dask_al.store.disk import Disk

        return Disk(local_path(place).resolve())  # workers may have another working directory

    def __truediv__(self, key: str) -> str:
        return f"{self}/{key}"

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    @abstractmethod
    def read(self, key: str) -> bytes | None: ...

    @abstractmethod
    def names(self, prefix: str) -> list[str]:
        """The files and folders directly in a folder, without the hidden ones."""

    @abstractmethod
    def write(self, key: str, data: bytes, *, synced: bool = True) -> None: ...

    @abstractmethod
    def create(self, key: str, data: bytes) -> bool:
        """Write and sync a file unless it exists. Of several who try at once, exactly one wins."""

    @abstractmethod
    def remove(self, key: str) -> None:
        """A file, or a folder with all in it. It need not exist."""

    @abstractmethod
    def is_vacant(self) -> bool:
        """Whether a new pool may take this place."""

    @abstractmethod
    def staging(self) -> AbstractContextManager["Folder"]:
        """Where to build a new pool, which appears here only if the context ends well."""

    @abstractmethod
    def sole_writer(self) -> AbstractContextManager[None]:
        """Rows have one writer at a time. A writer that dies does not block the next for long."""

    def require_vacant(self) -> None:
        if not self.is_vacant():
            raise InputError(
                f"{self} already exists. The last argument names the pool: choose a new name, or "
                "add rows to a pool with --append."
            )


def busy() -> InputError:
    return InputError("Another ingest is writing this pool. Wait for it to end.")


def local_path(path: PathLike) -> Path:
    scheme, is_url, _ = os.fspath(path).partition("://")
    if is_url:
        raise InputError(
            f"Cannot use a {scheme}:// URL here. Pools and results may lie on s3://, and all other "
            "files must be local or mounted."
        )
    return Path(path).expanduser()
