"""The two errors that reach users, and helpers for wording them."""

from collections.abc import Iterable
from itertools import islice


class InputError(ValueError):
    """A mistake in a file, argument or setting. Nothing was changed."""


class StorageError(OSError):
    """A stored pool is damaged, or was written by a newer release."""


def listed(names: Iterable[object], most: int = 12) -> str:
    """The first few names, quoted, for a message."""
    shown = [repr(name) for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
