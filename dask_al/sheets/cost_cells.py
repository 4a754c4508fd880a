"""The cells of a cost file, each of which holds a number or a formula."""

from functools import lru_cache

import pyarrow as pa

from dask_al.columns.cells.missing import MISSING
from dask_al.columns.cells.numbers import NumberReader, is_number_type
from dask_al.core.costs import Cost, as_fraction
from dask_al.core.errors import InputError
from dask_al.core.formulas import Formula
from dask_al.sheets.formulas import unescaped
from dask_al.tables.table import Batch


def read_cost_cells(numbers: NumberReader, batch: Batch, name: str) -> list[Cost]:
    """A column's costs, with NaN for a blank cell."""
    if is_number_type(batch.data.column(name).type):
        return list(numbers.read(batch, name).tolist())
    texts = batch.text(name).to_pylist()
    formulas = []
    for index, text in enumerate(texts):
        try:
            formulas.append(_as_formula(text))
        except InputError as error:
            raise batch.error(index, str(error)) from None
    plain = ["" if formula else text for text, formula in zip(texts, formulas, strict=True)]
    data = pa.record_batch({name: pa.array(plain, pa.string())})
    values = numbers.read(batch.with_data(data, batch.records), name).tolist()
    return [formula or value for formula, value in zip(formulas, values, strict=True)]


@lru_cache(maxsize=1024)
def _as_formula(cell: str) -> str | None:
    has_letter = any(map(str.isalpha, cell))
    if has_letter and cell.lower() not in MISSING and isinstance(as_fraction(cell), str):
        try:
            formula = Formula(unescaped(cell))
        except InputError:
            if "*" in cell or "(" in cell:  # otherwise it is likelier a number with a unit
                raise
            return None
        return formula.text if formula.columns else None
    return None
