"""The small tables of docs/choosing.md. Cells are kept in build/defaults, so a call resumes."""

import tomllib
import warnings
from pathlib import Path

import numpy as np
import xarray as xr
from distributed import get_client
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import dask_al
from benchmarks.measure import heading, labels_to_match, line
from dask_al.experiments.design import Design
from dask_al.experiments.job import Job
from dask_al.experiments.simulation import Run
from dask_al.reporting.comparisons import differences
from dask_al.reporting.summaries import constant_loss, with_interval

JOB, OUT = Path("jobs/defaults.toml"), Path("build/defaults")
HALVES = {"tuning": slice(0, 10), "held out": slice(10, 20)}
LABELS, PEER_RUNS = 40, 10
RIVALS = ["fresh-margin", "random"]


def at(results, labels):
    return results.loss.isel(checkpoint=results.labels[0].values.tolist().index(labels))


def peer_loss(data, trial, cost_spec, number, weighted):
    """scikit-activeml's margin sampling, on the same split. It predicts the cheapest class."""
    run = Run(data, trial.protocol, number)
    costs, classes = cost_spec.costs(data, run.seed).matrix, list(range(len(data.classes)))
    rows, y = run.pool.whole.features, np.full(run.pool.size, np.nan)
    model = SklearnClassifier(
        LogisticRegression(), classes=classes, cost_matrix=costs, random_state=0
    )
    sampler = UncertaintySampling(
        "margin_sampling", costs if weighted else None, random_state=number
    )
    for _ in range(LABELS):
        (row,) = sampler.query(rows, y, model)
        y[row] = run.truth[row]
    test = np.setdiff1d(np.arange(len(data.truth)), run.train)
    return costs[
        data.truth[test], model.fit(rows, y).predict(data.features[test]).astype(int)
    ].mean()


def peer_losses(data, trial, cost_specs, weighted):
    warnings.simplefilter("ignore")  # it warns in each round until two classes have labels
    with threadpool_limits(1):
        return [
            [peer_loss(data, trial, p, r, weighted) for r in range(PEER_RUNS)] for p in cost_specs
        ]


def compare_with_peer(results, client):
    design = Design(Job(JOB))
    trials = {pairing.dataset: pairing.trials[0] for pairing in design.pairings}
    shared = results.isel(run=slice(PEER_RUNS))
    ours, unit = at(shared, LABELS).sel(strategy="auto"), constant_loss(shared).mean("run")
    heading(f"At {LABELS} labels, {PEER_RUNS} runs", *HALVES, "problems where `auto` is lower")
    line("`auto`", *(f"{(ours / unit)[half].mean():.3f}" for half in HALVES.values()), "")
    for title, weighted in (("margin sampling", False), ("cost-weighted margin sampling", True)):
        options = {"cost_specs": list(design.job.costs.values()), "weighted": weighted}
        futures = client.map(
            peer_losses, client.scatter(design.data), [*trials.values()], **options
        )
        theirs = (ours.copy(data=client.gather(futures)) / unit).mean(["costs", "run"])
        wins = int(((ours / unit).mean(["costs", "run"]) < theirs).sum())
        line(title, *(f"{theirs[half].mean():.3f}" for half in HALVES.values()), f"{wins} of 20")


def compare_with_rivals(results, labels):
    unit = constant_loss(results).mean("run")
    gaps = at(xr.Dataset({"loss": differences(results, "auto"), "labels": results.labels}), labels)
    gaps = with_interval((gaps.sel(strategy=RIVALS) / unit).mean("costs"))
    means = (at(results, labels) / unit).mean(["costs", "run"])
    rivals = (f"`{name}`, 95 % interval of the gap" for name in RIVALS)
    heading(f"At {labels} labels", "`auto`", *rivals)
    for name in means.dataset.values:
        losses, cells = means.sel(dataset=name), []
        for rival in RIVALS:
            loss, gap = losses.sel(strategy=rival), gaps.sel(dataset=name, strategy=rival)
            cells.append(f"{loss:.3f}, {gap.low:+.3f} to {gap.high:+.3f}")
        line(name, f"{losses.sel(strategy='auto'):.3f}", *cells)


def main():
    counts = list(range(10, 121, 10))
    random = {"name": "random", "model": "kernel-logistic", "batch": counts[-1]}
    longer = tomllib.loads(JOB.read_text()) | {"strategies": [random], "checkpoints": counts}
    with dask_al.use_cluster("local"):
        curves, results = dask_al.run(longer, OUT / "random"), dask_al.run(JOB, OUT / "all")
        unit = constant_loss(results).mean("run")
        curve = (curves.loss[:, :, 0] / unit).mean(["costs", "run"])
        early, late = ((at(results, n) / unit).mean(["costs", "run"]) for n in (LABELS, 80))
        columns = [f"{name}: {what}" for name in HALVES for what in ("40", "80", "random needs")]
        heading("Strategy", "Model", *columns)
        for name in early.strategy.sortby(early.mean("dataset")).values:
            cells = []
            for half in HALVES.values():
                loss, later = (float(x.sel(strategy=name)[half].mean()) for x in (early, late))
                needs = labels_to_match(curve[half].mean("dataset").values, counts, loss)
                cells += [f"{loss:.3f}", f"{later:.3f}", needs]
            one = results.sel(strategy=name)
            line(f"`{one.base.item()}`", f"`{one.model.item()}`", *cells)
        overall = float(early.sel(strategy="auto").mean())
        print(
            "\nOn all twenty, random needs", labels_to_match(curve.mean("dataset"), counts, overall)
        )
        for labels in (LABELS, 80):
            compare_with_rivals(results, labels)
        compare_with_peer(results, get_client())
