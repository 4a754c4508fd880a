"""Users' files to read, on a disk or on S3: finding them, and reading parts of them anywhere."""

import glob
import io
import os
import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, NamedTuple

from dask_al.core.errors import InputError
from dask_al.core.progress import notes
from dask_al.storage.folder import PathLike, is_s3, local_path

_WILDCARD = re.compile(r"[*?\[]")
_S3_BUFFER_BYTES = 2**22


@dataclass(frozen=True)
class File(ABC):
    """A file as it was when it was found. It is read more than once, so it must not change."""

    name: str  # its path or URL, as the user knows it
    size: int
    version: object

    def __str__(self) -> str:
        return self.name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    @abstractmethod
    def folder(self) -> str:
        """The path or URL of the folder that holds it."""

    @abstractmethod
    def open(self) -> BinaryIO: ...

    @abstractmethod
    def for_arrow(self) -> Any:
        """What Arrow reads fastest: a path, or else a file without a buffer."""

    def read(self, start: int, stop: int) -> bytes:
        with self.open() as file:
            file.seek(start)
            return file.read(stop - start)

    def changed(self) -> InputError:
        return InputError(f"{self} changed while it was being read. Try again.")


@dataclass(frozen=True)
class LocalFile(File):
    path: Path  # absolute, since workers may have another working directory

    @classmethod
    def at(cls, path: Path) -> "LocalFile":
        found = path.stat()
        return cls(str(path), found.st_size, found.st_mtime_ns, path.absolute())

    @property
    def folder(self) -> str:
        return str(self.path.parent)

    def checked_path(self) -> Path:
        found = self.path.stat()
        if (found.st_size, found.st_mtime_ns) != (self.size, self.version):
            raise self.changed()
        return self.path

    def open(self) -> BinaryIO:
        return self.checked_path().open("rb")

    def for_arrow(self) -> Any:
        return self.checked_path()


class S3File(File):
    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    def open(self) -> BinaryIO:
        return io.BufferedReader(_RangeReader(self), _S3_BUFFER_BYTES)

    def for_arrow(self) -> Any:
        return _RangeReader(self)

    def read(self, start: int, stop: int) -> bytes:
        from dask_al.storage.bucket import Bucket

        if (stop := min(stop, self.size)) <= start:
            return b""
        bucket, key = Bucket.holding(self.name)
        data = bucket.read_range(key, start, stop, self.version)
        if data is None or len(data) != stop - start:
            raise self.changed()
        return data


