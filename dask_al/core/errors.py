"""The errors that reach users, and helpers for wording them."""

from collections.abc import Iterable
from itertools import islice


class InputError(ValueError):
    """A mistake in a file, argument or setting. Nothing was changed."""


class StorageError(OSError):
    """Stored files are damaged, out of reach, or were written by a newer release."""


class ClusterError(InputError):
    """A cluster cannot be reached, does not match, or was lost. What is stored is unharmed."""


def listed(names: Iterable[object], most: int = 12) -> str:
    """The first few names, quoted, for a message."""
    shown = [repr(name) for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
