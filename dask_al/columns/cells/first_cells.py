"""A column's cells in one batch, from which its kind is detected."""

from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from dask_al.columns.cells import dates
from dask_al.columns.cells.missing import without_missing
from dask_al.columns.cells.numbers import (
    is_number_type,
    is_plain_number,
    number_like,
)
from dask_al.columns.cells.vectors import first_length
from dask_al.tables.table import Batch, is_list_of_numbers


class FirstCells:
    def __init__(self, batch: Batch, name: str) -> None:
        self._batch, self._name = batch, name
        self.values: pa.Array = batch.data.column(name)  # in the source's own type

    @cached_property
    def text(self) -> pa.Array:
        """The filled cells as text. There are none if the source says what type they have."""
        kind = self.values.type
        if self._is_typed or is_number_type(kind) or pa.types.is_nested(kind):
            return pa.array([], pa.string())
        text = without_missing(self._batch.text(self._name)).drop_null()
        return text.filter(pc.not_equal(text, "[]"))

    @property
    def are_blank(self) -> bool:
        if is_number_type(self.values.type):  # pandas types a column without values as numbers
            return bool(self.values.null_count == len(self.values))
        if is_list_of_numbers(self.values.type):
            return not self.list_length
        return not (self._is_typed or pa.types.is_nested(self.values.type) or len(self.text))

    @property
    def are_categorical(self) -> bool:
        return bool(pa.types.is_dictionary(self.values.type))

    @property
    def are_durations(self) -> bool:
        return bool(pa.types.is_duration(self.values.type) or pa.types.is_time(self.values.type))

    @property
    def are_dates(self) -> bool:
        return bool(pa.types.is_temporal(self.values.type) or self.date_formats)

    @property
    def are_numbers(self) -> bool:
        # Numbers among text are an error either way. The kind decides which cells are blamed.
        text = self.text
        return is_number_type(self.values.type) or 0 < len(text) <= 3 * number_like(text).true_count

    @property
    def list_length(self) -> int | None:
        may_be_lists = is_list_of_numbers(self.values.type) or len(self.text)
        return first_length(self._batch, self._name) if may_be_lists else None

    @cached_property
    def date_formats(self) -> list[str]:
        """Those that fit the text best."""
        if len(text := self.text) == 0:
            return []
        dated = text.filter(pc.invert(pc.is_in(text, pa.array(dates.OPEN_ENDS))))
        first = (dated if len(dated) else text)[0].as_py()
        formats = [] if is_plain_number(first) else dates.formats_of(first)
        if len(formats) > 1:
            return dates.best_formats(formats, dates.count_unread(text, formats))
        return formats

    @property
    def _is_typed(self) -> bool:
        return self.are_categorical or bool(pa.types.is_temporal(self.values.type))
