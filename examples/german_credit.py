"""The data and the stand-in reviewer of docs/tutorial.md."""

import sys

import pandas as pd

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
    table.pop("outcome").map({"1": "good", "2": "bad"}).to_csv("outcomes.csv")
    table.to_csv("applications.csv")


def outcomes():
    return pd.read_csv("outcomes.csv", dtype=str).set_index("application").outcome


def review(path):
    sheet = pd.read_csv(path, dtype=str)
    sheet.assign(label=sheet.id.map(outcomes())).to_csv(path, index=False)


def judge(path):
    decisions = pd.read_csv(path, dtype=str).set_index("id").prediction
    decisions = decisions.drop(pd.read_csv("labels.csv", dtype=str).id)
    bad = outcomes()[decisions.index] == "bad"
    for name, refused in (("accept all", False), ("refuse all", True), (path, decisions == "bad")):
        print(f"{name}: {(5 * (bad > refused) + (bad < refused)).mean():.2f} for each application")


if __name__ == "__main__":
    {"fetch": fetch, "review": review, "judge": judge}[sys.argv[1]](*sys.argv[2:])
