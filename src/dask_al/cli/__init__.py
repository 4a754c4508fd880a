"""The `dask-al` command: arguments in, text out. Data goes to stdout, notes to stderr."""

import atexit
import gc
import logging
import signal
import sys

import click

from dask_al.core.errors import InputError


def main() -> None:
    # Imports make many objects and no garbage. Collecting rarely, and not at exit, saves 0.3 s.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from dask_al.cli.commands import group

    notes = logging.getLogger("dask_al")
    notes.addHandler(logging.StreamHandler())
    notes.setLevel(logging.INFO)
    notes.propagate = False
    # Ending by an exception lets an ingest remove its half-made pool.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        group(prog_name="dask-al")
    except (InputError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(1)
