import os
from pathlib import Path

from sklearn.naive_bayes import GaussianNB


class Poison(GaussianNB):
    """Kills its process: at every fit, or only at the first that scores, if given a `flag` file."""

    def __init__(self, flag=None):
        super().__init__()
        self.flag = flag

    def fit(self, X, y):
        if self.flag is None:
            os._exit(9)
        return super().fit(X, y)

    def predict_proba(self, X):
        if len(X) > 1 and not Path(self.flag).exists():
            Path(self.flag).touch()
            os._exit(9)
        return super().predict_proba(X)
