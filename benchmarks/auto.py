"""Scoring ten million rows with the default strategy, beside `opal`."""

import tempfile
from pathlib import Path

from benchmarks.measure import command, heading, in_turns, line
from benchmarks.pools import build, compile_kernels


def main():
    compile_kernels()
    heading("Ten million rows", "`opal`, seconds", "`auto`", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        pool, _ = build(Path(folder), 10_000_000, 16)
        score = ["score", pool, "--out", f"{folder}/out.parquet"]
        for title, arguments, rounds in (
            ("First `score`", score, 1),
            ("Later `score`", score, 3),
            ("Later `ask`, with no proof", ["ask", pool, "--dry-run", "--set", "effort=0"], 3),
            ("Later `ask`", ["ask", pool, "--dry-run"], 1),
        ):
            timers = [
                lambda name=name, given=arguments: command(*given, "--strategy", name).seconds
                for name in ("opal", "auto")
            ]
            opal, auto = in_turns(timers, rounds)
            line(title, f"{opal:.1f}", f"{auto:.1f}", f"{auto / opal:.2f}")
