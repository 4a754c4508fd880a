"""Formats the long-format tables as the tables of text that the page shows."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd
import xarray as xr

from dask_al.experiments.results.measures import MEASURES, RECALL_LEVELS
from dask_al.reporting.comparisons import WILCOXON_LEVEL, checkpoint_name, shown_checkpoints


class PageTable(NamedTuple):
    """A table of text. Its first `keys` columns label the rows, and the others hold numbers."""

    header: list[str]
    rows: list[list[str]]
    keys: int


def _pivot(
    table: pd.DataFrame, keys: list[str], columns: dict[str, str], text: Callable[[Any], str]
) -> PageTable | None:
    """Pivots a long table to one column for each strategy. `text` formats one of its rows."""
    if table.empty:
        return None
    rows = []
    for key, group in table.groupby(keys, sort=False):
        cells = {row.strategy: text(row) for row in group.itertuples()}
        rows.append([*map(str, key), *(cells.get(name, "") for name in columns)])
    return PageTable(
        [*(key.replace("dataset", "data set") for key in keys), *columns.values()], rows, len(keys)
    )


def overall(table: pd.DataFrame, results: xr.Dataset, names: dict[str, str]) -> PageTable | None:
    models = results.judge.to_series()
    rows = [
        [names[row.strategy], models[row.strategy], f"{row.final:.3f}", f"{row.mean:.3f}"]
        for row in table.sort_values("final").itertuples()
    ]
    header = ["strategy", "model", "at the last checkpoint", "over all checkpoints"]
    return PageTable(header, rows, 2) if rows else None


def mean_ranks(table: pd.DataFrame, names: dict[str, str]) -> PageTable:
    cells = table[["strategy", *MEASURES]].itertuples(index=False)
    rows = [[names[name], *map(_rank, ranks)] for name, *ranks in cells]
    return PageTable(["strategy", *(measure.title for measure in MEASURES.values())], rows, 1)


def _rank(value: float) -> str:
    return "" if pd.isna(value) else f"{value:.2f}"


def win_matrix(table: pd.DataFrame, order: list[str], names: dict[str, str]) -> PageTable | None:
    """The columns are numbered, since many names would not fit side by side."""
    if table.empty:
        return None
    wins = table.set_index(["strategy", "other"]).wins.to_dict()
    rows = [
        [f"{number}. {names[name]}", *(str(wins.get((name, other), "")) for other in order)]
        for number, name in enumerate(order, 1)
    ]
    return PageTable(["strategy", *(str(n) for n in range(1, len(order) + 1))], rows, 1)


def measures(table: pd.DataFrame, names: dict[str, str]) -> PageTable | None:
    cells = table[["dataset", "costs", "strategy", *MEASURES]].itertuples(index=False)
    rows = [
        [dataset, costs, names[name], f"{loss:#.4g}", *(f"{value:.3f}" for value in others)]
        for dataset, costs, name, loss, *others in cells
    ]
    titles = (measure.title for measure in MEASURES.values())
    return PageTable(["data set", "costs", "strategy", *titles], rows, 3) if rows else None


def win_shares(table: pd.DataFrame, others: dict[str, str]) -> PageTable | None:
    def text(row: Any) -> str:
        ratio = f"{100 * row.wins:.0f} : {100 * row.losses:.0f}"
        if row.p_better < WILCOXON_LEVEL:
            return f"{ratio}*"
        return f"{ratio}†" if row.p_worse < WILCOXON_LEVEL else ratio

    return _pivot(table, ["at", "costs"], others, text)


def verdicts(table: pd.DataFrame, results: xr.Dataset, others: dict[str, str]) -> PageTable | None:
    shown = table[table.checkpoint.isin(shown_checkpoints(results.sizes["checkpoint"]))]
    shown = shown.drop_duplicates(["dataset", "costs", "strategy", "labels"])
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
    return _pivot(counts.reset_index(), ["costs", "at"], others, "{0.win}/{0.tie}/{0.loss}".format)


def labels_needed(table: pd.DataFrame, names: dict[str, str]) -> PageTable | None:
    def text(row: Any) -> str:
        if not row.held:
            return f"> {row.of:,}"
        return "\N{EN DASH}" if pd.isna(row.needed) else f"{row.needed:,.0f}"

    return _pivot(table, ["dataset", "costs"], names, text)


def searches(table: pd.DataFrame, names: dict[str, str]) -> PageTable | None:
    if table.empty:
        return None
    rows = []
    for _, row in table.iterrows():
        needed = row.filter(like="labels_to_")
        counts = [f"> {row.of:,}" if math.isinf(count) else f"{count:,.0f}" for count in needed]
        keys = [row.dataset, row["class"], row.costs, names[row.strategy]]
        rows.append([*keys, f"{100 * row.recall:.1f} %", *counts])
    levels = [f"labels to {100 * level:.0f} %" for level in RECALL_LEVELS]
    return PageTable(["data set", "class", "costs", "strategy", "recall", *levels], rows, 4)


def run_times(table: pd.DataFrame, names: dict[str, str]) -> PageTable | None:
    return _pivot(table, ["dataset"], names, "{0.seconds:,.3f}".format)


def classes_labelled(table: pd.DataFrame, names: dict[str, str]) -> PageTable | None:
    return _pivot(table, ["dataset", "costs", "class"], names, "{0.labels:,.1f}".format)


def missing_cells(table: pd.DataFrame) -> PageTable | None:
    groups = table.groupby(["dataset", "strategy"], sort=False)
    sums = groups.agg(missing=("missing", "sum"), failed=("failed", "sum"), error=("error", "max"))
    rows = [
        [row.dataset, row.strategy, row.error, f"{row.missing:,}", f"{row.failed:,}"]
        for row in sums.reset_index().itertuples()
    ]
    header = ["data set", "strategy", "error", "missing", "failed"]
    return PageTable(header, rows, 3) if rows else None


def datasets(results: xr.Dataset) -> PageTable:
    rows = []
    for name in results.dataset.values:
        one = results.sel(dataset=name)
        classes = ", ".join(filter(None, one.classes.values))
        sizes = (f"{int(one[part]):,}" for part in ("train", "test"))
        rows.append(
            [str(name), classes, one.credit.item(), *sizes, f"{one.spent[-1].item():,.10g}"]
        )
    header = ["data set", "classes", "source", "training rows", "test rows", "price of the labels"]
    return PageTable(header, rows, 3)
