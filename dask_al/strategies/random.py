"""Random sampling, the baseline."""

from functools import partial

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.hashing import digest, uniform
from dask_al.core.pool import Block, Column
from dask_al.core.problem import Problem


def prepare(problem: Problem) -> Column:
    return partial(_draw, digest("random", problem.settings.seed, len(problem.classes)))


def indifferent(block: Block) -> Floats:
    """The scorer that leaves the choice to the density, or else to the draw that breaks ties."""
    return np.ones(len(block.rows))


def _draw(salt: int, block: Block) -> Floats:
    return uniform(salt, block.rows)
