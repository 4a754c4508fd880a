"""A stand-in for the person in the tutorials. `reviewer.py SHEET` fills in a sheet's labels."""

import sys
from pathlib import Path

import pandas as pd

from dask_al.storage.output_files import OutputFile  # not public

OUTCOMES = "outcomes.csv"


def save_data(texts):
    """Write each text to its file, unless one of the files holds something else."""
    for name, text in texts.items():
        if Path(name).exists() and Path(name).read_bytes() not in (b"", text.encode()):
            sys.exit(f"{name} exists and holds something else. Move it, or use another folder.")
    for name, text in texts.items():
        save(name, text)


def save(path, text):
    with OutputFile(Path(path), force=True).open() as file:
        file.write(text.encode())


def outcomes():
    return pd.read_csv(OUTCOMES, dtype=str, index_col=0).outcome


def review(path):
    """Fill in the blank labels."""
    sheet = pd.read_csv(path, dtype=str, keep_default_na=False)
    labels = sheet.label.mask(sheet.label == "", sheet.id.map(outcomes()))
    save(path, sheet.assign(label=labels).to_csv(index=False))


if __name__ == "__main__":
    review(*sys.argv[1:])
