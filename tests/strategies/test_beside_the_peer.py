"""The usual baselines beside scikit-activeml's: the same picks, or else the same curves."""

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import dask_al
from dask_al.query.label_state import LabelState
from dask_al.strategies.committee import Committee
from tests.support.helpers import blobs, query_context

pytestmark = [pytest.mark.peers, pytest.mark.filterwarnings("ignore:The maximum purity was -1")]

RUNS, BATCH, MEMBERS = 16, 10, 5


@pytest.fixture
def peer():
    from skactiveml import pool

    with threadpool_limits(1):
        yield pool


@pytest.fixture(params=range(3))
def problem(request):
    rows, truth, _ = blobs(500, seed=request.param)
    return rows, dict(enumerate(truth[:20])), np.where(np.arange(500) < 20, truth, np.nan)


def wrapped(model, classes=4):
    from skactiveml.classifier import SklearnClassifier

    return SklearnClassifier(model, classes=list(range(classes)), random_state=0)


def test_margin_picks_the_same_rows(peer, problem):
    rows, labels, y = problem
    sampler = peer.UncertaintySampling("margin_sampling")
    theirs = sampler.query(rows, y, wrapped(LogisticRegression()), batch_size=20)
    ours = dask_al.select(rows, labels, n=20, strategy="margin", model=LogisticRegression())
    assert ours.tolist() == theirs.tolist()


def test_coreset_picks_the_same_rows(peer, problem):
    rows, labels, y = problem
    theirs = peer.CoreSet().query(rows, y, batch_size=20)
    assert dask_al.select(rows, labels, n=20, strategy="coreset").tolist() == theirs.tolist()


def test_probcover_picks_one_of_the_peers_best_rows_in_each_step(peer, problem):
    rows, labels, y = problem
    for pick in dask_al.select(rows, labels, n=15, strategy="probcover", radius=1.0):
        _, (gains,) = peer.ProbCover(deltas=[1.0]).query(rows, y, return_utilities=True)
        assert gains[pick] == np.nanmax(gains) > 0
        y[pick] = 0


def test_typiclust_picks_the_same_rows_where_the_clusters_are_plain(peer):
    member = np.repeat(np.arange(8), 30 + 7 * np.arange(8))
    rows = 50 * np.eye(8)[member] + np.random.default_rng(0).standard_normal((len(member), 8))
    y = np.full(len(rows), np.nan)
    y[[0, -1]] = 0, 1
    theirs = peer.TypiClust(k=20, random_state=0).query(rows, y, batch_size=6)
    ours = dask_al.select(rows, {0: 0, len(rows) - 1: 1}, n=6, strategy="typiclust")
    assert ours.tolist() == theirs.tolist()


def test_badge_starts_with_the_same_row(peer, problem):
    rows, labels, y = problem
    (theirs,) = peer.Badge().query(rows, y, wrapped(LogisticRegression()))
    assert dask_al.select(rows, labels, strategy="badge", model=LogisticRegression()) == [theirs]


@pytest.mark.parametrize("strategy", ["committee", "bald"])
def test_one_committee_gives_the_same_utilities(peer, problem, strategy):
    rows, labels, _ = problem
    context = query_context(rows, LabelState.of({r: str(c) for r, c in labels.items()}, None))
    chances = np.array([model.predict_proba(rows) for model in Committee().committee(context)])
    if strategy == "bald":
        (theirs,) = peer.batch_bald(chances, 1, eps=1e-15)
    else:
        theirs = peer.vote_entropy(chances.argmax(axis=2).T, list(range(4)))
    assert theirs.max() > 0.05
    ours = dask_al.score(rows, labels, strategy=strategy)
    assert ours[20:] == pytest.approx(theirs[20:], abs=1e-6)


def peer_batch(peer, strategy, rows, y, seed):
    model, options = wrapped(LogisticRegression(), 10), {"batch_size": BATCH}
    if strategy == "badge":
        return peer.Badge(random_state=seed).query(rows, y, model, **options)
    if strategy == "typiclust":
        return peer.TypiClust(k=20, random_state=seed).query(rows, y, **options)
    if strategy == "probcover":
        sampler = peer.ProbCover(10, np.arange(0.8, 2, 0.05), random_state=seed)
        return sampler.query(rows, y, **options)
    generator, members = np.random.default_rng([seed, np.isnan(y).sum()]), []
    for _ in range(MEMBERS):
        by_class = [np.flatnonzero(y == own) for own in range(10)]
        drawn = np.concatenate([generator.choice(own, len(own)) for own in by_class])
        members.append(wrapped(LogisticRegression(), 10).fit(rows[drawn], y[drawn]))
    sampler = peer.GreedyBALD if strategy == "bald" else peer.QueryByCommittee
    method = {} if strategy == "bald" else {"method": "vote_entropy"}
    return sampler(random_state=seed, **method).query(rows, y, members, False, **options)


@pytest.mark.parametrize("strategy", ["committee", "bald", "badge", "typiclust", "probcover"])
def test_the_curves_agree(peer, strategy):
    """The mean gap in accuracy is within two points, and no gap is significant."""
    images, truth = load_digits(return_X_y=True)
    settings = {"members": MEMBERS} if strategy in ("committee", "bald") else {}

    def ours(rows, y, seed):
        options = {"strategy": strategy, "model": LogisticRegression(), "seed": seed, **settings}
        labels = {row: int(y[row]) for row in np.flatnonzero(~np.isnan(y))}
        return dask_al.select(rows, labels, n=BATCH, **options)

    def curve(query, seed):
        train, test = np.split(np.random.default_rng(seed).permutation(len(truth)), [600])
        rows, y = images[train] / 16, np.full(600, np.nan)
        picks = np.concatenate([np.flatnonzero(truth[train] == own)[:2] for own in range(10)])
        for _ in range(3):
            y[picks] = truth[train][picks]
            picks = np.append(picks, query(rows, y, seed))
            model = LogisticRegression().fit(rows[picks], truth[train][picks])
            yield model.score(images[test] / 16, truth[test])

    queries = (ours, lambda *arguments: peer_batch(peer, strategy, *arguments))
    own, theirs = (np.array([[*curve(query, seed)] for seed in range(RUNS)]) for query in queries)
    assert np.abs((own - theirs).mean(axis=0)).max() < 0.02
    assert stats.ttest_rel(own, theirs).pvalue.min() > 0.003
