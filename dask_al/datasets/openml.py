"""Data sets from OpenML, through scikit-learn and its cache."""

from typing import Any, NamedTuple

from dask_al.core.errors import InputError


class OpenMlTable(NamedTuple):
    frame: Any
    label: str
    categories: list[str]
    credit: str


def fetch(number: int, label: str | None) -> OpenMlTable:
    """The data set with this id. Without a `label`, its default target holds the classes."""
    from sklearn.datasets import fetch_openml

    try:
        # The faster parser fails on categories that are numbers, with some versions of pandas.
        target = label or "default-target"
        found = fetch_openml(
            data_id=number, target_column=target, as_frame=True, parser="liac-arff"
        )
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"Cannot get the data set {number} from OpenML: {error}") from error
    if len(found.target_names) != 1:
        raise InputError(
            "It has no single target. Name its column of classes with the key 'label'."
        )
    kinds = found.data.dtypes
    categories = [name for name, kind in kinds.items() if kind == "category"]
    details = (found.details.get(key) for key in ("name", "creator", "licence"))
    credit = "; ".join(", ".join(d) if isinstance(d, list) else d for d in details if d)
    return OpenMlTable(found.frame, found.target_names[0], categories, f"OpenML {number}: {credit}")
