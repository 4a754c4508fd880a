"""Typed, checked access to the tables of a TOML file: a job or a cluster profile."""

import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dask_al.core.errors import InputError
from dask_al.core.settings import require_one_of, whole_number


def read_toml(path: Path, what: str) -> tuple[str, dict[str, Any]]:
    """A TOML file's text and its values. `what` names the kind of file in messages."""
    if not path.is_file():
        raise InputError(f"The {what} {path} does not exist.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return text, tomllib.loads(text)
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}") from None


class Section:
    """One TOML table, which may have only the given `keys`."""

    def __init__(self, values: Any, keys: Iterable[str]) -> None:
        if not isinstance(values, Mapping):
            raise InputError(f"Expected a name or a table of keys, not {values!r}.")
        for key in values:
            require_one_of("key", key, list(keys))
        self.values = values

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def text(self, key: str, default: str | None = None) -> str:
        value = self.values.get(key, default)
        if value is None:
            raise InputError(f"The key {key!r} is missing.")
        if not isinstance(value, str) or not value.strip():
            raise InputError(f"{key} must be text in quotes, not {value!r}.")
        return value

    def optional_text(self, key: str) -> str | None:
        return self.text(key) if key in self else None

    def whole(self, key: str, default: int, low: int, high: int) -> int:
        """An integer from `low` to `high`."""
        return whole_number(key, self.values.get(key, default), low, high)

    def flag(self, key: str) -> bool:
        if not isinstance(value := self.values.get(key, False), bool):
            raise InputError(f"{key} must be true or false, not {value!r}.")
        return value

    def several(self, key: str) -> list[Any]:
        """A list that is not empty. A single value counts as a list of one."""
        if key not in self:
            raise InputError(f"The key {key!r} is missing.")
        value = self.values[key]
        values = list(value) if isinstance(value, list | tuple) else [value]
        if not values:
            raise InputError(f"The list {key!r} is empty.")
        return values

    def only(self, keys: Iterable[str]) -> dict[str, Any]:
        """Those of `keys` that the table has, with their values."""
        return {key: self.values[key] for key in keys if key in self}

    def require_not_both(self, one: str, other: str) -> None:
        if one in self and other in self:
            raise InputError(f"Give either {one!r} or {other!r}, not both.")


@contextmanager
def within(place: str) -> Iterator[None]:
    """Puts `place` in front of the message of any `InputError` raised in this context."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def entry_place(kind: str, number: int, entry: Any) -> str:
    """Names an entry of a list for messages, such as "strategy 2 (opal)"."""
    name = entry.get("as", entry.get("name")) if isinstance(entry, Mapping) else entry
    return f"{kind} {number}" + (f" ({name})" if isinstance(name, str) else "")


def require_distinct(kind: str, names: list[str], remedy: str) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"Two {kind} are called {repeated[0]!r}. {remedy}")
