"""How often an audit's interval covers the true cost, and how many random rows it is worth.

It prints the figures of docs/background/quality.md, from the problems of `large_pools`.
"""

import tempfile

import numpy as np
import pandas as pd

import dask_al
from benchmarks.large_pools.files import source_table
from benchmarks.large_pools.problems import HELD_OUT, TUNING
from benchmarks.measure import heading, line
from dask_al.auditing import design
from dask_al.auditing.estimates import ends_of
from dask_al.auditing.totals import WeightedSample
from dask_al.core.hashing import digest
from dask_al.core.pool import MemoryPool
from dask_al.engine.stored_pool import StoredPool
from dask_al.inference.fitting import fitted
from dask_al.storage import open_folder
from dask_al.store.state import State

AUDIT_ROWS, AUDITS, RUNS = 200, 1000, 2
LABELS, LATER_LABELS, BATCH = 100, 300, 20


def models(problem, table, folder, seed):
    """The rows' sizes, and the labelled rows and predictions at the audit and at a later time."""
    features = table.drop(columns="label")
    categories = features.select_dtypes(exclude="number").columns
    pool = dask_al.ingest(features, folder, category=categories, scale=problem.scale)
    pool.set_costs(problem.costs(table.label.unique()))
    pool.label(table.label.groupby(table.label).sample(1, random_state=seed))
    found = []
    for wanted in (LABELS, LATER_LABELS):
        while missing := wanted - pool.status(advice=False)["labelled"]:
            rows = map(int, pool.ask(min(missing, BATCH), seed=seed, effort=0).ids)
            pool.label(table.label[list(rows)])
        state = State(open_folder(folder))
        stored = StoredPool(state)
        predictor, whole = fitted(state, stored, {}).predictor, stored.take(np.arange(len(table)))
        sizes = design.row_sizes(stored, predictor)(whole)
        found.append((sizes, np.array(sorted(state.labels)), predictor(whole).classes))
    return state.costs, found


def audited(sizes, labelled, predicted, truth, matrix):
    """The cost of each row that trains nothing, and each audit's estimate and interval."""
    pool, free = MemoryPool(np.zeros((len(truth), 1))), np.delete(np.arange(len(truth)), labelled)
    counts, results = np.bincount(predicted[free], minlength=len(matrix)), []
    for repeat in range(AUDITS):
        draw = design.highest_priorities(
            pool, lambda _: sizes, labelled, AUDIT_ROWS + 1, digest(repeat)
        )
        rows = draw.rows[:-1]
        inclusion = design.inclusion_probabilities(sizes[rows], draw.priorities[-1])
        sample = WeightedSample.of(predicted[rows], truth[rows], inclusion, counts)
        results.append([(sample.confusion() * matrix).sum(), *ends_of(sample, matrix).interval()])
    return matrix[truth[free], predicted[free]], np.transpose(results) / len(free)


def best_worth(sizes, labelled, predicted, losses):
    """The worth of Neyman's allocation, knowing the truth, over strata by prediction and size."""
    rows = pd.DataFrame({"size": sizes, "predicted": predicted}).drop(labelled).assign(loss=losses)
    ranks = rows.groupby("predicted")["size"].rank(ascending=False, pct=True)
    strata = rows.groupby(["predicted", np.ceil(np.log2(ranks)).clip(-5)]).loss
    return AUDIT_ROWS * losses.var() / strata.transform("std", ddof=0).mean() ** 2


def figures(problem, seed):
    table = problem.table(source_table(problem.source)).reset_index(drop=True)
    with tempfile.TemporaryDirectory() as folder:
        costs, ((sizes, *first), (_, *later)) = models(problem, table, folder, seed)
    known = table.label.map(costs.classes.index).to_numpy(int), costs.matrix
    losses, (estimates, low, high) = audited(sizes, *first, *known)
    _, (_, plain_low, plain_high) = audited(np.ones(len(sizes)), *first, *known)
    later_losses, (_, later_low, later_high) = audited(sizes, *later, *known)
    cost, later_cost = losses.mean(), later_losses.mean()
    # The number of random rows whose mean has the audit's mean squared error.
    worth = 1 / (np.mean((estimates - cost) ** 2) / losses.var() + 1 / len(losses))
    return [
        len(costs.classes),
        cost,
        np.mean((low <= cost) & (cost <= high)),
        np.mean((later_low <= later_cost) & (later_cost <= later_high)),
        worth,
        best_worth(sizes, *first, losses),
        np.mean(high - low) / cost,
        np.mean(high - low) / np.mean(plain_high - plain_low),
    ]


def show(name, classes, cost, covered, covered_later, worth, best, width, against_random):
    coverage = (f"{100 * share:.1f} %" for share in (covered, covered_later))
    line(
        name,
        f"{classes:g}",
        f"{cost:.3f}",
        *coverage,
        f"{worth:.0f}",
        f"{best:.0f}",
        f"{width:.1f}",
        f"{against_random:.2f}",
    )


def main():
    for half, problems in (("Held-out", HELD_OUT), ("Tuning", TUNING)):
        heading(
            *(f"{half} problem", "Classes", "True cost", "Covered", "Covered later", "Worth"),
            *("Best worth", "Width over cost", "Width over a random audit's"),
        )
        rows = []
        for name, problem in problems.items():
            rows.append(np.mean([figures(problem, seed) for seed in range(RUNS)], axis=0))
            show(name, *rows[-1])
        show("Median", *np.median(rows, axis=0))
