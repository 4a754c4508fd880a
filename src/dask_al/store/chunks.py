"""Reads the feature chunks of a stored pool."""

from dataclasses import dataclass

from dask_al.core.arrays import Floats
from dask_al.core.errors import StorageError
from dask_al.store.folder import Folder, unsealed


@dataclass(frozen=True)
class FeatureChunks:
    """A chunk is raw float32 with a checksum, so it is read here and not through Zarr.

    That takes a third of the time, and a missing chunk is an error where Zarr would fill it in.
    """

    folder: Folder
    chunk_rows: int
    width: int

    def __call__(self, start: int, stop: int) -> Floats:
        key = f"features/c/{start // self.chunk_rows}/0"
        body = unsealed(self.folder.read(key))
        if body is None or len(body) != 4 * self.chunk_rows * self.width:
            raise StorageError(
                f"{self.folder.path / key} is missing or damaged. Restore it from a copy."
            )
        return body.view("<f4").reshape(self.chunk_rows, self.width)[: stop - start]
