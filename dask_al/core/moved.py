"""Where the classes now are that pickles from 0.2.0 name, so that those pickles still load."""

import pkgutil
import sys
from types import ModuleType
from typing import Any

_MOVED = {
    "engine.project": {"Project": "labelling.project:Project"},
    "store.disk": {"Disk": "storage.disk:Disk"},
    "store.bucket": {"Bucket": "storage.bucket:Bucket"},
    "store.sheet": {"Sheet": "tables.sheet:Sheet"},
    "store.layout": {
        "Layout": "features.schema:Schema",
        "Numeric": "features.schema:Numeric",
        "Category": "features.schema:Category",
    },
}


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if home := _MOVED[self.__name__.removeprefix("dask_al.")].get(name):
            return pkgutil.resolve_name(f"dask_al.{home}")
        raise AttributeError(name)


def register() -> None:
    for name in _MOVED:
        sys.modules[f"dask_al.{name}"] = _OldModule(f"dask_al.{name}")
