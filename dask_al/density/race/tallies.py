"""Keeps what one race has learnt of the rows' densities for the next."""

from dataclasses import dataclass

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.cache import Cache
from dask_al.core.hashing import digest
from dask_al.core.pool import Block
from dask_al.density.race.ladder import Ladder
from dask_al.density.race.rivals import empty_tally


@dataclass(frozen=True)
class Tallies:
    """A tally for each chunk. It is valid for one ladder, and a later one replaces it."""

    cache: Cache
    ladder: Ladder

    def load(self, block: Block) -> Floats:
        body, header = self.cache.load(self._name(block)), self._header(block)
        if body is None or body[: len(header)].tobytes() != header:
            return empty_tally(len(block.rows))
        return body[len(header) :].view("<f4").reshape(-1, len(block.rows)).copy()

    def store(self, block: Block, tally: Floats) -> None:
        data = tally.astype("<f4", copy=False).ravel().view(np.uint8)
        self.cache.store(self._name(block), self._header(block), data)

    def _name(self, block: Block) -> str:
        return f"race-{self.ladder.neighbourhood.key:016x}/{block.rows[0]}"

    def _header(self, block: Block) -> bytes:
        """Change "tally 2" whenever the computed values change."""
        ladder = self.ladder
        parts = (
            ladder.size,
            ladder.salt,
            repr(ladder.confidence),
            repr(ladder.held),
            len(block.rows),
        )
        return digest("tally 2", *parts).to_bytes(8, "little")
