"""Which columns drive a model's predictions, by permutation importance."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dask_al.columns.schema import Schema
from dask_al.core.hashing import digest, sampled, shuffled
from dask_al.core.pool import Block
from dask_al.query.predict import Predictor
from dask_al.reporting.rendering import png

_MOST_COLUMNS = 400  # a wider table is nearly always an embedding, whose columns mean nothing
_MOST_PREDICTIONS = 2**16
_MOST_DRAWN = 10


def importances(schema: Schema, predictor: Predictor, sample: Block) -> dict[str, float]:
    """For each column, how far the probabilities move on average when its values are shuffled."""
    if not 1 < len(schema.columns) <= _MOST_COLUMNS:
        return {}
    some = sampled(digest("drivers"), len(sample.rows), _MOST_PREDICTIONS // len(schema.columns))
    rows, X = sample.rows[some], sample.features[some]
    before, others = predictor(Block(rows, X)).probabilities, X[shuffled(digest("order"), len(X))]
    found = {}
    for name, features in schema.slices.items():
        changed = X.copy()
        changed[:, features] = others[:, features]
        after = predictor(Block(rows, changed)).probabilities
        found[name] = float(np.abs(after - before).sum(axis=1).mean() / 2)
    return found if any(found.values()) else {}


def drivers_figure(found: dict[str, float]) -> bytes:
    names = sorted(found, key=found.__getitem__)[-_MOST_DRAWN:]
    figure = Figure((10, 0.9 + 0.3 * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.barh(range(len(names)), [found[name] for name in names], 0.7)
    axes.set_yticks(range(len(names)), [name[:40] for name in names])
    axes.set(xlabel="mean change of the probabilities when the column is shuffled")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return png(figure)
