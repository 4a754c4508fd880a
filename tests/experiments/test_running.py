import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from sklearn.metrics import confusion_matrix

import dask_al
from dask_al.core.costs import tau_of
from dask_al.strategies import STRATEGIES
from tests.support import oracles
from tests.support.helpers import FIXTURES, contents, python, write


def assert_same_numbers(one, other):
    xr.testing.assert_equal(one.drop_vars("seconds"), other.drop_vars("seconds"))


def to_compute(job, out):
    return dask_al.forecast(job, out)["to_compute"]


def test_a_cell_equals_a_loop_written_by_hand(job, frame, tmp_path):
    entry = {"name": "opal", "tau": 0.4}  # selects by other costs than it is judged by
    everything = job | {"strategies": "random", "checkpoints": [80], "batch": 80}
    del everything["labels"]
    train = dask_al.run(everything, tmp_path / "split").picks[0, 0, 0, 1].to_numpy()
    cell = dask_al.run(job | {"strategies": [entry]}, tmp_path / "out").sel(costs="tau=0.2", run=1)
    cell = cell.squeeze(["dataset", "strategy"])
    rows, spam = frame[["a", "b", "c"]].to_numpy(float), (frame.truth == "spam").to_numpy()
    rows, test = (rows - rows.mean(axis=0)) / rows.std(axis=0), np.setdiff1d(range(120), train)
    picks = cell.picks.to_numpy()
    assert cell.answers.to_numpy().tolist() == spam[picks].tolist()
    assert cell.labels.to_numpy().tolist() == [1, 2, 3, 4, 5, 6]
    for count in range(1, 7):
        known = picks[:count]
        _, share = oracles.label_statistics(rows[test], rows[known], spam[known], 0.5)
        (_, alarms), (misses, _) = counts = confusion_matrix(spam[test], share > 0.2)
        assert cell.confusion[count - 1].to_numpy().tolist() == counts.tolist()
        assert cell.loss[count - 1] == pytest.approx((0.2 * alarms + 0.8 * misses) / 40)
        if count < 6:
            places = [train.tolist().index(row) for row in known]
            scores, _ = oracles.figure_one(rows[train], places, spam[known], 0.4, 6 - count, 0.5)
            scores[places] = -np.inf
            assert scores[train == picks[count]] == pytest.approx(scores.max(), rel=1e-4)


def test_strategies_share_the_split_and_the_first_labels(job, tmp_path):
    results = dask_al.run(job | {"first_labels": 1}, tmp_path / "out")
    assert results.loss.dims == ("dataset", "costs", "strategy", "run", "checkpoint")
    assert results.labels[0].to_numpy().tolist() == [2, 2, 3, 4, 5, 6]
    first, tested = results.picks[..., :2], results.confusion.sum("predicted")
    assert (first == first[0, 0, 0]).all()
    assert (results.answers[..., :2] == [0, 1]).all()
    assert (tested == tested[0, 0, 0]).all()
    assert len(np.unique(first)) > 2
    assert json.loads(results.versions)["dask-al"] == dask_al.__version__
    assert json.loads(results.job)["runs"] == 3


def test_results_depend_on_neither_workers_nor_order_nor_company(job, tmp_path, scheduler):
    with dask_al.use_cluster("threads", 1):
        alone = dask_al.run(
            job | {"tau": 0.7, "strategies": ["random", "chapelle"]}, tmp_path / "a"
        )
    together = dask_al.run(job, tmp_path / "b")
    assert_same_numbers(together.sel(costs=["tau=0.7"], strategy=["random", "chapelle"]), alone)
    assert together.loss.notnull().all()


def test_only_what_is_new_is_computed(job, tmp_path):
    out = tmp_path / "out"
    assert to_compute(job, out) == 18
    assert not out.exists()
    first = dask_al.run(job, out)
    stored = contents(out)
    xr.testing.assert_identical(dask_al.run(job, out), first)
    assert contents(out) == stored
    renamed = {"name": "opal", "as": "again"}
    more = job | {"runs": 4, "strategies": ["cspal", *job["strategies"], renamed]}
    assert to_compute(more, out) == 2 * (4 + 3)
    grown = dask_al.run(more, out)
    assert_same_numbers(grown, dask_al.run(more, tmp_path / "fresh"))
    xr.testing.assert_equal(grown.sel(strategy=first.strategy, run=first.run), first)
    xr.testing.assert_equal(dask_al.run(job, out), first)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"labels": 5},
        {"batch": 2},
        {"first_labels": 1},
        {"lookahead": 3},
        {"model": "naive-bayes"},
        {"tau": [0.21, 0.71]},
        {"train": 79},
        {"bandwidth": 0.6},
        {"positive": "ham"},
        {"scale": "minmax"},
        {"ignore": "a"},
        {"cell": "a"},
        {"cell": "truth"},
    ],
    ids=str,
)
def test_a_change_reuses_nothing(job, frame, tmp_path, change):
    dask_al.run(job, tmp_path / "out")
    if "cell" in change:
        column = frame[change["cell"]]
        frame.loc[7, column.name] = column[column != column[7]].iloc[0]
        frame.to_csv(tmp_path / "mail.csv", index=False)
    elif change.keys() & {"train", "bandwidth", "positive", "scale", "ignore"}:
        job["datasets"][0] |= change
    else:
        job |= change
    assert to_compute(job, tmp_path / "out") == 18


