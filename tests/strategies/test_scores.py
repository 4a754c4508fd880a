"""Each strategy's scores against the paper's formulas."""

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_digits

import dask_al
from tests.support import oracles, public_data
from tests.support.helpers import clusters

VARIANTS = {
    "opal": lambda tau: {"budget": 20},
    "cspal": lambda tau: {"budget": 1},
    "opal-centred": lambda tau: {"budget": 20, "prior": (tau / 2, (1 - tau) / 2), "power": 0.5},
}


def assert_figure_one(path, rows, positive, strategy, tau, bandwidth):
    labelled = np.random.default_rng(0).choice(len(rows), 30, replace=False)
    pool = dask_al.ingest(rows, path, scale="minmax", chunk_rows=len(rows) // 3)
    pool.set_costs(positive=True, negative=False, tau=tau)
    pool.label({row: positive[row] for row in labelled})
    settings = {"strategy": strategy, "bandwidth": bandwidth, "lookahead": 20, "density": "exact"}
    found = pool.score(**settings)
    scaled = (rows - rows.min(axis=0)) / np.maximum(np.ptp(rows, axis=0), 1e-9)
    expected, clear = oracles.figure_one(
        scaled, labelled, positive[labelled], tau, bandwidth=bandwidth, **VARIANTS[strategy](tau)
    )
    free = found["id"].astype(int).to_numpy()
    assert sorted([*free, *labelled]) == list(range(len(rows)))
    assert clear[free].mean() > 0.97
    errors = np.abs(found["score"].to_numpy() - expected[free])[clear[free]]
    assert errors.max() < 1e-4 * expected[free].max()
    assert expected[int(pool.ask(**settings).ids[0])] >= (1 - 1e-4) * expected[free].max()


@pytest.mark.parametrize("strategy", VARIANTS)
@pytest.mark.parametrize("tau", [0.1, 0.5, 0.75])
@pytest.mark.parametrize("bandwidth", [0.3, 0.02])  # at 0.02 every row is far from every label
def test_scores_on_a_real_table_match_figure_1(tmp_path, strategy, tau, bandwidth):
    rows, classes = load_breast_cancer(return_X_y=True)
    assert_figure_one(tmp_path / "pool", rows, classes == 0, strategy, tau, bandwidth)


@pytest.mark.parametrize("bandwidth", [1.0, 0.15])
def test_scores_on_wide_rows_match_figure_1(tmp_path, bandwidth):
    rows, digits = load_digits(return_X_y=True)
    assert_figure_one(tmp_path / "pool", rows, digits > 6, "opal", 0.25, bandwidth)


@pytest.mark.datasets
@pytest.mark.parametrize(("name", "bandwidth"), [("magic", 0.1), ("skin", 0.02)])
def test_scores_on_large_real_pools_match_figure_1(tmp_path, name, bandwidth):
    assert_figure_one(tmp_path / "pool", *public_data.load(name), "opal", 0.25, bandwidth)


def test_uncertainty_is_the_cost_weighted_confidence():
    rows, positive = clusters(200)
    _, p = oracles.label_statistics(rows, rows[:20], positive[:20], 1.5)
    q = 0.75 * p / (0.75 * p + 0.25 * (1 - p))
    y = dict(enumerate(positive[:20]))
    scores = dask_al.score(rows, y, tau=0.25, strategy="uncertainty", bandwidth=1.5)
    np.testing.assert_allclose(scores[20:], 1 - 2 * np.abs(q[20:] - 0.5), atol=1e-5)


@pytest.mark.slow
def test_random_picks_are_uniform():
    rows = np.arange(20.0)[:, None] ** 2
    picks = [dask_al.select(rows, n=3, strategy="random", seed=seed) for seed in range(300)]
    assert stats.chisquare(np.bincount(np.ravel(picks), minlength=20)).pvalue > 0.01


@pytest.mark.parametrize("strategy", VARIANTS)
def test_with_no_labels_the_densest_row_comes_first(strategy):
    rows, _ = clusters(300)
    assert dask_al.opal_gain(0, 0, 0.1, 1) < 0
    first = dask_al.select(rows, tau=0.1, strategy=strategy, bandwidth=1)[0]
    assert first == oracles.density(rows, 1).argmax()


@pytest.mark.parametrize("labels", [1_200, 100_000])
def test_many_labels_at_one_spot(labels):
    y = np.append(np.arange(labels) % 2.0, np.nan)
    score = dask_al.score(
        np.ones((labels + 1, 1)), y, strategy="cspal", density="none", neighbourhood="counts"
    )[-1]
    assert score == pytest.approx(oracles.exact_gain(labels, "1/2", "1/2", 1), rel=1e-9)
    assert dask_al.score(np.ones((1201, 1)), y[-1201:], strategy="cspal")[-1] == pytest.approx(
        0.00041563 / 2, rel=1e-4
    )
