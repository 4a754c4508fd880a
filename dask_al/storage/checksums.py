"""The CRC-32C checksum at the end of every stored chunk, as Zarr's `crc32c` codec has it."""

from functools import reduce
from typing import Any

import google_crc32c
import numpy as np
from numpy.typing import NDArray


def checksum(data: bytes | NDArray[np.uint8]) -> int:
    return int(google_crc32c.value(data))


def with_checksum(*parts: Any) -> bytes:
    """The parts, which are bytes or arrays of them, followed by their checksum."""
    value: int = reduce(google_crc32c.extend, parts, 0)
    return b"".join([*parts, value.to_bytes(4, "little")])


def without_checksum(data: bytes | None) -> NDArray[np.uint8] | None:
    """The data without its checksum, and without a copy. None if it is missing or damaged."""
    if data is None or len(data) <= 4:
        return None
    body = np.frombuffer(data, np.uint8)[:-4]
    return body if checksum(body) == int.from_bytes(data[-4:], "little") else None
