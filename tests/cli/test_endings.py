"""What a command prints when something other than bad input ends it."""

import pytest

from tests.support.helpers import python

FAILING = """
import dask_al, dask_al.cli

def verify(folder):
    {}

dask_al.verify = verify
dask_al.cli.main()
"""


@pytest.mark.parametrize(
    ("fault", "line"),
    [
        ("raise EOFError('no marker')", "Error: A file or connection ended too early: no marker"),
        ("raise ImportError('half loaded') from KeyboardInterrupt()", "Aborted!"),
    ],
)
def test_only_ctrl_c_is_shown_as_aborted(fault, line):
    done = python("-c", FAILING.format(fault), "verify", "pool")
    assert (done.returncode, done.stderr.strip()) == (1, line)


def test_an_ask_with_nothing_left_ends_a_shell_loop(pool, tmp_path):
    pool.set_budget(0)
    done = python("-m", "dask_al", "ask", tmp_path / "pool", "--out", tmp_path / "sheet.csv")
    assert (done.returncode, (tmp_path / "sheet.csv").exists()) == (3, False)
    assert "The budget allows 0 rows" in done.stderr