def test_a_failing_cell_is_reported_and_tried_again(job, tmp_path, monkeypatch, notes):
    expected, working = dask_al.run(job, tmp_path / "clean"), STRATEGIES["opal"].scorer

    def scorer(self, context):
        if tau_of(context.costs) > 0.5 and len(context.y) == 3:
            raise ZeroDivisionError("on purpose")
        return working(self, context)

    with monkeypatch.context() as patch:
        patch.setattr(STRATEGIES["opal"], "scorer", scorer)
        with pytest.raises(dask_al.InputError, match=r"Not done: 3 cells.*on purpose"):
            dask_al.run(job, tmp_path / "out")
    results = dask_al.open_results(tmp_path / "out")
    assert "3 cells of opal on mail failed: ZeroDivisionError: on purpose" in notes.text
    assert (results.error.sel(costs="tau=0.7", strategy="opal") != "").all()
    assert results.seconds.count() == 15
    assert "on purpose" in dask_al.report(tmp_path / "out").read_text()
    assert to_compute(job, tmp_path / "out") == 3
    assert_same_numbers(dask_al.run(job, tmp_path / "out"), expected)


@pytest.mark.slow
def test_a_killed_run_continues_to_the_same_numbers(tmp_path):
    text = 'runs = 50\ntau = 0.25\nstrategies = ["opal", "zhao"]\ndatasets = ["checkerboard"]\n'
    job, out = write(tmp_path / "job.toml", text), tmp_path / "out"
    command = ["-m", "dask_al", "run", job, "--out", out, "--workers", "1"]
    with subprocess.Popen([sys.executable, *command], stderr=subprocess.DEVNULL) as process:
        while not list(out.glob("cells/*.parquet")) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGKILL)
    assert 0 < dask_al.open_results(out).seconds.count() < 100
    assert "grid is partial" in Path(python("-m", "dask_al", "report", out).stdout[:-1]).read_text()
    assert python(*command[:-1], "2").returncode == 0  # now on two processes
    assert_same_numbers(dask_al.open_results(out), dask_al.run(job, tmp_path / "whole"))


def test_damage_is_an_error_and_deleting_the_file_mends_it(job, tmp_path):
    expected = dask_al.run(job, out := tmp_path / "out")
    file = next(out.glob("cells/*"))
    file.write_bytes(file.read_bytes().replace(b"\x00", b"\x01", 1))
    with pytest.raises(dask_al.StorageError, match=f"{file.name} is damaged. Delete it"):
        dask_al.open_results(out)
    file.unlink()
    assert_same_numbers(dask_al.run(job, out), expected)


def test_a_newer_format_is_refused(job, tmp_path):
    dask_al.run(job, out := tmp_path / "out")
    write(out / "results.json", '{"format": "dask-al results", "format_version": 2}')
    for call in (dask_al.open_results, dask_al.report, lambda out: dask_al.run(job, out)):
        with pytest.raises(dask_al.StorageError, match=r"version 2.*Upgrade"):
            call(out)


def test_results_of_format_one_open():
    results = dask_al.open_results(FIXTURES / "results-format-1")
    assert dict(results.loss.sizes) == {
        "dataset": 2,
        "costs": 2,
        "strategy": 2,
        "run": 2,
        "checkpoint": 3,
    }
    assert results.labels.to_numpy().tolist() == [[2, 5, 10], [2, 6, 12]]
    assert results.classes[0].to_numpy().tolist() == ["negative", "positive"]
    assert results.picks[0, 0, 0, 0, :3].to_numpy().tolist() == [155, 213, 85]
    costs = (results.confusion * results.cost_matrix).sum(["truth", "predicted"]) / results.test
    np.testing.assert_allclose(costs.transpose(*results.loss.dims), results.loss)
    assert float(results.loss.sum()) == pytest.approx(8.84419666)
