"""The ALCE paper's strategies, against their definitions."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import chisquare, entropy, spearmanr
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import dask_al
from dask_al.core.costs import Costs
from dask_al.core.dataset import Dataset
from dask_al.core.pool import MemoryPool
from dask_al.core.settings import Settings
from dask_al.experiments.protocol import Protocol
from dask_al.experiments.simulation import Run
from dask_al.models.embedding import embed
from dask_al.query.label_state import LabelState
from dask_al.query.learner import Learner
from dask_al.query.pick import pick
from dask_al.strategies import STRATEGIES, hierarchical
from tests.support import oracles
from tests.support.helpers import blobs, by_name, python

ROWS, TRUTH, MATRIX = blobs(300)
LABELS, COSTS = dict(enumerate(TRUTH[:30])), Costs.from_pairs(by_name(MATRIX))
KNOWN, FREE = (ROWS[:30].astype(float), TRUTH[:30]), ROWS[30:].astype(float)
CHANCES = LogisticRegression().fit(*KNOWN).predict_proba(FREE)
RISKS = CHANCES @ MATRIX
MANY = [
    name
    for name, strategy in STRATEGIES.classes().items()
    if name != "auto" and not strategy.two_classes
]


def scores(strategy, **settings):
    settings = {"model": LogisticRegression(), "bandwidth": 1.0} | settings
    return dask_al.score(ROWS, LABELS, costs=by_name(MATRIX), strategy=strategy, **settings)[30:]


@pytest.mark.parametrize("model", ["cost-embedding", "svm"])
@pytest.mark.parametrize("settings", [{}, {"embedding": "non-metric", "dimension": 2}])
def test_alce_regresses_on_truth_points_and_searches_prediction_points(model, settings):
    truths, predictions = embed(MATRIX, *settings.values())
    hidden = KernelRidge(kernel="rbf", gamma=0.5).fit(KNOWN[0], truths[KNOWN[1]]).predict(FREE)
    expected = cdist(hidden, predictions).min(axis=1)
    np.testing.assert_allclose(scores("alce", model=model, **settings), expected, atol=1e-5)


def test_distance_takes_the_smallest_top_decision_value():
    values = OneVsRestClassifier(SVC(gamma=0.5, tol=1e-6)).fit(*KNOWN).decision_function(FREE)
    assert spearmanr(scores("distance", model="auto"), -values.max(axis=1))[0] > 0.9999


def test_entropy_and_information_density():
    expected = entropy(CHANCES, axis=1)
    np.testing.assert_allclose(scores("entropy"), expected)
    weighted = expected * oracles.density(ROWS, 1.0)[30:]
    np.testing.assert_allclose(scores("information-density"), weighted, rtol=1e-5)


@pytest.mark.parametrize(("reading", "ranks"), [("bayes", RISKS), ("most-probable", -CHANCES)])
def test_both_readings_of_mec_and_cwmm(reading, ranks):
    first, second = np.take_along_axis(RISKS, ranks.argsort(axis=1), axis=1).T[:2]
    assert (second < first).any() == (reading == "most-probable")
    np.testing.assert_allclose(scores("max-expected-cost", reading=reading), first)
    margins = scores("cost-margin", reading=reading)
    assert margins.argsort().tolist() == (first - second).argsort().tolist()


@pytest.mark.parametrize("eta", [1e-7, 0.05])
def test_dgs_draws_among_the_accepted_rows(eta):
    process = GaussianProcessRegressor(kernels.RBF(1), alpha=1, optimizer=None).fit(*KNOWN)
    gaps = np.diff(np.sort(RISKS)[:, :2])[:, 0] / MATRIX.max()
    ratios = gaps / process.predict(FREE, return_std=True)[1]
    assert ((scores("dgs", eta=eta) >= 1) == (ratios <= 2 * eta)).all()
    picks = {scores("dgs", eta=eta, seed=seed).argmax() for seed in range(8)}
    assert picks == {ratios.argmin()} if eta < 1e-6 else len(picks) > 4


def literal_pruning(tree, node, labels):
    """Dasgupta and Hsu's bounds, node by node. Returns the least bound and its nodes' leaves."""
    leaves = {node} if not tree.children[node] else None
    parts = [literal_pruning(tree, child, labels) for child in tree.children[node]]
    leaves = leaves or set().union(*(group for _, groups in parts for group, _ in groups))
    counts = np.bincount([labels[leaf] for leaf in leaves if leaf in labels], minlength=4)
    size, n = len(leaves), counts.sum()
    if n == 0:
        return size, [(leaves, size)]
    p, f = counts / n, 1 - n / size
    slack = f / n + np.sqrt(f * p * (1 - p) / n)
    low, high = (
        np.maximum(counts, size * (p - slack)),
        np.minimum(size - n + counts, size * (p + slack)),
    )
    fit = [
        c for c in range(4) if all(size - low[c] < 2 * (size - high[m]) for m in {*range(4)} - {c})
    ]
    if not fit:
        return size, [(leaves, size)]
    error = size - low[max(fit, key=counts.__getitem__)]
    if parts and parts[0][0] + parts[1][0] < error - 1e-9:
        return parts[0][0] + parts[1][0], parts[0][1] + parts[1][1]
    return error, [(leaves, error)]


@pytest.mark.parametrize("count", [0, 3, 30, 120, 299])
def test_the_pruning_follows_the_bounds(count):
    tree, free = hierarchical.Tree.over(ROWS), np.arange(300) >= count
    _, expected = literal_pruning(tree, 598, dict(enumerate(TRUTH[:count])))
    found = hierarchical.pruning(tree, np.eye(4)[TRUTH] * ~free[:, None], free)
    errors = {frozenset(tree.leaves[tree.start[v] : tree.stop[v]]): error for v, error in found}
    assert errors == pytest.approx({frozenset(leaves): error for leaves, error in expected})
    assert len(found) > 1 or count < 30


def test_hierarchical_draws_a_node_in_proportion_to_its_bound():
    pool, known = MemoryPool(ROWS[:100]), LabelState(np.arange(50), TRUTH[:50], COSTS)
    _, nodes = literal_pruning(hierarchical.Tree.over(ROWS[:100]), 198, dict(enumerate(TRUTH[:50])))
    nodes = [(leaves, error) for leaves, error in nodes if max(leaves) >= 50]
    picks = [pick(pool, known, Settings("hierarchical", seed=s), 1).rows[0] for s in range(600)]
    counts = [sum(row in leaves for row in picks) for leaves, _ in nodes]
    errors = np.array([error for _, error in nodes])
    assert len(nodes) > 2
    assert chisquare(counts, 600 * errors / errors.sum()).pvalue > 0.001


@pytest.mark.parametrize("strategy", ["auto", *MANY])
@pytest.mark.parametrize("labelled", [[], [0, 4], [0, 1, 4, 5], range(30)], ids=len)
@pytest.mark.slow
def test_batches_from_a_large_pool_whatever_classes_have_labels(strategy, labelled, monkeypatch):
    monkeypatch.setattr("dask_al.density.estimate.QUICK_WORK", 0)
    labels, options = {row: TRUTH[row] for row in labelled}, {"strategy": strategy, "sample": 40}
    rows = dask_al.select(ROWS, labels, n=50, costs=by_name(MATRIX), **options)
    assert len(set(rows) - set(labels)) == 50


@pytest.mark.parametrize("strategy", ["alce", "cost-margin", "dgs", "hierarchical", "entropy"])
def test_a_simulation_picks_what_asks_would(strategy):
    run = Run(Dataset.of(ROWS, TRUTH.astype(str).tolist()), Protocol(0, 200, 1, (24,)), 0)
    settings = Settings(strategy, model="kernel-ridge", seed=run.seed)
    picks = run.picks(Learner.of(settings), COSTS, 1)
    for count in range(4, 24):
        rows = np.sort(picks[:count])
        assert (
            pick(run.pool, LabelState(rows, run.truth[rows], COSTS), settings, 1).rows
            == picks[count]
        )


PICKS = f"""
import dask_al
from tests.support.helpers import blobs, by_name
rows, truth, matrix = blobs(300)
picks = [
    dask_al.select(rows, dict(enumerate(truth[:30])), 5, costs=by_name(matrix), strategy=name,
                   embedding=kind, seed=7).tolist()
    for name in {MANY} for kind in ("metric", "non-metric")
]
print(picks)
"""


@pytest.mark.slow
def test_the_same_seed_gives_the_same_picks_in_a_new_process(capsys, request):
    exec(PICKS, {"MANY": MANY})
    assert python("-c", PICKS, cwd=request.config.rootpath).stdout == capsys.readouterr().out != ""
