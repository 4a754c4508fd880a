"""The whole of jobs/opal-paper.toml: its time, its memory, and the share spent outside cells."""

import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

from benchmarks.measure import heading, line


def main():
    with tempfile.TemporaryDirectory() as folder:
        arguments = [
            sys.executable,
            "-m",
            "dask_al",
            "run",
            "jobs/opal-paper.toml",
            "--out",
            folder,
        ]
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(arguments, stderr=subprocess.PIPE, text=True)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.5)
        minutes, notes = (time.perf_counter() - start) / 60, process.stderr.read()
    heading("Cells", "Minutes", "Peak MiB, all processes", "Cores' time spent on cells")
    cells, busy = re.search(r"Saved (\S+) cells .* spent (\S+)", notes).groups()
    line(cells, f"{minutes:.1f}", f"{peak / 2**20:,.0f}", busy)
