"""Whole commands on ten million rows of 16 features, with 100 labels."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from skactiveml.classifier import ParzenWindowClassifier
from skactiveml.pool import ProbabilisticAL

from benchmarks.ingests import write_csv
from benchmarks.measure import command, heading, in_turns, line, python, seconds
from benchmarks.pools import ask, build, compile_kernels, first_ask

ROWS, PEER_ROWS = 10_000_000, 100_000
_ONLY_READ = """
import sys, dask.array as da
da.from_zarr(sys.argv[1], "features").map_blocks(lambda x: x[:1], chunks=(1, 16)).compute()
"""


def main():
    compile_kernels()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (small, small_ingest), (large, ingest) = (build(folder, n, 16) for n in (ROWS // 10, ROWS))
        heading("Command", "1 million: s", "MiB", "10 million: s", "MiB", "Time ×", "Memory ×")
        growth("ingest of .npy", small_ingest, ingest)
        growth("ingest of CSV with ids", *(ingest_csv(folder, n) for n in (ROWS // 10, ROWS)))
        growth("first ask", first_ask(small), first_ask(large))
        growth("later ask", ask(small), ask(large))
        for name in ("score", "predict"):
            method = ["--strategy", "opal"] if name == "score" else ["--model", "parzen"]
            out = ["--out", folder / "out.parquet"]
            runs = (command(name, p, *out, *method) for p in (small, large))
            growth(name, *runs)
        cloud, _ = build(folder, ROWS, 16, clusters=1)
        ask(cloud)
        heading("Pool", "Ask: s", "Peer: rows/s", "Per row ×", "Reads", "Batch of 100 ×", "Proved")
        against_the_peer("12 clusters", large)
        against_the_peer("one cloud", cloud)
        heading("Pool", "Effort", "Ask: s", "Proved")
        for name, pool, effort in [
            ("1 million, 12 clusters", small, 1),
            ("10 million, 12 clusters", large, 5),
            ("10 million, one cloud", cloud, 10),
        ]:
            run = ask(pool, "--set", f"effort={effort}")
            line(name, effort, f"{run.seconds:.1f}", run.proved)


def ingest_csv(folder, rows):
    source = write_csv(folder, rows)
    run = command("ingest", source, folder / f"from-csv-{rows}", "--id", "id")
    source.unlink()
    return run


def growth(name, small, large):
    cells = (
        cell for run in (small, large) for cell in (f"{run.seconds:.1f}", f"{run.mebibytes:.0f}")
    )
    line(
        name,
        *cells,
        f"{large.seconds / small.seconds:.1f}",
        f"{large.mebibytes / small.mebibytes:.2f}",
    )


def against_the_peer(name, pool):
    generator = np.random.default_rng(0)
    X, y = generator.standard_normal((PEER_ROWS, 16)), np.full(PEER_ROWS, np.nan)
    y[:100] = generator.integers(2, size=100)
    parzen = ParzenWindowClassifier(classes=[0, 1], metric_dict={"gamma": 0.5}).fit(
        X[:100], y[:100]
    )
    single, batch, read, peer = in_turns(
        [
            lambda: ask(pool).seconds,
            lambda: ask(pool, "-n", 100).seconds,
            lambda: python("-c", _ONLY_READ, pool).seconds,
            partial(seconds, partial(ProbabilisticAL(m_max=1).query, X, y, parzen, fit_clf=False)),
        ],
        5,
    )
    ratios = (
        f"{ROWS / single / (PEER_ROWS / peer):.0f}",
        f"{single / read:.1f}",
        f"{batch / single:.2f}",
    )
    line(name, f"{single:.2f}", f"{PEER_ROWS / peer:,.0f}", *ratios, ask(pool).proved)
