"""Summaries of each strategy's results, as long-format tables that leave out missing cells."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from dask_al.experiments.results.measures import MEASURES


def with_interval(values: xr.DataArray) -> xr.Dataset:
    """The mean over the runs, with its 95 % t-interval. One run gives no interval."""
    runs = values.count("run")
    mean = values.sum("run") / runs.where(runs > 0)
    degrees_of_freedom = (runs - 1).where(runs > 1)
    error = (((values - mean) ** 2).sum("run") / degrees_of_freedom / runs) ** 0.5
    half = error * stats.t.ppf(0.975, degrees_of_freedom.transpose(*error.dims))
    return xr.Dataset({"runs": runs, "mean": mean, "low": mean - half, "high": mean + half})


def long_table(values: xr.Dataset) -> pd.DataFrame:
    return values.reset_coords(drop=True).to_dataframe().reset_index()


def curves(results: xr.Dataset, measure: str = "loss") -> pd.DataFrame:
    table = long_table(with_interval(results[measure]).assign(labels=results.labels))
    return table[table.runs > 0]


def measures(results: xr.Dataset) -> pd.DataFrame:
    """Each measure at the last checkpoint, and the area under its curve, as means over the runs."""
    last = results[list(MEASURES)].isel(checkpoint=-1)
    areas = results[[f"{name}_area" for name in MEASURES]]
    return long_table(last.merge(areas, compat="override").mean("run")).dropna(subset="loss")


def constant_loss(results: xr.Dataset) -> xr.DataArray:
    """The loss of always predicting the one class that is cheapest on the test rows.

    Where costs come from columns, it is that of the best rule that sees only the costs.
    """
    counts = results.confusion.isel(checkpoint=0).clip(min=0).sum("predicted").max("strategy")
    totals = (counts * results.cost_matrix).sum("truth", min_count=1)
    loss: xr.DataArray = totals.min("predicted") / counts.sum("truth")
    return loss.where(results.baseline.isnull(), results.baseline)


def overall(results: xr.Dataset) -> pd.DataFrame:
    """Each strategy's loss divided by `constant_loss`, over the runs that all of them finished.

    A strategy that has no finished run is left out.
    """
    started = results.loss.isel(strategy=results.seconds.notnull().any(["dataset", "costs", "run"]))
    shared = started.notnull().all(["strategy", "checkpoint"])
    constant = constant_loss(results).where(shared).mean("run")
    relative = started.where(shared).mean("run") / constant.where(constant > 0)
    relative = relative.mean(["dataset", "costs"])
    columns = {"final": relative.isel(checkpoint=-1), "mean": relative.mean("checkpoint")}
    return long_table(xr.Dataset(columns)).dropna()


def left_out(results: xr.Dataset) -> list[str]:
    """The data sets that `overall` has no run of."""
    done = results.seconds.notnull()
    shared = done.isel(strategy=done.any(["dataset", "costs", "run"])).all("strategy")
    return [str(name) for name in results.dataset[~shared.any(["costs", "run"])].values]


def labels_needed(results: xr.Dataset) -> pd.DataFrame:
    """How many labels each strategy needs to reach and keep random sampling's final mean loss.

    The baseline is random sampling with the strategy's own model, if the job has it. Only runs that
    both finished count. `held` says whether the strategy is that good at the last checkpoint.
    Where random sampling has not learnt to beat a constant prediction, no number is given.
    """
    randoms = results.strategy[results.base == "random"]
    if not len(randoms):
        return pd.DataFrame()
    tables, constant = [], constant_loss(results)
    for strategy in results.strategy:
        likeness = 2 * (randoms.judge == strategy.judge.item())
        likeness += randoms.variant == strategy.variant.item()
        baseline = randoms.to_numpy()[likeness.to_numpy().argmax()]
        own = results.loss.sel(strategy=[strategy.item()])
        final = results.loss.sel(strategy=baseline, drop=True).isel(checkpoint=-1, drop=True)
        shared = final.notnull() & own.isel(checkpoint=-1, drop=True).notnull()
        target = final.where(shared).mean("run")
        learnt = target < constant.where(shared).mean("run") * (1 - 1e-9)
        reached = own.where(final.notnull()).mean("run") <= target * (1 + 1e-12)
        last_miss = results.checkpoint.where(~reached, -1).max("checkpoint")
        needed = results.labels.where(learnt & (results.checkpoint > last_miss)).min("checkpoint")
        held = reached.isel(checkpoint=-1, drop=True)
        most = results.labels.max("checkpoint")
        columns = {"target": target, "needed": needed, "of": most, "held": held}
        tables.append(long_table(xr.Dataset(columns)).assign(random=baseline))
    return pd.concat(tables).dropna(subset="target")


def searches(results: xr.Dataset) -> pd.DataFrame:
    """The mean recall at the last checkpoint, and the median labels to each level of recall.

    The median is infinite if half the runs or more do not reach the level.
    """
    if "search_recall" not in results:
        return pd.DataFrame()
    recall = results.search_recall.isel(checkpoint=-1, drop=True)
    needed = results.labels_to_recall.fillna(np.inf).where(recall.notnull())
    medians = needed.to_series().groupby(["dataset", "costs", "strategy", "level"]).median()
    last = results.labels.isel(checkpoint=-1, drop=True)
    columns = {
        "recall": recall.mean("run"),
        "of": last,
        "class": results.sought.reset_coords(drop=True),
    }
    table = long_table(xr.Dataset(columns)).dropna()
    by_level = medians.unstack("level").rename(columns="labels_to_{:.0%}".format)
    return table.join(by_level, ["dataset", "costs", "strategy"])


def run_times(results: xr.Dataset) -> pd.DataFrame:
    return long_table(results.seconds.mean(["costs", "run"]).to_dataset()).dropna()


def classes_labelled(results: xr.Dataset) -> pd.DataFrame:
    """How many of a run's labels belong to each class, on average."""
    found = [(results.answers == c).sum("pick") for c in range(results.sizes["truth"])]
    mean = xr.concat(found, "truth").where(results.seconds.notnull()).mean("run")
    columns = {"labels": mean, "class": results.classes.reset_coords(drop=True)}
    table = long_table(xr.Dataset(columns)).drop(columns="truth").dropna()
    return table[table["class"] != ""]


def missing_cells(results: xr.Dataset) -> pd.DataFrame:
    """How many runs are missing or failed for each data set, costs and strategy, with one error."""
    errors = results.error.to_numpy()
    first = np.take_along_axis(errors, (errors != "").argmax(axis=-1)[..., None], -1)[..., 0]
    columns = {
        "missing": (results.seconds.isnull() & ~results.skipped).sum("run"),
        "failed": (results.error != "").sum("run"),
        "error": (results.error.dims[:-1], first),
    }
    table = long_table(xr.Dataset(columns))
    return table[table.missing > 0]
