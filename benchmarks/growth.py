"""Whole commands on one and on ten million rows of 16 features, with the default strategy."""

import tempfile
from pathlib import Path

from benchmarks.ingests import write_csv
from benchmarks.measure import command, heading, line
from benchmarks.pools import build, compile_kernels, label_more

SIZES = (1_000_000, 10_000_000)


def main():
    compile_kernels()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        pools, ingests = zip(*(build(folder, rows, 16) for rows in SIZES), strict=True)
        heading("Command", "1 million: s", "MiB", "10 million: s", "MiB")
        growth("ingest of .npy", ingests)
        growth("ingest of CSV with ids", [ingest_csv(folder, rows) for rows in SIZES])
        for name in ("first ask", "later ask"):
            growth(name, [command("ask", pool, "--dry-run") for pool in pools])
            for pool in pools:
                label_more(pool, 10)
        for name in ("score", "predict"):
            growth(name, [command(name, pool, "--out", folder / "out.parquet") for pool in pools])


def ingest_csv(folder, rows):
    source = write_csv(folder, rows)
    run = command("ingest", source, folder / f"from-csv-{rows}", "--id", "id")
    source.unlink()
    return run


def growth(name, runs):
    line(name, *(cell for run in runs for cell in (f"{run.seconds:.1f}", f"{run.mebibytes:.0f}")))
