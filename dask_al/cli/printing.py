"""Standard output, on which a short write is an error."""

import errno
import sys
from typing import BinaryIO


def binary_stdout() -> BinaryIO:
    """Unbuffered, or Python would try a failed write again at exit and print a second error."""
    if sys.stdout is None:
        raise OSError(errno.EBADF, "Standard output is closed")
    sys.stdout.flush()
    return getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)


def echo(message: object) -> None:
    """Print a line. `click.echo` overlooks a short write if PYTHONUNBUFFERED is set."""
    from dask_al.storage.output_files import write_all

    file = binary_stdout()
    errors = "backslashreplace" if sys.stdout.errors == "strict" else sys.stdout.errors
    write_all(file, f"{message}\n".encode(sys.stdout.encoding, errors or "strict"))
