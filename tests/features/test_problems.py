"""Thousands separators, and the report of all of a table's problems."""

import pytest

import dask_al
from tests.support.helpers import write
from tests.support.sources import columns, stored


def table(tmp_path, separator, cells):
    lines = (f'{n % 2}{separator}"{cell}"\n' for n, cell in enumerate(cells))
    return write(tmp_path / "t.csv", f"n{separator}x\n{''.join(lines)}")


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (",", ["1,234", "1,234,567", "12"], [1234, 1234567, 12]),
        (",", ["1,234.5", "-2,000", "7"], [1234.5, -2000, 7]),
        (",", ["1,234", "0.5"], [1234, 0.5]),
        (";", ["1.234,5", "2.000", "0,25"], [1234.5, 2000, 0.25]),
        (";", ["1.234.567", "2.000"], [1234567, 2000]),
        (";", ["1 234,5", "2\u202f000", "3"], [1234.5, 2000, 3]),
        ("\t", ["1'234.5", "2’000"], [1234.5, 2000]),
        (";", ["1,234", "0,5"], [1.234, 0.5]),
    ],
)
def test_thousands_are_read_where_the_file_leaves_no_doubt(separator, cells, expected, tmp_path):
    assert columns(tmp_path, table(tmp_path, separator, cells))["x"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("separator", "cells", "message"),
    [
        (",", ["12", "1,234"], "line 3: does the comma in '1,234' mark decimals or thousands"),
        (";", ["1.234", "12"], "line 2: does the point in '1.234' mark decimals or thousands"),
        (";", ["1,234.5", "1.234,5"], "disagree on the decimal mark"),
        (",", ["1,234,567", "1,5"], "disagree on the decimal mark"),
        (",", ["1", "12,34,5"], "line 3: column 'x' holds '12,34,5'"),
        (",", ["1", "12 34"], "line 3: column 'x' holds '12 34'"),
    ],
)
def test_doubtful_thousands_are_refused(separator, cells, message, tmp_path):
    with pytest.raises(dask_al.InputError, match=message):
        stored(tmp_path, table(tmp_path, separator, cells))


def test_the_flag_settles_the_doubt(tmp_path):
    path = table(tmp_path, ";", ["1,234", "12"])
    assert columns(tmp_path, path, decimal=".")["x"] == [1234, 12]
    assert columns(tmp_path, path, decimal=",")["x"] == pytest.approx([1.234, 12])


def test_all_problems_come_in_one_run_with_their_cells(tmp_path):
    text = """\
id,carrier,weight,day,remark,fine
a,US,5,2024-01-31,Late again,1
b,UA,6 kg,2024-02-01,Lost my bag,2
c,9E,7,2024-02-30,All was well,3
a,US,8,2024-02-02,Never more,4
"""
    with pytest.raises(dask_al.InputError, match="Found 5 problems") as raised:
        stored(tmp_path, write(tmp_path / "t.csv", text), id="id")
    for cause in (
        "line 4: column 'carrier' holds '9E'",
        "line 3: column 'weight' holds '6 kg'",
        "line 4: column 'day' holds '2024-02-30'",
        "line 2: the column 'remark' holds text",
        "line 5: the id 'a' is repeated",
    ):
        assert cause in str(raised.value)


def test_a_point_is_doubtful_where_other_files_have_a_decimal_comma(tmp_path):
    clear = write(tmp_path / "a.tsv", "v\tw\n1.234,5\t1\n2.000\t2\n")
    doubtful = write(tmp_path / "b.tsv", "v\tw\n2.000\t3\n15\t4\n")
    dask_al.ingest(clear, tmp_path / "p")
    for source, pool in (([clear, doubtful], "new"), (doubtful, "p")):
        with pytest.raises(dask_al.InputError, match=r"b\.tsv, line 2: does the point in '2\.000'"):
            dask_al.ingest(source, tmp_path / pool, append=pool == "p")
    assert columns(tmp_path, [clear, doubtful], decimal=",")["v"] == [1234.5, 2000, 2000, 15]
