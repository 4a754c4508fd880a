"""Strategies that make their own batches, and the switch for spreading."""

import dask.array as da
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression

import dask_al
from dask_al.strategies.badge import Badge
from tests.support.helpers import blobs, clusters

ROWS, TRUTH, _ = blobs(400)
LABELS = dict(enumerate(TRUTH[:16]))


class Leftmost(dask_al.Strategy):
    def __init__(self, answer=None):
        self.answer = answer

    def choose_batch(self, context, X, n):
        return np.argsort(X[:, 0])[:n] if self.answer is None else self.answer


def top(scores, count):
    scores[list(LABELS)] = -np.inf
    return np.argsort(-scores, kind="stable")[:count].tolist()


@pytest.mark.parametrize(
    ("settings", "is_plain"),
    [
        ({"strategy": "margin"}, True),
        ({"strategy": "bald"}, True),
        ({"strategy": "margin", "spread_batches": True}, False),
        ({}, False),
        ({"spread_batches": False}, True),
        ({"spread_batches": "False"}, True),
    ],
)
def test_without_spreading_a_batch_is_the_top_rows(settings, is_plain):
    best = top(dask_al.score(ROWS, LABELS, **settings), 25)
    assert (dask_al.select(ROWS, LABELS, n=25, **settings).tolist() == best) is is_plain


def test_without_spreading_two_sheets_are_one_longer_sheet(tmp_path):
    pool = dask_al.ingest(ROWS, tmp_path / "pool")
    pool.label(LABELS)
    whole = pool.ask(20, strategy="margin", dry_run=True).ids
    assert pool.ask(10, strategy="margin").ids + pool.ask(10, strategy="margin").ids == whole


def test_the_margin_is_that_of_scikit_learn():
    model = LogisticRegression()
    chances = np.sort(model.fit(ROWS[:16], TRUTH[:16]).predict_proba(ROWS))
    picks = dask_al.select(ROWS, LABELS, n=10, strategy="margin", model=model)
    assert picks.tolist() == top(chances[:, -2] - chances[:, -1], 10)


def test_a_users_rule_chooses_among_the_free_rows(tmp_path):
    pool = dask_al.ingest(ROWS, tmp_path / "pool", scale="none", chunk_rows=64)
    pool.label(LABELS)
    dask_al.testing.check_strategy(Leftmost())
    sheets = [pool.ask(5, strategy=Leftmost()).ids for _ in range(2)]
    assert np.concatenate(sheets).astype(int).tolist() == top(-ROWS[:, 0], 10)


@pytest.mark.parametrize("answer", [[0, 0], [0], [0, 400], [-1, 2], [0.0, 1.0], [[0, 1]], "ab"])
def test_a_wrong_batch_is_refused(answer):
    with pytest.raises(dask_al.InputError, match="must return 2 different positions"):
        dask_al.select(ROWS, LABELS, n=2, strategy=Leftmost(answer))


def test_a_rule_that_ignores_the_seed_fails_the_check():
    class Unseeded(dask_al.Strategy):
        def choose_batch(self, context, X, n):
            return np.random.default_rng().permutation(len(X))[:n]

    with pytest.raises(AssertionError, match="one seed gives different batches"):
        dask_al.testing.check_strategy(Unseeded())


@pytest.mark.parametrize("strategy", ["coreset", "badge", "typiclust", "probcover"])
def test_a_large_pool_is_sampled_alike_in_any_chunks(strategy, caplog):
    rows, _ = clusters(5000)
    one, other = (
        dask_al.select(da.from_array(rows, (size, 3)), LABELS, n=8, strategy=strategy, sample=300)
        for size in (5000, 333)
    )
    assert one.tolist() == other.tolist()
    assert "of the pool's 5,000 rows. Change that with --set sample=N" in caplog.text


@pytest.mark.parametrize("sample", [4096, 20])
def test_coreset_is_the_greedy_k_centre(sample):
    picks = dask_al.select(ROWS, LABELS, n=12, strategy="coreset", sample=sample)
    centres = list(LABELS)
    for pick in picks[: 12 if sample > len(ROWS) else 1]:  # the first is the whole pool's farthest
        assert pick == cdist(ROWS, ROWS[centres]).min(axis=1).argmax()
        centres.append(pick)


@pytest.mark.parametrize("strategy", ["coreset", "badge", "typiclust", "probcover"])
def test_wide_rows_may_be_copies_of_the_labelled_ones(strategy):
    rows = np.tile(clusters(30, width=384)[0], (2, 1))
    assert len(set(dask_al.select(rows, LABELS, n=44, strategy=strategy))) == 44


@pytest.mark.parametrize("settings", [{"strategy": "coreset"}, {"strategy": "probcover"}])
def test_pending_rows_count_as_covered(settings, tmp_path):
    generator = np.random.default_rng(0)
    rows = np.repeat(30 * np.eye(6), 20, axis=0) + 0.1 * generator.standard_normal((120, 6))
    pool = dask_al.ingest(rows, tmp_path / "pool", scale="none")
    asked = np.concatenate([pool.ask(2, **settings).ids for _ in range(3)]).astype(int)
    assert sorted(asked // 20) == list(range(6))


def test_typiclust_takes_the_middles_of_the_largest_clusters_without_a_label():
    sizes = [41, 11, 31, 21]
    lines = [100 * index + np.linspace(-1, 1, size) ** 3 for index, size in enumerate(sizes)]
    rows = np.concatenate(lines)[:, None]
    picks = dask_al.select(rows, {0: "a"}, n=3, strategy="typiclust", neighbours=6)
    assert rows[picks, 0] == pytest.approx([200, 300, 100], abs=0.02)


def test_probcover_is_the_greedy_cover():
    edges, chosen = cdist(ROWS, ROWS) <= 1.2, list(LABELS)
    for pick in dask_al.select(ROWS, LABELS, n=15, strategy="probcover", radius=1.2):
        gains = edges[:, ~edges[chosen].any(axis=0)].sum(axis=1)
        assert gains[pick] == gains.max()
        chosen.append(pick)


@pytest.mark.parametrize(("radius", "warns"), [(1.2, False), (50, True)])
def test_probcover_says_when_all_is_covered(radius, warns, caplog):
    dask_al.select(ROWS, LABELS, n=3, strategy="probcover", radius=radius)
    assert ("has covered every row" in caplog.text) is warns


def test_badge_draws_by_the_squared_distance_between_gradients():
    rows, labels, model = ROWS[:22], LABELS, LogisticRegression()
    chances = model.fit(ROWS[:16], TRUTH[:16]).predict_proba(rows[16:])
    residuals = chances - np.eye(4)[chances.argmax(axis=1)]
    gradients = (residuals[:, :, None] * rows[16:, None, :]).reshape(6, -1)
    first = (gradients**2).sum(axis=1).argmax()
    squares = ((gradients - gradients[first]) ** 2).sum(axis=1)

    class Repeated(Badge):
        def choose_batch(self, context, X, n):
            draws.extend(Badge.choose_batch(self, context, X, n) for _ in range(1000))
            return draws[0]

    draws = []
    dask_al.select(rows, labels, n=2, strategy=Repeated(), model=model)
    firsts, seconds = np.transpose(draws)
    assert (firsts == first).all()
    shares = np.bincount(seconds, minlength=6) / 1000
    assert shares == pytest.approx(squares / squares.sum(), abs=0.05)


def test_scores_say_so_where_they_mean_nothing(caplog):
    dask_al.score(ROWS, LABELS, strategy="typiclust")
    assert "chooses whole batches, and gives all rows the same score" in caplog.text
