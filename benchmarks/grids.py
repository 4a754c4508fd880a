"""Error reduction through a whole `dask-al run`, beside scikit-activeml's MonteCarloEER."""

import tempfile
from pathlib import Path

import numpy as np
from skactiveml.classifier import ParzenWindowClassifier
from skactiveml.pool import MonteCarloEER
from threadpoolctl import threadpool_limits

from benchmarks.measure import command, heading, line, seconds
from dask_al import datasets

ROWS, RUNS, LABELS, BANDWIDTH = 300, 200, 40, 0.08
JOB = f"""
runs = {RUNS}
labels = {LABELS}
tau = 0.5
strategies = ["chapelle"]
datasets = [{{ name = "two-clouds", train = {ROWS} }}]
"""


def peer_seconds(labels):
    data = datasets.load("two-clouds")
    rows = np.random.default_rng(0).permutation(len(data.truth))[:ROWS]
    y = np.where(np.arange(ROWS) < labels, data.truth[rows], np.nan)
    model = ParzenWindowClassifier(
        classes=[0, 1], class_prior=0.001, metric_dict={"gamma": 0.5 / BANDWIDTH**2}
    )
    with threadpool_limits(1):
        return seconds(lambda: MonteCarloEER(random_state=0).query(data.features[rows], y, model))


def main():
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder) / "job.toml"
        job.write_text(JOB)
        command("run", job, "--out", f"{folder}/out", "--workers", 1, "--dry-run")  # compiles
        ours = RUNS * LABELS / command("run", job, "--out", f"{folder}/out", "--workers", 1).seconds
    peer = 1 / np.median([peer_seconds(labels) for labels in (5, 20, 35)])
    heading("One core", "Picks a second", "Ratio")
    line("`MonteCarloEER`", f"{peer:.2f}", 1)
    line("`chapelle`, with start-up, judging and saving", f"{ours:,.0f}", f"{ours / peer:,.0f}")
