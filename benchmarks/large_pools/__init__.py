"""Makes the data of jobs/leaderboard.toml and runs it, for docs/background/quality.md.

An interrupted call resumes.
"""

import tomllib
from contextlib import chdir
from pathlib import Path

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression

import dask_al
from benchmarks.large_pools.files import FOLDER, write_files
from benchmarks.large_pools.measures import calibration, labels_until, relative
from benchmarks.large_pools.problems import HELD_OUT, TUNING
from benchmarks.measure import heading, line
from dask_al.demo.margin_loop import MarginLoop
from dask_al.reporting.ranks import rankings

JOB, AT_100, AT_300 = Path("jobs/leaderboard.toml"), 1, -1
LOOPS = [
    {"name": strategy, "as": f"{title}, {name}", "model": model}
    for title, strategy in (("margin loop", MarginLoop()), ("random", "random"))
    for name, model in (("logistic", LogisticRegression()), ("trees", ExtraTreesClassifier(50)))
]


def leaderboard(results):
    (ranking,) = rankings(results, "loss")
    has_two = (results.classes != "").sum("truth") == 2
    is_held_out = results.dataset.isin(list(HELD_OUT))
    losses, areas = (relative(results, name).mean("run") for name in ("loss", "loss_area"))
    columns = [losses[has_two & is_held_out, :, AT_100], losses[has_two & is_held_out, :, AT_300]]
    columns += [areas[part] for part in (has_two & is_held_out, has_two & ~is_held_out, ~has_two)]
    finds = [labels_until(results, count)[has_two].median(["dataset", "run"]) for count in (1, 10)]
    heading(
        *("Strategy", "Mean rank", "Held out: loss at 100", "at 300", "Area", "Tuning: area"),
        *("Many classes: area", "Labels to the first / tenth rare row"),
    )
    for name, rank in ranking.order.items():
        means = (column.sel(strategy=name).mean().item() for column in columns)
        places = (each.sel(strategy=name).item() for each in finds)
        found = " / ".join("> 300" if np.isinf(place) else f"{place:.0f}" for place in places)
        line(f"`{name}`", f"{rank:.1f}", *("" if np.isnan(m) else f"{m:.2f}" for m in means), found)
    print(f"\nThe critical difference is {ranking.critical_difference:.1f}.")


def held_out(*all_results):
    heading("All twelve held-out problems", "Loss at 100", "at 300")
    for results in all_results:
        losses = relative(results).sel(dataset=list(HELD_OUT)).mean(["dataset", "run"])
        for loss in losses:
            line(loss.strategy.item(), f"{loss[AT_100]:.2f}", f"{loss[AT_300]:.2f}")


def main():
    for name, problem in (HELD_OUT | TUNING).items():
        write_files(name, problem)
    job, out = tomllib.loads(JOB.read_text()), FOLDER.resolve()
    with chdir(JOB.parent), dask_al.use_cluster("local"):
        results = dask_al.run(job, out / "leaderboard")
        loops = dask_al.run(job | {"strategies": LOOPS}, out / "loops")
        ratios = calibration(job, results, 100).sel(dataset=list(HELD_OUT)).median("run")
    leaderboard(results)
    held_out(results.sel(strategy=["auto", "margin", "random"]), loops)
    heading("Expected over true cost, held out: median", "Lowest", "Highest")
    line(*(f"{value:.2f}" for value in np.quantile(ratios, [0.5, 0, 1])))
