"""The measures that follow from the stored confusion matrices, and the areas under their curves."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from dask_al.core.arrays import Floats, Ints


class Measure(NamedTuple):
    title: str
    is_higher_better: bool = True


MEASURES = {
    "loss": Measure("cost", is_higher_better=False),
    "accuracy": Measure("accuracy"),
    "balanced_accuracy": Measure("balanced accuracy"),
    "macro_f1": Measure("macro-F1"),
    "rare_recall": Measure("rare-class recall"),
}
RECALL_LEVELS = [0.8, 0.9, 0.95]


def with_measures(results: xr.Dataset) -> xr.Dataset:
    found = {name: np.full(results.loss.shape, np.nan) for name in MEASURES if name != "loss"}
    finished = results.loss.notnull().to_numpy()
    for index, count in enumerate((results.classes != "").sum("truth").to_numpy()):
        confusions = results.confusion.to_numpy()[index, ..., :count, :count][finished[index]]
        for name, values in _of(confusions).items():
            found[name][index][finished[index]] = values
    results = results.assign({name: (results.loss.dims, values) for name, values in found.items()})
    weights = results.labels.copy(data=[_weights(row) for row in results.labels.to_numpy()])
    areas = {name: (results[name] * weights).sum("checkpoint", skipna=False) for name in MEASURES}
    return results.assign({f"{name}_area": area for name, area in areas.items()})


def with_search_measures(results: xr.Dataset) -> xr.Dataset:
    """They are NaN on a data set without a `sought` class, and for a level that is not reached."""
    recall = np.full(results.loss.shape, np.nan)
    needed = np.full((*results.seconds.shape, len(RECALL_LEVELS)), np.nan)
    for at, name in enumerate(results.sought.to_numpy()):
        if not name:
            continue
        index = results.classes.to_numpy()[at].tolist().index(name)
        sizes = results.class_sizes.to_numpy()[at, :, index]
        is_known = results.seconds.notnull().to_numpy()[at] & (sizes > 0)
        finds = (results.answers.to_numpy()[at] == index).cumsum(axis=-1, dtype=np.int32)
        totals = np.where(is_known, sizes, np.nan)[..., None]
        recall[at] = finds[..., results.labels.to_numpy()[at] - 1] / totals
        for place, level in enumerate(RECALL_LEVELS):
            is_reached = finds >= np.ceil(np.round(level * totals, 6))
            labels = is_reached.argmax(axis=-1) + 1
            needed[at, ..., place] = np.where(is_reached[..., -1], labels, np.nan)
    return results.assign_coords(level=RECALL_LEVELS).assign(
        search_recall=(results.loss.dims, recall),
        labels_to_recall=((*results.seconds.dims, "level"), needed),
    )


def _of(confusions: Ints) -> dict[str, Floats]:
    """As in scikit-learn, a class that the test rows lack has no recall."""
    hits = confusions.diagonal(axis1=1, axis2=2)
    true, predicted = confusions.sum(axis=2), confusions.sum(axis=1)
    rarest = np.where(true > 0, true, np.inf).argmin(axis=1)
    with np.errstate(invalid="ignore"):
        recall, f1 = hits / true, 2 * hits / (true + predicted)
    return {
        "accuracy": hits.sum(axis=1) / true.sum(axis=1),
        "balanced_accuracy": np.nanmean(recall, axis=1),
        "macro_f1": np.nanmean(f1, axis=1),
        "rare_recall": recall[np.arange(len(recall)), rarest],
    }


def _weights(labels: Ints) -> Floats:
    """The trapezoid rule, divided by the span of the labels. So an area is a mean height."""
    steps = np.diff(labels)
    widths = np.append(steps, 0) + np.append(0, steps) if steps.any() else np.ones(len(labels))
    weights: Floats = widths / widths.sum()
    return weights
