"""CRC-32C, which ends every stored chunk."""

import google_crc32c
import numpy as np
from numpy.typing import NDArray


def checksum(data: bytes | NDArray[np.uint8]) -> int:
    return int(google_crc32c.value(data))


def sealed(data: bytes) -> bytes:
    """The data and its checksum, laid out as by Zarr's `crc32c` codec."""
    return data + checksum(data).to_bytes(4, "little")


def unsealed(data: bytes | None) -> NDArray[np.uint8] | None:
    """The inverse of `sealed`, without a copy. None if the data is missing or damaged."""
    if data is None or len(data) <= 4:
        return None
    body = np.frombuffer(data, np.uint8)[:-4]
    return body if checksum(body) == int.from_bytes(data[-4:], "little") else None
