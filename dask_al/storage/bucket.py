"""A folder on S3. Each process finds its own credentials; none are pickled."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from dask_al.core.errors import InputError, StorageError
from dask_al.storage.folder import Folder, busy, fingerprint
from dask_al.storage.heartbeat import Heartbeat, heartbeats_in
from dask_al.storage.s3_requests import Conflict, NotImplementedByStore, Requests

K = TypeVar("K")
T = TypeVar("T")

WRITERS = "derived/writers"
_AT_ONCE = 32  # requests
_PAGE_KEYS = 1000
_PART_BYTES = 2**24  # of an upload, which S3 allows 10,000 parts
_PROBED: set[str] = set()  # URLs whose store is known to support conditional writes


@dataclass(frozen=True)
class Bucket(Folder):
    url: str

    @classmethod
    def of(cls, url: str) -> "Bucket":
        if not re.fullmatch(r"s3://[\w.-]+(/[^?#]*)?", url):  # not echoed: it may hold a secret
            raise InputError(
                "Give S3 places as s3://BUCKET/PATH, and the secrets in AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY."
            )
        return cls(url.rstrip("/"))

    @classmethod
    def holding(cls, url: str) -> tuple["Bucket", str]:
        """The whole bucket of a file's URL, and the file's key in it."""
        name, _, key = url.removeprefix("s3://").partition("/")
        return cls.of(f"s3://{name}"), key

    def __str__(self) -> str:
        return self.url

    def __reduce__(self) -> tuple[Any, ...]:
        return Bucket, (self.url,)

    def read(self, key: str) -> bytes | None:
        return self._read_tagged(key)[0]

    def read_each(self, keys: Iterable[str]) -> Iterator[bytes | None]:
        return _concurrently(self.read, keys)

    def read_range(self, key: str, start: int, stop: int, tag: object = None) -> bytes | None:
        """Some of a file's bytes, or None if it is missing or no longer has the ETag `tag`."""
        options = {"range": (start, stop)} | ({"if_match": tag} if tag else {})
        with suppress(FileNotFoundError, Conflict):
            return self._requests.send(lambda store: bytes(store.get(key, options=options).bytes()))
        return None

    def read_ranges(self, ranges: Iterable[tuple[str, int, int]]) -> Iterator[bytes | None]:
        return _concurrently(lambda own: self.read_range(*own), ranges)

    def names(self, prefix: str) -> list[str]:
        found = self._requests.send(lambda store: store.list_with_delimiter(prefix or None))
        paths = [*found["common_prefixes"], *(file["path"] for file in found["objects"])]
        return [name for path in paths if (name := path.rpartition("/")[2])[:1] not in ("", ".")]

    def names_after(self, prefix: str, name: str) -> list[str]:
        files = self.describe_all(prefix, f"{prefix}/{name}")
        return [file["path"].removeprefix(f"{prefix}/") for file in files]

    def walk(self, prefix: str) -> Iterator[str]:
        return (file["path"] for file in self.describe_all(prefix))

    def describe(self, key: str) -> dict[str, Any] | None:
        """A file's `path`, `size` and `e_tag`, or None if there is no such file."""
        with suppress(FileNotFoundError):
            return dict(self._requests.send(lambda store: store.head(key)))
        return None

    def describe_all(self, prefix: str, after: str | None = None) -> Iterator[dict[str, Any]]:
        """`describe` of each file below a folder, or of those whose keys sort `after` one."""
        while True:
            page = self._requests.send(partial(_page, prefix, after))
            # Some tools mark a folder by an empty file with the folder's own name.
            yield from (file for file in page if file["path"] != prefix)
            if len(page) < _PAGE_KEYS:
                return
            after = page[-1]["path"]

    def upload(self, key: str, path: Path) -> None:
        """Store a local file of any size. It appears whole or not at all."""
        self._requests.send(lambda s: s.put(key, path, chunk_size=_PART_BYTES), _PART_BYTES)

    def write(self, key: str, data: bytes, *, synced: bool = True) -> None:
        self._put(key, data, "overwrite")

    def create(self, key: str, data: bytes) -> bool:
        self._require_conditional_writes(posixpath.dirname(key))
        pauses = self._requests.pauses()
        while not self._put(key, data, "create"):
            # If the first reply was lost, a retry finds our own file. If S3 refused because another
            # request was still in progress, there may be no file yet.
            if (found := self.read(key)) is not None:
                return found == data
            self._wait(pauses, key)
        return True

    def move_up(self, prefix: str, replaced: Mapping[str, str | None]) -> None:
        """Move by copying, since S3 cannot rename. The caller removes the sources."""
        keys = {key.removeprefix(f"{prefix}/") for key in self.walk(prefix)}
        list(_concurrently(partial(self._copy, prefix), sorted(keys - replaced.keys())))
        for key in sorted(keys & replaced.keys()):
            if (data := self.read(f"{prefix}/{key}")) is not None:
                self._replace(key, replaced[key], data)

    def require_safe_replacing(self) -> None:
        key = "log/.probe"
        self.write(key, b"")
        with suppress(NotImplementedByStore):
            if not self._put(key, b"", {"e_tag": f'"{"0" * 32}"'}):
                return
        raise StorageError(
            f"The store of {self} lacks conditional writes (If-Match), so a delayed write could "
            "damage the pool after an append. Make a new pool of all rows, and give it the labels "
            "with `dask-al label NEW OLD`."
        )

    def remove(self, key: str) -> None:
        keys = [*self.walk(key), key]
        with suppress(FileNotFoundError):
            self._requests.send(lambda store: store.delete(keys))

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        """A lock made of heartbeats: each writer starts its own, and then looks for others."""
        with Heartbeat(self, WRITERS, keeps_record=False) as own:
            if any(
                other["alive"] and other["id"] != own.id for other in heartbeats_in(self, WRITERS)
            ):
                raise busy()
            yield

    @cached_property
    def _requests(self) -> Requests:
        return Requests(self.url)

    def _read_tagged(self, key: str) -> tuple[bytes | None, str | None]:
        """A file and its ETag."""

        def get(store: Any) -> tuple[bytes, str | None]:
            reply = store.get(key)
            tag = reply.meta["e_tag"]
            return bytes(reply.bytes()), tag

        with suppress(FileNotFoundError):
            return self._requests.send(get)
        return None, None

    def _put(self, key: str, data: bytes, mode: Any) -> bool:
        """Upload a file. Returns False if the condition in `mode` did not hold."""
        try:
            self._requests.send(
                lambda s: s.put(key, data, mode=mode, use_multipart=False), len(data)
            )
        except Conflict:
            if mode == "overwrite":
                raise StorageError(f"S3 reported a conflict on {self / key}.") from None
            return False
        return True

    def _copy(self, prefix: str, key: str) -> None:
        with suppress(FileNotFoundError, Conflict):  # someone else was quicker
            self._requests.send(lambda store: store.copy(f"{prefix}/{key}", key))
        try:  # S3 can answer a copy that failed with 200
            self._requests.send(lambda store: store.head(key))
        except FileNotFoundError:
            raise StorageError(f"S3 did not copy {self / prefix}/{key}.") from None

    def _replace(self, key: str, expected: str | None, data: bytes) -> None:
        """Overwrite a file, but only if its contents have the `expected` fingerprint."""
        pauses = self._requests.pauses()
        while True:
            found, tag = self._read_tagged(key)
            if fingerprint(found) != expected:
                return
            try:
                if self._put(key, data, "create" if found is None else {"e_tag": tag}):
                    return
            except NotImplementedByStore:  # an earlier release appended, and the pool must open
                self.write(key, data)
                return
            self._wait(pauses, key)

    def _wait(self, pauses: Iterator[bool], key: str) -> None:
        if not next(pauses, False):
            raise StorageError(f"S3 keeps reporting a conflict on {self / key}.")

    def _require_conditional_writes(self, prefix: str) -> None:
        key = posixpath.join(prefix, ".probe")
        if self.url not in _PROBED and all(self._put(key, b"", "create") for _ in range(2)):
            raise StorageError(
                f"The store of {self} ignores conditional writes (If-None-Match), so two writers "
                "could lose each other's labels. Use a store that supports them."
            )
        _PROBED.add(self.url)


def _page(prefix: str, after: str | None, store: Any) -> list[dict[str, Any]]:
    return next(iter(store.list(prefix or None, offset=after, chunk_size=_PAGE_KEYS)), [])


def _concurrently(call: Callable[[K], T], keys: Iterable[K]) -> Iterator[T]:
    """Like `map`, with several calls running at once and a bounded number of results held."""
    waiting = iter(keys)
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        while some := list(islice(waiting, 4 * _AT_ONCE)):
            yield from threads.map(call, some)
