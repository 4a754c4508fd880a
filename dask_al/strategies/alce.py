"""ALCE (Huang and Lin 2016): how far a row's hidden point lies from every prediction point."""

from functools import partial

from dask_al.core.arrays import Floats
from dask_al.core.pool import Block, Column
from dask_al.core.problem import Problem
from dask_al.models import ridge
from dask_al.models.classifier import Classifier
from dask_al.models.cost_embedding import embedding_of, nearest
from dask_al.models.embedding import Embedding


def prepare(problem: Problem) -> Column:
    """The picks are the same whichever model predicts."""
    return partial(_distance, ridge.fit(problem), embedding_of(problem))


def _distance(regression: Classifier, embedding: Embedding, block: Block) -> Floats:
    return nearest(embedding, regression.outputs_for(block))[1]
