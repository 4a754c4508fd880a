"""`dask_al.open_results`: the latest grid's cells as labelled arrays."""

import json
import math
from collections import defaultdict
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from dask_al.experiments.cell import Cell
from dask_al.experiments.results.cells import read_cells
from dask_al.experiments.results.grids import FORMAT_VERSION, SKIPPED, Grid, latest_grid
from dask_al.experiments.results.measures import with_measures, with_search_measures
from dask_al.storage import open_folder
from dask_al.storage.folder import PathLike

_CELL = ("dataset", "costs", "strategy", "run")
_OF_DATASETS = ("train", "test", "credit")
_OF_STRATEGIES = ("base", "model", "reconstruction", "judge", "batch", "entry", "variant")
# Each variable's dimensions, its value in a missing cell, and its type.
_VARIABLES: dict[str, tuple[tuple[str, ...], Any, Any]] = {
    "loss": ((*_CELL, "checkpoint"), np.nan, np.float64),
    "confusion": ((*_CELL, "checkpoint", "truth", "predicted"), -1, np.int32),
    "picks": ((*_CELL, "pick"), -1, np.int32),
    "answers": ((*_CELL, "pick"), -1, np.int16),
    "seconds": (_CELL, np.nan, np.float64),
    "error": (_CELL, "", object),
    "cost_matrix": (("dataset", "costs", "run", "truth", "predicted"), np.nan, np.float64),
    "class_sizes": (("dataset", "run", "truth"), -1, np.int32),
    "baseline": (("dataset", "costs", "run"), np.nan, np.float64),
}


def open_results(path: PathLike) -> xr.Dataset:
    """Read the results of the latest job in a folder, whether or not it has finished.

    Parameters
    ----------
    path : path
        The results folder.

    Returns
    -------
    xarray.Dataset
        ``loss(dataset, costs, strategy, run, checkpoint)`` is the mean cost per test row, or NaN
        where a cell is missing or failed. ``labels(dataset, checkpoint)`` is the number of labels
        that the model had. The other variables are ``confusion``, ``picks``, ``answers``,
        ``seconds``, ``error`` and ``cost_matrix``. The measures ``accuracy``,
        ``balanced_accuracy``, ``macro_f1`` and ``rare_recall`` have the dimensions of ``loss``.
        The area under each one's learning curve is in ``loss_area``, ``accuracy_area`` and so on.
        If the job has a search or a hint, ``search_recall`` is the share of the ``sought`` class's
        rows in the pool that are labelled, and ``labels_to_recall`` is the number of labels at
        which it reached each ``level``: 0.8, 0.9 and 0.95.

    Examples
    --------
    >>> job = {"runs": 2, "labels": 5, "strategies": ["random"], "datasets": ["two-clouds"]}
    >>> _ = dask_al.run(job, "results")
    >>> results = dask_al.open_results("results")
    >>> results.loss.mean("run").isel(checkpoint=-1).dims
    ('dataset', 'costs', 'strategy')
    """
    folder = open_folder(path)
    grid = latest_grid(folder)
    sizes = _sizes(grid)
    arrays = {
        name: np.full([sizes[dimension] for dimension in dimensions], missing, kind)
        for name, (dimensions, missing, kind) in _VARIABLES.items()
    }
    places = defaultdict(list)
    for index, key in np.ndenumerate(np.array(grid.keys)):
        places[key].append(index)
    for cell in read_cells(folder):
        if cell.run >= grid.runs:
            continue
        for dataset, costs, strategy in places[cell.key]:
            classes = len(grid.datasets[dataset]["classes"])
            _place(cell, arrays, (dataset, costs, strategy, cell.run), classes)
    variables = {name: (_VARIABLES[name][0], values) for name, values in arrays.items()}
    variables["labels"] = (("dataset", "checkpoint"), np.array(_column(grid.datasets, "labels")))
    attributes = {
        "format_version": FORMAT_VERSION,
        "job": grid.job,
        "versions": json.dumps(grid.versions),
    }
    results = with_measures(xr.Dataset(variables, _coordinates(grid, sizes), attributes))
    return with_search_measures(results) if any(results.sought.to_numpy()) else results


def bytes_when_open(grid: Grid) -> int:
    sizes = _sizes(grid)
    return sum(
        np.dtype(kind).itemsize * math.prod(sizes[dimension] for dimension in dimensions)
        for dimensions, _, kind in _VARIABLES.values()
    )


def _sizes(grid: Grid) -> dict[str, int]:
    classes = max(len(dataset["classes"]) for dataset in grid.datasets)
    return {
        "dataset": len(grid.datasets),
        "costs": len(grid.costs),
        "strategy": len(grid.strategies),
        "run": grid.runs,
        "checkpoint": len(grid.datasets[0]["labels"]),
        "pick": max(dataset["labels"][-1] for dataset in grid.datasets),
        "truth": classes,
        "predicted": classes,
    }


def _place(cell: Cell, arrays: dict[str, NDArray[Any]], at: tuple[int, ...], classes: int) -> None:
    """Copy a cell into the arrays. A success wins over a failure, whichever is read first."""
    if not np.isnan(arrays["seconds"][at]):
        return
    arrays["error"][at] = cell.error
    if cell.error:
        return
    arrays["seconds"][at], arrays["loss"][at] = cell.seconds, cell.loss
    arrays["picks"][at][: len(cell.picks)] = cell.picks
    arrays["answers"][at][: len(cell.picks)] = cell.answers
    arrays["confusion"][at][:, :classes, :classes] = cell.confusion.reshape(-1, classes, classes)
    arrays["class_sizes"][at[0], at[3], : len(cell.class_sizes)] = cell.class_sizes
    if len(cell.baseline):
        arrays["baseline"][at[0], at[1], at[3]] = cell.baseline[0]
    matrix = arrays["cost_matrix"][at[0], at[1], at[3]]
    matrix[:classes, :classes] = cell.cost_matrix.reshape(classes, classes)


def _coordinates(grid: Grid, sizes: dict[str, int]) -> dict[str, Any]:
    classes = [d["classes"] + [""] * (sizes["truth"] - len(d["classes"])) for d in grid.datasets]
    # Grids that were stored before release 0.4 lack these.
    strategies = [
        {"judge": s["model"], "batch": 0, "entry": s["name"], "variant": ""} | s
        for s in grid.strategies
    ]
    spent = [dataset.get("spent", dataset["labels"]) for dataset in grid.datasets]
    return {
        "dataset": _column(grid.datasets, "name"),
        "costs": _column(grid.costs, "name"),
        "strategy": _column(grid.strategies, "name"),
        "run": np.arange(grid.runs),
        "checkpoint": np.arange(sizes["checkpoint"]),
        "classes": (("dataset", "truth"), classes),
        "sought": ("dataset", [dataset.get("sought", "") for dataset in grid.datasets]),
        "spent": (("dataset", "checkpoint"), np.array(spent, float)),
        "tau": ("costs", np.array(_column(grid.costs, "tau"), float)),
        **{n: ("dataset", _column(grid.datasets, n)) for n in _OF_DATASETS},
        **{n: ("strategy", _column(strategies, n)) for n in _OF_STRATEGIES},
        "skipped": (("dataset", "strategy"), np.array(grid.keys)[:, 0] == SKIPPED),
    }


def _column(entries: list[dict[str, Any]], name: str) -> list[Any]:
    return [entry[name] for entry in entries]
