"""Scoring ten million rows with the default strategy, beside two others."""

import tempfile
from pathlib import Path

from benchmarks.measure import command, heading, in_turns, line
from benchmarks.pools import build, compile_kernels

STRATEGIES = ("opal", "fresh-margin", "auto")


def main():
    compile_kernels()
    heading("Ten million rows, seconds", *STRATEGIES, "`auto` over `fresh-margin`")
    with tempfile.TemporaryDirectory() as folder:
        pool, _ = build(Path(folder), 10_000_000, 16)
        score = ["score", pool, "--out", f"{folder}/out.parquet"]
        for name in STRATEGIES:  # to store the densities
            command(*score, "--strategy", name)
        for title, arguments, rounds in (
            ("Later `score`", score, 3),
            ("Later `ask`, with no proof", ["ask", pool, "--dry-run", "--set", "effort=0"], 5),
            ("Later `ask`", ["ask", pool, "--dry-run"], 1),
        ):
            timers = [
                lambda name=name, given=arguments: command(*given, "--strategy", name).seconds
                for name in STRATEGIES
            ]
            opal, older, auto = in_turns(timers, rounds)
            line(title, f"{opal:.1f}", f"{older:.1f}", f"{auto:.1f}", f"{auto / older:.2f}")
