"""The audit's design and intervals, against exact intervals and repeated draws."""

import numpy as np
import pytest
from scipy.stats import binomtest

from dask_al.auditing import design
from dask_al.auditing.estimates import evaluation
from dask_al.auditing.totals import UNKNOWN
from dask_al.core.arrays import NO_ROWS
from dask_al.core.costs import Costs
from dask_al.core.pool import MemoryPool

COSTS = Costs.from_misses({"a": 1, "b": 20, "c": 3})


@pytest.mark.parametrize("errors", [0, 1, 3, 40, 199, 200])
def test_a_plain_sample_of_a_huge_pool_gets_clopper_and_pearsons_interval(errors):
    truth = (np.arange(200) < errors).astype(int)
    sample = np.zeros(200, int), truth, np.full(200, 2e-7), np.array([10**9, 0])
    found, exact = evaluation(*sample, Costs.equal("ab")), binomtest(errors, 200).proportion_ci()
    assert found["cost"]["estimate"] == pytest.approx(errors / 200)
    assert (found["cost"]["low"], found["cost"]["high"]) == pytest.approx((*exact,), abs=1e-3)
    assert found["classes"]["b"]["share"] == pytest.approx(found["cost"])
    assert found["classes"]["b"]["precision"]["estimate"] is None
    assert found["classes"]["b"]["recall"]["high"] == 0


@pytest.fixture(scope="module")
def world():
    """True classes, and two models that each get a different fifth of the rare ones wrong."""
    generator = np.random.default_rng(0)
    truth = generator.choice(3, 5000, p=[0.88, 0.04, 0.08])
    noisy = [
        np.where(generator.random(5000) < 0.2, generator.choice(3, 5000, p=[0.8, 0.1, 0.1]), truth)
        for _ in range(2)
    ]
    return truth, *noisy


def drawn(predicted, count, salt, earlier=None):
    """Inclusion probabilities by row, under a design that strongly prefers the rare predictions."""
    sizes, earlier = np.array([1.0, 8, 4])[predicted], earlier or {}
    taken = np.array(sorted(earlier)) if earlier else NO_ROWS
    pool = MemoryPool(np.zeros((len(sizes), 1)))
    rows, priorities = design.highest_priorities(pool, lambda _: sizes, taken, count + 1, salt)
    rows = [*earlier, *rows[:count]]
    chances = design.inclusion_probabilities(sizes[rows], priorities[count])
    return {row: max(p, earlier.get(row, 0)) for row, p in zip(rows, chances, strict=True)}


def evaluated(inclusion, predicted, truth):
    rows, chances = list(inclusion), np.array(list(inclusion.values()))
    return evaluation(predicted[rows], truth[rows], chances, np.bincount(predicted), COSTS)


def test_weights_are_unbiased_after_a_top_up_under_another_model(world):
    _, first, second = world
    groups, weights = 3 * first + second, []
    for salt in range(400):
        inclusion = drawn(second, 100, salt, drawn(first, 100, salt))
        weights.append(np.bincount(groups[list(inclusion)], 1 / np.array([*inclusion.values()]), 9))
    errors = (np.mean(weights, axis=0) - np.bincount(groups)) / (np.std(weights, axis=0) / 20)
    assert np.abs(errors).max() < 3


@pytest.mark.slow
@pytest.mark.parametrize("case", ["same model", "new model", "topped up"])
def test_every_interval_covers_the_truth(world, case):
    truth, first, second = world
    predicted = first if case == "same model" else second
    cost, right = COSTS.matrix[truth, predicted].mean(), np.sum((truth == 1) & (predicted == 1))
    wanted = [cost, COSTS.matrix[truth, 0].mean(), np.mean(truth == 1)]
    wanted += [right / np.sum(predicted == 1), right / np.sum(truth == 1)]
    estimates, covered = [], []
    for salt in range(300):
        inclusion = drawn(first, 200, salt)
        if case == "topped up":
            inclusion = drawn(second, 200, salt, inclusion)
        found = evaluated(inclusion, predicted, truth)
        rare, constant = found["classes"]["b"], found["constant"]
        wanted[1] = COSTS.matrix[truth, COSTS.classes.index(constant["class"])].mean()
        figures = [
            found["cost"],
            constant["cost"],
            *map(rare.get, ("share", "precision", "recall")),
        ]
        covered.append([f["low"] <= w <= f["high"] for f, w in zip(figures, wanted, strict=True)])
        estimates.append(found["cost"]["estimate"])
    assert np.mean(covered, axis=0).min() >= 0.93
    assert np.mean(estimates) == pytest.approx(cost, rel=0.06)


def test_the_advised_top_up_about_halves_the_interval(world):
    truth, predicted, _ = world
    widths = []
    for salt in range(20):
        inclusion = drawn(predicted, 200, salt)
        before = evaluated(inclusion, predicted, truth)
        more = drawn(predicted, before["labels_to_halve"], salt, inclusion)
        after = evaluated(more, predicted, truth)
        widths.append([found["cost"]["high"] - found["cost"]["low"] for found in (before, after)])
    assert np.divide(*np.mean(widths, axis=0)) == pytest.approx(2, rel=0.15)


def test_the_interval_survives_when_just_the_errors_go_unanswered(world):
    truth, predicted, _ = world
    answers = np.where(truth == predicted, truth, UNKNOWN)
    found = evaluated(drawn(predicted, 1500, 0), predicted, answers)
    assert found["cost"]["estimate"] == 0
    true_cost = COSTS.matrix[truth, predicted].mean()
    assert found["cost_if_missing_at_random"]["high"] < true_cost < found["cost"]["high"]


def test_a_prediction_that_no_audit_row_has_may_be_all_wrong():
    nothing = np.zeros(100, int)
    found = evaluation(nothing, nothing, np.full(100, 0.9), np.array([110, 0, 110]), COSTS)
    assert found["cost"]["high"] >= 10
    assert (
        found["classes"]["c"]["precision"]["low"],
        found["classes"]["c"]["precision"]["high"],
    ) == (0, 1)
    assert found["classes"]["c"]["precision"]["estimate"] is None
