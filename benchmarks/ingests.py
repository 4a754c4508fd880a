"""Ingests, appends and predictions for new rows, each beside a baseline."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from distributed import Client

import dask_al
from benchmarks.measure import command, heading, in_turns, line, python, seconds
from benchmarks.pools import compile_kernels, generate
from benchmarks.workers import pure_loop
from tests.support.processes import Standing, family

ROWS, WIDE_ROWS, ROUNDS = 10_000_000, 2_000_000, 3
_ONLY_STREAM = """
import sys, pyarrow.csv
for batch in pyarrow.csv.open_csv(sys.argv[1]):
    pass
"""
_ONLY_COPY = """
import os, shutil, sys
shutil.copyfile(*sys.argv[1:])
os.fsync(os.open(sys.argv[2], os.O_RDONLY))
"""


def main():
    compile_kernels()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table = write_csv(folder, ROWS)
        heading("Ingest", "Seconds", "Baseline: s", "Ratio")
        stream = partial(python, "-c", _ONLY_STREAM, table)
        beside("10 million × 16, CSV with ids", partial(ingest, table, "--id", "id"), stream)
        sizes(table, folder / "pool")
        wide(folder)
        second_worker(table)
        ingest(table, "--id", "id")
        pool = labelled(folder / "pool")
        on_a_cluster(table, pool)
        append(folder, pool)
        long_log(folder)


def write_csv(folder, rows):
    values, path = generate(folder / "source.npy", rows, 16), folder / f"{rows}.csv"
    columns = {"id": np.arange(rows), **{f"x{k}": values[:, k].round(4) for k in range(16)}}
    pyarrow.csv.write_csv(pa.table(columns), path)
    return path


def ingest(source, *flags, name="pool"):
    shutil.rmtree(pool := source.parent / name, ignore_errors=True)
    return command("ingest", source, pool, *flags)


def labelled(pool):
    project = dask_al.open_pool(pool)
    project.set_costs(positive="yes", negative="no", tau=0.25)
    project.label({row: "yes" if row % 4 == 0 else "no" for row in range(100)})
    return pool


def beside(name, *calls):
    ours, baseline = in_turns([lambda call=call: call().seconds for call in calls], ROUNDS)
    line(name, f"{ours:.1f}", f"{baseline:.1f}", f"{ours / baseline:.2f}")


def sizes(table, pool):
    def gibibytes(*paths):
        files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
        return f"{sum(file.stat().st_size for file in files) / 2**30:.2f}"

    parts = [pool / "features"], [pool / name for name in ("numbers", "long_numbers", "id")]
    features, values = (gibibytes(*paths) for paths in parts)
    print(
        f"GiB: CSV {gibibytes(table)}, features {features}, table {values}, pool {gibibytes(pool)}"
    )


def wide(folder):
    array, lists, copy = folder / "wide.npy", folder / "wide.parquet", folder / "copy"
    values = generate(array, WIDE_ROWS, 384)
    vectors = pa.FixedSizeListArray.from_arrays(values.ravel(), 384)
    options = {"row_group_size": 50_000, "use_dictionary": False}
    pyarrow.parquet.write_table(pa.table({"vector": vectors}), lists, **options)
    del values, vectors

    def copied(source):
        copy.unlink(missing_ok=True)
        return python("-c", _ONLY_COPY, source, copy)

    for name, source in (("`.npy`", array), ("Parquet lists", lists)):
        beside(f"2 million × 384, {name}", partial(ingest, source), partial(copied, source))
        source.unlink()
    copy.unlink()


def second_worker(table):
    heading("Ingest of the CSV", "1 worker: s", "2 workers: s", "Speed-up", "Pure loop")
    for cluster in ("threads", "local"):
        flags = ["--id", "id", "--cluster", cluster, "--workers"]
        ours = [lambda n=n, flags=flags: ingest(table, *flags, n).seconds for n in (1, 2)]
        one, two, *loops = in_turns([*ours, *(partial(pure_loop, n) for n in (1, 2))], ROUNDS)
        line(cluster, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", f"{loops[0] / loops[1]:.2f}")


def on_a_cluster(table, pool):
    heading("On two workers", "Client: CPU s", "Scheduler and workers: CPU s", "Client's share")
    with Standing() as cluster:
        servers = [cluster.scheduler, cluster.add_worker(), cluster.add_worker()]
        with Client(cluster.address, set_as_default=False) as client:
            client.wait_for_workers(2)
        flags, out = ["--cluster", cluster.address], ["--out", f"{table.parent}/predictions/"]
        for name, call in [
            ("ingest", partial(ingest, table, "--id", "id", *flags, name="other")),
            ("predict SOURCE", partial(command, "predict", pool, table, *out, *flags)),
        ]:
            before = cpu_seconds(servers)
            own = call().cpu_seconds
            others = cpu_seconds(servers) - before
            line(name, f"{own:.1f}", f"{others:.1f}", f"{own / (own + others):.1%}")


def cpu_seconds(servers):
    return sum(sum(member.cpu_times()[:2]) for server in servers for member in family(server))


def append(folder, pool):
    """The appended rows are drawn from the pool's own clusters."""
    rows = pd.read_csv(folder / f"{ROWS}.csv", nrows=1000)
    ask = partial(command, "ask", pool, "-n", 10, "--dry-run")
    first, times = ask().seconds, []
    for number in range(5):
        new = rows.assign(id=[f"{number}-{row}" for row in rows.index])
        new.to_csv(folder / "new.csv", index=False)
        runs = (ask(), command("ingest", folder / "new.csv", pool, "--append"), ask())
        times.append([run.seconds for run in runs])
    ordinary, adding, after = np.median(times, axis=0)
    heading("First ask: s", "Ordinary ask: s", "Append: s", "Next ask: s", "Both ÷ ordinary")
    cells = (f"{value:.1f}" for value in (first, ordinary, adding, after))
    line(*cells, f"{(adding + after) / ordinary:.2f}")


def long_log(folder):
    heading("Log entries", "Opening: ms")
    pool = dask_al.ingest(np.linspace(0, 1, 10_000)[:, None], folder / "logged")
    for rows in (range(99), range(99, 9999)):
        for row in rows:
            pool.label({row: row % 2})
        opening = partial(seconds, partial(dask_al.open_pool, folder / "logged"))
        line(f"{rows.stop + 1:,}", f"{1000 * in_turns([opening], 5)[0]:.0f}")
