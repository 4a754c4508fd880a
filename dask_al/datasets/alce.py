"""The ALCE paper's data sets (its Table I). docs/alce-paper.md explains each choice."""

import gzip
import io
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from dask_al.datasets.entry import BuiltIn, Table
from dask_al.datasets.files import PublicFile
from dask_al.datasets.opal import YEAST_CREDIT, yeast

_LIBSVM = "https://www.csie.ntu.edu.tw/~cjlin/libsvmtools/datasets/multiclass"
_ESL = "https://hastie.su.domains/ElemStatLearn/datasets"
_HASHES = {
    "glass.scale": "7c847cf67bc3dceda40890c37044cc569b2603c2ca4508e01faeaa0d521e52e5",
    "letter.scale": "ce2c7df15cc5742dc4382d59079181c97c21e0beaa0af53c84cc5745c69f1020",
    "letter.scale.t": "07522ccbf54187fae6d560d1712b88c41ea1f7e8d19491c5adcc22ee37a075da",
    "segment.scale": "7c25c4529b8c84d047bc546e1e1f9a3f671c36d77f5469fb845b6e4a15bdd629",
    "svmguide4": "377d2c73fc8f1d76da25e1ee7c4526aac2f1cba9c7cb2b2a25d0735a4b437e09",
    "svmguide4.t": "f5a5839d955f3eb6e379f5b226869b79bf8245bcda891649105858e4cdc61695",
    "vehicle.scale": "f5bcfc5545c0f674b372e8dc3e41752efa287d4e04cb920150c51cd9c3df7b86",
    "vowel.scale": "89ecbd4590cabc23b001cbd2d90128efe3c8ad02540ce1a08ef367b98d765585",
    "vowel.scale.t": "b96670a92b4d4d711db91ecc6c89bf7d75347a1ef1f196f5876575f1c5f9a240",
    "zip.test.gz": "8dacc3c6e136af6c3488de9e5113a7daf140c8c2f1f0b61c54ee02f03f1a962f",
    "zip.train.gz": "66ebf231ab51f2cf6ac1a892d0f98ccffee1079d7a5db638c1f11f366046ca16",
}


def _libsvm(names: tuple[str, ...], width: int) -> Table:
    from sklearn.datasets import load_svmlight_file

    text = b"\n".join(PublicFile(n, f"{_LIBSVM}/{n}", _HASHES[n]).read() for n in names)
    features, labels = load_svmlight_file(io.BytesIO(text), n_features=width, zero_based=False)
    return features.toarray(), [f"{label:g}" for label in labels]


def _usps() -> Table:
    files = (PublicFile(n, f"{_ESL}/{n}", _HASHES[n]) for n in ("zip.train.gz", "zip.test.gz"))
    cells = np.concatenate([np.loadtxt(io.BytesIO(gzip.decompress(f.read()))) for f in files])
    return cells[:, 1:], [f"{label:g}" for label in cells[:, 0]]


def _entry(read: Callable[[], Table], width: int, credit: str) -> BuiltIn:
    """An entry with the paper's kernel: γ = 1 / width on [-1, 1] equals this σ on [0, 1]."""
    return BuiltIn(read, credit, 0.6, math.sqrt(width / 8), "minmax", first_labels=1)


def _from_libsvm(width: int, credit: str, *names: str) -> BuiltIn:
    return _entry(partial(_libsvm, names, width), width, f"{credit} (from the LIBSVM collection)")


SETS = {
    "vehicle": _from_libsvm(
        18, "Turing Institute, Glasgow; P. Mowforth, B. Shepherd, J. P. Siebert", "vehicle.scale"
    ),
    "glass": _from_libsvm(9, "B. German, V. Spiehler", "glass.scale"),
    "svmguide4": _from_libsvm(
        10, "G. Bonga; C.-W. Hsu, C.-C. Chang, C.-J. Lin", "svmguide4", "svmguide4.t"
    ),
    "segment": _from_libsvm(19, "Vision Group, University of Massachusetts", "segment.scale"),
    "yeast": _entry(yeast, 8, YEAST_CREDIT),
    "usps": _entry(_usps, 256, "US Postal Service; Y. Le Cun et al., AT&T"),
    "vowel": _from_libsvm(
        10, "D. Deterding, M. Niranjan, T. Robinson", "vowel.scale", "vowel.scale.t"
    ),
    "letter": _from_libsvm(16, "D. J. Slate", "letter.scale", "letter.scale.t"),
}
