"""The data of docs/guide/tutorial.md, and a check of its decisions."""

import sys

import pandas as pd
from reviewer import OUTCOMES, outcomes, save_data

# Not public: dask-al's own copy of the download, which checks the hash and honours DASK_AL_DATA.
from dask_al.datasets.everyday import GERMAN

COLUMNS = [
    *("checking", "months", "history", "purpose", "amount", "savings", "employed", "instalment"),
    *("personal", "guarantors", "residence", "property", "age", "plans", "housing", "credits"),
    *("job", "dependants", "telephone", "foreign", "outcome"),
]


def fetch():
    table = pd.DataFrame(GERMAN.cells(), columns=COLUMNS)
    table.index = pd.Index([f"{number:04}" for number in range(1, 1001)], name="application")
    known = table.pop("outcome").map({"1": "good", "2": "bad"})
    save_data({OUTCOMES: known.to_csv(), "applications.csv": table.to_csv()})


def judge(path):
    decisions = pd.read_csv(path, dtype=str).set_index("id").prediction
    decisions = decisions.drop(pd.read_csv("labels.csv", dtype=str).id)
    bad = outcomes()[decisions.index] == "bad"
    table = pd.read_csv("applications.csv", dtype={"application": str}, index_col="application")
    for name, refused in (("accept all", False), ("refuse all", True), (path, decisions == "bad")):
        costs = table.amount[decisions.index] * (bad > refused) + 700 * (bad < refused)
        print(f"{name}: {costs.mean():.0f} for each application")


if __name__ == "__main__":
    {"fetch": fetch, "judge": judge}[sys.argv[1]](*sys.argv[2:])
