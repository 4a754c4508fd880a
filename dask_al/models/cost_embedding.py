"""ALCE's classifier: regress on the truth points, and take the nearest prediction point."""

from dask_al.core.arrays import Floats, Ints
from dask_al.core.work import Shape, Work
from dask_al.models.base import Model
from dask_al.models.embedding import MOST_CLASSES, ClassPoints, embed, require_options
from dask_al.models.ridge import KernelRidge
from dask_al.models.saving import Arrays, StoredArrays


class CostEmbedding(KernelRidge):
    """Kernel ridge regression into an embedding of the costs."""

    bayes_variant = "kernel-ridge"

    def __init__(
        self, regularisation: float = 1.0, embedding: str = "auto", dimension: float = 1.0
    ) -> None:
        super().__init__(regularisation)
        require_options(embedding, dimension)
        self.embedding, self.dimension = embedding, dimension

    def fit(self, X: Floats, y: Ints, costs: Floats) -> Model:
        self.points_ = embed(costs, self.embedding, self.dimension)
        return super().fit(X, y, costs)

    def predict(self, X: Floats) -> Ints:
        return self.points_.nearest(self.decision_function(X))[0]

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | self.points_._asdict()

    def restore(self, stored: StoredArrays) -> None:
        super().restore(stored)
        truths = stored.array("truths", stored.classes, None)
        self.points_ = ClassPoints(truths, stored.array("predictions", *truths.shape))

    def work(self, shape: Shape) -> Work:
        return super().work(shape).plus(Work(fit=1e5 * min(shape.classes, MOST_CLASSES) ** 2))
