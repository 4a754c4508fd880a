"""The OPAL paper's data sets (its Table 2). docs/background/opal-paper.md explains each choice."""

from functools import partial

import numpy as np

from dask_al.datasets.entry import BuiltIn, LabelledRows, class_last, one_hot
from dask_al.datasets.generated import checkerboard, two_clouds
from dask_al.datasets.registry import UCI, published

YEAST_CREDIT = "K. Nakai, P. Horton (UCI, CC BY 4.0)"
_GENERATED = "Generated: a reconstruction from the OPAL paper's description"


def _seeds() -> LabelledRows:
    cells = published(f"{UCI}/00236/seeds_dataset.txt").cells()
    return class_last(cells, {"1": "Kama", "2": "Rosa", "3": "Canadian"})


def _vertebral() -> LabelledRows:
    cells = published(f"{UCI}/00212/vertebral_column_data.zip", "column_2C.dat").cells()
    return class_last(cells, {"NO": "normal", "AB": "abnormal"})


def _mammographic() -> LabelledRows:
    cells = published(f"{UCI}/mammographic-masses/mammographic_masses.data").cells(",")
    _, age, shape, margin, density, malignant = cells[(cells != "?").all(axis=1)].astype(float).T
    features = np.column_stack([age, one_hot(shape), one_hot(margin), density])
    return features, ["malignant" if value else "benign" for value in malignant]


def yeast() -> LabelledRows:
    cells = published(f"{UCI}/yeast/yeast.data").cells()
    return class_last(cells[:, 1:])  # the first column names the protein


def _yeast_mit() -> LabelledRows:
    features, sites = yeast()
    return features, ["MIT" if site == "MIT" else "other" for site in sites]


def _abalone() -> LabelledRows:
    cells = published(f"{UCI}/abalone/abalone.data").cells(",")
    sex = ["MFI".index(letter) for letter in cells[:, 0]]
    labels = ["old" if int(rings) >= 10 else "young" for rings in cells[:, -1]]
    return np.column_stack([sex, cells[:, 1:-1].astype(float)]), labels


_entry = partial(BuiltIn, scale="minmax", positive="positive")
SETS = {
    "seeds": _entry(
        _seeds,
        "M. Charytanowicz, J. Niewczas, P. Kulczycki, P. Kowalski, S. Łukasik (UCI, CC BY 4.0)",
        train=160,
        bandwidth=0.2,
        positive="Rosa",
    ),
    "checkerboard": _entry(partial(checkerboard, 308, 136, 0.5), _GENERATED, 200, 0.08),
    "checkerboard-adjoined": _entry(partial(checkerboard, 392, 192, 1.0), _GENERATED, 250, 0.08),
    "vertebral": _entry(
        _vertebral,
        "H. da Mota, G. Barreto, A. da Rocha Neto (UCI, CC BY 4.0)",
        train=260,
        bandwidth=0.08,
        positive="normal",
    ),
    "mammographic": _entry(
        _mammographic, "M. Elter, R. Schulz-Wendtland (UCI, CC BY 4.0)", 630, 0.7, positive="benign"
    ),
    "two-clouds": _entry(partial(two_clouds, 1200), _GENERATED, 800, 0.08),
    "yeast-mit": _entry(_yeast_mit, YEAST_CREDIT, 1000, 0.1, positive="other"),
    "abalone": _entry(
        _abalone,
        "Marine Research Laboratories Taroona, S. Waugh (UCI, CC BY 4.0)",
        train=3500,
        bandwidth=0.25,
        positive="old",
    ),
}
