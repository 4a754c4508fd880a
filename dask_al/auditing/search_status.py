"""The part of a pool's status that is about its searches."""

from typing import Any

from dask_al.core.costs import as_share
from dask_al.core.errors import InputError
from dask_al.store.state import State

_USUAL_TARGET = 0.9


def search_status(state: State, recall: float | str | None) -> dict[str, dict[str, Any]]:
    """For each class that an ask has searched for, or that the stored setting `find` names."""
    target = _USUAL_TARGET if recall is None else _target(recall)
    names = dict.fromkeys([*state.searched, state.settings.get("find")])
    if classes := [name for name in names if name in state.classes]:
        from dask_al.auditing.recall import progress_by_class  # it imports SciPy

        return progress_by_class(state, classes, target)
    if recall is not None:
        raise InputError(
            "A target for the recall needs a search. That starts once a class has a label or a "
            "hint, and `dask-al ask --find CLASS` or `dask-al settings POOL find=CLASS` names it."
        )
    return {}


def _target(given: float | str) -> float:
    target = as_share(given)
    if not isinstance(target, float | int) or not 0 < target <= 1:
        raise InputError(f"Give the recall as a share such as 0.95, or as 95%, not as {given!r}.")
    return float(target)
