"""What is known about a row's label: given, asked for, skipped or none of these."""

from typing import Literal, NamedTuple

from dask_al.core.errors import InputError

MOST_LABELS = 1_000_000

Status = Literal["labelled", "pending", "skipped", "unlabelled"]


class Annotation(NamedTuple):
    id: str
    status: Status
    label: str | None = None


def require_room_for(labels: int) -> None:
    if labels > MOST_LABELS:
        raise InputError(f"A pool holds at most {MOST_LABELS:,} labels.")
