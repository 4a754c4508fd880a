"""One strategy against the others, run by run. A negative difference is a win for it."""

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
    """Rounded to twelve digits, so that nine errors at 0.1 tie with one at 0.9."""
    rivals = results.loss.drop_sel(strategy=reference)
    unit = results.cost_matrix.max(["run", "truth", "predicted"])
    unit = 10.0 ** np.ceil(np.log10(unit))
    gaps: xr.DataArray = (results.loss.sel(strategy=reference, drop=True) - rivals) / unit
    rounded: xr.DataArray = gaps.round(12) * unit
    return rounded.transpose(*rivals.dims)


def shown_checkpoints(count: int) -> list[int]:
    """All of a few; else a quarter, a half and the whole of the way, as in OPAL's Table 3."""
    return list(range(count)) if count <= 8 else [count // 4 - 1, count // 2 - 1, count - 1]


def checkpoint_name(results: xr.Dataset, checkpoint: int) -> str:
    labels = results.labels.isel(checkpoint=checkpoint)
    if labels.min() == labels.max():
        return f"{int(labels[0]):,} labels"
    shares, largest = (100 * labels / results.train).to_numpy(), results.train.to_numpy().argmax()
    if (np.abs(shares - shares[largest]) <= 100 / results.train).all():
        return f"{float(f'{shares[largest]:.2g}'):g} % labelled"
    return f"{int(labels.min()):,} to {int(labels.max()):,} labels"


def win_shares(results: xr.Dataset, reference: str) -> pd.DataFrame:
    """Over the runs of all data sets together, with a one-sided Wilcoxon test each way."""
    gaps, lines = differences(results, reference), []
    shown = shown_checkpoints(results.sizes["checkpoint"])
    for checkpoint, costs, rival in product(shown, gaps.costs.values, gaps.strategy.values):
        pairs = gaps.sel(costs=costs, strategy=rival, checkpoint=checkpoint).to_numpy().ravel()
        if len(pairs := pairs[~np.isnan(pairs)]):
            at = {"checkpoint": checkpoint, "at": checkpoint_name(results, checkpoint)}
            lines.append(at | {"costs": costs, "strategy": rival} | _wilcoxon(pairs))
    return pd.DataFrame(lines)


def paired_differences(results: xr.Dataset, reference: str) -> pd.DataFrame:
    """For each data set. `verdict` is that of a two-sided paired t-test at 95 %."""
    gaps = with_interval(differences(results, reference)).assign(labels=results.labels)
    table = long_table(gaps)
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
