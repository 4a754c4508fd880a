"""Splits, costs, reuse and the report of a job, as docs/reference/jobs.md describes them."""

import numpy as np
import pandas as pd
import pytest

import dask_al
from tests.support.helpers import blobs

SIZES = {"a": 20, "b": 8, "c": 4}


@pytest.fixture
def table():
    classes = np.repeat(list(SIZES), list(SIZES.values()))
    return pd.DataFrame(blobs(32)[0], columns=["x", "y", "z"]).assign(truth=classes)


@pytest.fixture
def job(table, tmp_path):
    table.to_csv(path := tmp_path / "table.csv", index=False)
    data = {"path": str(path), "label": "truth", "train": 20, "scale": "none"}
    keys = {"runs": 1, "checkpoints": [6], "model": "parzen", "strategies": ["random"]}
    return keys | {"datasets": [data]}


def test_the_test_set_is_all_the_other_rows(job, table, tmp_path):
    results = dask_al.run(job | {"runs": 6, "checkpoints": [20]}, tmp_path / "out").squeeze()
    for picks, confusion in zip(results.picks.values, results.confusion.values, strict=True):
        others = table.truth.drop(picks).tolist()
        assert confusion.sum(axis=1).tolist() == [others.count(name) for name in SIZES]


def test_each_seed_and_run_has_its_own_split(job, tmp_path):
    whole = job | {"runs": 2, "checkpoints": [20]}
    results = [dask_al.run(whole | {"seed": seed}, tmp_path / str(seed)) for seed in (0, 1)]
    assert len({frozenset(picks) for r in results for picks in r.picks.squeeze().values}) == 4


def test_balanced_costs_go_by_the_size_of_the_true_class(job, tmp_path):
    results = dask_al.run(job | {"costs": "balanced"}, tmp_path / "out")
    np.testing.assert_allclose(results.cost_matrix.squeeze(), [[0, 1, 1], [2.5, 0, 2.5], [5, 5, 0]])


def test_opal_looks_no_further_ahead_than_the_labels_that_are_left(job, tmp_path):
    strategies = [{"name": "opal", "as": str(m), "lookahead": m} for m in (1, 40)]
    keys = {"runs": 8, "tau": 0.3, "first_labels": 2, "checkpoints": [5], "bandwidth": 2.0}
    job["datasets"][0]["positive"] = "a"
    results = dask_al.run(job | keys | {"strategies": strategies}, tmp_path / "out")
    np.testing.assert_array_equal(*results.picks.squeeze().transpose("strategy", ...).values)


def test_a_cell_is_reused_only_for_the_same_batch_and_features(job, table, tmp_path):
    def to_compute(**keys):
        return dask_al.forecast(job | keys, tmp_path / "out")["to_compute"]

    dask_al.run(job, tmp_path / "out")
    assert (to_compute(), to_compute(batch=2)) == (0, 1)
    table.loc[5, "x"] += 1
    table.to_csv(tmp_path / "table.csv", index=False)
    assert to_compute() == 1


def test_a_release_with_other_numbers_reuses_no_cell(job, tmp_path, monkeypatch):
    dask_al.run(job, tmp_path / "out")
    monkeypatch.setattr("dask_al.experiments.keys._NUMBERS_VERSION", "99.0.0")
    assert dask_al.forecast(job, tmp_path / "out")["to_compute"] == 1


def test_a_strategy_is_set_against_random_picks_with_its_own_model(job, tmp_path):
    other = {"name": "random", "as": "other", "model": "naive-bayes"}
    strategies = ["cost-margin", other, "random"]
    results = dask_al.run(job | {"runs": 3, "strategies": strategies}, tmp_path / "out")
    dask_al.report(tmp_path / "out")
    needed = pd.read_csv(tmp_path / "out" / "report" / "labels-needed.csv").set_index("strategy")
    assert needed.random["cost-margin"] == "random"
    assert needed.target["cost-margin"] == pytest.approx(results.loss.sel(strategy="random").mean())
