"""One pick from a billion generated rows, in a process that may allocate 1 GiB."""

from benchmarks.measure import heading, line, python

_PICK = """
import dask.array as da, numpy as np, dask_al

ROWS, CHUNK, PLANTED = {rows}, 10**6, {rows} * 2 // 3 + 12_345
# The labels mirror each other, so the best row lies halfway between them, at the cloud's centre.
SPECIAL = {{0: [-2, 0, 0, 0], 1: [2, 0, 0, 0], PLANTED: [0, 0, 0, 0]}}

def generated(block_id):
    first = block_id[0] * CHUNK
    rows = np.random.default_rng(block_id[0]).standard_normal((CHUNK, 4), np.float32)
    # No other row comes near the boundary between the classes.
    rows[:, 0] += np.copysign(np.float32(0.3), rows[:, 0])
    for row, values in SPECIAL.items():
        if first <= row < first + CHUNK:
            rows[row - first] = values
    return rows

X = da.map_blocks(generated, chunks=((CHUNK,) * (ROWS // CHUNK), (4,)), dtype=np.float32)
picked = dask_al.select(X, {{0: 0, 1: 1}}, tau=0.5, **{settings})
assert picked.tolist() == [PLANTED], picked
"""


def main(rows=10**9):
    heading("Strategy", "Rows", "Seconds", "Peak MiB", "Picks the planted row")
    for name in ("auto", "opal"):
        settings = {"strategy": name} | ({"effort": 0} if name == "opal" else {})
        run = python("-c", _PICK.format(rows=rows, settings=settings), memory_limit=2**30)
        line(f"`{name}`", f"{rows:,}", f"{run.seconds:.0f}", f"{run.mebibytes:.0f}", "yes")
