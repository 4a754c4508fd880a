"""Random rows that are presumed not to have a class that a search has found.

A search labels the rows that likely have the class, so its labels say little about the ordinary
rows. Without these, a model would take much of the pool to have the class too.
"""

import numpy as np

from dask_al.core.arrays import Floats, Ints
from dask_al.models.logistic import fitted_classes
from dask_al.models.pool_context import PoolContext
from dask_al.models.probabilities import sigmoid

_NO_CLASS = -1
_MOST_ROWS = 256
_MOST_WEIGHT, _MOST_SHARE = 100, 0.1  # of all the rows together: in labels, and of the pool's rows
_ORDINARY_LABELS = (10, 40)  # from before the search, between which that weight fades away
_WRONG_LABELS = 2  # their weight is lowered until about so many of those labels are wrong
_COMMON = 0.2  # with this share of the pool, a class gets no presumed labels
_SETTLED = 0.8  # a smaller change of the weight is not worth another fit


class PresumedLabels:
    """The labels `y`, followed by those of the presumed rows, and each logit's weights for them."""

    def __init__(self, pool: PoolContext, y: Ints, classes: int) -> None:
        lines, self._labels = fitted_classes(classes), len(y)
        searched = list(map(pool.classes.index, pool.searched))
        totals = np.zeros(classes)
        totals[searched] = np.interp(list(pool.searched.values()), _ORDINARY_LABELS, [1, 0])
        totals *= np.bincount(y, minlength=classes) > 0
        if classes == 2 and searched:  # they share a logit, so only the latest search can count
            totals[:] = totals[searched[-1]]
        self.is_empty, self.y, self.sample_weights = not totals.any(), y, np.ones(lines.shape)
        if self.is_empty:
            return
        assert pool.sample is not None
        self.features = pool.sample[:: 2 * max(len(pool.sample) // (2 * _MOST_ROWS), 1)]
        rows, total = len(self.features), min(_MOST_WEIGHT, _MOST_SHARE * pool.moments.count)
        self._sign = -1 if classes == 2 and searched[-1] == 0 else 1
        self.y = np.append(y, np.full(rows, 1 if self._sign < 0 else _NO_CLASS))
        self.sample_weights = np.ones((len(lines), len(self.y)))
        self.sample_weights[:, len(y) :] = total / rows * totals[lines]

    def weaken(self, logits: Floats) -> bool:
        """Lower the weights where a fit finds the class common. Returns whether to fit again."""
        weights = self.sample_weights[:, self._labels :]
        shares, before = (
            sigmoid(self._sign * logits[:, self._labels :]).mean(axis=1),
            weights.sum(1),
        )
        factors = (shares < _COMMON) * _WRONG_LABELS / np.maximum(before * shares, _WRONG_LABELS)
        weights *= factors[:, None]
        return bool((factors[before > 0] < _SETTLED).any())
