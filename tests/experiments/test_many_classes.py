from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import dask_al
from dask_al.datasets.alce import SETS
from tests.support.helpers import blobs, write

JOBS = Path(__file__).parent.parent.parent / "jobs"


@pytest.fixture
def job(tmp_path):
    rows, truth, _ = blobs(220, 11)
    truth = np.searchsorted([1, 4], truth, "right")  # classes of 20, 60 and 140 rows
    pd.DataFrame(rows).add_prefix("x").assign(y=truth).to_csv(tmp_path / "t.csv", index=False)
    table = {"path": str(tmp_path / "t.csv"), "label": "y"}
    return {
        "runs": 2,
        "checkpoints": [8],
        "first_labels": 1,
        "strategies": "random",
        "datasets": [table],
    }


def test_random_proportional_costs_in_both_orientations(job, tmp_path):
    recipes = ["proportional-rare-cheap", "proportional-rare-dear", "hundredfold"]
    results = dask_al.run(job | {"runs": 60, "costs": recipes}, tmp_path / "out")
    cheap, dear, hundredfold = results.cost_matrix[0].to_numpy()
    sizes, errors = np.array([20, 60, 140]), ~np.eye(3, dtype=bool)
    draws = (cheap / (2000 * sizes[:, None] / sizes))[:, errors]
    np.testing.assert_allclose((dear / (2000 * sizes / sizes[:, None]))[:, errors], draws)
    assert (draws.min(), draws.mean(), draws.max()) == pytest.approx((0, 0.5, 1), abs=0.05)
    assert len(np.unique(draws)) == draws.size
    assert not cheap[:, ~errors].any()
    assert 1 < hundredfold[:, errors].min() < hundredfold.max() / 50 < 2
    assert (int(results.train[0]), int(results.test[0])) == (132, 88)
    assert (results.answers[..., :3] == [0, 1, 2]).all()


def test_a_classifier_in_a_job_and_a_change_of_its_parameters(job, tmp_path):
    models = {"object": LogisticRegression(), "path": "sklearn.linear_model.LogisticRegression"}
    job["strategies"] = [{"name": "entropy", "as": name, "model": m} for name, m in models.items()]
    results = dask_al.run(job, out := tmp_path / "out")
    np.testing.assert_array_equal(results.loss[:, :, 0], results.loss[:, :, 1])
    assert results.loss.notnull().all()
    assert dask_al.forecast(job, out)["to_compute"] == 0
    models["object"].set_params(fit_intercept=False)
    assert dask_al.forecast(job, out)["to_compute"] == 2


def test_a_job_says_once_that_a_classifier_had_too_few_labels(job, tmp_path, notes):
    dask_al.run(job | {"model": "sklearn.calibration.CalibratedClassifierCV"}, tmp_path / "out")
    assert notes.text.count("random on t: CalibratedClassifierCV has too few labels") == 1


def test_data_sets_with_different_classes_share_a_report(job, tmp_path):
    job |= {"strategies": ["auto", "random"], "datasets": [*job["datasets"], "two-clouds"]}
    results = dask_al.run(job, tmp_path / "out")
    assert results.classes.to_numpy().tolist() == [["0", "1", "2"], ["negative", "positive", ""]]
    dask_al.report(tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/report/overall.csv").final.between(0, 2).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"strategies": "opal"}, r"needs two classes, but there are 3.*'alce'.*'cost-margin'"),
        ({"costs": "proportional"}, "Did you mean 'proportional-rare-"),
        ({"tau": 0.5}, "tau needs a positive class"),
        ({"dimension": 2.5}, "dimension, unless a share"),
    ],
)
def test_mistakes(job, tmp_path, change, message):
    with pytest.raises(dask_al.InputError, match=message):
        dask_al.run(job | change, tmp_path / "out")


@pytest.mark.datasets
def test_alce_beats_entropy_where_costs_vary_a_hundredfold(tmp_path):
    strategies = [{"name": "alce", "model": "cost-embedding"}, {"name": "entropy", "model": "svm"}]
    job = {"runs": 10, "checkpoints": 60, "costs": "hundredfold", "datasets": list(SETS)}
    loss = dask_al.run(job | {"strategies": strategies}, tmp_path).loss.mean("run")
    ratios = loss.sel(strategy="alce") / loss.sel(strategy="entropy")
    assert ratios.mean(skipna=False) <= 0.8


@pytest.mark.datasets
@pytest.mark.parametrize("name", ["alce-two-cores", "alce-dimensions"])
def test_the_start_of_one_run_of_the_alce_jobs(name, tmp_path):
    text = (JOBS / f"{name}.toml").read_text().replace("runs = 20", "runs = 1")
    job = write(tmp_path / "job.toml", text.replace(", 0.15, 0.2, 0.25, 0.3, 0.4", ""))
    assert dask_al.run(job, tmp_path / "out").loss.notnull().all()
