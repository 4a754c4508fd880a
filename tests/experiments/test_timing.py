"""Strategies share the picks that are the same, and a forecast ends in time."""

import time

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import dask_al
from dask_al.experiments import simulation, timing

JOB = {"runs": 2, "labels": 8, "first_labels": 1, "datasets": ["two-clouds"]}


class Broken(LogisticRegression):
    def predict_proba(self, X):
        raise ValueError("broken")


def test_strategies_that_differ_in_their_judge_pick_once(tmp_path, monkeypatch):
    entry = {"name": "entropy", "model": "parzen"}
    entries = [
        entry,
        entry | {"as": "other", "judge": "naive-bayes"},
        entry | {"as": "two", "batch": 2},
    ]
    alone = [
        dask_al.run(JOB | {"strategies": [e]}, tmp_path / str(n)) for n, e in enumerate(entries)
    ]
    calls, picks = [], simulation.Run.picks
    monkeypatch.setattr(simulation.Run, "picks", lambda *given: calls.append(1) or picks(*given))
    together = dask_al.run(JOB | {"strategies": entries}, tmp_path / "all")
    assert len(calls) == 2 * 2
    for at, own in enumerate(alone):
        np.testing.assert_array_equal(together.picks[:, :, at], own.picks[:, :, 0])
        np.testing.assert_array_equal(together.loss[..., at, :, -1], own.loss[..., 0, :, -1])
    assert (together.loss[:, :, 0] != together.loss[:, :, 1]).any()


def test_a_judge_fails_and_warns_for_its_own_cells_alone(tmp_path, notes):
    judges = {
        "broken": Broken(),
        "wary": "sklearn.calibration.CalibratedClassifierCV",
        "sound": "parzen",
    }
    entries = [{"name": "random", "as": name, "judge": judge} for name, judge in judges.items()]
    with pytest.raises(dask_al.InputError, match="Not done: 2 cells"):
        dask_al.run(JOB | {"strategies": entries}, tmp_path)
    is_done = (
        dask_al.open_results(tmp_path).loss.notnull().all(["dataset", "costs", "run", "checkpoint"])
    )
    assert is_done.to_numpy().tolist() == [False, True, True]
    assert "In some rounds of wary" in notes.text
    assert "In some rounds of sound" not in notes.text


@pytest.fixture
def timed(monkeypatch):
    """Stands in for the timing. A round takes `seconds` for each label, on a clock of its own."""

    class Clock:
        now, seconds, counts = 0.0, 1e-6, []

    def fake(_, call):
        Clock.counts.append(labels := call[1])
        Clock.now += 3 * labels * Clock.seconds
        return timing.Timing(labels, labels * Clock.seconds, labels * Clock.seconds, 0)

    real = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: real() + Clock.now)
    monkeypatch.setattr(timing, "_timed", fake)
    return Clock


@pytest.mark.parametrize(
    ("seconds", "counts"), [(1e-6, [171, 1375, 11_000]), (1e-3, [171, 1375]), (1e-2, [171])]
)
def test_a_slow_strategy_is_timed_on_fewer_labels(seconds, counts, timed, tmp_path, notes):
    np.save(tmp_path / "X.npy", np.c_[np.arange(40_000), np.arange(40_000) % 2])
    data = {"path": str(tmp_path / "X.npy"), "label": "x1"}
    job = {"runs": 1, "checkpoints": [20_000], "strategies": "random", "datasets": [data]}
    timed.seconds = seconds
    found = dask_al.forecast(job, tmp_path / "out")
    assert timed.counts == counts
    assert found["seconds"] == pytest.approx(20_000 * 11_000 * seconds, rel=0.01)
    assert ("The forecast is rough" in notes.text) == (len(counts) < 3)


def test_what_is_not_timed_by_the_deadline_counts_as_the_others(
    timed, tmp_path, notes, monkeypatch
):
    fake = timing._timed
    monkeypatch.setattr(timing, "_timed", lambda *given: time.sleep(0.02) or fake(*given))
    entries = [{"name": "opal", "as": str(n), "lookahead": n} for n in range(1, 41)]
    timed.seconds = 0.5
    with dask_al.use_cluster("threads", 1):
        found = dask_al.forecast(JOB | {"strategies": entries}, tmp_path)
    assert len(timed.counts) < 30
    assert found["seconds"] == pytest.approx(40 * 2 * 9 * 4 * 0.5)
    assert "of the 40 pairs" in notes.text
