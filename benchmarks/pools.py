"""Generated pools, built through the command line."""

import os
import shutil

import numpy as np

import dask_al
from benchmarks.measure import command

SETTINGS = {"strategy": "opal", "lookahead": 40}


def generate(path, rows, width, clusters=12, spread=1):
    """Gaussians with this standard deviation around random centres, in a `.npy` file."""
    generator = np.random.default_rng(0)
    centres = 2 * generator.standard_normal((clusters, width))
    values = np.lib.format.open_memmap(path, "w+", np.float32, (rows, width))
    for start in range(0, rows, 100_000):
        count = min(100_000, rows - start)
        noise = spread * generator.standard_normal((count, width), np.float32)
        values[start : start + count] = centres[generator.integers(clusters, size=count)] + noise
    values.flush()
    return values


def build(folder, rows, width, clusters=12, labels=100, spread=1, **options):
    """A labelled pool's path, and the run that ingested it."""
    pool, source = folder / f"{rows}-{width}-{clusters}-{labels}", folder / "source.npy"
    generate(source, rows, width, clusters, spread)
    ingest = command("ingest", source, pool, **options)
    source.unlink()
    dask_al.open_pool(pool).set_costs(positive="yes", negative="no", tau=0.25)
    label_more(pool, labels)
    return pool, ingest


def label_more(pool, count):
    """Labels random rows by a line through the first two features."""
    project = dask_al.open_pool(pool)
    stored, generator = opened(pool), np.random.default_rng(len(project.export()))
    block = stored.take(np.sort(generator.choice(stored.size, count, replace=False)))
    classes = np.where(block.features[:, :2].sum(axis=1) > 0, "yes", "no")
    project.label(dict(zip(block.rows, classes, strict=True)))


def opened(pool):
    return dask_al.open_pool(pool)._pool


def twin(pool, name):
    """A pool with the same rows and labels, and a life of its own. It takes no space."""
    return shutil.copytree(pool, pool.with_name(name), copy_function=os.link)


def ask(pool, *arguments, **options):
    flags = [part for name, value in SETTINGS.items() for part in (f"--{name}", value)]
    return command("ask", pool, "--dry-run", *flags, *arguments, **options)


def later_ask(pool, *arguments, **options):
    """An ask after ten new labels."""
    label_more(pool, 10)
    return ask(pool, *arguments, **options)


def first_ask(pool, *arguments, **options):
    for stored in (pool / "derived").glob("*/"):
        shutil.rmtree(stored)
    return ask(pool, *arguments, **options)


def compile_kernels():
    """They compile once per install, which no timing should include."""
    X = np.random.default_rng(0).standard_normal((150_000, 16), np.float32)
    for strategy in ("auto", "opal"):
        dask_al.select(X, {0: 0, 1: 1}, strategy=strategy)
