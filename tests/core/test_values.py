from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import dask_al
from dask_al import InputError
from dask_al.core.costs import Costs, tau_of
from dask_al.core.hashing import digest, scrambled, uniform
from dask_al.core.moments import Moments
from dask_al.core.pool import default_chunk_rows
from dask_al.models.probabilities import cheapest


@pytest.mark.parametrize("names", [("fraud", "ok"), ("z-fraud", "ok")])
def test_costs_follow_the_class_names_in_any_order(names):
    fraud, ok = names
    pairs = {(fraud, ok): 9, (ok, fraud): 1}
    for costs in (Costs.from_pairs(pairs), Costs.from_pairs(dict(reversed(pairs.items())))):
        chances = np.array([[0.2 if name == fraud else 0.8 for name in costs.classes]])
        assert costs.classes[cheapest(chances, costs.matrix)[0]] == fraud
        assert (chances @ costs.matrix).min() == pytest.approx(0.8)
        assert tau_of(costs.matrix) == pytest.approx(0.1 if costs.classes[1] == fraud else 0.9)


def test_tau_counts_only_what_an_error_adds():
    costs = Costs.from_pairs({("a", "b"): 3, ("b", "a"): 11, ("a", "a"): 2, ("b", "b"): 2})
    assert tau_of(costs.matrix) == 0.1


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ({("a", "b"): 1}, "predicting 'a' when the truth is 'b' is missing"),
        ({("a", "b"): -1, ("b", "a"): 1}, "not -1"),
        ({("a", "b"): np.inf, ("b", "a"): 1}, "finite"),
        ({("a", "b"): 0, ("b", "a"): 0}, "No error costs"),
        ({("a", "b"): 0, ("b", "a"): 1, ("a", "a"): 5}, "not benefits"),
        ({("a", "a"): 0}, "two classes"),
    ],
)
def test_bad_costs(pairs, message):
    with pytest.raises(InputError, match=message):
        Costs.from_pairs(pairs)


@pytest.mark.parametrize(
    "bad",
    [
        {"lookahead": 0},
        {"lookahead": 2.5},
        {"seed": -1},
        {"density": "fast"},
        {"tolerance": "1%"},
        {"confidence": 1},
        {"lookahed": 4},
    ],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        dask_al.select(np.eye(2), **bad)


@given(st.lists(st.integers(1, 199), unique=True, max_size=8))
def test_moments_merge_to_numpys_for_any_split(cuts):
    values = np.random.default_rng(0).standard_normal((200, 3)) * [1, 0.01, 0] + [0, 5e6, 0.1]
    merged = reduce(Moments.merged, map(Moments.of, np.split(values, sorted(cuts))))
    np.testing.assert_allclose(merged.mean, values.mean(axis=0), rtol=1e-13)
    np.testing.assert_allclose(merged.variance[:2], values.var(axis=0)[:2], rtol=1e-6)
    assert merged.variance[2] == 0
    assert (merged.low == values.min(axis=0)).all()
    assert (merged.high == values.max(axis=0)).all()


def test_the_scrambler_is_splitmix64():
    # The generator's first output from the seed 0.
    assert scrambled(np.array([0x9E3779B97F4A7C15], np.uint64))[0] == 0xE220A8397B1DCDAF


def test_draws_are_uniform_and_unrelated_between_salts():
    first, second = (uniform(digest(salt), np.arange(50_000)) for salt in (1, 2))
    assert stats.kstest(first, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.02
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.02


@pytest.mark.parametrize("width", [1, 16, 384, 16_384])
def test_default_chunks_follow_the_row_width(width):
    assert 2**19 <= 4 * width * default_chunk_rows(10**9, width) <= 2**23
