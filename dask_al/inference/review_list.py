"""The review list: the rows where acting on the model's advice saves most, found in one fold.

Not to act is to give a row the commonest class.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from dask_al.columns.schema import Schema
from dask_al.core.arrays import NO_ROWS, Floats, Ints, highest
from dask_al.core.errors import InputError
from dask_al.core.executor import Executor
from dask_al.core.moments import Moments
from dask_al.core.pool import Block
from dask_al.core.progress import notes
from dask_al.core.row_costs import expected_by_class
from dask_al.core.settings import whole_number
from dask_al.features.passes import Span
from dask_al.inference.columns import PredictionColumns
from dask_al.inference.table_predictor import TablePredictor
from dask_al.kernels.columns import measured
from dask_al.query.predict import Predictions, Predictor
from dask_al.sheets.export import Columns, Output, text_column
from dask_al.sheets.sheet import unused_name
from dask_al.tables.source import Sources
from dask_al.tables.table import Table

_MOST_ROWS, _MOST_PROBABILITIES = 1_000_000, 2**24


class Listed(NamedTuple):
    """Some rows with their savings, and with their cells in the columns that were read as text."""

    found: Predictions
    savings: Floats
    cells: dict[str, Any]

    def at(self, positions: Ints) -> "Listed":
        found = Predictions._make(values[positions] for values in self.found)
        return Listed(
            found, self.savings[positions], {n: c[positions] for n, c in self.cells.items()}
        )


@dataclass(frozen=True)
class ReviewList:
    """The `size` rows with the highest savings. Ties go to the earlier row."""

    size: int
    commonest: int

    @classmethod
    def of(cls, model: TablePredictor, top: int) -> "ReviewList":
        classes = model.predictor.costs.classes
        size = whole_number("top", top, 1, min(_MOST_ROWS, _MOST_PROBABILITIES // len(classes)))
        if len(classes) < 2:
            raise InputError("A review list needs two classes. Name them with `dask-al costs`.")
        if model.commonest is None:
            raise InputError("This model was saved before --top existed. Save it again with `fit`.")
        notes.info(f"Each saving is over treating the row as {classes[model.commonest]!r}.")
        return cls(size, model.commonest)

    def part(
        self, predictor: Predictor, block: Block, cells: dict[str, Any], known: Ints = NO_ROWS
    ) -> Listed:
        """The best of a block's rows, but for the sorted rows that are `known`."""
        predictor, pieces = predictor.for_block(block), []
        for piece in block.pieces(predictor.piece_rows):
            probabilities = predictor.probabilities(piece.features)
            pieces.append(savings_over(self.commonest, probabilities, predictor.matrices(piece))[0])
        savings = np.concatenate(pieces)
        savings[block.positions_of(known)] = -np.inf
        best = highest(savings, block.rows, self.size)
        best = np.sort(best[savings[best] > -np.inf])
        found = predictor(Block(block.rows[best], block.features[best]))
        own = {name: values[best] for name, values in cells.items()}
        return self._best(Listed(found, savings[best], own))

    def merged(self, left: Listed, right: Listed) -> Listed:
        cells = {name: np.append(own, right.cells[name]) for name, own in left.cells.items()}
        found = Predictions.joined([left.found, right.found])
        return self._best(Listed(found, np.append(left.savings, right.savings), cells))

    def _best(self, listed: Listed) -> Listed:
        return listed.at(highest(listed.savings, listed.found.rows, self.size))


def savings_over(commonest: int, probabilities: Floats, matrices: Floats) -> tuple[Floats, Ints]:
    """What each row's best other class is expected to save over the commonest, and that class."""
    expected = expected_by_class(probabilities, matrices)
    without_acting = expected[:, commonest].copy()
    expected[:, commonest] = np.inf
    return without_acting - expected.min(axis=1), expected.argmin(axis=1)


def list_columns(
    model: TablePredictor, listed: Listed, ids: list[str], shown: dict[str, Any], integers: bool
) -> Columns:
    own = dict(PredictionColumns(model.predictor.costs.classes, integers)(ids, [listed.found]))
    ours = {"id": own.pop("id"), "saving": listed.savings, **own}
    columns = {unused_name(name, shown): values for name, values in ours.items()}
    return columns | {name: text_column(list(cells)) for name, cells in shown.items()}


def list_of_new_rows(
    model: TablePredictor,
    sources: Sources,
    executor: Executor,
    output: Output,
    top: int,
    show: Sequence[str],
    integers: bool,
) -> Iterator[Any]:
    """The list, as the one piece of the `output`. It may show any column of the source."""
    review = ReviewList.of(model, top)
    output.require_room_for(review.size)
    source = model.surveyed(sources, executor, model.schema.source_columns, show)
    source.found.require_rows()
    id_column = source.schema.id_column
    names = [name for name in dict.fromkeys(show) if name != id_column]
    task = partial(_of_span, review, model, source.schema, [*names, *filter(None, [id_column])])
    merge = partial(_merged, review)
    listed, moments = executor.fold(
        "Predicting", task, merge, *source.spans(), rows=source.found.rows
    )
    model.warn_of_drift(source, moments)
    ids = listed.cells[id_column] if id_column else listed.found.rows.astype(str)
    shown = {name: listed.cells[name] for name in names}
    yield output.prepare(0, list_columns(model, listed, ids.tolist(), shown, integers))


def _of_span(
    review: ReviewList,
    model: TablePredictor,
    schema: Schema,
    names: list[str],
    table: Table,
    span: Span,
) -> tuple[Listed, Moments]:
    most_rows = PredictionColumns(model.predictor.costs.classes).most_rows

    def parts() -> Iterator[tuple[Listed, Moments]]:
        for first, rows, features in span.encoded(table, schema):
            texts = {name: rows.texts[name].to_numpy(zero_copy_only=False) for name in names}
            for block in Block.starting_at(first, features).pieces(most_rows):
                cells = {name: own[block.rows - first] for name, own in texts.items()}
                listed = review.part(*model.for_rows(block, rows, first), cells)
                yield listed, measured(block.features)[0]

    return reduce(partial(_merged, review), parts())


def _merged(
    review: ReviewList, left: tuple[Listed, Moments], right: tuple[Listed, Moments]
) -> tuple[Listed, Moments]:
    return review.merged(left[0], right[0]), left[1].merged(right[1])
