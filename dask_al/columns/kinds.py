"""The kinds of column, by the name under which a pool stores them."""

from dask_al.columns.base import Column
from dask_al.columns.categories import Category, HashedCategory
from dask_al.columns.embeddings import Embedding
from dask_al.columns.numeric import Boolean, Date, Duration, Number
from dask_al.columns.text.column import Text

# A column that has no role gets the first kind that detects it. `Category` takes any.
_IN_ORDER: list[type[Column]] = [
    Embedding,
    Duration,
    Date,
    Number,
    Category,
    Boolean,
    HashedCategory,
    Text,
]
KINDS = {kind.stored_type: kind for kind in _IN_ORDER}
