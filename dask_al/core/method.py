"""What strategies and models share: parameters, and a registry that finds them by name."""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

from dask_al.core.errors import InputError
from dask_al.core.settings import require_one_of
from dask_al.core.work import Shape, Work


class Method:
    """A strategy or a model. Its parameters are the arguments of `__init__`."""

    registered_name: str | None = None  # the name by which it was made

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        """Return the parameters by name. Each must be stored in an attribute of that name."""
        names = parameters_of(type(self))
        if missing := [name for name in names if not hasattr(self, name)]:
            raise InputError(
                f"{type(self).__name__} must store its parameter {missing[0]!r} in an attribute "
                "of the same name."
            )
        return {name: getattr(self, name) for name in names}

    def with_params(self, **parameters: Any) -> Self:
        """Return a new method of the same class, with some parameters changed."""
        return type(self)(**self.get_params() | parameters)

    def work(self, shape: Shape) -> Work:
        """Forecast the time that the method takes. By default it counts as none."""
        return Work()

    def __repr__(self) -> str:
        defaults = parameters_of(type(self))
        values = {name: stable_repr(getattr(self, name, defaults[name])) for name in defaults}
        changed = (f"{name}={v}" for name, v in values.items() if v != stable_repr(defaults[name]))
        return f"{type(self).__name__}({', '.join(changed)})"

    def __str__(self) -> str:
        return self.registered_name or repr(self).removesuffix("()")


M = TypeVar("M", bound=Method)


def parameters_of(kind: type) -> dict[str, Any]:
    """A class's parameters with their defaults."""
    found = inspect.signature(kind).parameters.values()
    return {p.name: p.default for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def stable_repr(value: object) -> str:
    """`repr` on one line, without the memory addresses that differ between processes."""
    return re.sub(r" at 0x[0-9a-f]+", "", " ".join(repr(value).split()))


def is_built_in(method: Method) -> bool:
    return type(method).__module__.startswith("dask_al.")


@dataclass(frozen=True)
class Registry(Generic[M]):
    """The classes of one kind of method by name: the built-in ones, then packages' entry points.

    A class is imported only when it is needed.
    """

    noun: str
    group: str
    base: type[M]
    built_in: dict[str, str]  # as `module:Class`, below the package that is named like the group

    def __iter__(self) -> Iterator[str]:
        return iter(self.built_in | self._entry_points())

    def __getitem__(self, name: str) -> type[M]:
        if name in self.built_in:
            found: type[M] = pkgutil.resolve_name(f"{self.group}.{self.built_in[name]}")
            return found
        require_one_of(self.noun, name, list(self))
        try:
            found = self._entry_points()[name].load()
        except Exception as error:
            raise InputError(f"Cannot import the {self.noun} {name!r}: {error}") from error
        if not (isinstance(found, type) and issubclass(found, self.base)):
            raise InputError(f"The entry point {name!r} is no dask_al.{self.base.__name__} class.")
        return found

    def classes(self) -> dict[str, type[M]]:
        """The classes that can be imported. One broken package does not hide the others."""
        found = {}
        for name in self:
            with suppress(InputError):
                found[name] = self[name]
        return found

    def _entry_points(self) -> dict[str, Any]:
        from importlib.metadata import entry_points

        return {p.name: p for p in entry_points(group=self.group) if p.name not in self.built_in}
