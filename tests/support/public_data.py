"""The public data sets, read from the folder DASK_AL_DATA. A missing file fails a test."""

import os
from pathlib import Path

import numpy as np
import pandas as pd


def path_of(name):
    return Path(os.environ["DASK_AL_DATA"]) / name


def _table(*names, separator=r"\s+"):
    frames = [pd.read_csv(path_of(n), sep=separator, header=None) for n in names]
    return pd.concat(frames)


def load(name):
    """Features, and whether each row is positive."""
    table, positive = {
        "skin": lambda: (_table("Skin_NonSkin.txt.gz"), [1]),
        "magic": lambda: (_table("magic04.data.gz", separator=","), ["h"]),
        "shuttle": lambda: (_table("shuttle.trn.gz", "shuttle.tst"), [4]),
    }[name]()
    return table.iloc[:, :-1].to_numpy(np.float64), table.iloc[:, -1].isin(positive).to_numpy()


def standardised(features):
    return (features - features.mean(axis=0)) / features.std(axis=0)
