"""One pick from a billion generated rows, in 1 GiB. It fails unless it finds the planted row."""

from benchmarks.measure import heading, line, python

_PICK = """
import dask.array as da, numpy as np, dask_al

ROWS, CHUNK, PLANTED = {rows}, 10**6, {rows} * 2 // 3 + 12_345
# The other rows lie on a sphere. Its centre has the highest density under a kernel this wide, and
# is halfway between the labels.
SPECIAL = {{0: [-3, 0, 0, 0], 1: [3, 0, 0, 0], PLANTED: [0, 0, 0, 0]}}

def generated(block_id):
    first = block_id[0] * CHUNK
    rows = np.random.default_rng(block_id[0]).standard_normal((CHUNK, 4), np.float32)
    rows *= 2 / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    for row, values in SPECIAL.items():
        if first <= row < first + CHUNK:
            rows[row - first] = values
    return rows

X = da.map_blocks(generated, chunks=((CHUNK,) * (ROWS // CHUNK), (4,)), dtype=np.float32)
picked = dask_al.select(X, {{0: 0, 1: 1}}, tau=0.5, bandwidth=2, strategy="{strategy}")
assert picked.tolist() == [PLANTED], picked
"""


def main(rows=10**9):
    heading("Strategy", "Rows", "Seconds", "Peak MiB")
    for name in ("auto", "opal"):
        run = python("-c", _PICK.format(rows=rows, strategy=name), memory_limit=2**30)
        line(f"`{name}`", f"{rows:,}", f"{run.seconds:.0f}", f"{run.mebibytes:.0f}")
