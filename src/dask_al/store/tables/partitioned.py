"""A folder of Parquet files as one table, as Dask, Spark and DuckDB write it."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from dask_al.core.errors import InputError, listed
from dask_al.core.progress import notes
from dask_al.store.tables.table import Batch, Table
from dask_al.store.tables.typed import ParquetTable


class ParquetFolder(Table):
    """Files follow their names, part.9 before part.10. A folder `key=value` gives a column."""

    def __init__(self, path: Path) -> None:
        self._path = path
        names = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
        visible = [name for name in names if not any(_is_hidden(part) for part in name.parts)]
        self._files = sorted(
            (n for n in visible if n.suffix.lower() in (".parquet", ".pq")), key=_order
        )
        if not self._files:
            raise InputError(
                f"{path} is a folder with neither Parquet files nor a Zarr array. Name its files, "
                f"as in {path}/*.csv."
            )
        if others := sorted(map(str, set(visible) - set(self._files))):
            notes.warning(f"{path}: only Parquet files are read, and not {listed(others, 3)}.")
        first, keys = self._open(self._files[0])
        super().__init__(str(path), [*first.columns, *keys])
        self.unnamed = first.unnamed

    def batches(self, columns: list[str]) -> Iterator[Batch]:
        for file in self._files:
            table, keys = self._open(file)
            if odd := sorted({*table.columns, *keys} ^ set(self.columns)):
                raise InputError(
                    f"{table.name} and {self._path / self._files[0]} differ in the columns "
                    f"{listed(odd)}."
                )
            for batch in table.batches(columns):
                data = batch.data
                for key, value in keys.items():
                    data = data.append_column(key, pa.repeat(value, len(batch)))
                yield Batch(table, data, batch.records)

    def _open(self, file: Path) -> tuple[Table, dict[str, str]]:
        table = ParquetTable(self._path / file)
        pairs = (map(unquote, part.split("=", 1)) for part in file.parent.parts if "=" in part)
        keys = {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}
        return table, {key: value for key, value in keys.items() if key not in table.columns}


def _is_hidden(name: str) -> bool:
    return name[0] in "._" and "=" not in name


def _order(name: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name))
