"""Features for the rows that `select` cannot read as they are: mixed frames, texts, wide matrices.

Distances and the density need features. A user's own pipeline still gets the rows as they were.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from dask_al.columns.categories import hardly_repeat
from dask_al.columns.text.column import HASHING
from dask_al.core import row_numbers
from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError, listed
from dask_al.core.executor import IN_TURN
from dask_al.core.hashing import digest, uniform
from dask_al.core.moments import MOST_FEATURES
from dask_al.core.pool import AS_ARRAY, View
from dask_al.core.progress import notes
from dask_al.core.settings import Settings, is_sklearn_model
from dask_al.features.passes import CheckedSource, refused_columns
from dask_al.features.roles import Roles
from dask_al.tables.frames import FrameTable
from dask_al.tables.source import Partitions
from dask_al.tables.user_arrays import is_a

_MOST_BYTES = 2**32
_HASHED_COLUMNS = 1024
_FEW_VALUES = 10  # so many are a category, however seldom they repeat


class GivenRows(NamedTuple):
    """An array of features, and the forms in which a scikit-learn classifier may get its rows."""

    features: Any
    views: tuple[View, ...]
    is_encoded: bool = False  # whether the features are dask-al's own, and so scaled already


def given_rows(X: Any, settings: Settings) -> GivenRows:
    import scipy.sparse

    is_frame, is_sparse = is_a(X, "pandas", "DataFrame"), scipy.sparse.issparse(X)
    if is_frame and all(dtype.kind in "fiub" for dtype in X.dtypes) and not X.isna().any(axis=None):
        view = View("a data frame with your columns", partial(_as_frame, X.iloc[:0]))
        return GivenRows(_values_of(X), (view, AS_ARRAY))
    if is_sparse and X.shape[-1] <= MOST_FEATURES:
        kind = scipy.sparse.csr_matrix if scipy.sparse.isspmatrix(X) else scipy.sparse.csr_array
        return GivenRows(X, (View("a sparse matrix", partial(kind, dtype=np.float64)), AS_ARRAY))
    if is_sparse:
        features = _hashed(X := X.tocsr(), is_scaled=settings.strategy == "auto")
    elif is_frame:
        features = _encoded(X.infer_objects(), None)
    elif _are_texts(X):
        import pandas as pd

        features = _encoded(pd.DataFrame({"text": list(X)}), Roles(text=["text"], encoder=HASHING))
    else:
        return GivenRows(X, (AS_ARRAY,))
    if not is_sklearn_model(settings.model):
        return GivenRows(features[:, : -row_numbers.WIDTH], (AS_ARRAY,), True)
    features[:, -row_numbers.WIDTH :] = row_numbers.as_features(np.arange(len(features)))
    return GivenRows(features, (View("your rows as they are", partial(_looked_up, X)),), True)


def _are_texts(X: Any) -> bool:
    is_flat = isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1
    if not is_flat or hasattr(X, "__dask_graph__"):
        return False
    import pandas as pd

    return bool(pd.api.types.infer_dtype(pd.Series(X, dtype=object), skipna=True) == "string")


def _values_of(frame: Any) -> Any:
    kinds = set(frame.dtypes)
    if kinds and all(is_a(k, "pandas", "SparseDtype") and k.fill_value == 0 for k in kinds):
        return frame.sparse.to_coo().astype(np.float64)
    return frame.to_numpy(np.float64)


def _as_frame(empty: Any, features: Floats) -> Any:
    """The rows of a frame of numbers, whose features are its values."""
    frame = type(empty)(features.astype(np.float64), columns=empty.columns)
    whole = {name: dtype for name, dtype in empty.dtypes.items() if dtype.kind != "f"}
    return frame.round(dict.fromkeys(whole, 0)).astype(whole) if whole else frame


def _looked_up(X: Any, features: Floats) -> Any:
    rows = row_numbers.in_features(features)
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def _room_for(rows: int, width: int) -> Floats:
    """An array for the features, with room for the rows' numbers."""
    if 4 * rows * width > _MOST_BYTES:
        raise InputError(
            f"X would give {rows:,} rows of {width:,} features. That passes the limit of 4 GiB "
            "in memory. Make a pool of it with dask_al.ingest."
        )
    return np.zeros((rows, width + row_numbers.WIDTH), np.float32)


def _hashed(matrix: Any, is_scaled: bool) -> Floats:
    """The hashing trick: each column is added to one of a few, with a random sign."""
    from scipy.sparse import csr_array

    rows, columns = matrix.shape[0], np.arange(matrix.shape[1])
    notes.info(f"For distances, X's {len(columns):,} columns are hashed into {_HASHED_COLUMNS:,}.")
    signs = np.where(uniform(digest("signs"), columns) < 0.5, -1, 1).astype(np.float32)
    if is_scaled:
        largest = abs(matrix).max(axis=0).toarray().ravel()
        signs /= np.where(largest > 0, largest, 1)
    targets = (uniform(digest("columns"), columns) * _HASHED_COLUMNS).astype(np.int64)
    features = _room_for(rows, _HASHED_COLUMNS)
    folding = csr_array((signs, (columns, targets)), (len(columns), features.shape[1]))
    (csr_array(matrix, dtype=np.float32) @ folding).toarray(out=features)
    return features


def _encoded(frame: Any, roles: Roles | None) -> Floats:
    """The features that `ingest` would give the frame."""
    table = FrameTable("X", frame)
    partitions = Partitions.of([[table]])
    roles = roles or _roles(partitions, frame)
    source = CheckedSource.for_new_schema(partitions, roles, "standard", None, IN_TURN)
    features = _room_for(len(frame), len(source.schema.features))
    for first, _, own in source.encoded():
        features[first : first + len(own), : own.shape[1]] = own
    return features


def _roles(partitions: Partitions, frame: Any) -> Roles:
    """A role for each column of strings that `ingest` would refuse unless it were given one."""
    names = partitions.parts[0].columns
    strings = {
        name: column
        for name, (_, column) in zip(names, frame.items(), strict=True)
        if column.dtype.kind in "OSU"
    }
    categories, texts, ids = list[str](), list[str](), list[str]()
    for name in refused_columns(partitions, list(strings)):
        counts = strings[name].dropna().astype(str).value_counts()
        are_ids = len(counts) > _FEW_VALUES and hardly_repeat(len(counts), counts.sum())
        if counts.index.str.contains(" ").sum() > len(counts) / 2 and len(counts) > _FEW_VALUES:
            texts.append(name)
        else:
            (ids if are_ids else categories).append(name)
    if ids:
        notes.info(f"Distances leave out {listed(ids)}, whose values hardly repeat.")
    return Roles(ignore=ids, category=categories, text=texts, encoder=HASHING if texts else None)
