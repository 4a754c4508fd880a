"""Labels and costs as Python callers give them beside an array."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from dask_al.core.annotations import require_room_for
from dask_al.core.arrays import Floats
from dask_al.core.classes import as_text, costs_from_mapping, loose
from dask_al.core.costs import Costs
from dask_al.core.errors import InputError, listed
from dask_al.core.pool import as_floats
from dask_al.core.progress import notes
from dask_al.core.row_costs import RowCosts
from dask_al.core.settings import require_one_of, whole_number
from dask_al.query.label_state import LabelState

_USUAL_PAIRS = (("1", "0"), ("True", "False"))  # positive, negative


def given_label_state(
    X: Any, y: Any, size: int, tau: float | None, positive: Any, costs: Any
) -> LabelState:
    labels = _labels(y, size)
    seen = sorted(set(labels.values()))
    if (costs is not None and tau is not None) or (positive is not None and tau is None):
        raise InputError("Give either `costs`, or `tau` with `positive`.")
    if costs is not None:
        declared = costs_from_mapping(costs)
    elif tau is not None:
        declared = Costs.from_tau(*_two_classes(seen, as_text(positive)), tau)
    else:
        return LabelState.of(labels, None)
    if strangers := [name for name in seen if name not in declared.classes]:
        raise InputError(
            f"y holds {listed(strangers)}, but the classes are {listed(declared.classes)}. Mark "
            "unlabelled rows with NaN or None."
        )
    if not declared.formulas:
        return LabelState.of(labels, declared)
    columns = {name: _column_of(X, name) for name in declared.columns}
    values = RowCosts.of(declared, columns, "Row {}".format).values
    own = RowCosts(declared.with_means(values.mean(axis=1)), values)
    return replace(LabelState.of(labels, own.costs), row_costs=own.of_block)


def _column_of(X: Any, name: str) -> Floats:
    """A frame's column, or that of an array, whose columns are called x0, x1 and so on."""
    is_frame = hasattr(X, "iloc") and X.ndim == 2
    width = X.shape[1] if len(getattr(X, "shape", ())) == 2 else 0
    names = list(map(str, X.columns)) if is_frame else [f"x{at}" for at in range(width)]
    if not names:
        raise InputError(f"The costs use the column {name!r}, but X has no columns.")
    require_one_of("column in the costs,", name, names)
    if not is_frame:
        at = names.index(name)
        own = X.tocsc()[:, [at]] if hasattr(X, "tocsc") else np.asanyarray(X[:, at])
        return np.ravel(as_floats(own)).astype(np.float64)
    if (column := X.iloc[:, names.index(name)]).dtype.kind not in "fiub":
        raise InputError(f"The costs use the column {name!r}, which does not hold numbers.")
    return np.asarray(column.to_numpy(np.float64, na_value=np.nan))


def require_same_order(X: Any, y: Any) -> None:
    """Rows are matched by position, which is in doubt if the indexes would match them otherwise."""
    if not (hasattr(X, "iloc") and hasattr(y, "iloc")) or X.index.equals(y.index):
        return
    if y.index.isin(X.index).all():
        raise InputError(
            "X and y have the same index in another order. Give y.loc[X.index] to match their "
            "rows by it, or y.to_numpy() to match them by position."
        )
    notes.info("X and y have different indexes. Their rows are matched by position.")


def _labels(y: Any, size: int) -> dict[int, str]:
    if y is None or isinstance(y, Mapping):
        given = {whole_number("A row in y", row, 0, size - 1): c for row, c in (y or {}).items()}
    else:
        import pandas as pd

        if hasattr(y, "__dask_graph__"):
            y = y.compute()  # np.asarray would drop a mask
        # A list stays objects, or NumPy would turn a NaN among text into the class "nan".
        values = np.array(y, object) if isinstance(y, list | tuple) else np.asarray(y)
        if values.shape != (size,):
            raise InputError(
                f"y needs one entry for each of the {size:,} rows, not {values.shape}."
            )
        known = values != values.dtype.type() if values.dtype.kind in "SU" else pd.notna(values)
        rows = np.flatnonzero(known & ~np.ma.getmask(y))
        require_room_for(len(rows))
        given = dict(zip(rows.tolist(), values[rows].tolist(), strict=True))
    return {row: as_text(value) for row, value in given.items() if as_text(value)}


def _two_classes(seen: list[str], positive: str) -> tuple[str, str]:
    if len(seen) > 2:
        raise InputError(
            f"tau needs two classes, but y holds {listed(seen)}. Mark unlabelled rows with NaN or "
            "None."
        )
    if positive:
        alike = {_as_digit(name): name for name in seen}
        positive = positive if positive in seen else alike.get(_as_digit(positive), positive)
        if len(seen) == 2 and positive not in seen:
            raise InputError(f"The positive class {positive!r} is not among {listed(seen)}.")
        return positive, next((name for name in seen if name != positive), f"not {positive}")
    for pair in _USUAL_PAIRS:
        if set(seen) <= set(pair):
            return pair
    raise InputError(f"Which of {listed(seen)} is the positive class? Name it with positive=.")


def _as_digit(name: str) -> str:
    return {"true": "1", "false": "0"}.get(loose(name), loose(name))
