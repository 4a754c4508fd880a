"""How people and programs write that a number, a date or a boolean is missing."""

import pyarrow as pa
import pyarrow.compute as pc

from dask_al.core.classes import MISSING_MARKERS

MISSING = {marker.lower() for marker in MISSING_MARKERS} | {"", "nat", "?", "-", "."}  # lower case


def without_missing(text: pa.Array) -> pa.Array:
    """The text, with nulls in place of missing-value markers such as `NA`."""
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(MISSING)), None, text)
