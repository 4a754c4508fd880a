"""An output that was cut short is an error."""

import io
import os
import resource
import subprocess
import sys
from functools import partial

import pytest

ROOM = 2**20


def into(stdout, folder, *arguments, unbuffered="1", **options):
    command = [sys.executable, "-B", "-m", "dask_al", *arguments]
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    options |= {"cwd": folder, "env": environment, "text": True, "timeout": 240}
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, **options)


def onto_a_full_disk(folder, *arguments, **options):
    """Twenty more bytes fit, so the first write succeeds in part."""
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (ROOM, ROOM))
    with (folder / "printed").open("wb") as file:
        file.seek(ROOM - 20)
        return into(file, folder, *arguments, preexec_fn=limit, **options)


def require_one_error(done):
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: ")
    assert "Traceback" not in done.stderr
    assert "Exception" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "unbuffered"),
    [("export pool", "1"), ("export pool", ""), ("status pool --json", "1"), ("costs pool", "")],
)
@pytest.mark.slow
def test_a_full_disk(pool, tmp_path, arguments, unbuffered):
    pool.label({"r0": "ham"})
    require_one_error(onto_a_full_disk(tmp_path, *arguments.split(), unbuffered=unbuffered))


@pytest.mark.parametrize("fault", ["full disk", "closed pipe", "no output"])
@pytest.mark.slow
def test_a_sheet_that_was_cut_short_is_released(pool, tmp_path, fault):
    earlier = pool.ask(2, strategy="random").ids
    ask = ["ask", "pool", "-n", "5", "--strategy", "random"]
    if fault == "full disk":
        done = onto_a_full_disk(tmp_path, *ask)
    elif fault == "closed pipe":
        reading, writing = os.pipe()
        os.close(reading)
        done = into(writing, tmp_path, *ask, unbuffered="")
        os.close(writing)
    else:
        done = into(None, tmp_path, *ask, preexec_fn=partial(os.close, 1))
    require_one_error(done)
    assert pool.status()["pending_ids"] == earlier


class Trickle(io.RawIOBase):
    """Takes seven bytes at a time, and then none, as a pipe does that must not block."""

    def __init__(self, room):
        self.data, self.room = b"", room

    def write(self, data):
        if len(self.data) >= self.room:
            return None
        self.data += bytes(data[:7])
        return len(data[:7])


def test_a_raw_file_gets_everything_or_an_error(pool):
    pool.label({f"r{row}": "ham" for row in range(30)})
    pool.export(whole := io.BytesIO())
    pool.export(raw := Trickle(ROOM))
    assert raw.data == whole.getvalue()
    with pytest.raises(BlockingIOError):
        pool.export(Trickle(100))
