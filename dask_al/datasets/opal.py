"""The OPAL paper's data sets (its Table 2). docs/opal-paper.md explains each choice."""

from functools import partial

import numpy as np

from dask_al.datasets.entry import UCI, BuiltIn, Table, one_hot
from dask_al.datasets.files import PublicFile
from dask_al.datasets.generated import checkerboard, two_clouds

_SEEDS = PublicFile(
    "seeds_dataset.txt",
    f"{UCI}/00236/seeds_dataset.txt",
    "1f3f83c0d8485ae9148061389d19628607e3f5660e3d6f40ec9102fb398bb12f",
)
_VERTEBRAL = PublicFile(
    "column_2C.dat",
    f"{UCI}/00212/vertebral_column_data.zip",
    "79cab246a0d4a1863c27095e30729aea5ce2b5e7241e5c01d7e31a55173cf6d2",
)
_MAMMOGRAPHIC = PublicFile(
    "mammographic_masses.data",
    f"{UCI}/mammographic-masses/mammographic_masses.data",
    "072051c896fb14f8f25c64eed30ba1333290af41e6c9ffad4e1ca573daa865a8",
)
_YEAST = PublicFile(
    "yeast.data",
    f"{UCI}/yeast/yeast.data",
    "7cf61776fc04f527f93bf57a327b863893a1225d82df02d457e8950173218258",
)
_ABALONE = PublicFile(
    "abalone.data",
    f"{UCI}/abalone/abalone.data",
    "de37cdcdcaaa50c309d514f248f7c2302a5f1f88c168905eba23fe2fbc78449f",
)
YEAST_CREDIT = "K. Nakai, P. Horton (UCI, CC BY 4.0)"
_GENERATED = "Generated: a reconstruction from the OPAL paper's description"


def _seeds() -> Table:
    cells, names = _SEEDS.cells(), {"1": "Kama", "2": "Rosa", "3": "Canadian"}
    return cells[:, :-1].astype(float), [names[code] for code in cells[:, -1]]


def _vertebral() -> Table:
    cells, names = _VERTEBRAL.cells(), {"NO": "normal", "AB": "abnormal"}
    return cells[:, :-1].astype(float), [names[code] for code in cells[:, -1]]


def _mammographic() -> Table:
    cells = _MAMMOGRAPHIC.cells(",")
    _, age, shape, margin, density, malignant = cells[(cells != "?").all(axis=1)].astype(float).T
    features = np.column_stack([age, one_hot(shape), one_hot(margin), density])
    return features, ["malignant" if value else "benign" for value in malignant]


def yeast() -> Table:
    cells = _YEAST.cells()
    return cells[:, 1:-1].astype(float), cells[:, -1].tolist()


def _yeast_mit() -> Table:
    features, sites = yeast()
    return features, ["MIT" if site == "MIT" else "other" for site in sites]


def _abalone() -> Table:
    cells = _ABALONE.cells(",")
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
