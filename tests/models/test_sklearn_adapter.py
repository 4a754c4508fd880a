"""Someone else's classifier gives the answer that it gives when called directly."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC

import dask_al
from dask_al.core.classes import as_text
from dask_al.core.costs import Costs
from tests.support.classifiers import PAIRS, assert_as_direct, data, predicted

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def weighted(weights):
    return LogisticRegression(class_weight=weights)


class Nearest(ClassifierMixin, BaseEstimator):
    """Has only `predict`, and can be made to fail."""

    def __init__(self, fails=""):
        self.fails = fails

    def fit(self, X, y):
        if self.fails == "fit":
            raise RuntimeError("no licence")
        print("fitting")
        self.rows_, self.y_, self.classes_ = X, y, np.unique(y)
        return self

    def predict(self, X):
        if self.fails == "predict" and len(X) > 100:
            raise KeyError("late")
        return self.y_[((X[:, None] - self.rows_) ** 2).sum(axis=2).argmin(axis=1)]


@pytest.mark.parametrize("classes", PAIRS, ids=str)
def test_parameters_mean_the_users_classes(classes):
    first = classes[0]
    scorer = make_scorer(f1_score, pos_label=first)
    for model in (
        make_pipeline(StandardScaler(), weighted({first: 20})),
        GaussianNB(priors=[0.9, 0.1]),
        DummyClassifier(strategy="constant", constant=[first]),
        FixedThresholdClassifier(GaussianNB(), threshold=0.9, pos_label=first),
        TunedThresholdClassifierCV(GaussianNB(), scoring=scorer, cv=2, thresholds=8),
        GridSearchCV(GaussianNB(), {"priors": [[0.01, 0.99], [0.6, 0.4]]}, scoring=scorer, cv=2),
    ):
        assert_as_direct(model, classes)


@pytest.mark.parametrize("classes", [(2, 10, 1), ("c", "a", "d", "b")], ids=str)
def test_wrappers_and_other_kinds_of_output(classes):
    members = [("bayes", GaussianNB()), ("near", KNeighborsClassifier())]
    for model in (
        SVC(decision_function_shape="ovo"),
        SVC(break_ties=True),
        GridSearchCV(SVC(), {"decision_function_shape": ["ovo"]}, cv=2),
        OneVsOneClassifier(SVC()),
        OneVsRestClassifier(weighted({0: 1, 1: 5})),
        CalibratedClassifierCV(SVC(), cv=2),
        VotingClassifier(members),
        StackingClassifier(members, cv=2),
        BaggingClassifier(SVC(decision_function_shape="ovo"), 3, random_state=0),
        KNeighborsClassifier(2),
        FrozenEstimator(GaussianNB().fit(*data(classes))),
        Nearest(),
    ):
        assert_as_direct(model, classes)


def test_a_threshold_outranks_the_costs(notes):
    model = make_pipeline(FixedThresholdClassifier(GaussianNB(), threshold=0.9))
    assert_as_direct(model, (1, 2), costs=Costs.from_tau("2", "1", 0.1))
    assert "its own threshold" in notes.text


def test_a_weight_may_name_a_number_as_text_or_a_class_with_no_label():
    assert_as_direct(weighted({"1": 20}), (1, 2), weighted({1: 20}))
    given, meant, costs = {"a": 9, "b": 5}, {"a": 9}, Costs.equal("abcd")
    assert_as_direct(make_pipeline(weighted(given)), tuple("acd"), weighted(meant), costs)
    search = GridSearchCV(LogisticRegression(), {"class_weight": [given]}, cv=2)
    assert_as_direct(search, tuple("acd"), weighted(meant), costs)


@pytest.mark.parametrize(
    ("model", "classes", "peer"),
    [
        (SelfTrainingClassifier(weighted({-1: 9})), (-1, 1), weighted({0: 9})),
        (weighted({2.5: 9}), (2.5, 10.5), weighted({0: 9})),
        (weighted({0: 9}), ("ham", "spam"), weighted({0: 9})),
    ],
)
def test_classes_that_it_cannot_take_are_numbered_with_a_warning(model, classes, peer, notes):
    rows, y = data(classes)
    expected = peer.fit(rows, y == classes[1]).predict_proba(rows)[:, 0]
    np.testing.assert_allclose(predicted(model, rows, y)[1][as_text(classes[0])], expected)
    assert "numbered from 0" in notes.text


def test_a_frozen_classifier_is_left_as_it_is():
    rows, y = data((1, 2, 3))
    own = SVC(decision_function_shape="ovo").fit(rows, y.astype(str))
    assert predicted(FrozenEstimator(own), rows, y)[0] == own.predict(rows).tolist()
    assert own.decision_function_shape == "ovo"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (make_pipeline(make_column_transformer(("passthrough", ["age"])), SVC()), "column names"),
        (Nearest("fit"), "Nearest cannot use these labels: RuntimeError: no licence"),
        (Nearest("predict"), "Nearest cannot predict: KeyError: 'late'"),
        (weighted({0: 5}), "not in class_weight"),
        (DummyClassifier(strategy="constant", constant=0), "constant"),
        (GaussianNB(priors=[0.5, 0.6]), "sum of the priors"),
        (FrozenEstimator(GaussianNB().fit(*data((0, 1)))), "0 among its classes"),
    ],
)
def test_other_failures_are_not_blamed_on_few_labels(model, message):
    rows, y = data((1, 2))
    with pytest.raises(dask_al.InputError, match=message):
        predicted(model, rows, y[:4])


@pytest.mark.parametrize(
    "model", [CalibratedClassifierCV(), KNeighborsClassifier(), GaussianNB(priors=[0.2, 0.3, 0.5])]
)
def test_too_few_labels_give_their_shares(model, notes):
    rows, y = data(["a", "b"])
    assert predicted(model, rows, y[:3], Costs.equal("abc"))[1]["a"] == pytest.approx(2 / 3)
    assert "too few labels" in notes.text


def test_what_it_prints_stays_out_of_the_sheet(capsys):
    predicted(Nearest(), *data((1, 2)))
    assert tuple(capsys.readouterr()) == ("", "fitting\n")


def test_a_draw_says_why_it_has_no_predictions(pool, notes):
    pool.label({"r0": "ham", "r1": "spam"})
    assert len(pool.ask(2, strategy="random", model=Nearest("fit"))) == 2
    assert "no licence" in notes.text
