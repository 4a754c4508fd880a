"""A folder on S3. Each process finds the secrets in its own environment, so they never travel."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import lru_cache
from typing import Any

from dask_al.core.errors import InputError, StorageError
from dask_al.store.folder import Folder, busy
from dask_al.store.presence import Presence, present

try:
    from obstore.exceptions import AlreadyExistsError, BaseError
    from obstore.store import S3Store
except ImportError:
    raise InputError("S3 needs an extra. In the clone, run: pip install '.[s3]'") from None

UNFINISHED = "log/.unfinished"  # marks files of a first ingest, which the next one may remove
_WRITERS = "derived/writers"
_PATIENCE = timedelta(seconds=30)


@dataclass(frozen=True)
class Bucket(Folder):
    url: str
    _writer: list[Presence] = field(default_factory=list, compare=False, repr=False)

    @classmethod
    def of(cls, url: str) -> "Bucket":
        if not re.fullmatch(r"s3://[\w.-]+(/[^?#]*)?", url):  # not repeated: it may hold a secret
            raise InputError(
                "Give S3 places as s3://BUCKET/PATH, and the secrets in AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY."
            )
        return cls(url.rstrip("/"))

    def __str__(self) -> str:
        return self.url

    def __reduce__(self) -> tuple[Any, ...]:
        return Bucket, (self.url,)

    def read(self, key: str) -> bytes | None:
        with self._store() as store, suppress(FileNotFoundError):
            return bytes(store.get(key).bytes())
        return None

    def names(self, prefix: str) -> list[str]:
        with self._store() as store:
            found = store.list_with_delimiter(prefix or None)
        paths = [*found["common_prefixes"], *(file["path"] for file in found["objects"])]
        return [name for path in paths if (name := path.rpartition("/")[2])[:1] not in ("", ".")]

    def write(self, key: str, data: bytes, *, synced: bool = True) -> None:
        self._require_still_the_writer(key)
        with self._store() as store:
            store.put(key, data, use_multipart=False)

    def create(self, key: str, data: bytes) -> bool:
        self._require_still_the_writer(key)
        with self._store() as store, suppress(AlreadyExistsError):
            store.put(key, data, mode="create", use_multipart=False)
            return True
        return self.read(key) == data  # a retry meets its own file if the first reply was lost

    def remove(self, key: str) -> None:
        with self._store() as store:
            for path in [*(file["path"] for file in store.list(key).collect()), key]:
                with suppress(FileNotFoundError):
                    store.delete(path)

    def is_vacant(self) -> bool:
        if self.read(UNFINISHED) is not None:
            return not any(name.endswith(".jsonl") for name in self.names("log"))
        return self.names("") in ([], ["derived"])

    @contextmanager
    def staging(self) -> Iterator[Folder]:
        """S3 cannot rename. The pool is built in place, and exists once its log does."""
        with self.sole_writer():
            self.require_vacant()
            self.write(UNFINISHED, b"")
            self._clear()
            try:
                yield self
            except BaseException:
                with suppress(OSError):
                    if self.is_vacant():
                        self._clear()
                        self.remove("log")
                raise
            with suppress(OSError):
                self.remove(UNFINISHED)

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        """Each writer shows itself before it looks for others, so two cannot miss each other."""
        with Presence(self, _WRITERS, keeps_record=False) as own:
            if any(other["alive"] and other["id"] != own.id for other in present(self, _WRITERS)):
                raise busy()
            self._writer.append(own)
            try:
                yield
            finally:
                self._writer.clear()

    def _require_still_the_writer(self, key: str) -> None:
        if not key.startswith(_WRITERS) and any(own.has_lapsed for own in self._writer):
            raise StorageError(f"This ingest lost touch with {self} for too long. Run it again.")

    def _clear(self) -> None:
        kept = ("log", "derived")  # for the mark of an unfinished pool, and the writers
        for name in [*set(self.names("")) - set(kept), *(f"{name}/zarr.json" for name in kept)]:
            self.remove(name)

    @contextmanager
    def _store(self) -> Iterator[Any]:
        try:
            yield _connected(
                self.url, frozenset(i for i in os.environ.items() if i[0][:4] == "AWS_")
            )
        except (BaseError, FileNotFoundError) as error:
            # The rest is the server's reply, which can repeat the request with its token.
            cause = str(error).partition("\n")[0].partition("<")[0].rstrip(": ")
            code = re.search(r"<Code>(\w+)", str(error))
            raise StorageError(
                f"Cannot use {self}: {code[1] if code else cause}. Check the bucket, the network "
                "and the AWS_ variables, and run the command again."
            ) from None


@lru_cache(maxsize=16)
def _connected(url: str, variables: frozenset[tuple[str, str]]) -> Any:
    """obstore reads the `variables` itself. They are an argument so that a change is noticed."""
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    plain = any("ENDPOINT" in name and value.startswith("http://") for name, value in variables)
    return S3Store(
        bucket,
        prefix=prefix or None,
        client_options={"allow_http": plain, "timeout": _PATIENCE},
        retry_config={"max_retries": 5, "retry_timeout": _PATIENCE},
    )
