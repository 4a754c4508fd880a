"""Generated pools, built through the command line."""

import shutil

import numpy as np

import dask_al
from benchmarks.measure import command

SETTINGS = {"strategy": "opal", "budget": 40}


def generate(path, rows, width, clusters=12):
    """Unit Gaussians around random centres, in a `.npy` file."""
    generator = np.random.default_rng(0)
    centres = 2 * generator.standard_normal((clusters, width))
    values = np.lib.format.open_memmap(path, "w+", np.float32, (rows, width))
    for start in range(0, rows, 100_000):
        count = min(100_000, rows - start)
        noise = generator.standard_normal((count, width), np.float32)
        values[start : start + count] = centres[generator.integers(clusters, size=count)] + noise
    values.flush()
    return values


def build(folder, rows, width, clusters=12, labels=100, **options):
    """A labelled pool's path, and the run that ingested it."""
    pool, source = folder / f"{rows}-{width}-{clusters}-{labels}", folder / "source.npy"
    values = generate(source, rows, width, clusters)
    ingest = command("ingest", source, pool, **options)
    project = dask_al.open_pool(pool)
    project.set_costs(positive="yes", negative="no", tau=0.25)
    labelled = np.random.default_rng(1).choice(rows, labels, replace=False)
    leaning = values[labelled, 0] + values[labelled, 1]
    classes = np.where(leaning > np.median(leaning), "yes", "no")
    project.label(dict(zip(labelled, classes, strict=True)))
    source.unlink()
    return pool, ingest


def ask(pool, *arguments, **options):
    flags = [part for name, value in SETTINGS.items() for part in (f"--{name}", value)]
    return command("ask", pool, "--dry-run", *flags, *arguments, **options)


def first_ask(pool, *arguments, **options):
    for stored in (pool / "derived").glob("*/"):
        shutil.rmtree(stored)
    return ask(pool, *arguments, **options)


def compile_kernels():
    """They compile once per install, which no timing should include."""
    dask_al.select(np.eye(3, dtype=np.float32), {0: 0, 1: 1})
