"""`auto`: its formula, and cases from practice."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import dask_al
from dask_al.reporting.summaries import constant_loss
from tests.support import oracles
from tests.support.helpers import blobs, by_name


@pytest.mark.parametrize("strategy", ["auto", "weighted-risk", "fresh-margin"])
def test_the_formula(strategy):
    rows, truth, costs = blobs(200)
    model = LogisticRegression().fit(rows[:20].astype(float), truth[:20])
    chances = model.predict_proba(rows.astype(float))
    first, second = np.sort(chances @ costs / costs.max()).T[:2]
    risk = (chances @ np.sqrt(costs / costs.max())).min(axis=1)
    if strategy == "fresh-margin":
        risk = first * (first / second) ** 2
    nearby = np.exp(oracles.log_kernel(rows, rows[:20], 0.8)).sum(axis=1)
    expected = risk * oracles.density(rows, 0.8) / (1 + nearby) ** 2
    options = {"costs": by_name(costs), "strategy": strategy, "model": model, "bandwidth": 0.8}
    scores = dask_al.score(rows, dict(enumerate(truth[:20])), **options)
    np.testing.assert_allclose(scores[20:], expected[20:], rtol=1e-4)


@pytest.mark.parametrize("labels", [1200, 100_000])
@pytest.mark.slow
def test_many_labels_at_one_spot(labels):
    rows = np.r_[np.zeros((labels + 1, 2)), np.ones((2, 2))]
    y = np.r_[np.arange(labels) % 2, [np.nan] * 3]
    scores = dask_al.score(rows, y, density="none")[labels:]
    assert 0 < scores[0] < scores[1] == scores[2] < np.inf


@pytest.mark.slow
def test_rare_positives_in_a_sparse_region(tmp_path):
    generator, rare = np.random.default_rng(0), np.arange(2000) % 50 == 0
    rows = generator.normal(size=(2000, 8)) + 5 * rare[:, None]
    pd.DataFrame(rows).add_prefix("x").assign(y=rare).to_csv(tmp_path / "t.csv", index=False)
    weak = {"name": "auto", "as": "none", "density_power": 0}
    table = {"path": str(tmp_path / "t.csv"), "label": "y", "positive": "True"}
    job = {"runs": 5, "labels": 30, "tau": 1 / 21, "datasets": [table]}
    dask_al.run(job | {"strategies": [weak, "auto", "random"]}, out := tmp_path / "out")
    dask_al.report(out)
    found = pd.read_csv(out / "report/classes-labelled.csv").query("`class`").set_index("strategy")
    assert found.labels["auto"] >= 1 > found.labels["random"]
    answers = dask_al.open_results(out).answers[0, 0].to_numpy()
    without_density, usual, _ = answers.argmax(axis=-1).mean(axis=-1)  # the first positive's place
    assert without_density < usual < 10
    against_one_class = pd.read_csv(out / "report/overall.csv").set_index("strategy").final
    assert against_one_class["auto"] < 0.2


@pytest.mark.datasets
def test_forty_labels_beat_sixty_random_ones_on_held_back_tables(tmp_path):
    job = tomllib.loads((Path(__file__).parents[2] / "jobs/defaults.toml").read_text())
    job |= {"runs": 3, "datasets": job["datasets"][10:], "checkpoints": [40, 60]}
    results = dask_al.run(job | {"strategies": ["auto", "random"]}, tmp_path)
    relative = (results.loss / constant_loss(results).mean("run")).mean(["dataset", "costs", "run"])
    assert relative.sel(strategy="auto")[0] < relative.sel(strategy="random")[1]
