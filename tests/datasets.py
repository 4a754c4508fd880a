"""The public data sets, read from the folder DASK_AL_DATA. A missing file fails a test."""

import os
from pathlib import Path

import numpy as np
import pandas as pd


def path_of(name):
    return Path(os.environ["DASK_AL_DATA"]) / name


def _table(*names, separator=r"\s+"):
    frames = [pd.read_csv(path_of(n), sep=separator, header=None, na_values="?") for n in names]
    return pd.concat(frames).dropna()


def load(name):
    """Features, and whether each row is positive."""
    table, first, positive = {
        "skin": lambda: (_table("Skin_NonSkin.txt.gz"), 0, [1]),
        "magic": lambda: (_table("magic04.data.gz", separator=","), 0, ["h"]),
        "shuttle": lambda: (_table("shuttle.trn.gz", "shuttle.tst"), 0, [4]),
        "seeds": lambda: (_table("seeds_dataset.txt"), 0, [2]),
        "vertebral": lambda: (_table("column_2C.dat"), 0, ["NO"]),
        "mammographic": lambda: (_table("mammographic_masses.data", separator=","), 1, [0]),
        "yeast": lambda: (_table("yeast.data"), 1, ["MIT"]),
        "abalone": lambda: (_table("abalone.data", separator=","), 1, range(10, 30)),
    }[name]()
    return table.iloc[:, first:-1].to_numpy(np.float64), table.iloc[:, -1].isin(positive).to_numpy()


def standardised(features):
    return (features - features.mean(axis=0)) / features.std(axis=0)
