"""The default beside the usual loops, on large pools with rare and costly classes.

It prints the first tables of docs/choosing.md. An interrupted call resumes.
"""

import pandas as pd

import dask_al
from benchmarks.large_pools import jobs, measures, tables
from benchmarks.large_pools.problems import HELD_OUT, TUNING


def measured(name, problem):
    keys, folder = jobs.common_keys(name, problem), jobs.FOLDER / name
    job_of = {start: jobs.active_job(keys, start) for start in jobs.STARTS}
    results = {
        start: dask_al.run(job, folder / f"start-{jobs.STARTS[start]}")
        for start, job in job_of.items()
    }
    longer = dask_al.run(jobs.random_job(keys), folder / "random")
    found = {
        "losses": pd.concat(measures.losses(r).assign(start=s) for s, r in results.items()),
        "random": measures.losses(longer),
        "finds": measures.finds(results["nothing"]),
        "calibration": measures.calibration(job_of["nothing"], results["nothing"]),
    }
    facts = {"problem": name, "ratio": problem.ratio, **measures.shape(results["nothing"])}
    return {key: table.assign(**facts) for key, table in found.items()}


def main():
    for half, problems in (("Held-out", HELD_OUT), ("Tuning", TUNING)):
        with dask_al.use_cluster("local"):
            parts = [measured(name, problem) for name, problem in problems.items()]
        found = {key: pd.concat(part[key] for part in parts) for key in parts[0]}
        print(f"\n### {half} problems")
        tables.methods(found["losses"])
        tables.against_the_loop(found["losses"])
        tables.problems(found["losses"])
        tables.random_labels(found["losses"], found["random"])
        tables.finds(found["finds"])
        tables.calibration(found["calibration"])
