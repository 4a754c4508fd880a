"""`FittedClassifier` and `dask_al.load_model`."""

import os
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from dask_al.core.arrays import Floats
from dask_al.core.classes import typed_classes
from dask_al.core.errors import InputError, counted, listed
from dask_al.core.executor import IN_TURN
from dask_al.core.progress import notes
from dask_al.features.roles import Roles
from dask_al.inference.model_file import read_model, write_model
from dask_al.inference.table_predictor import TablePredictor
from dask_al.query.predict import Predictions
from dask_al.storage.folder import PathLike
from dask_al.tables.source import Sources
from dask_al.tables.table import Dialect


def load_model(path: PathLike, *, encoder: PathLike | None = None) -> "FittedClassifier":
    """Load a saved model. This runs no code from the file, and needs neither the pool nor Dask.

    Parameters
    ----------
    path : path
        The file or ``s3://`` URL that `FittedClassifier.save` or ``dask-al fit`` wrote.
    encoder : str or path, optional
        Where the pool's sentence model is now, if its folder has moved.

    Returns
    -------
    FittedClassifier
        The model.

    Examples
    --------
    >>> pool = dask_al.ingest(pd.DataFrame({"amount": range(20)}), "pool.zarr")
    >>> pool.label({0: "ok", 19: "fraud"})
    2
    >>> pool.fit().save("claims.model")
    >>> dask_al.load_model("claims.model").predict(pd.DataFrame({"amount": [2, 18]})).tolist()
    ['ok', 'fraud']
    """
    return FittedClassifier(read_model(path).with_roles(Roles.for_new_rows((), encoder)))


class FittedClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A pool's encoding, model and costs, as a fitted scikit-learn classifier of raw rows.

    Get one from `Project.fit` or `load_model`. Like scikit-learn's `FrozenEstimator`, it is not
    changed by `fit` or `clone`.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The sorted classes. They are integers or booleans if all of them are written as such.
    costs_ : ndarray of shape (classes, classes)
        `costs_[i, j]` is the cost of predicting `classes_[j]` when the truth is `classes_[i]`.
        For a cost that comes from columns, it is the pool's mean; `predict` uses each row's own.
    feature_names_in_ : ndarray of str
        The columns that a table needs. Any others are ignored.
    hints_ : list of dict
        The hints that shaped the model, as `Project.status` lists them.

    Examples
    --------
    >>> pool = dask_al.ingest(pd.DataFrame({"amount": range(20)}), "pool.zarr")
    >>> pool.label({0: 0, 19: 1})
    2
    >>> model = pool.fit()
    >>> model.classes_, model.score(pd.DataFrame({"amount": [2, 18]}), [0, 1])
    (array([0, 1]), 1.0)
    """

    def __init__(self, fitted: TablePredictor) -> None:
        self._fitted, costs = fitted, fitted.predictor.costs
        self._values = typed_classes(costs.classes)
        self._order = np.argsort(self._values)
        self.classes_ = self._values[self._order]
        self.costs_ = costs.matrix[np.ix_(self._order, self._order)]
        self.feature_names_in_ = np.array([*fitted.schema.slices, *fitted.cost_columns], object)
        self.hints_ = fitted.hints
        self.n_features_in_ = len(self.feature_names_in_)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        labels, classes = counted(self._fitted.labels, "label"), listed(self.classes_.tolist())
        return f"<dask_al.FittedClassifier: {self._fitted.name} on {labels} of {classes}>"

    def __sklearn_clone__(self) -> Self:
        return self

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return []

    def fit(self, X: Any, y: Any = None, **parameters: Any) -> Self:
        """Do nothing but warn. To learn from more labels, call `Project.fit` again."""
        notes.warning("This classifier is already fitted on its pool's labels, and stays as it is.")
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict each row's cheapest class, as `Project.predict` does.

        Parameters
        ----------
        X : data frame, path or array_like
            Raw rows. A table's columns are found by name. Those of an array must be in the order
            of `feature_names_in_`.

        Returns
        -------
        ndarray of shape (rows,)
            Entries of `classes_`.
        """
        classes: NDArray[Any] = self._values[self._predictions(X).classes]
        return classes

    def predict_proba(self, X: Any) -> Floats:
        """Give each row's class probabilities. These are the model's own belief.

        Parameters
        ----------
        X : data frame, path or array_like
            Raw rows, as for `predict`.

        Returns
        -------
        ndarray of shape (rows, classes)
            A column for each of `classes_`.
        """
        return self._predictions(X).probabilities[:, self._order]

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model to one file, which holds no pickle. Only built-in models can be saved.

        Parameters
        ----------
        path : path
            A file or an ``s3://`` URL.
        force : bool, default False
            Replace the file even if it is not an earlier model.
        """
        write_model(self._fitted, path, force)

    def _predictions(self, X: Any) -> Predictions:
        # As in scikit-learn, a frame has column names only if they are text.
        names = getattr(X, "columns", ())
        if not isinstance(X, str | os.PathLike) and not self._are_names(names):
            X = self._with_names(X)
        return self._fitted.arrays(Sources(X, Dialect()), IN_TURN)

    def _are_names(self, columns: Any) -> bool:
        is_text = any(isinstance(name, str) for name in columns)
        return is_text or set(self.feature_names_in_) <= set(map(str, columns))

    def _with_names(self, X: Any) -> Any:
        import pandas as pd

        names = self.feature_names_in_.tolist()
        if (
            hasattr(X, "dtype")
            and len(X.shape) == 2
            and names == [f"x{i}" for i in range(X.shape[1])]
        ):
            return X  # as in the pool, which was made from an array
        frame = pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X)
        if frame.shape == (0, 0):
            return pd.DataFrame(columns=names)
        if set(names) <= set(frame.columns):  # as from records
            return frame
        if frame.shape[1] != len(names):
            raise InputError(
                f"X has {counted(frame.shape[1], 'column')}, but the model needs {len(names):,}: "
                f"{listed(names)}."
            )
        return frame.set_axis(names, axis=1)
