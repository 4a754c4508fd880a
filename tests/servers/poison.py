import os
import signal
import sys
import time
from pathlib import Path

from distributed import get_worker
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


class Stalling(GaussianNB):
    """The first process to score creates the file `flag`, and then stalls in the way named."""

    def __init__(self, flag, way):
        super().__init__()
        self.flag, self.way = flag, way

    def predict_proba(self, X):
        if len(X) > 1 and not Path(self.flag).exists():
            Path(self.flag).write_text(get_worker().address)
            if self.way == "frozen":
                os.kill(os.getpid(), signal.SIGSTOP)
            elif self.way == "asleep":
                time.sleep(3)
            else:
                _compute_holding_the_gil(16)
        return super().predict_proba(X)


def _compute_holding_the_gil(seconds):
    sys.setswitchinterval(1000)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass
    sys.setswitchinterval(0.005)
