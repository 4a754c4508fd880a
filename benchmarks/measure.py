"""Timing and printing."""

import json
import re
import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np

# A child's peak memory starts at its parent's, so a small process does the launching.
_LAUNCHER = """
import json, resource, subprocess, sys, time
limit = int(sys.argv[1])
if limit:
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
start = time.perf_counter()
code = subprocess.run(sys.argv[2:], stdout=subprocess.DEVNULL).returncode
user, system, peak = resource.getrusage(resource.RUSAGE_CHILDREN)[:3]
print(json.dumps([time.perf_counter() - start, user + system, peak]))
sys.exit(code)
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float
    notes: str

    @property
    def proved(self):
        """The tolerance that an ask proved for its first row."""
        found = re.search(r"scores within (\S+ %)", self.notes)
        return found[1] if found else "none"


def python(*arguments, memory_limit=0, cwd=None):
    """One whole process, start-up included."""
    launch = [sys.executable, "-c", _LAUNCHER, memory_limit, sys.executable, *arguments]
    done = subprocess.run(list(map(str, launch)), capture_output=True, text=True, cwd=cwd)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, cpu, peak = json.loads(done.stdout)
    return Run(seconds, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10), done.stderr)


def command(*arguments, **options):
    return python("-m", "dask_al", *arguments, **options)


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def cpu_seconds(call):
    start = time.process_time()
    call()
    return time.process_time() - start


def in_turns(timers, rounds, average=np.median):
    """Each timer's average. They take turns, so that a busy machine slows them alike."""
    return average([[timer() for timer in timers] for _ in range(rounds)], axis=0)


def heading(*names):
    print(f"\n| {' | '.join(names)} |\n|{'---|' * len(names)}")


def line(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
