"""Random sampling, the baseline."""

from functools import partial

from dask_al.core.arrays import Floats
from dask_al.core.hashing import digest, uniform
from dask_al.core.pool import Block, Column
from dask_al.core.problem import Problem


def prepare(problem: Problem) -> Column:
    return partial(_draw, digest("random", problem.settings.seed, len(problem.classes)))


def _draw(salt: int, block: Block) -> Floats:
    return uniform(salt, block.rows)
