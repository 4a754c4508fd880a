"""What a command prints when something other than bad input ends it."""

import pytest

from tests.helpers import python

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
