"""A row's annotation: whether it is labelled, pending, skipped or unlabelled, and its label."""

from typing import Literal, NamedTuple

from dask_al.core.errors import InputError

MOST_LABELS = 1_000_000

Status = Literal["labelled", "pending", "skipped", "unlabelled"]


class Annotation(NamedTuple):
    id: str
    status: Status
    label: str | None = None


def require_room_for(labels: int) -> None:
    """Raise if a pool cannot hold this many labels."""
    if labels > MOST_LABELS:
        raise InputError(f"A pool holds at most {MOST_LABELS:,} labels.")
