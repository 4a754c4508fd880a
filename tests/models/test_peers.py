"""Classifiers from other libraries than scikit-learn."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from dask_al.core.classes import as_texts
from dask_al.core.costs import Costs
from tests.support.classifiers import PAIRS, assert_as_direct, data, predicted


@pytest.mark.peers
@pytest.mark.parametrize("classes", [*PAIRS, (0, 1), (3, 10, 2), ("a", "c", "d")], ids=str)
def test_xgboost_and_lightgbm(classes):
    from lightgbm import LGBMClassifier
    from xgboost import XGBClassifier

    rows, y = data(classes)
    values, codes = np.unique(y, return_inverse=True)
    costs = Costs.equal("abcd") if "a" in classes else None
    boosted = XGBClassifier(n_estimators=5, n_jobs=1)
    expected = clone(boosted).fit(rows, codes).predict_proba(rows)
    path = "xgboost.XGBClassifier(n_estimators=5, n_jobs=1)"
    for model in (boosted, path, GridSearchCV(make_pipeline(boosted), {}, cv=2)):
        chances = predicted(model, rows, y, costs)[1]
        np.testing.assert_array_equal([chances[name] for name in as_texts(values)], expected.T)
    options = {"n_estimators": 5, "n_jobs": 1, "class_weight": {classes[0]: 5}}
    path = f"lightgbm.LGBMClassifier({', '.join(f'{k}={v!r}' for k, v in options.items())})"
    for model in (LGBMClassifier(**options), path):
        assert_as_direct(model, classes, LGBMClassifier(**options), costs)
