"""Each row's kernel sums over the labels. They are stored, so that an ask adds only new labels.

Their last bits depend on the order of the asks. So they serve only to bound utilities.
"""

from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.core.cache import Cache
from dask_al.core.costs import MOST_CLASSES
from dask_al.core.hashing import digest
from dask_al.core.pool import Block
from dask_al.core.row_costs import RowCosts
from dask_al.kernels.neighbourhoods import Neighbourhood
from dask_al.strategies.base import Bound
from dask_al.strategies.context import QueryContext

_HEADER = 8  # bytes that name the labels in a chunk's sums
_MOST_UNSTORED = 25  # new labels; adding so few again is faster than writing the sums


@dataclass(frozen=True, eq=False)
class LabelSums:
    """The sums that a strategy's `bound` takes, with a column for each column of the `weights`."""

    bound: Bound
    cache: Cache
    name: str
    neighbourhood: Neighbourhood
    features: Floats
    weights: Floats
    codes: Ints  # one for each label's row and column
    header: bytes
    earlier_header: bytes | None  # of the last ask, if all its labels are still there
    new: Ints  # the positions of the labels that it did not have

    @classmethod
    def of(
        cls, bound: Bound, context: QueryContext, near: Neighbourhood, cache: Cache
    ) -> "LabelSums":
        y, columns = context.y, len(context.costs) if bound.by_class else 1
        name, own = _name(near, columns), y if columns > 1 else 0 * y
        codes = _codes(context.rows, own)
        earlier = _earlier_codes(cache, name, codes)
        new = np.flatnonzero(~np.isin(codes, earlier))
        weights = np.eye(columns, dtype=np.float32)[own]
        headers = _header(codes), _header(earlier) if len(earlier) else None
        return cls(bound, cache, name, near, context.X, weights, codes, *headers, new)

    def bounds(self, block: Block, own: RowCosts | None) -> Floats:
        """Upper bounds on the utilities of a whole chunk."""
        return self.bound.of(self._sums(block), own)

    def _sums(self, block: Block) -> Floats:
        name, shape = f"{self.name}/{block.rows[0]}", (self.weights.shape[1], len(block.rows))
        header, stored = self._stored(name, shape)
        if header == self.header:
            return stored.T
        is_behind = header == self.earlier_header
        lacking = self.new if is_behind else np.arange(len(self.features))
        features, weights = self.features[lacking], self.weights[lacking]
        sums = self.neighbourhood.weighted_sums(block.features, features, weights).T.astype("<f4")
        if is_behind:
            sums += stored
        if self._is_worth_storing or not is_behind:
            self.cache.store(name, self.header, sums.ravel().view(np.uint8))
        return sums.T

    def remember(self) -> None:
        """Call this once every chunk has its sums."""
        if self._is_worth_storing:
            self.cache.store(f"{self.name}/labels", self.codes.view(np.uint8))

    @property
    def _is_worth_storing(self) -> bool:
        return self.earlier_header is None or len(self.new) > _MOST_UNSTORED

    def _stored(self, name: str, shape: tuple[int, int]) -> tuple[bytes, Floats]:
        body = self.cache.load(name)
        if body is None or len(body) != _HEADER + 4 * shape[0] * shape[1]:
            return b"", np.empty(0)
        return body[:_HEADER].tobytes(), body[_HEADER:].view("<f4").reshape(shape)


def unsummed_labels(rows: Ints, y: Ints, classes: int, near: Neighbourhood, cache: Cache) -> int:
    """How many of the labels the stored sums for each class lack."""
    name = _name(near, classes)
    earlier = _earlier_codes(cache, name, _codes(rows, y)) if cache.has_every_chunk(name) else ()
    return len(rows) - len(earlier)


def _name(near: Neighbourhood, columns: int) -> str:
    return f"labels-{digest(near.key, columns):016x}"


def _codes(rows: Ints, columns: Ints) -> Ints:
    return (rows * MOST_CLASSES + columns).astype("<i8")


def _earlier_codes(cache: Cache, name: str, codes: Ints) -> Ints:
    """The labels in the stored sums, or none if one of them has changed since."""
    stored = cache.load(f"{name}/labels")
    earlier = codes[:0] if stored is None else stored.view("<i8")
    return earlier if np.isin(earlier, codes).all() else codes[:0]


def _header(codes: Ints) -> bytes:
    return digest("label sums 1", codes.tobytes()).to_bytes(_HEADER, "little")
