"""The interface to storage. Every file of a pool or of results goes through `Folder`."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from dask_al.core.errors import InputError
from dask_al.core.hashing import digest

PathLike = str | os.PathLike[str]


class Folder(ABC):
    """A store of files by key. A reader sees the whole of a file or none of it.

    A write that raised may have happened, or may still happen later. A write that returned may be
    applied a second time later. Callers must be correct in all these cases.

    A folder pickles as just its path or URL, and `folder / key` names a file in a message.
    """

    def __truediv__(self, key: str) -> str:
        return f"{self}/{key}"

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    @abstractmethod
    def read(self, key: str) -> bytes | None:
        """A file's bytes, or None if there is no such file."""

    def read_each(self, keys: Iterable[str]) -> Iterator[bytes | None]:
        """`read` of each key, in order."""
        return map(self.read, keys)

    @abstractmethod
    def read_range(self, key: str, start: int, stop: int) -> bytes | None:
        """Some of a file's bytes, or None if there is no such file."""

    def read_ranges(self, ranges: Iterable[tuple[str, int, int]]) -> Iterator[bytes | None]:
        """`read_range` of each key, start and stop, in order."""
        return (self.read_range(*own) for own in ranges)

    @abstractmethod
    def names(self, prefix: str) -> list[str]:
        """The files and folders directly in a folder, without the hidden ones."""

    @abstractmethod
    def names_after(self, prefix: str, name: str) -> list[str]:
        """The names in a folder that sort after `name`. Others may be among them."""

    @abstractmethod
    def walk(self, prefix: str) -> Iterator[str]:
        """The keys of all files below a folder, with the hidden ones."""

    @abstractmethod
    def write(self, key: str, data: bytes, *, synced: bool = True) -> None: ...

    @abstractmethod
    def create(self, key: str, data: bytes) -> bool:
        """Write and sync a file unless it exists, and return whether it now holds this data.

        False means that other data is there, so this write can never take effect.
        """

    @abstractmethod
    def move_up(self, prefix: str, replaced: Mapping[str, str | None]) -> None:
        """Move each file `prefix/KEY` to `KEY`. Several processes may do so at once.

        `replaced` maps keys to the `fingerprint` of their current contents. It must list every key
        that a later ingest may rewrite, so that a delayed move cannot bring old contents back.
        """

    def require_safe_replacing(self) -> None:  # noqa: B027
        """Raise unless `move_up` can replace files without any risk from a delayed write."""

    @abstractmethod
    def remove(self, key: str) -> None:
        """Delete a file, or a folder with all in it. It need not exist."""

    @abstractmethod
    def sole_writer(self) -> AbstractContextManager[None]:
        """A lock that stops two ingests from running at once, since only one could commit."""

    @contextmanager
    def for_new_pool(self, *, in_place: bool = False) -> Iterator["Folder"]:
        """Yield the locked folder in which to build a pool that will appear at this location.

        With `in_place`, it is this one, and an error leaves the files that are in it by then.
        """
        with self.sole_writer():
            yield self


def fingerprint(data: bytes | None) -> str | None:
    return None if data is None else f"{digest(data):016x}"


def busy() -> InputError:
    return InputError("Another ingest is writing this pool. Wait for it to end.")


def is_s3(place: PathLike) -> bool:
    return os.fspath(place).startswith("s3://")


def local_path(path: PathLike) -> Path:
    scheme, is_url, _ = os.fspath(path).partition("://")
    if is_url:
        raise InputError(
            f"Cannot use a {scheme}:// URL here. Pools, results and tables may lie on s3://, and "
            "all other files must be local or mounted."
        )
    return Path(path).expanduser()