class _RangeReader(io.RawIOBase):
    """A seekable file whose every read is one request."""

    def __init__(self, file: File) -> None:
        self._file, self._position = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(self._position, self._position + len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class Listing(NamedTuple):
    """The files of a folder or a glob, by their paths below `base`. Hidden ones are only named."""

    base: str
    files: dict[str, File]
    hidden: list[str]
    is_glob: bool


def find_file(place: PathLike) -> File | None:
    """The regular file at a path or URL, if there is one."""
    if not is_s3(place):
        path = local_path(place)
        return LocalFile.at(path) if path.is_file() else None
    from dask_al.storage.bucket import Bucket

    bucket, key = Bucket.holding(os.fspath(place))
    found = bucket.describe(key) if key and not key.endswith("/") else None
    # Some tools mark a folder by an empty file.
    return (
        S3File(os.fspath(place), found["size"], found["e_tag"]) if found and found["size"] else None
    )


def find_files(place: PathLike) -> Listing:
    """The files below a folder, or those that match a glob. `**` also matches subfolders."""
    if is_s3(place):
        return _on_s3(os.fspath(place).rstrip("/"))
    path = local_path(place)
    if path.is_dir():
        base, found = str(path), list(_files_below(path))
    elif path.exists():
        raise InputError(f"{path} is not a regular file. Save it first: it is read more than once.")
    elif _WILDCARD.search(str(path)):
        base, pattern = _split_pattern(str(path))
        matches = (Path(base, m) for m in glob.glob(pattern, root_dir=base or ".", recursive=True))  # noqa: PTH207
        found = []
        for match in matches:
            if not _is_below_hidden(match.relative_to(base).as_posix(), pattern):
                found += _files_below(match) if match.is_dir() else [match]
        found = _once(found)
    else:
        raise InputError(f"The file {path} does not exist.")
    files: dict[str, File] = {
        file.relative_to(base).as_posix(): LocalFile.at(file) for file in found if file.is_file()
    }
    return Listing(str(Path(base)), files, [], not path.is_dir())


def _once(paths: list[Path]) -> list[Path]:
    """The paths, without those that reach the same folder again through a link."""
    names: dict[Path, Path] = {}
    for folder in sorted({path.parent for path in paths}, key=_by_links):
        names.setdefault(folder.resolve(), folder)
    read = set(names.values())
    if again := [path.parent for path in paths if path.parent not in read]:
        notes.warning(f"{min(again)} is left out: it links to a folder that is read.")
    return [path for path in paths if path.parent in read]


def _by_links(folder: Path) -> tuple[int, Path]:
    return sum(part.is_symlink() for part in (folder, *folder.parents)), folder


def _on_s3(url: str) -> Listing:
    from dask_al.storage.bucket import Bucket

    base, pattern = _split_pattern(url)
    if "[" in pattern and not {"*", "?"} & set(pattern) and any(Bucket.of(url).describe_all("")):
        base, pattern = url, ""  # as on a disk, a folder of this very name comes first
    try:
        wanted = re.compile(f"{_as_regex(pattern)}(/.*)?" if pattern else ".*", re.DOTALL)
    except re.error as error:
        raise InputError(f"{url} is neither a folder nor a glob: {error.msg}.") from None
    files: dict[str, File] = {}
    hidden = []
    for found in Bucket.of(base).describe_all(""):
        key = found["path"]
        if _is_below_hidden(key, pattern):
            hidden.append(key)
        elif found["size"] and wanted.fullmatch(key):
            files[key] = S3File(f"{base}/{key}", found["size"], found["e_tag"])
    return Listing(base, files, hidden, bool(pattern))


def _split_pattern(place: str) -> tuple[str, str]:
    """The folder above the first wildcard, and the rest. The rest is empty without a wildcard."""
    if not (wildcard := _WILDCARD.search(place)):
        return place, ""
    cut = place.rfind("/", 0, wildcard.start())
    return place[: max(cut, 0)] or place[: cut + 1], place[cut + 1 :]


def _as_regex(pattern: str) -> str:
    def translated(found: re.Match[str]) -> str:
        part = found[0]
        if part[0] == "[" and len(part) > 2:
            return re.sub(r"^\[!", "[^", part)
        return {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}.get(part, re.escape(part))

    return re.sub(r"\*\*/?|\[[^]/\\]+]|.", translated, pattern)


def _files_below(root: Path) -> Iterator[Path]:
    """Yield the visible files below a folder, following symbolic links.

    Links are visited last, so a folder that is also linked to is read under its real name.
    """
    waiting = deque([root])
    seen = set(root.resolve().parents)
    while waiting:
        folder = waiting.popleft()
        if folder.resolve() in seen:
            notes.warning(f"{folder} is left out: it links to a folder that is read, or above one.")
            continue
        seen.add(folder.resolve())
        for entry in sorted(folder.iterdir()):
            if _is_hidden(entry.name):
                continue
            if entry.is_dir():
                waiting.insert(len(waiting) if entry.is_symlink() else 0, entry)
            elif not entry.exists() and re.search(
                r"(?i)=|\.(parquet|pq|csv|tsv|jsonl)", entry.name
            ):
                raise InputError(f"{entry} is a link that leads nowhere. Fix or delete it.")
            else:
                yield entry


def _is_below_hidden(path: str, pattern: str) -> bool:
    """Whether a part of the path is hidden, unless the pattern spells out a hidden name."""
    return any(map(_is_hidden, path.split("/"))) and not any(map(_is_hidden, pattern.split("/")))


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_", "~$")) and "=" not in name  # ~$ marks Excel's lock files
