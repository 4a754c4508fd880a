"""A pool of 3 GiB, in processes that may allocate 1 GiB."""

from benchmarks.shapes import report


def main():
    report([(100_000_000, 8, 100)], memory_limit=2**30)
