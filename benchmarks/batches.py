"""The loss at 40 labels picked singly, in batches of ten, from the top ten, or at random."""

import numpy as np

from benchmarks.measure import heading, line
from dask_al.datasets.opal import SETS
from tests.support.simulation import losses

RUNS = 20


def main():
    heading("Strategy", "Data", "Single", "Batches", "Top ten", "Random")
    for strategy in ("opal-centred", "opal", "cspal", "uncertainty"):
        table = {name: losses(strategy, name, RUNS) for name in SETS}
        table["**mean**"] = np.mean(list(table.values()), axis=0)
        for name, row in table.items():
            line(f"`{strategy}`", name, *(f"{value:.3f}" for value in row))
