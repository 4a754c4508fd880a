"""The data and the stand-in reviewer of docs/tutorial.md."""

import sys
from pathlib import Path

import pandas as pd

# Not public: dask-al's own copy of the download, which checks the hash and honours DASK_AL_DATA.
from dask_al.datasets.everyday import GERMAN
from dask_al.storage.output_files import OutputFile

COLUMNS = [
    *("checking", "months", "history", "purpose", "amount", "savings", "employed", "instalment"),
    *("personal", "guarantors", "residence", "property", "age", "plans", "housing", "credits"),
    *("job", "dependants", "telephone", "foreign", "outcome"),
]


def fetch():
    table = pd.DataFrame(GERMAN.cells(), columns=COLUMNS)
    table.index = pd.Index([f"{number:04}" for number in range(1, 1001)], name="application")
    known = table.pop("outcome").map({"1": "good", "2": "bad"})
    files = {Path("outcomes.csv"): known.to_csv(), Path("applications.csv"): table.to_csv()}
    for path, text in files.items():
        if path.exists() and path.read_bytes() not in (b"", text.encode()):
            sys.exit(f"{path} exists and holds something else. Move it, or use another folder.")
    for path, text in files.items():
        save(path, text)


def save(path, text):
    with OutputFile(Path(path), force=True).open() as file:
        file.write(text.encode())


def outcomes():
    return pd.read_csv("outcomes.csv", dtype=str).set_index("application").outcome


def review(path):
    """Fill in the blank labels."""
    sheet = pd.read_csv(path, dtype=str, keep_default_na=False)
    labels = sheet.label.mask(sheet.label == "", sheet.id.map(outcomes()))
    save(path, sheet.assign(label=labels).to_csv(index=False))


def judge(path):
    decisions = pd.read_csv(path, dtype=str).set_index("id").prediction
    decisions = decisions.drop(pd.read_csv("labels.csv", dtype=str).id)
    bad = outcomes()[decisions.index] == "bad"
    for name, refused in (("accept all", False), ("refuse all", True), (path, decisions == "bad")):
        print(f"{name}: {(5 * (bad > refused) + (bad < refused)).mean():.2f} for each application")


if __name__ == "__main__":
    {"fetch": fetch, "review": review, "judge": judge}[sys.argv[1]](*sys.argv[2:])
