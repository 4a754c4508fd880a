"""64-bit hashes of a column of text, the same in every process. Pools store them."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.core.hashing import Hashes, scrambled
from dask_al.tables.table import characters

_MASKS = np.array([2 ** (8 * length) - 1 for length in range(9)], np.uint64)


def text_hashes(text: pa.Array) -> Hashes:
    """Each cell's hash. It starts from the cell's length, and mixes in eight bytes at a time."""
    data = characters(text) + bytes(8)
    words: Hashes = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))  # one at each byte
    left = pc.binary_length(text).to_numpy()
    positions = np.cumsum(left) - left
    hashes = scrambled(left.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15))
    active = np.arange(len(text))
    while len(active):
        hashes[active] = scrambled(hashes[active] ^ (words[positions] & _MASKS[left.clip(max=8)]))
        longer = left > 8
        active, positions, left = active[longer], positions[longer] + 8, left[longer] - 8
    return hashes
