"""Real data sets from neither paper, on which the default settings were chosen."""

from collections.abc import Callable
from functools import partial

import numpy as np

from dask_al.datasets.entry import UCI, BuiltIn, Table, one_hot
from dask_al.datasets.files import PublicFile

GERMAN = PublicFile(
    "german.data",
    f"{UCI}/statlog/german/german.data",
    "b21f3d81db8071257d5ff1deaeba1fd4303b62712e6fcc9715c7a86202cb5871",
)
_MAGIC = PublicFile(
    "magic04.data",
    f"{UCI}/magic/magic04.data",
    "e9314b7ebd4b4b59a3b3d65f7316663963777b16a46786877651dbbaa640b36a",
)
_SKIN = PublicFile(
    "Skin_NonSkin.txt",
    f"{UCI}/00229/Skin_NonSkin.txt",
    "e30c0a845385dcc95a45c45ed263465674a49638e98ef740afd520769c7714a4",
)
_SHUTTLE = PublicFile(
    "shuttle.tst",
    f"{UCI}/statlog/shuttle/shuttle.tst",
    "f776934a628d9b94c482cb058a76ddaa63823e0f74aec065813c9dff3b89d661",
)


def _german() -> Table:
    *columns, codes = GERMAN.cells().T
    parts = [c.astype(float) if c[0].isdecimal() else one_hot(c) for c in columns]
    return np.column_stack(parts), ["good" if code == "1" else "bad" for code in codes]


def _magic() -> Table:
    cells = _MAGIC.cells(",")
    return cells[:, :-1].astype(float), ["gamma" if c == "g" else "hadron" for c in cells[:, -1]]


def _skin() -> Table:
    cells = _SKIN.cells()[::20].astype(float)  # testing on all rows would take most of a run
    return cells[:, :-1], ["skin" if code == 1 else "other" for code in cells[:, -1]]


def _shuttle() -> Table:
    cells = _SHUTTLE.cells()
    return cells[:, :-1].astype(float), cells[:, -1].tolist()


def _from_scikit_learn(name: str) -> Table:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    return bunch.data, [str(label) for label in bunch.target_names[bunch.target]]


def _entry(read: Callable[[], Table], authors: str, positive: str | None = None) -> BuiltIn:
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
