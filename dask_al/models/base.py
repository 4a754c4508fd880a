"""The base class of models."""

from typing import TYPE_CHECKING

from dask_al.core.arrays import Floats, Ints
from dask_al.core.method import Method
from dask_al.core.settings import Settings

if TYPE_CHECKING:
    from dask_al.models.pool_context import PoolContext


class Model(Method):
    """The base class of a classifier that gives strategies their probabilities, and predicts.

    A subclass stores each argument of `__init__` in an attribute of the same name, and defines
    `fit` and `predict_proba`. The prediction is the class with the lowest expected cost, unless
    it also defines `predict`. A parameter `random_state` that is None gets the setting `seed`.

    Attributes
    ----------
    min_classes : int, default 2
        While fewer classes have labels, `fit` is not called, and every row gets the classes'
        frequencies among the labels.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.spatial.distance import cdist
    >>> import dask_al
    >>> class NearestNeighbour(dask_al.Model):
    ...     def fit(self, X, y, costs):
    ...         self.X_, self.votes_ = X, np.eye(len(costs))[y]
    ...         return self
    ...     def predict_proba(self, X):
    ...         return self.votes_[cdist(X, self.X_).argmin(axis=1)]
    >>> dask_al.testing.check_model(NearestNeighbour())
    """

    min_classes = 2
    pool_context: "PoolContext"  # set before `fit`
    uses_rbf_kernel = False  # as opposed to the neighbourhood's narrower kernel, or none
    uses_power_transform = False  # which takes a sample of the pool
    uses_hints = False  # and allows for the way in which a search chooses its labels
    bayes_variant: str | None = None  # a model that is the same, but predicts the cheapest class

    def fit(self, X: Floats, y: Ints, costs: Floats) -> "Model":
        """Learn from the labels. This is always called on a fresh copy of the model.

        Parameters
        ----------
        X : ndarray of shape (labels, features)
            The labelled rows' scaled features.
        y : ndarray of shape (labels,)
            Their classes, as numbers from 0. Some classes may have no label yet.
        costs : ndarray of shape (classes, classes)
            `costs[i, j]` is the cost of predicting class j when the truth is class i.

        Returns
        -------
        Model
            The fitted model, usually `self`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define fit(X, y, costs).")

    def predict_proba(self, X: Floats) -> Floats:
        """Give each row's class probabilities.

        Parameters
        ----------
        X : ndarray of shape (rows, features)
            Some rows. A row's result must not depend on the others.

        Returns
        -------
        ndarray of shape (rows, classes)
            A column for every class, or for each entry of the attribute `classes_` if there is one.
        """
        raise NotImplementedError(f"{type(self).__name__} must define predict_proba(X).")

    def chosen_for(self, labels: int, settings: Settings) -> "Model":
        """Return the model that does the work for so many labels. Only `auto` names another."""
        return self
