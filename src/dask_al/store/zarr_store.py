"""Zarr on a `Folder`. Zarr's own stores never sync, and read a missing chunk as fill values."""

from collections.abc import AsyncIterator
from typing import Any

from zarr.abc.store import Store
from zarr.core.buffer import default_buffer_prototype

from dask_al.store.folder import Folder


class FolderStore(Store):
    supports_writes = supports_deletes = True
    supports_listing = False
    abandoned = False  # after Ctrl-C, Zarr's background thread would go on writing

    def __init__(self, folder: Folder, read_only: bool = False) -> None:
        super().__init__(read_only=read_only)
        self.folder = folder

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FolderStore) and self.folder == other.folder

    async def get(self, key: str, prototype: Any = None, byte_range: Any = None) -> Any:
        if byte_range is not None:
            raise NotImplementedError("A pool has no shards, so chunks are read whole.")
        data = self.folder.read(key)
        if data is None and self.read_only and "/c/" in key:
            raise FileNotFoundError(key)
        buffer = (prototype or default_buffer_prototype()).buffer
        return None if data is None else buffer.from_bytes(data)

    async def get_partial_values(self, prototype: Any, key_ranges: Any) -> list[Any]:
        return [await self.get(key, prototype, span) for key, span in key_ranges]

    async def exists(self, key: str) -> bool:
        return self.folder.read(key) is not None

    async def set(self, key: str, value: Any) -> None:
        if not self.abandoned:
            self.folder.write(key, value.to_bytes())

    async def delete(self, key: str) -> None:
        self.folder.remove(key)

    def list_prefix(self, prefix: str = "") -> AsyncIterator[str]:
        raise NotImplementedError("A pool's arrays are opened by name.")

    list = list_dir = list_prefix
