"""`python -m benchmarks [NAME...]`. Prints the figures of docs/background/performance.md."""

import logging
import os
import sys
from importlib import import_module

USUAL = ["kernels", "asks", "growth", "workers", "shapes", "grids", "alce", "baselines", "servers"]
USUAL += ["row_costs", "autolabel", "rounds", "fits"]
ON_REQUEST = [
    *("batches", "absorbing", "paper_grid", "large_pools", "audits", "stopping"),  # data sets
    *("searches", "million_search", "money", "labellers", "zero_shot", "texts"),  # data sets too
    "working_sets",  # the data of large_pools
    *("scheduler", "billion"),  # minutes each
    *("ingests", "huge"),  # 15 and 7 GB of disk
]

if __name__ == "__main__":
    names = sys.argv[1:] or USUAL
    if not set(names) <= {*USUAL, *ON_REQUEST}:
        sys.exit(f"Choose from {', '.join(USUAL + ON_REQUEST)}.")
    os.environ["TQDM_DISABLE"] = "1"
    logging.getLogger("dask_al").setLevel(logging.ERROR)
    for name in names:
        print(f"\n## {name}")
        import_module(f"benchmarks.{name}").main()
