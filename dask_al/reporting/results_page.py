"""The report on a folder of results."""

import json

import pandas as pd
import xarray as xr

from dask_al.core.settings import require_one_of
from dask_al.experiments.results.labelled import open_results
from dask_al.reporting import comparisons, summaries, views
from dask_al.reporting.figures import learning_curves
from dask_al.reporting.parts import Parts, figure_name
from dask_al.reporting.rendering import render
from dask_al.storage.folder import Folder
from dask_al.tables.formulas import csv_line

_RECONSTRUCTION_MARK = "\N{NO-BREAK SPACE}‡"


def results_page(folder: Folder, reference: str | None) -> tuple[str, Parts]:
    """The page, and its figures and CSV tables as files."""
    results = open_results(str(folder))
    names = {
        str(name): f"{name}{_RECONSTRUCTION_MARK}" if is_reconstruction else str(name)
        for name, is_reconstruction in results.reconstruction.to_series().items()
    }
    reference = next(iter(names)) if reference is None else reference
    require_one_of("strategy", reference, list(names))
    tables = {
        "overall": summaries.overall(results),
        "curves": summaries.curves(results),
        "win-shares": comparisons.win_shares(results, reference),
        "paired-differences": comparisons.paired_differences(results, reference),
        "labels-needed": summaries.labels_needed(results),
        "run-times": summaries.run_times(results),
        "classes-labelled": summaries.classes_labelled(results),
        "missing": summaries.missing_cells(results),
    }
    figures = _figures(results, tables["curves"], names)
    parts: Parts = {
        f"{name}.csv": None if table.empty else _csv(table, results)
        for name, table in tables.items()
    }
    for number, (name, picture) in enumerate(figures.items(), 1):
        parts[figure_name(number, name)] = picture
    others = {name: shown for name, shown in names.items() if name != reference}
    page = render(
        "results.html",
        title=folder.name,
        sizes=results.sizes,
        cells=results.seconds.size,
        done=int(results.seconds.count()),
        reference=names[reference],
        reconstructions=bool(results.reconstruction.any()),
        level=comparisons.WILCOXON_LEVEL,
        missing=views.missing_cells(tables["missing"]),
        overall=views.overall(tables["overall"], results, names),
        win_shares=views.win_shares(tables["win-shares"], others),
        verdicts=views.verdicts(tables["paired-differences"], results, others),
        labels_needed=views.labels_needed(tables["labels-needed"], names),
        run_times=views.run_times(tables["run-times"], names),
        classes=views.classes_labelled(tables["classes-labelled"], names),
        datasets=views.datasets(results),
        figures=figures,
        job=results.job,
        versions=json.loads(results.versions),
    )
    return page, parts


def _figures(results: xr.Dataset, curves: pd.DataFrame, names: dict[str, str]) -> dict[str, bytes]:
    constants = summaries.constant_loss(results).mean("run")
    return {
        str(name): learning_curves(table, constants.sel(dataset=name).to_series(), names)
        for name, table in curves.groupby("dataset", sort=False)
    }


def _csv(table: pd.DataFrame, results: xr.Dataset) -> bytes:
    table = table.assign(reconstruction=table.strategy.map(results.reconstruction.to_series()))
    lines = [table.columns, *table.itertuples(index=False)]
    return "".join(csv_line("" if pd.isna(c) else str(c) for c in line) for line in lines).encode()
