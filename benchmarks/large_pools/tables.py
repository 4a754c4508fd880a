"""Prints the tables for one half of the problems."""

import numpy as np
from scipy import stats

from benchmarks.measure import heading, labels_to_match, line

OURS, RELEASED, LOOP, TREES = "auto", "fresh-margin", "margin + logistic", "margin + trees"


def mean_losses(losses, *keys):
    """Every problem has as many runs as any other, so all weigh the same."""
    return losses.groupby([*keys, "method", "labels"], sort=False).loss.mean()


def methods(losses):
    means, worst = mean_losses(losses), mean_losses(losses, "problem").groupby("method").max()
    heading("Method", "50 labels", "100", "300", "Worst problem, from 50 labels on")
    for method in losses.method.unique():
        line(method, *(f"{means[method, n]:.2f}" for n in (50, 100, 300)), f"{worst[method]:.2f}")


def against_the_loop(losses):
    parts = {"All": losses, "Cost ratios of 30 and more": losses[losses.ratio >= 30]}
    parts |= {f"Starting from {start}": part for start, part in losses.groupby("start")}
    for batch in ("10", "25"):
        parts[f"Batches of {batch}"] = losses[losses.strategy.str.endswith(batch)]
    columns = [(method, labels) for method in (OURS, RELEASED) for labels in (100, 300)]
    heading("Cost over the loop's", *(f"{method} at {labels}" for method, labels in columns))
    for title, part in parts.items():
        means = mean_losses(part)
        line(title, *(f"{means[method, n] / means[LOOP, n]:.2f}" for method, n in columns))


def problems(losses):
    """A star marks a cost that differs from the default's, by a paired t-test at 5 %."""
    shown = (OURS, RELEASED, LOOP, TREES)
    heading("Problem", "Pool", "Classes", "Rare class", "A miss costs", *shown)
    for name, part in losses.groupby("problem", sort=False):
        runs = mean_losses(part, "start", "run").unstack(["method", "labels"])

        def cell(method, labels, runs=runs):
            ours, theirs = runs[OURS, labels], runs[method, labels]
            differs = method != OURS and stats.ttest_rel(ours, theirs).pvalue < 0.05
            return f"{theirs.mean():.2f}{'*' if differs else ''}"

        one = part.iloc[0]
        facts = (f"{one.pool:,}", one.classes, f"{100 * one.share:.2g} %", one.ratio)
        line(name, *facts, *(f"{cell(method, 100)} / {cell(method, 300)}" for method in shown))


def random_labels(losses, longer):
    goal = mean_losses(losses[losses.start == "nothing"])[OURS, 100]
    heading("Model", f"Random labels that match the default's {goal:.2f} at 100")
    for method, curve in mean_losses(longer).groupby("method"):
        line(method, labels_to_match(curve, curve.index.get_level_values("labels"), goal))


def finds(found):
    shown = (OURS, RELEASED, LOOP, "random + auto")
    medians = found.groupby(["problem", "method"], sort=False)[["first", "tenth"]].median()
    overall = found.groupby("method")[["first", "tenth"]].median()

    def cell(places):
        return " / ".join("> 300" if np.isinf(place) else f"{place:.0f}" for place in places)

    heading("Labels to the first / tenth rare row", *shown)
    for name in found.problem.unique():
        line(name, *(cell(medians.loc[name, method]) for method in shown))
    line("All", *(cell(overall.loc[method]) for method in shown))


def calibration(found):
    medians = found.groupby(["method", "problem"])[["cost", "prevalence"]].median()
    heading("At 100 labels", "Expected over true cost", "The same for the rare share")
    for method, part in medians.groupby("method"):
        spans = (f"{x.median():.2f} ({x.min():.2f} to {x.max():.2f})" for _, x in part.items())
        line(method, *spans)
