"""A digest of a user's strategy or model: of its parameters, and of all the code that it names.

A pickle would not do. It holds only the name of a class that can be imported, and for a class in a
script it differs from one process to the next.
"""

import dis
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from dask_al.core.hashing import digest
from dask_al.core.method import Method


def fingerprint(method: object) -> str:
    """Equal in any process for equal code and parameters, wherever the code stands in its file."""
    return f"{_Walk().of(method):016x}"


class _Walk:
    """Follows a value into the user's own classes, functions and modules, but no library's."""

    def __init__(self) -> None:
        self._entered: dict[int, Any] = {}  # by id; held, so that no id is used twice
        self._done: dict[int, int] = {}

    def of(self, value: Any) -> int:
        if value is None or isinstance(value, bool | int | float | complex | str | bytes):
            return digest(repr(value))
        if id(value) not in self._entered:
            self._entered[id(value)] = value
            self._done[id(value)] = digest(type(value).__name__, *map(self.of, _parts(value)))
        return self._done.get(id(value), 0)  # zero for a value that contains itself


def _parts(value: Any) -> list[Any]:
    """What a value is made of."""
    match value:
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return sorted(_Walk().of(item) for item in value)
        case Mapping():
            return list(value.items())
        case np.ndarray() if value.dtype != object:
            return [value.dtype.str, value.shape, value.tobytes()]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        case ModuleType():
            return [value.__name__, _version(value.__name__)]
        case type() | FunctionType() if _is_installed(value.__module__):
            version = _version(value.__module__, value)
            return [value.__module__, value.__qualname__, version, _captured(value)]
        case type():
            # Python adds some special attributes to a class only when it is first used.
            own = {k: v for k, v in vars(value).items() if callable(v) or k[:2] != "__"}
            return [value.__name__, value.__bases__, own]
        case FunctionType():
            named = _named_by(value.__code__, value.__globals__)
            return [
                value.__code__,
                value.__defaults__,
                value.__kwdefaults__,
                _captured(value),
                named,
            ]
        case property():
            return [value.fget]
    if callable(value) or isinstance(value, classmethod):
        with suppress(AttributeError):
            return [value.__wrapped__]  # as by numba or functools.cache
    try:
        parts = value.__reduce_ex__(2)
        return (
            [parts]
            if isinstance(parts, str)
            else [*parts[:3], *map(list, filter(None, parts[3:5]))]
        )
    except Exception:  # such as a lock or an open file, which changes no number
        return [type(value)]


def _captured(function: Any) -> list[Any]:
    """The values in the closure of a function, unless a library's module defines it by name."""
    if _is_installed(function.__module__) and "<locals>" not in function.__qualname__:
        return []
    found = []
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # a name that is not assigned yet
            found.append(cell.cell_contents)
    return found


def _named_by(code: CodeType, namespace: dict[str, Any]) -> list[Any]:
    """The global values that a function uses, and the source of own modules that it imports."""
    found: list[Any] = []
    for instruction in dis.get_instructions(code):
        name = instruction.argval
        if instruction.opname == "LOAD_GLOBAL" and name in namespace:
            found.append(namespace[name])
        elif instruction.opname == "IMPORT_NAME" and not _is_installed(name):
            found.append(_version(name))
        elif isinstance(name, CodeType):
            found += _named_by(name, namespace)
    return found


def _version(module: str, value: Any = None) -> Any:
    """What stands for a module's code. For the package of a method, its version is not enough."""
    package = module.partition(".")[0]
    if package in ("dask_al", *sys.stdlib_module_names):
        return None
    is_method = isinstance(value, type) and (issubclass(value, Method) or hasattr(value, "fit"))
    if _is_installed(module) and (package == "sklearn" or not is_method):
        return getattr(sys.modules.get(package), "__version__", None)
    origin = _origin(package)
    files = origin.parent.rglob("*.py") if origin.name == "__init__.py" else [origin]
    return digest(*(file.read_bytes() for file in sorted(files) if file.is_file()))


def _is_installed(module: str | None) -> bool:
    package = (module or "__main__").partition(".")[0]
    if package in ("dask_al", *sys.stdlib_module_names):
        return True
    return not {"site-packages", "dist-packages"}.isdisjoint(_origin(package).parts)


def _origin(package: str) -> Path:
    with suppress(ImportError, ValueError):
        if package != "__main__" and (spec := find_spec(package)):
            return Path(
                spec.origin or f"{next(iter(spec.submodule_search_locations or ['']))}/__init__.py"
            )
    return Path()
