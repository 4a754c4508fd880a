"""A source format is one class and one line in the table of formats."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import zarr

import dask_al
from dask_al.core.executor import IN_TURN
from dask_al.tables import formats
from dask_al.tables.cells import RowTable
from dask_al.tables.opening import open_table
from dask_al.tables.source import Sources
from dask_al.tables.table import Dialect
from tests.support.helpers import python, write
from tests.support.sources import columns


class PairsTable(RowTable):
    """A file with a row on each line, such as `id:a size:3`."""

    def __init__(self, file, options):
        lines = file.read(0, file.size).decode().splitlines()
        self._lines = [dict(pair.split(":") for pair in line.split()) for line in lines]
        super().__init__(str(file), list(self._lines[0]))

    def rows(self, columns):
        for number, line in enumerate(self._lines, 1):
            yield number, [line[name] for name in columns]


@pytest.fixture
def folder(tmp_path):
    """Two files of a format that is added for the test."""
    formats.FORMATS.append(formats.Format("Pairs", (".pairs",), PairsTable))
    (folder := tmp_path / "rows").mkdir()
    write(folder / "1.pairs", "id:a size:3\nid:b size:5\n")
    write(folder / "2.pairs", "id:c size:8\n")
    write(folder / "notes.txt", "no table")
    yield folder
    formats.FORMATS.pop()


@pytest.mark.parametrize(
    ("name", "sizes"), [("1.pairs", [3, 5]), ("", [3, 5, 8]), ("*.pairs", [3, 5, 8])]
)
def test_a_new_format_is_read_as_a_file_a_folder_and_a_glob(folder, tmp_path, name, sizes):
    assert columns(tmp_path, folder / name, id="id") == {"size": sizes}


def test_a_new_format_gives_labels(folder, tmp_path):
    pool = dask_al.ingest(folder, tmp_path / "pool", id="id")
    (answers := tmp_path / "answers").mkdir()
    assert pool.label(write(answers / "1.pairs", "id:a label:small\n")) == 1
    write(answers / "2.pairs", "id:c label:large\n")
    pool.label(answers)
    assert pool.export().set_index("id").label.to_dict() == {"a": "small", "c": "large"}
    with pytest.raises(dask_al.InputError, match=r"3\.pairs, row 1"):
        pool.label(write(answers / "3.pairs", "id:z label:large\n"))


def test_messages_name_a_new_format(folder, tmp_path):
    write(folder / "3.csv", "id,size\nd,1\n")
    with pytest.raises(dask_al.InputError, match="holds CSV and Pairs files"):
        dask_al.ingest(folder, tmp_path / "pool")


def test_a_folder_of_workbooks_with_macros(tmp_path):
    (folder := tmp_path / "rows").mkdir()
    for size in (1, 2):
        pd.DataFrame({"size": [size, 7]}).to_excel(tmp_path / "book.xlsx", index=False)
        (tmp_path / "book.xlsx").rename(folder / f"{size}.xlsm")
    assert columns(tmp_path, folder) == {"size": [1, 7, 2, 7]}


def test_only_a_workbook_imports_openpyxl(tmp_path):
    code = (
        "import sys, dask_al\n"
        "dask_al.ingest(sys.argv[1], sys.argv[2])\n"
        "print('openpyxl' in sys.modules)"
    )
    table = write(tmp_path / "rows.csv", "size\n1\n2\n")
    assert python("-c", code, table, tmp_path / "pool").stdout == "False\n"


def test_a_table_and_its_partitions_know_whether_they_are_an_array(tmp_path):
    values = np.arange(12.0).reshape(6, 2)
    for site in ("site=a", "site=b"):
        (tmp_path / "keyed" / site).mkdir(parents=True)
        np.save(tmp_path / "keyed" / site / "rows.npy", values)
    zarr.save_array(tmp_path / "rows.zarr", values)
    arrays = [values, da.from_array(values, 2), scipy.sparse.csr_matrix(values)]
    arrays += [tmp_path / name for name in ("keyed", "keyed/site=a/rows.npy", "rows.zarr")]
    others = [pd.DataFrame(values), write(tmp_path / "rows.csv", "x0,x1\n1,2\n")]
    for sources, expected in ((arrays, True), (others, False)):
        for source in sources:
            parts = Sources(source, Dialect()).partitions(IN_TURN).parts
            tables = [open_table(source, Dialect()), *parts]
            assert {table.is_array for table in tables} == {expected}, source
