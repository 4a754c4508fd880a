"""Collects a table's problems, so that one run can report them all."""

from collections.abc import Iterator
from contextlib import contextmanager

from dask_al.core.errors import InputError

_MOST_LISTED = 100


class Problems:
    """The first problem with each subject, which is a column or a whole table."""

    def __init__(self) -> None:
        self._messages: dict[str, str] = {}

    def __contains__(self, subject: str) -> bool:
        return subject in self._messages

    def __bool__(self) -> bool:
        return bool(self._messages)

    @contextmanager
    def about(self, subject: str) -> Iterator[None]:
        """Note an `InputError` that the block raises, and go on after the block."""
        try:
            yield
        except InputError as error:
            self._messages.setdefault(subject, str(error))

    def merge(self, later: "Problems") -> None:
        for subject, message in later._messages.items():
            self._messages.setdefault(subject, message)

    def raise_any(self) -> None:
        messages = list(dict.fromkeys(self._messages.values()))
        if len(messages) > 1:
            more = ", of which the first hundred follow" if len(messages) > _MOST_LISTED else ""
            lines = "".join(f"\n- {message}" for message in messages[:_MOST_LISTED])
            raise InputError(f"Found {len(messages):,} problems{more}:{lines}")
        if messages:
            raise InputError(messages[0])
