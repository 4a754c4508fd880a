"""The group of commands, and what happens around each: notes, signals and errors."""

import atexit
import gc
import logging
import signal
import sys
from typing import Any

import click

import dask_al


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        # Imports make many objects and no garbage. Collecting rarely, and not at exit, saves 0.3 s.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        notes = logging.getLogger("dask_al")
        notes.handlers, notes.propagate = [logging.StreamHandler()], False
        notes.setLevel(logging.INFO)
        # Ending by an exception lets an ingest remove its half-made pool, and a cluster close.
        for ending in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(ending) != signal.SIG_IGN:  # as under nohup
                signal.signal(ending, lambda number, _: sys.exit(128 + number))
        try:
            return super().invoke(context)
        except (dask_al.InputError, OSError) as error:
            raise click.ClickException(str(error)) from None
        except EOFError as error:  # click would take it for Ctrl-D, and print only "Aborted!"
            raise click.ClickException(f"A file or connection ended too early: {error}") from None
        except Exception as error:
            if _follows_interrupt(error):
                raise KeyboardInterrupt from None
            raise


def _follows_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C in the middle of an import can surface as another error."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__ or error.__cause__
    return error is not None


@click.group(
    "al",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(dask_al.__version__)
def group() -> None:
    """Find the rows worth labelling, when some errors cost more than others.

    Ingest a table into a pool and set its costs. Then ask and label in turns, and predict.
    """
