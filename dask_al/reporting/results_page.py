"""The report on a folder of results."""

import json
from typing import Any

import pandas as pd
import xarray as xr

from dask_al.core.errors import counted
from dask_al.core.progress import notes
from dask_al.core.settings import require_one_of
from dask_al.experiments.results.fairness import unlike_models
from dask_al.experiments.results.labelled import open_results
from dask_al.experiments.results.measures import MEASURES
from dask_al.reporting import comparisons, ranks, summaries, views
from dask_al.reporting.figures import learning_curves
from dask_al.reporting.latex import as_latex
from dask_al.reporting.parts import Parts, figure_name
from dask_al.reporting.rank_diagram import critical_difference_diagram
from dask_al.reporting.rendering import render
from dask_al.sheets.formulas import csv_line
from dask_al.storage.folder import Folder

_RECONSTRUCTION_MARK = "\N{NO-BREAK SPACE}‡"
_AXIS_TITLES = {"loss": "mean cost of a test row", "search_recall": "recall of the search"}


def results_page(folder: Folder, reference: str | None, measure: str | None) -> tuple[str, Parts]:
    """The page, and its figures and tables as files."""
    results, measure = open_results(str(folder)), measure or "loss"
    require_one_of("measure", measure, list(MEASURES))
    names = {
        str(name): f"{name}{_RECONSTRUCTION_MARK}" if is_reconstruction else str(name)
        for name, is_reconstruction in results.reconstruction.to_series().items()
    }
    reference = next(iter(names)) if reference is None else reference
    require_one_of("strategy", reference, list(names))
    rankings = list(ranks.rankings(results, measure))
    tables = _tables(results, reference, rankings)
    shown, figures = _views(tables, results, names, reference), _figures(results, measure, names)
    parts: Parts = {
        f"{name}.csv": None if table.empty else _csv(table, results)
        for name, table in tables.items()
    }
    parts |= {f"{name}.tex": view and as_latex(view) for name, view in shown.items()}
    for number, (name, picture) in enumerate(figures.items(), 1):
        parts[figure_name(number, name)] = picture
    # A section's heading has the model and the batch size.
    short = {n: shown.replace(n, str(results.entry.loc[n].item())) for n, shown in names.items()}
    sections = [_section(ranking, short) for ranking in rankings]
    for number, section in enumerate(sections, 1):
        parts[f"critical-difference-{number}.png"] = section["diagram"]
        parts[f"mean-ranks-{number}.tex"] = as_latex(section["ranks"])
        parts[f"win-matrix-{number}.tex"] = section["wins"] and as_latex(section["wins"])
    described = results[["variant", "judge"]].to_dataframe().assign(name=list(names))
    warnings = list(unlike_models(row for _, row in described.iterrows()))
    for warning in warnings:
        notes.warning(warning)
    page = render(
        "results.html",
        title=folder.name,
        sizes=results.sizes,
        cells=int((~results.skipped).sum()) * results.sizes["costs"] * results.sizes["run"],
        done=int(results.seconds.count()),
        skipped=bool(results.skipped.any()),
        warnings=warnings,
        left_out=summaries.left_out(results),
        measure=MEASURES[measure].title,
        rankings=sections,
        reference=names[reference],
        reconstructions=bool(results.reconstruction.any()),
        level=comparisons.WILCOXON_LEVEL,
        missing=views.missing_cells(tables["missing"]),
        figures=figures,
        recall_figures=_figures(results, "search_recall", names) if shown["searches"] else {},
        job=results.job,
        versions=json.loads(results.versions),
        **{name.replace("-", "_"): view for name, view in shown.items()},
    )
    return page, parts


def _tables(
    results: xr.Dataset, reference: str, rankings: list[ranks.RankedStrategies]
) -> dict[str, pd.DataFrame]:
    return {
        "mean-ranks": pd.concat([each.mean_ranks for each in rankings] or [pd.DataFrame()]),
        "win-matrix": pd.concat([each.wins for each in rankings] or [pd.DataFrame()]),
        "overall": summaries.overall(results),
        "measures": summaries.measures(results),
        "curves": summaries.curves(results),
        "win-shares": comparisons.win_shares(results, reference),
        "paired-differences": comparisons.paired_differences(results, reference),
        "labels-needed": summaries.labels_needed(results),
        "searches": summaries.searches(results),
        "run-times": summaries.run_times(results),
        "classes-labelled": summaries.classes_labelled(results),
        "missing": summaries.missing_cells(results),
    }


def _views(
    tables: dict[str, pd.DataFrame], results: xr.Dataset, names: dict[str, str], reference: str
) -> dict[str, views.PageTable | None]:
    others = {name: shown for name, shown in names.items() if name != reference}
    return {
        "overall": views.overall(tables["overall"], results, names),
        "measures": views.measures(tables["measures"], names),
        "win-shares": views.win_shares(tables["win-shares"], others),
        "verdicts": views.verdicts(tables["paired-differences"], results, others),
        "labels-needed": views.labels_needed(tables["labels-needed"], names),
        "searches": views.searches(tables["searches"], names),
        "run-times": views.run_times(tables["run-times"], names),
        "classes": views.classes_labelled(tables["classes-labelled"], names),
        "datasets": views.datasets(results),
    }


def _section(ranking: ranks.RankedStrategies, names: dict[str, str]) -> dict[str, Any]:
    return {
        "variant": ranking.variant,
        "answer": ranking.in_words(names),
        "left_out": ranking.left_out,
        "blocks": counted(ranking.blocks, ranking.block),
        "difference": f"{ranking.critical_difference:.2f}",
        "diagram": critical_difference_diagram(ranking, names),
        "ranks": views.mean_ranks(ranking.mean_ranks, names),
        "wins": views.win_matrix(ranking.wins, list(ranking.order.index), names),
    }


def _figures(results: xr.Dataset, measure: str, names: dict[str, str]) -> dict[str, bytes]:
    constants, figures = summaries.constant_loss(results).mean("run"), {}
    for name, table in summaries.curves(results, measure).groupby("dataset", sort=False):
        constant = constants.sel(dataset=name).to_series() if measure == "loss" else None
        title = _AXIS_TITLES.get(measure) or MEASURES[measure].title
        figures[str(name)] = learning_curves(table, constant, names, title)
    return figures


def _csv(table: pd.DataFrame, results: xr.Dataset) -> bytes:
    table = table.assign(reconstruction=table.strategy.map(results.reconstruction.to_series()))
    lines = [table.columns, *table.itertuples(index=False)]
    return "".join(csv_line("" if pd.isna(c) else str(c) for c in line) for line in lines).encode()
