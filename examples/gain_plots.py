"""Draws the OPAL paper's Figs. 2 and 3: `python examples/gain_plots.py [FOLDER] [--force]`."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.colors import CenteredNorm, LogNorm
from matplotlib.figure import Figure

import dask_al

# Not public: how dask-al writes its own outputs without replacing a user's file.
from dask_al.storage.output_files import OutputFile, figure_size, head_of

BANDWIDTH, LOOKAHEAD = 0.05, 20


def gain_along_a_line():
    """The paper does not list the rows of its figure, so these are our own."""
    generator = np.random.default_rng(1)
    x = np.sort(np.r_[generator.normal(0.3, 0.12, 250), generator.normal(0.72, 0.08, 150)])
    answers = {0.16: 0, 0.2: 0, 0.24: 0, 0.42: 0, 0.5: 1, 0.7: 1, 0.76: 1}
    y = {int(np.abs(x - at).argmin()): label for at, label in answers.items()}
    kernel = np.exp(-0.5 * ((x[:, None] - x) / BANDWIDTH) ** 2)

    def score(**settings):
        return dask_al.score(
            x[:, None], y, tau=0.5, model="parzen", bandwidth=BANDWIDTH, **settings
        )

    figure = Figure((9, 7), layout="constrained")
    counts, gains, weighted = figure.subplots(3, sharex=True)
    for label, name, colour in ((0, "negative", "C1"), (1, "positive", "C2")):
        rows = [row for row, answer in y.items() if answer == label]
        counts.plot(x, kernel[:, rows].sum(axis=1), color=colour, label=f"{name} frequency")
        counts.plot(x[rows], np.zeros(len(rows)), "o", color=colour)
    gains.plot(x, score(strategy="opal", lookahead=LOOKAHEAD, density="none"), label="OPAL's gain")
    density, best = kernel.mean(axis=1), score(strategy="opal", lookahead=LOOKAHEAD)
    weighted.fill_between(x, density / density.max(), color="0.88", label="density")
    weighted.plot(x, best / np.nanmax(best), label="gain × density")
    weighted.plot(x, score(strategy="uncertainty"), "k:", label="uncertainty")
    weighted.set(xlabel="x", ylabel="share of the maximum")
    for axes in figure.axes:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure.suptitle("The gain on one feature, τ = 0.5")
    return figure


def gain_by_label_statistics():
    p, n = np.meshgrid(np.linspace(0, 1, 300), np.linspace(0.01, 10, 300))
    figure = Figure((12, 9), layout="constrained")
    for row, tau in zip(figure.subplots(3, 3), (0.1, 0.25, 0.5), strict=True):
        myopic, (best, _) = dask_al.opal_gain(n, p, tau, 1), dask_al.best_gain(n, p, tau, LOOKAHEAD)
        panels = {
            "one label": (myopic, {"norm": CenteredNorm(), "cmap": "RdBu"}),
            f"up to {LOOKAHEAD} labels": (best, {"norm": CenteredNorm(), "cmap": "RdBu"}),
            "their difference": (best - myopic, {"norm": LogNorm(1e-7, 0.1)}),
        }
        for axes, (title, (values, look)) in zip(row, panels.items(), strict=True):
            figure.colorbar(axes.pcolormesh(p, n, values, **look))
            axes.set(title=f"τ = {tau}: {title}", xlabel="share of positives", ylabel="labels n")
    return figure


def save(figure, path, force):
    pixels = tuple(100 * figure.get_size_inches())
    with OutputFile(path, lambda old: figure_size(head_of(old)) == pixels, force).open() as file:
        figure.savefig(file, format="png", dpi=100)
    print(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default=".", type=Path)
    parser.add_argument("--force", action="store_true", help="replace files of the same names")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    try:
        for draw in (gain_along_a_line, gain_by_label_statistics):
            save(draw(), options.folder / f"{draw.__name__}.png", options.force)
    except dask_al.InputError as error:
        raise SystemExit(error) from None
