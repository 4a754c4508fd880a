"""A folder of Parquet files as one table, as Dask, Spark, Hive and DuckDB write it."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from dask_al.core.errors import InputError, listed
from dask_al.core.progress import notes
from dask_al.tables.parquet import SUFFIXES, ParquetTable, is_parquet
from dask_al.tables.table import Batch
from dask_al.tables.table_formats import require_plain_files
from dask_al.tables.typed import TypedTable, reading

_PART_SUFFIX = re.compile(r"(?i)(\.(parquet|parq|pqt?|c\d+|snappy|gz|gzip|zstd?))?")


class ParquetFolder(TypedTable):
    """The files of a folder in natural order, so part.9 comes before part.10.

    A subfolder named `key=value` adds the column `key`, as in Hive partitioning.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        with reading(path, "a folder"):
            visible = list(_files_below(path))
        require_plain_files([path, *{file.parent for file in visible}])
        parts = [file for file in visible if file.is_file() and is_parquet(file)]
        # Leave out copies such as part.0.parquet.bak, unless no file has a usual suffix.
        parts = [file for file in parts if _PART_SUFFIX.fullmatch(file.suffix)] or parts
        self._files = sorted((file.relative_to(path) for file in parts), key=_natural_order)
        if not self._files:
            raise InputError(
                f"{path} is a folder with neither Parquet files nor a Zarr array. Name its files, "
                f"as in {path}/*.csv."
            )
        if others := sorted(str(file.relative_to(path)) for file in set(visible) - set(parts)):
            notes.warning(f"{path}: only Parquet files are read, and not {listed(others, 3)}.")
        first, keys = self._open(self._files[0])
        super().__init__(str(path), [*first.columns, *keys])
        self.unnamed, self.index_columns = first.unnamed, first.index_columns

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        for file in self._files:
            table, keys = self._open(file)
            if odd := sorted({*table.columns, *keys} ^ set(self.columns)):
                raise InputError(
                    f"{table.name} and {self._path / self._files[0]} differ in the columns "
                    f"{listed(odd)}."
                )
            for batch in table.batches([name for name in columns if name not in keys]):
                data = batch.data
                for key, value in keys.items():
                    data = data.append_column(key, pa.repeat(value, len(batch)))
                yield replace(batch, data=data)

    def _open(self, file: Path) -> tuple[ParquetTable, dict[str, str]]:
        table = ParquetTable(self._path / file)
        pairs = (map(unquote, part.split("=", 1)) for part in file.parent.parts if "=" in part)
        keys = {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}
        return table, {key: value for key, value in keys.items() if key not in table.columns}


def _files_below(root: Path) -> Iterator[Path]:
    """Yield the visible files below a folder, following symbolic links.

    Links are visited last, so a folder that is also linked to is read under its real name.
    """
    waiting = deque([root])
    seen = set(root.resolve().parents)
    while waiting:
        folder = waiting.popleft()
        if folder.resolve() in seen:
            notes.warning(f"{folder} is left out: it links to a folder that is read, or above one.")
            continue
        seen.add(folder.resolve())
        for entry in sorted(folder.iterdir()):
            if _is_hidden(entry.name):
                continue
            if entry.is_dir():
                waiting.insert(len(waiting) if entry.is_symlink() else 0, entry)
            elif not entry.exists() and ("=" in entry.name or entry.suffix.lower() in SUFFIXES):
                raise InputError(f"{entry} is a link that leads nowhere. Fix or delete it.")
            else:
                yield entry


def _is_hidden(name: str) -> bool:
    return name[0] in "._" and "=" not in name


def _natural_order(name: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name))
