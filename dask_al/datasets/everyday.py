"""Real data sets from neither paper, on which the default settings were chosen."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dask_al.datasets.entry import BuiltIn, LabelledRows, class_last, one_hot
from dask_al.datasets.registry import UCI, published

GERMAN = published(f"{UCI}/statlog/german/german.data")


def _german() -> LabelledRows:
    *columns, codes = GERMAN.cells().T
    parts = [c.astype(float) if c[0].isdecimal() else one_hot(c) for c in columns]
    return np.column_stack(parts), ["good" if code == "1" else "bad" for code in codes]


def _magic() -> LabelledRows:
    cells = published(f"{UCI}/magic/magic04.data").cells(",")
    return class_last(cells, {"g": "gamma", "h": "hadron"})


def _skin() -> LabelledRows:
    cells = published(f"{UCI}/00229/Skin_NonSkin.txt").cells()
    # Every twentieth row, since testing on all of them would take most of a run.
    return class_last(cells[::20], {"1": "skin", "2": "other"})


def _shuttle() -> LabelledRows:
    return class_last(published(f"{UCI}/statlog/shuttle/shuttle.tst").cells())


def _from_scikit_learn(name: str) -> LabelledRows:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    return bunch.data, [str(label) for label in bunch.target_names[bunch.target]]


def _entry(read: Callable[[], LabelledRows], authors: str, positive: str | None = None) -> BuiltIn:
    return BuiltIn(read, f"{authors} (UCI, CC BY 4.0)", 0.6, None, "standard", positive)


SETS = {
    "german": _entry(_german, "H. Hofmann", "bad"),
    "magic": _entry(_magic, "R. K. Bock, P. Savicky", "hadron"),
    "skin": _entry(_skin, "R. Bhatt, A. Dhall", "skin"),
    "shuttle": _entry(_shuttle, "J. Catlett, NASA"),
    "breast-cancer": _entry(
        partial(_from_scikit_learn, "breast_cancer"),
        "W. H. Wolberg, W. N. Street, O. L. Mangasarian",
        "malignant",
    ),
    "digits": _entry(partial(_from_scikit_learn, "digits"), "E. Alpaydin, C. Kaynak"),
    "wine": _entry(partial(_from_scikit_learn, "wine"), "M. Forina, S. Aeberhard"),
}
