"""Later asks on ten million rows of 16 features. Ten labels are new at each ask."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from skactiveml.classifier import ParzenWindowClassifier
from skactiveml.pool import ProbabilisticAL

import dask_al
from benchmarks.measure import command, cpu_seconds, heading, in_turns, line, seconds
from benchmarks.pools import SETTINGS, build, compile_kernels, label_more, twin
from dask_al.storage.checksums import without_checksum

ROWS, PEER_ROWS = 10_000_000, 100_000
# From 70 to 130 labels. Every third ask stores its sums over the labels, so these are means.
FIRST_LABELS, ROUNDS = 65, 6
OPAL = ["--strategy", "opal", "--lookahead", 40]
QUICK = [*OPAL, "--set", "effort=0"]
COMMANDS = {
    "`auto`, the default": [],
    "`auto`, 100 rows": ["-n", 100],
    "`opal`, `effort=0`": QUICK,
    "`opal`": OPAL,
    "`opal`, `effort=5`": [*OPAL, "--set", "effort=5"],
}


def main():
    compile_kernels()
    with tempfile.TemporaryDirectory() as scratch:
        pool, _ = build(Path(scratch), ROWS, 16, labels=FIRST_LABELS)
        tight, _ = build(Path(scratch), ROWS, 16, 20, FIRST_LABELS, spread=0.25)
        whole_commands(pool, tight)
        in_a_running_process(pool)
        with_many_labels(pool)


class Asks:
    """A pool of its own, and the runs of one command on it."""

    def __init__(self, pool, flags):
        self.pool, self.flags = pool, flags
        self.runs = [self._run()]

    def __call__(self):
        label_more(self.pool, 10)
        self.runs.append(self._run())
        return self.runs[-1].seconds

    def _run(self):
        return command("ask", self.pool, "--dry-run", *self.flags)


def whole_commands(pool, tight):
    asks = [Asks(twin(pool, f"whole-{n}"), flags) for n, flags in enumerate(COMMANDS.values())]
    asks.append(Asks(tight, [*OPAL, "--set", "effort=5", "--set", "bandwidth=1.5"]))
    peer, *times = in_turns([peer_timer(), *asks], ROUNDS, np.mean)
    print(f"\nscikit-activeml scores {PEER_ROWS / peer:,.0f} rows a second.")
    heading("Command", "First: s", "Later: s", "Per row ×", "Peak MiB", "Proved")
    for name, each, time in zip(
        [*COMMANDS, "The same, 20 tight clusters"], asks, times, strict=True
    ):
        first, *later = each.runs
        speed_up, peak = ROWS / time / (PEER_ROWS / peer), max(run.mebibytes for run in each.runs)
        proved = ", ".join(sorted({run.proved for run in later}))
        line(name, f"{first.seconds:.1f}", f"{time:.2f}", f"{speed_up:.0f}", f"{peak:.0f}", proved)


def peer_timer():
    generator = np.random.default_rng(0)
    X, y = generator.standard_normal((PEER_ROWS, 16)), np.full(PEER_ROWS, np.nan)
    y[:100] = generator.integers(2, size=100)
    parzen = ParzenWindowClassifier(classes=[0, 1], metric_dict={"gamma": 0.5})
    query = partial(
        ProbabilisticAL(m_max=1).query, X, y, parzen.fit(X[:100], y[:100]), fit_clf=False
    )
    return partial(seconds, query)


def in_a_running_process(pool):
    def read():
        for path in (pool / "features" / "c").glob("*/*"):
            assert without_checksum(path.read_bytes()) is not None

    def timer(name, settings):
        own = twin(pool, f"running-{name}")
        ask = partial(dask_al.open_pool(own).ask, dry_run=True, **settings)
        ask()

        def timed():
            label_more(own, 10)
            return cpu_seconds(ask)

        return timed

    settings = {"auto": {}, "opal": SETTINGS | {"effort": 0}}
    timers = [timer(*each) for each in settings.items()]
    reading, *times = in_turns([partial(cpu_seconds, read), *timers], ROUNDS, np.mean)
    heading("In a running process", "CPU: s", "Reading and checksumming: s", "Ratio")
    for name, time in zip(settings, times, strict=True):
        line(f"`{name}`", f"{time:.2f}", f"{reading:.3f}", f"{time / reading:.1f}")


def with_many_labels(pool):
    many = twin(pool, "many")
    label_more(many, 9_900)
    asks = [Asks(twin(pool, "few"), QUICK), Asks(many, QUICK)]
    times = in_turns(asks, ROUNDS, np.mean)
    heading("`opal`, `effort=0`", "First: s", "Later: s", "Ratio")
    for name, each, time in zip(("100 labels", "10,000 labels"), asks, times, strict=True):
        line(name, f"{each.runs[0].seconds:.1f}", f"{time:.2f}", f"{time / times[0]:.2f}")
