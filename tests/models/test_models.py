from collections import Counter

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from dask_al import InputError
from dask_al.core.moments import Moments
from dask_al.kernels.neighbourhoods import default_bandwidth
from tests.support import oracles
from tests.support.helpers import clusters, label_state, query_context

ROWS, POSITIVE = clusters(300)
MATRIX = [[1.0, 0.6, 0.0], [0.6, 2.0, -0.3], [0.0, -0.3, 0.5]]


def frequencies(rows, labelled, positive=POSITIVE, **settings):
    known = label_state(positive, labelled)
    return query_context(rows, known, **{"model": "parzen"} | settings).frequencies(rows)


@pytest.mark.parametrize("bandwidth", [0.8, [0.5, 1, 3], MATRIX])
def test_parzen_is_eq_1(bandwidth):
    total, shares = frequencies(ROWS, range(30), bandwidth=bandwidth)
    n, p = oracles.label_statistics(ROWS, ROWS[:30], POSITIVE[:30], bandwidth)
    np.testing.assert_allclose(total, n, rtol=1e-4)
    np.testing.assert_allclose(shares[:, 1], p, atol=1e-5)


def test_counts_are_the_labels_on_equal_rows():
    rows = np.random.default_rng(0).integers(-2, 3, (300, 2)) * np.float32(-1)
    rows[::2] += 0.0  # both 0 and -0
    total, shares = frequencies(rows, range(40), neighbourhood="counts")
    every, positives = (Counter(map(tuple, some)) for some in (rows[:40], rows[:40][POSITIVE[:40]]))
    assert 0 in total
    assert total.tolist() == [every[tuple(row)] for row in rows]
    assert shares[:, 1].tolist() == [
        positives[tuple(row)] / every[tuple(row)] if every[tuple(row)] else 0.5 for row in rows
    ]


def test_naive_bayes_is_scikit_learns_with_the_bandwidth_added():
    peer = GaussianNB(var_smoothing=0).fit(ROWS[:40].astype(float), POSITIVE[:40])
    peer.var_ += 0.7**2
    total, shares = frequencies(ROWS, range(40), model="naive-bayes", bandwidth=0.7)
    np.testing.assert_allclose(shares, peer.predict_proba(ROWS), atol=1e-5)
    volume = (2 * np.pi * 0.7**2) ** 1.5
    expected = 40 * volume * np.exp(peer.predict_joint_log_proba(ROWS)).sum(axis=1)
    np.testing.assert_allclose(total, expected, rtol=1e-4)


def test_naive_bayes_equals_parzen_with_one_label_a_class():
    labelled = [POSITIVE.argmin(), POSITIVE.argmax()]
    bayes, parzen = (frequencies(ROWS, labelled, model=name) for name in ("naive-bayes", "parzen"))
    np.testing.assert_allclose(bayes.total, parzen.total, rtol=1e-4, atol=1e-30)
    np.testing.assert_allclose(bayes.probabilities, parzen.probabilities, atol=1e-5)


def test_the_default_bandwidth_is_the_mean_criterion():
    expected = np.sqrt(2 * 200 * ROWS.var(axis=0).sum() / (199 * np.log(199 / 2e-12)))
    assert default_bandwidth(Moments.of(ROWS)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("bandwidth", "message"),
    [
        (0, "positive"),
        (-1, "positive"),
        (np.nan, "positive"),
        (np.inf, "finite"),
        ([1, 0, 1], "positive"),
        ([1, 1], "each of the 3 features"),
        ("wide", "one number"),
        (1e-60, "too small"),
        (np.ones((3, 3)), "positive definite"),
        (np.triu(MATRIX), "symmetric"),
    ],
)
def test_bad_bandwidths(bandwidth, message):
    with pytest.raises(InputError, match=message):
        frequencies(ROWS, range(3), bandwidth=bandwidth)
