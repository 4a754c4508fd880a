"""Requests to S3: the connection's settings, time limits, retries, and errors in plain words."""

import os
import random
import re
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from dask_al.core.errors import InputError, StorageError

try:
    from obstore.exceptions import (
        AlreadyExistsError,
        BaseError,
        GenericError,
        PermissionDeniedError,
        PreconditionError,
    )
    from obstore.store import S3Store

    from dask_al.storage.aws_config import aws_config
except ImportError:
    raise InputError("S3 needs an extra. In the clone, run: pip install '.[s3]'") from None

T = TypeVar("T")

_SILENCE_SECONDS = 20  # after these, a request counts as stalled
_SECONDS_PER_MIB = 30  # more for an upload, whose progress cannot be seen
_ATTEMPTS, _FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 10, 0.2, 8.0
_RETRYING_SECONDS = 60
_REST_SECONDS = 5  # without retries after giving up, so that the clean-up fails quickly
_TIMEOUTS = ("timeout", "connect_timeout", "read_timeout")
# Replies that would be the same on a second try.
_FINAL = re.compile(
    r"status code: (3\d\d|4(?!08|29)\d\d|501)(?!.*RequestTimeout<)|redirect|Certificate|builder"
)


class Conflict(Exception):
    """A conditional write was turned down. Only reading the file tells who wrote it."""


class AccessDenied(StorageError, PermissionError):
    """S3 forbids this request."""


class NotImplementedByStore(StorageError):
    """The store lacks a feature of S3 that this request uses."""


class Requests:
    """Sends the requests for one URL. All are idempotent, so transient errors are retried.

    obstore's own retries are off. They miss a listing or a copy whose reply is cut short, a stalled
    conditional write, and S3's 400 `RequestTimeout`, and they repeat a 501, which is final.
    """

    def __init__(self, url: str) -> None:
        self._url = url
        self._resting_until = 0.0

    def send(self, request: Callable[[Any], T], upload: int = 0) -> T:
        """Call `request(store)`, which uploads `upload` bytes, with retries.

        A missing key raises `FileNotFoundError`.
        """
        # A power of two, so that a few connections serve all sizes.
        mebibytes = 2 ** (upload // 2**20).bit_length() if upload > 2**17 else 0
        store = connected(self._url, mebibytes)
        pauses = self.pauses()
        while True:
            try:
                return request(store)
            except (AlreadyExistsError, PreconditionError):
                raise Conflict from None
            except FileNotFoundError as error:
                if "NoSuchBucket" in str(error):
                    raise self._explained(error) from None
                raise FileNotFoundError(self._url) from None
            except BaseError as error:
                is_transient = isinstance(error, GenericError) and not _FINAL.search(str(error))
                if not (is_transient and next(pauses, False)):
                    raise self._explained(error) from None

    def pauses(self) -> Iterator[bool]:
        """Exponential backoff: sleep and then yield, once for each retry that is allowed."""
        if time.monotonic() < self._resting_until:
            return
        deadline = time.monotonic() + _RETRYING_SECONDS
        for attempt in range(_attempts() - 1):
            if time.monotonic() > deadline:
                break
            longest = min(_FIRST_PAUSE_SECONDS * 2**attempt, _LONGEST_PAUSE_SECONDS)
            time.sleep(random.uniform(longest / 2, longest))
            yield True
        self._resting_until = time.monotonic() + _REST_SECONDS

    def _explained(self, error: Exception) -> StorageError:
        # The rest is the server's reply, which can repeat the request with its token.
        text = str(error)
        cause = text.partition("\n")[0].partition("<")[0].rstrip(": ")
        if re.search("(?i)redirect|AuthorizationHeaderMalformed|IllegalLocation", text):
            cause = "the bucket seems to be in another region (set AWS_REGION to the bucket's)"
        elif code := re.search(r"<Code>(\w+)", text):
            cause = code[1]
        elif "Certificate" in text:
            cause = "its certificate is not trusted (AWS_CA_BUNDLE can name a file of authorities)"
        elif re.search("(?i)timed ?out", text):
            cause = "it did not answer in time (AWS_TIMEOUT can allow longer)"
        kind = StorageError
        if isinstance(error, PermissionDeniedError):
            kind = AccessDenied
        elif "status code: 501" in text:
            kind = NotImplementedByStore
        return kind(
            f"Cannot use {self._url}: {cause}. Check the bucket, the network and the AWS_ "
            "variables."
        )


def _attempts() -> int:
    given = os.environ.get("AWS_MAX_ATTEMPTS", "")
    return int(given) if given.isdecimal() else _ATTEMPTS


def connected(url: str, mebibytes: int = 0, retries: int = 0) -> Any:
    """An obstore client with the current credentials, for uploads of up to this size."""
    names = (name for name in os.environ if name.startswith("AWS_") or name == "HOME")
    variables = frozenset((name, os.environ[name]) for name in names)
    return _client(url, variables, aws_config(variables), mebibytes, retries)


@lru_cache(maxsize=16)
def _client(
    url: str,
    variables: frozenset[tuple[str, str]],
    settings: frozenset[tuple[str, str]],
    mebibytes: int,
    retries: int,
) -> Any:
    given = dict(variables)
    config: Any = dict(settings)
    options: Any = {
        "allow_http": config.get("endpoint", "").startswith("http://"),
        "timeout": timedelta(days=1),
    }
    if "AWS_TIMEOUT" not in given:
        options["read_timeout"] = timedelta(seconds=_SILENCE_SECONDS + _SECONDS_PER_MIB * mebibytes)
    for name in _TIMEOUTS:
        if value := given.get(f"AWS_{name.upper()}"):
            options[name] = f"{value}s" if value[-1].isdecimal() else value
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    try:
        if bundle := config.pop("ca_bundle", None):
            options["root_certificate"] = Path(bundle).expanduser().read_bytes()
        return S3Store(
            bucket,
            prefix=prefix or None,
            config=config,
            client_options=options,
            retry_config={"max_retries": retries},
        )
    except (BaseError, ValueError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"Cannot use {url}: {cause}. Check the path, AWS_CA_BUNDLE and other AWS_ variables."
        ) from None
