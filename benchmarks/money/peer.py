"""empulse's cost-sensitive models with their default settings, on random labels."""

import warnings

import pandas as pd
from sklearn.linear_model import LogisticRegression

MODELS = ("CSLogitClassifier", "CSForestClassifier", "CSThresholdClassifier")
_NAMES = {
    ("bad", "bad"): "tp",
    ("bad", "good"): "fn",
    ("good", "bad"): "fp",
    ("good", "good"): "tn",
}


def empulse_predictions(split, labels):
    """Which test rows each model flags. It learns from the pool's first rows, which are random."""
    from empulse import models

    both = pd.concat([split.train, split.test]).drop(columns=["label", *split.problem.kept])
    X = pd.get_dummies(both, dtype=float)
    X = ((X - X.mean()) / X.std()).fillna(0).to_numpy()
    train, test = X[:labels], X[len(split.train) :]
    y = (split.train.label[:labels] == "bad").to_numpy(int)
    if y.sum() < 2:
        return {name: [False] * len(test) for name in MODELS}
    known, new = (
        {f"{_NAMES[pair]}_cost": own.to_numpy(float) for pair, own in split.costs_of(rows).items()}
        for rows in (split.train[:labels], split.test)
    )
    with warnings.catch_warnings(action="ignore"):
        logit = models.CSLogitClassifier().fit(train, y, **known)
        forest = models.CSForestClassifier(random_state=0).fit(train, y, **known)
        threshold = models.CSThresholdClassifier(LogisticRegression(), calibrator=None).fit(
            train, y
        )
        found = logit.predict(test), forest.predict(test), threshold.predict(test, **new)
    return dict(zip(MODELS, (each == 1 for each in found), strict=True))
