"""The long tables, turned into the grids of text that the page shows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from dask_al.reporting.comparisons import WILCOXON_LEVEL, checkpoint_name, shown_checkpoints


class View(NamedTuple):
    """The first `keys` cells of a row say what it is about."""

    header: list[str]
    rows: list[list[str]]
    keys: int


def _grid(
    table: pd.DataFrame, keys: list[str], columns: dict[str, str], text: Callable[[Any], str]
) -> View | None:
    """A column for each strategy. `text` is given that strategy's line of the table."""
    if table.empty:
        return None
    rows = []
    for key, group in table.groupby(keys, sort=False):
        cells = {line.strategy: text(line) for line in group.itertuples()}
        rows.append([*map(str, key), *(cells.get(name, "") for name in columns)])
    return View(
        [*(key.replace("dataset", "data set") for key in keys), *columns.values()], rows, len(keys)
    )


def overall(table: pd.DataFrame, results: xr.Dataset, names: dict[str, str]) -> View | None:
    models = results.model.to_series()
    rows = [
        [names[line.strategy], models[line.strategy], f"{line.final:.3f}", f"{line.mean:.3f}"]
        for line in table.sort_values("final").itertuples()
    ]
    header = ["strategy", "model", "at the last checkpoint", "over all checkpoints"]
    return View(header, rows, 2) if rows else None


def win_shares(table: pd.DataFrame, rivals: dict[str, str]) -> View | None:
    def text(line: Any) -> str:
        mark = "*" * (line.p_better < WILCOXON_LEVEL) + "†" * (line.p_worse < WILCOXON_LEVEL)
        return f"{100 * line.wins:.0f} : {100 * line.losses:.0f}{mark}"

    return _grid(table, ["at", "costs"], rivals, text)


def verdicts(table: pd.DataFrame, results: xr.Dataset, rivals: dict[str, str]) -> View | None:
    shown = table[table.checkpoint.isin(shown_checkpoints(results.sizes["checkpoint"]))]
    if shown.empty:
        return None
    names = {point: checkpoint_name(results, point) for point in shown.checkpoint.unique()}
    parts = []
    for _, group in shown.groupby("costs", sort=False):
        parts += [group.assign(at=group.checkpoint.map(names)), group.assign(at="total")]
    both = pd.concat(parts)
    flags = {verdict: both.verdict == verdict for verdict in ("win", "tie", "loss")}
    counts = (
        both.assign(**flags).groupby(["costs", "at", "strategy"], sort=False)[list(flags)].sum()
    )
    return _grid(counts.reset_index(), ["costs", "at"], rivals, "{0.win}/{0.tie}/{0.loss}".format)


def labels_needed(table: pd.DataFrame, names: dict[str, str]) -> View | None:
    def text(line: Any) -> str:
        if pd.isna(line.needed):
            return f"> {line.of:,}"
        return f"{line.needed:,.0f}" if line.held else f"({line.needed:,.0f})"

    return _grid(table, ["dataset", "costs"], names, text)


def run_times(table: pd.DataFrame, names: dict[str, str]) -> View | None:
    return _grid(table, ["dataset"], names, "{0.seconds:,.3f}".format)


def classes_labelled(table: pd.DataFrame, names: dict[str, str]) -> View | None:
    return _grid(table, ["dataset", "costs", "class"], names, "{0.labels:,.1f}".format)


def gaps(table: pd.DataFrame) -> View | None:
    groups = table.groupby(["dataset", "strategy"], sort=False)
    sums = groups.agg(missing=("missing", "sum"), failed=("failed", "sum"), error=("error", "max"))
    rows = [
        [line.dataset, line.strategy, line.error, f"{line.missing:,}", f"{line.failed:,}"]
        for line in sums.reset_index().itertuples()
    ]
    return View(["data set", "strategy", "error", "missing", "failed"], rows, 3) if rows else None


def datasets(results: xr.Dataset) -> View:
    rows = []
    for name in results.dataset.values:
        one = results.sel(dataset=name)
        classes = ", ".join(filter(None, one.classes.values))
        sizes = (f"{int(one[part]):,}" for part in ("train", "test"))
        rows.append([str(name), classes, one.credit.item(), *sizes])
    return View(["data set", "classes", "source", "training rows", "test rows"], rows, 3)
