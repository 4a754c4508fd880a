"""Labellers that err, for docs/background/quality.md. It needs the data of `large_pools`.

An interrupted call resumes.
"""

import tomllib
from contextlib import chdir

import dask_al
from benchmarks.labellers.peer import wrong_labels_found
from benchmarks.large_pools import JOB
from benchmarks.large_pools.files import FOLDER, write_files
from benchmarks.large_pools.measures import relative
from benchmarks.large_pools.problems import HELD_OUT, TUNING
from benchmarks.measure import heading, line

NOISY = {"label_noise": 0.08}
SYSTEMATIC = NOISY | {"systematic_noise": True}
ORACLES = {
    "True labels from a person": {},
    "True labels from a machine": {"machine": True},
    "8 % errors, taken to be right": NOISY | {"machine": False},
    "8 % errors from a machine": NOISY,
    "The same, with a fifth rechecked": NOISY | {"recheck": 0.2},
    "8 % systematic errors from a machine": SYSTEMATIC,
    "The same, with a fifth rechecked ": SYSTEMATIC | {"recheck": 0.2},
}
# The constants of the noise model were chosen on these.
TUNED_ON = ["flights-late", "flights-lost", "skin", "letter-h", "fashion-sandal", "wages"]
TUNED_ON += ["loans", "shuttle"]


def main():
    for name, problem in (HELD_OUT | TUNING).items():
        write_files(name, problem)
    job, out = tomllib.loads(JOB.read_text()), FOLDER.resolve() / "labellers"
    job |= {"strategies": ["auto"], "checkpoints": [300]}
    with chdir(JOB.parent), dask_al.use_cluster("local"):
        results = {title: dask_al.run(job | keys, out) for title, keys in ORACLES.items()}
        heading("Loss at 300 labels", "All 24", "The 16 not tuned on", "Worst problem")
        for title, own in results.items():
            loss = relative(own).mean("run").squeeze()
            worst = f"{loss.max():.2f} ({loss.idxmax().item()})"
            untuned = loss.drop_sel(dataset=TUNED_ON)
            line(title, f"{loss.mean():.3f}", f"{untuned.mean():.3f}", worst)
        wrong_labels_found(job | NOISY, results["8 % errors from a machine"])
