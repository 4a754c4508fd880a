"""Commands with the default strategy, beside `fresh-margin`."""

import tempfile
from pathlib import Path

import dask_al
from benchmarks.measure import command, heading, in_turns, line
from benchmarks.pools import build, compile_kernels, generate

STRATEGIES = ("fresh-margin", "auto")
ASK = ["ask", "--dry-run"]


def compare(title, arguments, rounds):
    timers = [
        lambda name=name: command(*arguments, "--strategy", name).seconds for name in STRATEGIES
    ]
    older, auto = in_turns(timers, rounds)
    line(title, f"{older:.1f}", f"{auto:.1f}", f"{auto / older:.2f}")


def many_classes(folder):
    """A million rows, with 500 labels in 100 classes."""
    values = generate(folder / "classes.npy", 1_000_000, 16)
    pool = dask_al.ingest(values, folder / "classes")
    ranks = (values[:500, 0] + values[:500, 1]).argsort().argsort()
    pool.label(dict(enumerate(ranks // 5)))
    return folder / "classes"


def main():
    compile_kernels()
    heading("Command, seconds", *STRATEGIES, "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        pool, classes = build(Path(folder), 10_000_000, 16)[0], many_classes(Path(folder))
        score = ["score", pool, "--out", f"{folder}/out.parquet"]
        for warm_up in (score, [*ASK, classes]):  # they store the density
            command(*warm_up)
        compare("`score` to Parquet", score, 3)
        compare("`ask` with `effort=0`", [*ASK, pool, "--set", "effort=0"], 5)
        compare("`ask`", [*ASK, pool], 3)
        compare("`ask -n 10` with 100 classes", [*ASK, classes, "-n", 10], 3)
