"""The default model's fit, beside that of release 0.4.0, which comes from the git history."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import heading, in_turns, line

RELEASE, ROWS = "c9de2b0", 100_000
SHAPES = [(2000, 16, 2), (50_000, 16, 2), (2000, 384, 2), (2000, 16, 5)]  # labels, width, classes
# Each release makes its own pool. The first fit loads the kernels and reads the labelled rows.
TIMING = f"""
import sys, tempfile, time
import numpy as np
import dask_al
labels, width, classes = map(int, sys.argv[1:])
generator = np.random.default_rng(0)
X = generator.standard_normal(({ROWS}, width), np.float32)
noise = generator.standard_normal((labels, classes))
scores = X[:labels, :classes] + X[:labels, -classes:] ** 2 + noise
with tempfile.TemporaryDirectory() as folder:
    pool = dask_al.ingest(X, folder + "/pool")
    pool.label(dict(enumerate(scores.argmax(axis=1).tolist())))
    pool.fit()
    pool = dask_al.open_pool(folder + "/pool")
    start = time.perf_counter()
    pool.fit()
    print(time.perf_counter() - start)
"""


def fit_seconds(source, shape):
    command = [sys.executable, "-c", TIMING, *map(str, shape)]
    return float(subprocess.run(command, cwd=source, check=True, capture_output=True).stdout)


def main():
    with tempfile.TemporaryDirectory() as old:
        archive = subprocess.check_output(["git", "archive", RELEASE, "dask_al"])
        subprocess.run(["tar", "-x", "-C", old], input=archive, check=True)
        heading("Labels", "Features", "Classes", "0.4.0: s", "Now: s", "Speed-up")
        for shape in SHAPES:
            timers = [lambda at=at, own=shape: fit_seconds(at, own) for at in (old, Path.cwd())]
            before, now = in_turns(timers, 3)
            line(*(f"{n:,}" for n in shape), f"{before:.2f}", f"{now:.2f}", f"{before / now:.1f}")
