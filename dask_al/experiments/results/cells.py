"""Stores cells in Parquet files. Each file is named after its hash, so that damage is detected."""

import json
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dask_al.core.errors import StorageError
from dask_al.core.hashing import digest
from dask_al.experiments.cell import Cell
from dask_al.storage.folder import Folder

_SCALARS = {"key": pa.string(), "run": pa.int64(), "error": pa.string(), "seconds": pa.float64()}
_ARRAYS = {
    "loss": pa.float64(),
    "confusion": pa.int32(),
    "cost_matrix": pa.float64(),
    "picks": pa.int32(),
    "answers": pa.int16(),
    "class_sizes": pa.int32(),
    "baseline": pa.float64(),
}


def write_cells(folder: Folder, cells: list[Cell], versions: dict[str, str]) -> None:
    columns = {n: pa.array([getattr(c, n) for c in cells], kind) for n, kind in _SCALARS.items()}
    for name, kind in _ARRAYS.items():
        columns[name] = pa.array([getattr(cell, name).ravel() for cell in cells], pa.list_(kind))
    file = pa.BufferOutputStream()
    table = pa.table(columns, metadata={"versions": json.dumps(versions)})
    pq.write_table(table, file, compression="zstd")
    data = file.getvalue().to_pybytes()
    folder.write(f"cells/{_name(data)}", data)


def read_cells(folder: Folder) -> Iterator[Cell]:
    """Every stored cell, with its arrays flattened."""
    names = sorted(folder.names("cells"))
    for name, data in zip(names, folder.read_each(f"cells/{n}" for n in names), strict=True):
        yield from _decoded(folder, name, data or b"")


def cells_in(folder: Folder, name: str) -> list[Cell]:
    return _decoded(folder, name, folder.read(f"cells/{name}") or b"")


def _decoded(folder: Folder, name: str, data: bytes) -> list[Cell]:
    if name != _name(data):
        raise StorageError(
            f"{folder / 'cells'}/{name} is damaged. Delete it, and rerun the job to compute "
            "its cells again."
        )
    table = pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)
    columns = [table[column].to_pylist() for column in _SCALARS]
    for lists in (
        table[column].combine_chunks() for column in _ARRAYS if column in table.column_names
    ):
        columns.append(np.split(lists.values.to_numpy(), lists.offsets.to_numpy()[1:-1]))
    return [Cell(*values) for values in zip(*columns, strict=True)]


def _name(data: bytes) -> str:
    return f"{digest(data):016x}.parquet"
