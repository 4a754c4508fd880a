"""The `dask-al` command: arguments in, text out. Data goes to stdout, notes to stderr."""

import signal

from dask_al.cli import commands, jobs, labelling, predicting
from dask_al.cli.root import group

__all__ = ["commands", "group", "jobs", "labelling", "main", "predicting"]


def main() -> None:
    try:
        group(prog_name="dask-al")
    finally:
        # All is cleaned up. While Python waits for its threads, Ctrl-C would print a traceback.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
