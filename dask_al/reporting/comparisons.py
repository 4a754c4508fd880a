"""Paired comparisons of a reference strategy with each of the others."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from dask_al.core.arrays import Floats
from dask_al.reporting.summaries import long_table, with_interval

WILCOXON_LEVEL = 0.001


def differences(results: xr.Dataset, reference: str) -> xr.DataArray:
    """The reference's loss minus each other strategy's, run by run. Negative is a win for it.

    They are rounded to twelve digits, so that nine errors at a cost of 0.1 tie with one at 0.9.
    """
    others = results.loss.drop_sel(strategy=reference)
    unit = results.cost_matrix.max(["run", "truth", "predicted"])
    unit = 10.0 ** np.ceil(np.log10(unit))
    paired: xr.DataArray = (results.loss.sel(strategy=reference, drop=True) - others) / unit
    rounded: xr.DataArray = paired.round(12) * unit
    return rounded.transpose(*others.dims)


def shown_checkpoints(count: int) -> list[int]:
    """The checkpoints that the page's tables show.

    Up to eight are all shown. Of more, the tables show those after a quarter, a half and all of the
    labels, as the OPAL paper's Table 3 does.
    """
    return list(range(count)) if count <= 8 else [count // 4 - 1, count // 2 - 1, count - 1]


def checkpoint_name(results: xr.Dataset, checkpoint: int) -> str:
    """A checkpoint in words that hold for all data sets, such as "40 labels"."""
    labels = results.labels.isel(checkpoint=checkpoint)
    if labels.min() == labels.max():
        return f"{int(labels[0]):,} labels"
    percentages = (100 * labels / results.train).to_numpy()
    of_largest = percentages[results.train.to_numpy().argmax()]
    if (np.abs(percentages - of_largest) <= 100 / results.train).all():  # equal to within one row
        return f"{float(f'{of_largest:.2g}'):g} % labelled"
    return f"{int(labels.min()):,} to {int(labels.max()):,} labels"


def win_shares(results: xr.Dataset, reference: str) -> pd.DataFrame:
    """The fractions of all runs that the reference wins, ties and loses, with Wilcoxon tests."""
    paired = differences(results, reference)
    rows = []
    shown = shown_checkpoints(results.sizes["checkpoint"])
    for checkpoint, costs, other in product(shown, paired.costs.values, paired.strategy.values):
        pairs = paired.sel(costs=costs, strategy=other, checkpoint=checkpoint).to_numpy().ravel()
        if len(pairs := pairs[~np.isnan(pairs)]):
            at = {"checkpoint": checkpoint, "at": checkpoint_name(results, checkpoint)}
            rows.append(at | {"costs": costs, "strategy": other} | _wilcoxon(pairs))
    return pd.DataFrame(rows)


def paired_differences(results: xr.Dataset, reference: str) -> pd.DataFrame:
    """The mean difference on each data set, with the verdict of a two-sided t-test at 95 %."""
    paired = with_interval(differences(results, reference)).assign(labels=results.labels)
    table = long_table(paired)
    verdict = np.select([table.high < 0, table.low > 0], ["win", "loss"], "tie")
    return table.assign(verdict=verdict)[table.runs > 1]


def _wilcoxon(pairs: Floats) -> dict[str, Any]:
    better = worse = 1.0
    if len(unequal := pairs[pairs != 0]):
        # SciPy's default for a few tied ranks is a slow permutation test.
        tied = len(np.unique(np.abs(unequal))) < len(unequal)
        method = "exact" if len(unequal) <= (13 if tied else 50) else "approx"
        better, worse = (
            float(stats.wilcoxon(unequal, alternative=side, method=method).pvalue)
            for side in ("less", "greater")
        )
    return {
        "pairs": len(pairs),
        "wins": np.mean(pairs < 0),
        "ties": np.mean(pairs == 0),
        "losses": np.mean(pairs > 0),
        "p_better": better,
        "p_worse": worse,
    }
