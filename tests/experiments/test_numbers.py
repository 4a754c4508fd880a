"""The built-in methods give the numbers that were recorded, and their cells have the same keys.

A stored cell is reused if its key matches. So a change of these numbers needs a new
`_NUMBERS_VERSION` in experiments/keys.py. `python -m tests.experiments.test_numbers` records the
cases that are new. No pick may depend on rounding, so run a new case with NUMBA_CPU_NAME=generic
and OPENBLAS_CORETYPE=Nehalem too.
"""

import json
import random
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dask_al
from tests.support.answers import assert_as_recorded, plain
from tests.support.helpers import FIXTURES

RECORDED = FIXTURES / "numbers.json"
FOR_TWO_CLASSES = [
    *("opal", "cspal", "opal-centred", "uncertainty", "uncertainty-self-training", "certainty"),
    *("margineantu", "chapelle", "zhao"),
]
STRATEGIES = [
    *FOR_TWO_CLASSES,
    *("auto", "weighted-risk", "fresh-margin", "cost-margin", "max-expected-cost", "dgs", "mcpal"),
    *("xpal", "alce", "distance", "entropy", "information-density", "hierarchical", "margin"),
    *("committee", "bald", "coreset", "badge", "typiclust", "probcover", "random"),
]
MODELS = [
    *("auto", "gaussian-process", "kernel-logistic", "parzen", "naive-bayes", "kernel-ridge"),
    *("cost-embedding", "svm", "svm-bayes"),
]
SETTINGS = [
    ("auto", {"bandwidth": [0.4, 0.7, 1.1]}),
    ("auto", {"density": "none"}),
    ("auto", {"density_power": 0.25}),
    ("auto", {"refit_every": 3}),
    ("opal", {"lookahead": 2, "bandwidth": 0.6}),
    ("mcpal", {"lookahead": 1}),
    ("xpal", {"sample": 12}),
    ("alce", {"embedding": "non-metric", "regularisation": 4}),
    ("alce", {"dimension": 0.5}),
    ("cost-margin", {"reading": "most-probable"}),
    ("dgs", {"eta": 2}),
]


def table(size, classes):
    """Overlapping classes. The numbers come from plain arithmetic, so all machines agree."""
    draw, rows = random.Random(classes).random, []
    for row in range(size):
        kind = row % classes
        centre = (1.4 * (kind == 1), 1.2 * (kind == 2), 0.3 * kind)
        x, y, z = (round(4096 * (c + 2 * (draw() + draw() + draw()) - 3)) / 4096 for c in centre)
        rows.append((x, y, z, "abc"[kind]))
    return pd.DataFrame(rows, columns=["x", "y", "z", "truth"])


def labelled(size, classes):
    """Rows, the labels of the first twelve, and costs."""
    frame, matrix = table(size, classes), [[0, 1, 2.3], [7, 0, 1.6], [4, 3, 0]]
    pairs = np.ndindex(classes, classes)
    costs = {("abc"[truth], "abc"[other]): matrix[truth][other] for truth, other in pairs}
    return frame.drop(columns="truth").to_numpy(), dict(enumerate(frame.truth[:12])), costs


def cells(classes, strategies, folder):
    """The picks and losses of a run of each strategy, by the key of its cell."""
    table(60, classes).to_csv(folder / "rows.csv", index=False)
    job = {"runs": 1, "first_labels": 2, "checkpoints": [8, 10], "costs": "tenfold"}
    job["datasets"] = [{"path": str(folder / "rows.csv"), "label": "truth", "scale": "none"}]
    dask_al.run(job | {"strategies": strategies}, folder / "results")
    stored = pd.read_parquet(folder / "results/cells")
    return {cell.key: [cell.picks, cell.loss] for cell in stored.itertuples()}


def of_strategy(name, settings, folder):
    classes = 2 if name in FOR_TWO_CLASSES else 3
    X, y, costs = labelled(40, classes)
    entries = [{"name": name, "as": f"by {size}", "batch": size} | settings for size in (1, 3)]
    return {
        "scores": dask_al.score(X, y, costs=costs, strategy=name, **settings)[12::5],
        "first picks": dask_al.select(X, n=3, costs=costs, strategy=name, **settings),
        "cells": cells(classes, entries, folder),
    }


def of_model(name, folder):
    found = {}
    for classes in (2, 3):
        X, y, costs = labelled(40, classes)
        pool = dask_al.ingest(X, folder / f"pool-{classes}", scale="none")
        pool.set_costs(costs)
        pool.label(y)
        found[f"{classes} classes"] = pool.predict(model=name)[12::10].drop(columns="id")
    return found | {"cells": cells(3, [{"name": "cost-margin", "model": name}], folder)}


def of_a_large_pool(folder):
    """It has too many rows for an exact density."""
    X, y, costs = labelled(90_000, 2)
    return {
        "scores": dask_al.score(X, y, costs=costs, strategy="opal")[12::15_000],
        "picks": dask_al.select(X, y, 3, costs=costs, strategy="opal", tolerance=0.1),
    }


CASES = {
    **{f"strategy {name}": partial(of_strategy, name, {}) for name in STRATEGIES},
    **{f"{name} with {', '.join(own)}": partial(of_strategy, name, own) for name, own in SETTINGS},
    **{f"model {name}": partial(of_model, name) for name in MODELS},
    "large pool": of_a_large_pool,
}


@pytest.mark.parametrize("case", CASES)
def test_the_numbers_and_keys_are_those_that_were_recorded(case, tmp_path):
    assert_as_recorded(json.loads(RECORDED.read_text())[case], CASES[case](tmp_path))


def record_new_cases():
    recorded = json.loads(RECORDED.read_text())
    for case in CASES:
        if case not in recorded:
            with tempfile.TemporaryDirectory() as folder:
                recorded[case] = plain(CASES[case](Path(folder)))
    lines = (f"{json.dumps(case)}: {json.dumps(found)}" for case, found in recorded.items())
    RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record_new_cases()
