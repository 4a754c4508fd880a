"""Compares all strategies at once by their mean ranks, as Demšar (2006) recommends."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from dask_al.core.arrays import Floats
from dask_al.experiments.results.measures import MEASURES
from dask_al.reporting.summaries import long_table, with_interval

LEVEL = 0.05
_PERMUTATIONS = 20_000


@dataclass(frozen=True, eq=False)
class RankedStrategies:
    """The ranks of the strategies in one variant of a job, such as one model and batch size."""

    variant: str
    measure: str
    mean_ranks: pd.DataFrame  # a column for each measure, with the best by `measure` first
    wins: pd.DataFrame
    blocks: int  # the number of data sets or runs on which they were ranked
    block: str  # "data set" or "run"
    left_out: list[str]  # the data sets without a run that all the strategies finished
    p_value: float  # of Friedman's test that all strategies are alike

    @property
    def order(self) -> pd.Series:
        return self.mean_ranks.set_index("strategy")[self.measure]

    @property
    def critical_difference(self) -> float:
        """The gap at which two mean ranks differ significantly, by Nemenyi's test."""
        count = len(self.order)
        quantile = stats.studentized_range.ppf(1 - LEVEL, count, np.inf)
        return float(quantile * math.sqrt(count * (count + 1) / (12 * self.blocks)))

    def in_words(self, names: dict[str, str]) -> str:
        order = self.order
        best = [names[name] for name in order.index[order == order.iloc[0]]]
        text = f"{' and '.join(best)} {'has' if len(best) == 1 else 'share'} the best mean rank."
        if self.p_value >= LEVEL:
            return f"{text} But the ranks may differ by chance (Friedman's p = {self.p_value:.2f})."
        worse = int((order - order.iloc[0] >= self.critical_difference).sum())
        return f"{text} Of the {len(order) - len(best)} others, {worse} rank significantly worse."


def rankings(results: xr.Dataset, measure: str) -> Iterator[RankedStrategies]:
    started = results.seconds.notnull().any(["dataset", "costs", "run"])
    for variant in dict.fromkeys(results.variant.values.tolist()):
        own = results[[f"{name}_area" for name in MEASURES]]
        own = own.isel(strategy=(started & (results.variant == variant)).to_numpy())
        is_whole = own.loss_area.notnull().all("strategy").any(["costs", "run"]).to_numpy()
        if own.sizes["strategy"] < 2 or not is_whole.any():
            continue
        left_out, own = own.dataset[~is_whole].to_numpy().tolist(), own.isel(dataset=is_whole)
        ranks = {name: _ranks(_shortfalls(own, name)) for name in MEASURES}
        if blocks := int(ranks[measure].count("block").max()):
            table = long_table(xr.Dataset({name: r.mean("block") for name, r in ranks.items()}))
            table = table.sort_values(measure, kind="stable")
            block = "data set" if own.sizes["dataset"] > 1 else "run"
            wins = _wins(_shortfalls(results.sel(strategy=own.strategy), measure))
            p_value = _friedman(ranks[measure].dropna("block").transpose("block", ...).to_numpy())
            yield RankedStrategies(variant, measure, table, wins, blocks, block, left_out, p_value)


def _friedman(ranks: Floats) -> float:
    """The p-value, from each block's ranks. There is no correction for ties.

    The usual chi-square limit finds too many differences in a small table. There the ranks are
    permuted within the blocks instead: in all ways, or in many random ones.
    """
    blocks, count = ranks.shape
    centred = ranks - (count + 1) / 2
    squares = (centred.sum(axis=0) ** 2).sum()
    if blocks > 200 or (blocks > 10 and count > 3):
        return float(stats.chi2.sf(12 * squares / (blocks * count * (count + 1)), count - 1))
    if math.factorial(count) ** (blocks - 1) <= _PERMUTATIONS:
        sums = centred[:1]
        for block in centred[1:]:
            sums = (sums[:, None] + np.array(list(permutations(block)))).reshape(-1, count)
    else:
        generator, shape = np.random.default_rng(0), (_PERMUTATIONS, 1)
        sums = np.sum([generator.permuted(np.tile(row, shape), axis=1) for row in centred], axis=0)
        sums[0] = centred.sum(axis=0)
    return float(((sums**2).sum(axis=1) >= squares - 1e-9).mean())


def _shortfalls(results: xr.Dataset, measure: str) -> xr.DataArray:
    """The areas under the curves, signed so that lower is better. Rounding lets equal ones tie."""
    areas = results[f"{measure}_area"].reset_coords(drop=True)
    unit = abs(areas).max(["strategy", "run"])
    rounded: xr.DataArray = (areas / unit.where(unit > 0, 1)).round(12)
    return -rounded if MEASURES[measure].is_higher_better else rounded


def _ranks(values: xr.DataArray) -> xr.DataArray:
    """The ranks on each data set, or in each run if there is only one data set.

    Only runs that all strategies finished count. Costs on one data set are not independent, so the
    ranks under them are averaged.
    """
    values = values.where(values.notnull().all("strategy"))
    if values.sizes["dataset"] > 1:
        values = values.mean("run").round(11).rename(dataset="block")
    else:
        values = values.isel(dataset=0, drop=True).rename(run="block")
    ranks = stats.rankdata(values, axis=values.get_axis_num("strategy"), nan_policy="propagate")
    return values.copy(data=ranks).mean("costs")


def _wins(values: xr.DataArray) -> pd.DataFrame:
    """On how many data sets and costs each strategy beats each other one, by a paired t-test."""
    tables = []
    for name in values.strategy.values:
        gaps = values.sel(strategy=name, drop=True) - values.drop_sel(strategy=name)
        paired = with_interval(gaps.round(11).rename(strategy="other"))
        counts = xr.Dataset({"wins": paired.high < 0, "of": paired.runs > 1})
        tables.append(long_table(counts.sum(["dataset", "costs"])).assign(strategy=name))
    table = pd.concat(tables)[["strategy", "other", "wins", "of"]]
    return table[table["of"] > 0]
