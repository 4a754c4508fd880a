"""The `dask-al` command: arguments in, text out. Data goes to stdout, notes to stderr."""

from dask_al.cli import commands, jobs
from dask_al.cli.root import group

__all__ = ["commands", "group", "jobs", "main"]


def main() -> None:
    group(prog_name="dask-al")
