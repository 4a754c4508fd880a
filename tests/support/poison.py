import os
import signal
import sys
import time
from pathlib import Path

from distributed import get_worker
from sklearn.naive_bayes import GaussianNB


class Poison(GaussianNB):
    """Kills its process at every fit. Given a `flag` file, it kills the first worker to score."""

    def __init__(self, flag=None):
        super().__init__()
        self.flag = flag

    def fit(self, X, y):
        if self.flag is None:
            os._exit(9)
        return super().fit(X, y)

    def predict_proba(self, X):
        if _is_on_a_worker() and not Path(self.flag).exists():
            Path(self.flag).touch()
            os._exit(9)
        return super().predict_proba(X)


class Stalling(GaussianNB):
    """The first worker to score creates the file `flag`, and then stalls in the way named."""

    def __init__(self, flag, way):
        super().__init__()
        self.flag, self.way = flag, way

    def predict_proba(self, X):
        if _is_on_a_worker() and not Path(self.flag).exists():
            Path(self.flag).write_text(get_worker().address)
            if self.way == "frozen":
                os.kill(os.getpid(), signal.SIGSTOP)
            elif self.way == "asleep":
                time.sleep(3)
            else:
                _compute_holding_the_gil(16)
        return super().predict_proba(X)


def dying(rows, count):
    """Returns the rows. Those from row 85 on kill their worker at every other call."""
    if rows.index[0] == 85:
        with Path(count).open("a") as file:
            file.write(".")
        if Path(count).stat().st_size % 2:
            os._exit(9)
    return rows


def _is_on_a_worker():
    """The client also calls a fitted estimator, to check it, and must survive that."""
    try:
        get_worker()
    except ValueError:
        return False
    return True


def _compute_holding_the_gil(seconds):
    sys.setswitchinterval(1000)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass
    sys.setswitchinterval(0.005)
