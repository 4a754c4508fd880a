"""Asks on pools of other shapes."""

import tempfile
from pathlib import Path

from benchmarks.measure import heading, line
from benchmarks.pools import build, compile_kernels, first_ask, later_ask


def main():
    report([(10_000_000, 2, 100), (2_000_000, 384, 100)])


def report(shapes, **options):
    compile_kernels()
    heading(
        "Rows",
        "Features",
        "Labels",
        "First ask: s",
        "Later ask: s",
        "Peak MiB",
        "Proved",
    )
    for rows, width, labels in shapes:
        with tempfile.TemporaryDirectory() as scratch:
            pool, _ = build(Path(scratch), rows, width, labels=labels, **options)
            runs = [first_ask(pool, **options), later_ask(pool, **options)]
        times, peak = (f"{run.seconds:.1f}" for run in runs), max(run.mebibytes for run in runs)
        line(f"{rows:,}", width, f"{labels:,}", *times, f"{peak:.0f}", runs[-1].proved)
