"""numba's cache on disk, changed so that a damaged or unwritable file only costs a compilation."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys


class CheckedCache(FunctionCache):  # type: ignore[misc]
    """numba's function cache, with checksums. Raises RuntimeError if no folder is writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = f"{self._impl.filename_base}.checked"
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, name, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba's own method first imports its whole compiler, which takes a third of a second."""
        rtsys.initialize(target_context)  # the allocator that compiled code calls
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Cache files that each record a checksum and the source that they were compiled from.

    numba writes the index first, so after a failed write the index can point to older code.
    """

    def save(self, key: Any, data: Any) -> None:
        content = self._dump((self._origin(key), data))
        super().save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling garbage can raise anything
            checksum, content = super().load(key)
            if checksum == zlib.crc32(content):
                origin, data = pickle.loads(content)
                if origin == self._origin(key):
                    return data
        return None

    def _load_index(self) -> dict[Any, str]:
        try:
            return dict(super()._load_index())
        except Exception:
            return {}

    def _origin(self, key: Any) -> tuple[Any, ...]:
        return self._version, self._source_stamp, key
