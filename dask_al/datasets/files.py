"""Public data files: downloaded once, checked against their hash, and kept in DASK_AL_DATA."""

import gzip
import hashlib
import io
import os
import zipfile
import zlib
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from numpy.typing import NDArray

from dask_al.core.errors import InputError
from dask_al.core.progress import notes
from dask_al.storage import open_folder
from dask_al.storage.folder import Folder

_TIMEOUT_SECONDS = 30
_MAX_BYTES = 64 * 2**20


@dataclass(frozen=True)
class PublicFile:
    """A published data file. `url` points to the file, or to a zip archive that holds it."""

    name: str
    url: str
    sha256: str

    def read(self) -> bytes:
        folder = _data_folder()
        for name in (self.name, f"{self.name}.gz"):
            if (data := folder.read(name)) is not None:
                return self._checked(data, folder / name, "Delete it to fetch it again.")
        return self._download(folder)

    def cells(self, separator: str | None = None) -> NDArray[np.str_]:
        return np.loadtxt(self.read().decode().splitlines(), str, delimiter=separator)

    def _download(self, folder: Folder) -> bytes:
        url = self.url
        if mirror := os.environ.get("DASK_AL_MIRROR"):
            url = f"{mirror.rstrip('/')}/{url.rpartition('/')[2]}"
        remedy = f"Put {self.name} into {folder}, or point DASK_AL_DATA to its folder."
        notes.info(f"Downloading {url} to {folder}.")
        try:
            with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
                data: bytes = response.read(_MAX_BYTES)
        except (OSError, ValueError, HTTPException) as error:
            raise InputError(f"Cannot download {url}: {error}. {remedy}") from None
        data = self._checked(data, url, remedy)
        try:
            folder.write(self.name, data)
        except OSError as error:
            notes.warning(f"Cannot save {self.name}, so it will be downloaded again: {error}")
        return data

    def _checked(self, data: bytes, source: str, remedy: str) -> bytes:
        """The file's content, unpacked if `source` is an archive, and checked against the hash."""
        try:
            if source.endswith(".zip"):
                data = zipfile.ZipFile(io.BytesIO(data)).read(self.name)
            elif source.endswith(f"{self.name}.gz"):
                data = gzip.decompress(data)
        except (OSError, EOFError, KeyError, zlib.error, zipfile.BadZipFile) as error:
            raise InputError(f"Cannot unpack {source}: {error}. {remedy}") from None
        if hashlib.sha256(data).hexdigest() != self.sha256:
            raise InputError(f"{source} is not the published file: its SHA-256 differs. {remedy}")
        return data


def _data_folder() -> Folder:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return open_folder(os.environ.get("DASK_AL_DATA") or cache / "dask-al")
