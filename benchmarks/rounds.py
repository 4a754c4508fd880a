"""Rounds of an ask of ten and its labels in a running process, beside a bare read of the pool."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import dask_al
from benchmarks.measure import cpu_seconds, heading, line
from benchmarks.pools import build, compile_kernels
from dask_al.storage.checksums import without_checksum

# Rows, features, first labels and rounds. The last has all rounds from one full pass to the next.
POOLS = [(100_000, 16, 100, 20), (10_000_000, 16, 100, 20), (1_000_000, 384, 1000, 50)]


def read(path):
    for file in (path / "features" / "c").glob("*/*"):
        assert without_checksum(file.read_bytes()) is not None


def one_round(pool):
    """Its CPU seconds, and whether it made a full pass."""
    before, sheets = pool._state.working_set, []
    seconds = cpu_seconds(lambda: sheets.append(pool.ask(10)))
    rows = np.sort(np.array(sheets[0].ids, np.int64))
    # Not through the cache, which would spare the next ask some reading.
    features = pool._pool.table.features(rows)
    answers = dict(zip(rows, np.where(features[:, :2].sum(axis=1) > 0, "yes", "no"), strict=True))
    seconds += cpu_seconds(partial(pool.label, answers))
    return seconds, pool._state.working_set is not before


def main():
    compile_kernels()
    heading(
        *("Pool", "Labels", "Mean round: CPU s", "Over a bare read"),
        *("Full passes", "Round with one: s", "Round without: s"),
    )
    for rows, width, labels, rounds in POOLS:
        with tempfile.TemporaryDirectory() as scratch:
            path, _ = build(Path(scratch), rows, width, labels=labels)
            pool = dask_al.open_pool(path)
            pool.ask(10, dry_run=True)  # a pool's first ask also estimates the densities
            found = [(*one_round(pool), cpu_seconds(partial(read, path))) for _ in range(rounds)]
        seconds, is_full, reading = map(np.array, zip(*found, strict=True))
        line(
            *(f"{rows:,} × {width}", f"{labels:,} to {labels + 10 * rounds:,}"),
            *(f"{seconds.mean():.2f}", f"{seconds.mean() / np.median(reading):.1f}", is_full.sum()),
            *(f"{seconds[is_full].mean():.2f}", f"{seconds[~is_full].mean():.3f}"),
        )
