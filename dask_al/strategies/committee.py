"""Query by committee (Seung, Opper and Sompolinsky 1992) and BALD (Houlsby et al. 2011)."""

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.settings import whole_number
from dask_al.models.fitted import FittedModel
from dask_al.models.probabilities import entropy, largest
from dask_al.strategies.base import BuiltInStrategy, Scorer
from dask_al.strategies.context import QueryContext


class Committee(BuiltInStrategy):
    """The entropy of the votes of models that are fitted on bootstrap samples of the labels."""

    spread_batches = False

    def __init__(self, members: int = 10) -> None:
        self.members = whole_number("members", members, 2, 1000)

    def scorer(self, context: QueryContext) -> Scorer:
        models, classes = self.committee(context), len(context.classes)

        def vote_entropy(X: Floats) -> Floats:
            votes = np.zeros((classes, len(X)))
            for model in models:
                votes += largest(model.predict_proba(X)) == np.arange(classes)[:, None]
            return entropy(votes.T / len(models))

        return vote_entropy

    def committee(self, context: QueryContext) -> list[FittedModel]:
        """Each label is redrawn from its own class, so that no member loses a rare class."""
        firsts = np.unique(context.y, return_index=True)[1]
        if len(firsts) < 2:
            return [context.model]
        by_class = [np.flatnonzero(context.y == own) for own in context.y[np.sort(firsts)]]
        models = []
        for _ in range(self.members):
            rows = np.concatenate([context.rng.choice(own, len(own)) for own in by_class])
            models.append(context.model.fit(context.X[rows], context.y[rows]))
        return models


class Bald(Committee):
    """The mutual information between a row's class and the member of such a committee."""

    def scorer(self, context: QueryContext) -> Scorer:
        models, classes = self.committee(context), len(context.classes)

        def information(X: Floats) -> Floats:
            total, entropies = np.zeros((classes, len(X))).T, np.zeros(len(X))
            for model in models:
                total += (probabilities := model.predict_proba(X))
                entropies += entropy(probabilities)
            return np.maximum(entropy(total / len(models)) - entropies / len(models), 0)

        return information
