"""Cluster profiles: TOML files that name a running scheduler, or a Dask cluster class to start."""

import pkgutil
import signal
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dask_al.core.errors import InputError
from dask_al.core.section import Section, read_toml, within

MOST_WORKERS = 100_000
_KEYS = ["address", "tls", "class", "options", "workers", "adaptive", "wait"]
_TLS_FILES = ["ca", "cert", "key"]


@dataclass(frozen=True)
class Profile:
    """The checked keys of a profile. docs/reference/clusters.md describes them."""

    address: str | None = None
    tls: dict[str, str] = field(default_factory=dict)
    kind: str | None = None  # "local", or a class's import path
    options: dict[str, Any] = field(default_factory=dict)
    workers: int | None = None
    adaptive: bool = False
    wait: int | None = None

    @classmethod
    def read(cls, path: Path) -> "Profile":
        _, values = read_toml(path, "cluster profile")
        with within(str(path)):
            keys = Section(values, _KEYS)
            for other in ("class", "options", "workers", "adaptive"):
                keys.require_not_both("address", other)
            keys.require_not_both("class", "tls")
            options = values.get("options", {})
            if not isinstance(options, dict) or not isinstance(values.get("adaptive", False), bool):
                raise InputError("options must be a table, and adaptive true or false.")
            return cls(
                keys.optional_text("address"),
                _tls_files(Section(values["tls"], _TLS_FILES), path.parent)
                if "tls" in keys
                else {},
                None if "address" in keys else keys.text("class"),
                options,
                keys.whole("workers", 1, 1, MOST_WORKERS) if "workers" in keys else None,
                values.get("adaptive", False),
                keys.whole("wait", 1, 1, 10**7) if "wait" in keys else None,
            )

    def cluster_class(self) -> Any:
        interrupt = signal.getsignal(signal.SIGINT)
        try:
            return pkgutil.resolve_name(self.kind or "")
        except (ImportError, AttributeError, ValueError) as error:
            message = f"Cannot import the cluster class {self.kind!r}: {error}."
            if "jobqueue" in str(error):
                message += " In the clone, run: pip install '.[slurm]'"
            raise InputError(message) from None
        finally:
            # Importing dask-jobqueue installs a handler that exits with status 0 on Ctrl-C.
            if signal.getsignal(signal.SIGINT) != interrupt:
                signal.signal(signal.SIGINT, interrupt)


def _tls_files(keys: Section, folder: Path) -> dict[str, str]:
    files = {name: folder / Path(keys.text(name)).expanduser() for name in _TLS_FILES}
    if missing := [str(file) for file in files.values() if not file.is_file()]:
        raise InputError(f"The TLS file {missing[0]} does not exist.")
    return {name: str(file) for name, file in files.items()}
