"""Costs from columns and old labels on ten tables, for docs/background/quality.md."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context

import pandas as pd

from benchmarks.measure import heading, line
from benchmarks.money.peer import MODELS
from benchmarks.money.runs import ASKED, LABELS, figures
from benchmarks.money.tables import HALVES

RUNS = 4


def show(found, columns, form="{:.2f}"):
    heading("Table", *(f"{name}, {labels}" for name, labels in columns))
    for name, row in found[columns].groupby(level=["half", "table"], sort=False).mean().iterrows():
        line(name[1], *map(form.format, row))
    for half, row in found[columns].groupby(level="half", sort=False).mean().iterrows():
        line(f"**Mean, {half}**", *map(form.format, row))


def main():
    runs = [(h, t, seed) for h, tables in HALVES.items() for t in tables for seed in range(RUNS)]
    halves, tables, seeds = zip(*runs, strict=True)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as processes:
        results = list(processes.map(figures, tables, seeds))
    names = [table.__name__ for table in tables]
    found = pd.DataFrame(
        results, pd.MultiIndex.from_arrays([halves, names], names=["half", "table"])
    )
    show(found, list(product(["own", "mean"], LABELS)))
    show(found, list(product(["random", *MODELS], LABELS)))
    show(found, [("cost", "holds"), ("saving", "holds")], "{:.1%}")
    old = product(["fair", "biased", "fair, as asked", "biased, as asked"], [ASKED])
    show(found, [("fair", 0), ("biased", 0), ("stated", 0), *old])
