"""The ALCE paper's data sets (its Table I). docs/background/alce-paper.md explains each choice."""

import gzip
import io
import math
from collections.abc import Callable
from functools import partial

import numpy as np

from dask_al.datasets.entry import BuiltIn, LabelledRows
from dask_al.datasets.opal import YEAST_CREDIT, yeast
from dask_al.datasets.registry import ESL, LIBSVM, published


def _libsvm(names: tuple[str, ...], width: int) -> LabelledRows:
    from sklearn.datasets import load_svmlight_file

    text = b"\n".join(published(f"{LIBSVM}/{name}").read() for name in names)
    features, labels = load_svmlight_file(io.BytesIO(text), n_features=width, zero_based=False)
    return features.toarray(), [f"{label:g}" for label in labels]


def _usps() -> LabelledRows:
    files = (published(f"{ESL}/{name}") for name in ("zip.train.gz", "zip.test.gz"))
    cells = np.concatenate([np.loadtxt(io.BytesIO(gzip.decompress(f.read()))) for f in files])
    return cells[:, 1:], [f"{label:g}" for label in cells[:, 0]]


def _entry(read: Callable[[], LabelledRows], width: int, credit: str) -> BuiltIn:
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
