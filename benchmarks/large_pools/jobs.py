"""The jobs of each problem. Tables and cells are kept in build/large-pools."""

from functools import cache
from pathlib import Path

import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

from dask_al.demo.margin_loop import MarginLoop

FOLDER = Path("build/large-pools")
RUNS, BATCHES, MOST_POOL_ROWS = 3, (10, 25), 20_000
CHECKPOINTS = [50, 100, 150, 200, 250, 300]
RANDOM_CHECKPOINTS = [50, 100, 200, 400, 800, 1600]
STARTS = {"nothing": 0, "one of each": 1}

LOGISTIC, TREES = LogisticRegression(), ExtraTreesClassifier(50)
ACTIVE = {
    "auto": {"name": "auto", "effort": 0},
    "fresh-margin": {"name": "fresh-margin", "effort": 0},
    "margin + logistic": {"name": MarginLoop(), "model": LOGISTIC},
    "margin + trees": {"name": MarginLoop(), "model": TREES},
}
RANDOM = {
    "random + logistic": {"name": "random", "model": LOGISTIC},
    "random + trees": {"name": "random", "model": TREES},
    "random + auto": {"name": "random"},
}


@cache
def source_table(source):
    path = FOLDER / "sources" / f"{source.__name__}.parquet"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        source().to_parquet(path)
    return pd.read_parquet(path)


def common_keys(name, problem):
    """Writes the problem's table and its cost file, and names them."""
    table, folder = problem.table(source_table(problem.source)), FOLDER / name
    folder.mkdir(parents=True, exist_ok=True)
    table.to_parquet(folder / "table.parquet", index=False)
    problem.costs(table.label.unique()).to_csv(folder / "costs.csv", index=False)
    dataset = {
        "name": name,
        "path": str(folder / "table.parquet"),
        "label": "label",
        "category": table.drop(columns="label").select_dtypes(exclude="number").columns.tolist(),
        "scale": problem.scale,
        "train": min(round(0.6 * len(table)), MOST_POOL_ROWS),
    }
    return {"runs": RUNS, "datasets": [dataset], "costs": [str(folder / "costs.csv")]}


def active_job(keys, start):
    """Each start has its own splits, which all strategies share."""
    strategies = [
        entry | {"as": f"{name}/{batch}", "batch": batch}
        for name, entry in ACTIVE.items()
        for batch in BATCHES
    ]
    strategies += [entry | {"as": f"{name}/all", "batch": 300} for name, entry in RANDOM.items()]
    first = STARTS[start]
    protocol = {"checkpoints": CHECKPOINTS, "first_labels": first, "seed": first}
    return keys | protocol | {"strategies": strategies}


def random_job(keys):
    """Random labels alone, and many more of them."""
    most = RANDOM_CHECKPOINTS[-1]
    strategies = [entry | {"as": name, "batch": most} for name, entry in RANDOM.items()]
    return keys | {"checkpoints": RANDOM_CHECKPOINTS, "strategies": strategies}
