"""How many wrong labels our rechecks find among the same labels as cleanlab's ranking."""

import warnings

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from benchmarks.measure import heading, line
from dask_al.core.arrays import NO_ROWS
from dask_al.experiments.design import Design
from dask_al.experiments.job import Job
from dask_al.experiments.simulation import Run
from dask_al.query.label_state import LabelState
from dask_al.query.rechecks import doubts, rechecks

COUNTS = (15, 30, 60)
MODELS = {
    "logistic regression": LogisticRegression(max_iter=500),
    "gradient boosting": HistGradientBoostingClassifier(max_iter=30),
}


def by_cleanlab(model, X, y, classes):
    """The labels' positions, worst first, by five-fold probabilities as its manual advises."""
    chances = np.zeros((len(y), classes))
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        model.fit(X[train], y[train])
        chances[np.ix_(test, model.classes_)] = model.predict_proba(X[test])
    return np.argsort(get_label_quality_scores(y, chances), kind="stable")


def found_in(run, trial, picks):
    data = run.data
    rows = np.flatnonzero(np.isin(run.train, picks))
    state = LabelState(rows, NO_ROWS, trial.selecting.costs(data, run.seed))
    state = run.oracles.with_answers(state)
    is_wrong, positions = state.classes != data.truth[run.train[rows]], np.arange(len(rows))
    doubt = doubts(run.pool, state, trial.learner.settings)
    sheets = (rechecks(positions, doubt, NO_ROWS, count, 0, run.seed) for count in COUNTS)
    found = {"`ask --recheck`": [is_wrong[[*s.drawn, *s.suspected]].sum() for s in sheets]}
    orders = {"The same without its random fifth": np.argsort(-doubt)}
    X = run.pool.take(rows).features
    for name, model in MODELS.items():
        orders[f"cleanlab with {name}"] = by_cleanlab(model, X, state.classes, len(data.classes))
    found |= {name: [is_wrong[order[:n]].sum() for n in COUNTS] for name, order in orders.items()}
    return found | {"All wrong labels": [is_wrong.sum()] * len(COUNTS)}


def wrong_labels_found(job, results):
    design, found = Design(Job(job)), []
    warnings.simplefilter("ignore")
    for index, data in enumerate(design.data):
        (trial,) = next(p.trials for p in design.pairings if p.dataset == index)
        for number in range(results.sizes["run"]):
            run = Run(data, trial.protocol, number)
            found.append(found_in(run, trial, results.picks[index, 0, 0, number]))
    heading("Wrong labels found among 300", *(f"in {count} rechecks" for count in COUNTS))
    for name in found[0]:
        line(name, *(f"{mean:.1f}" for mean in np.mean([own[name] for own in found], axis=0)))
