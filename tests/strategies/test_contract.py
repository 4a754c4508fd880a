"""What every strategy owes, on the pool in memory and on the stored pool, on every scheduler."""

import pickle
from dataclasses import replace

import cloudpickle
import numpy as np
import pytest

import dask_al
from dask_al.core.costs import Costs
from dask_al.core.pool import Block, MemoryPool
from dask_al.core.settings import Settings
from dask_al.engine.stored_pool import StoredPool
from dask_al.query.label_state import LabelState
from dask_al.query.pick import pick
from dask_al.query.plan import QueryPlan
from dask_al.storage import open_folder
from dask_al.store.state import State
from dask_al.strategies import STRATEGIES
from tests.support.helpers import clusters, label_state

ROWS, POSITIVE = clusters(103)
ROWS = ROWS.round()[np.arange(103) % 40]  # copies on a grid, so that scores tie
POSITIVE = POSITIVE[np.arange(103) % 40]
KNOWN = replace(
    label_state(POSITIVE, range(0, 24, 3)), pending=np.array([1]), skipped=np.array([50])
)
NEIGHBOURS = [{}, {"model": "naive-bayes"}, {"neighbourhood": "counts"}]


@pytest.fixture(params=[name for name in STRATEGIES if name != "auto"])
def settings(request):
    return Settings(strategy=request.param)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pools")
    for rows in (7, 10, 103):
        dask_al.ingest(ROWS, folder / str(rows), scale="none", chunk_rows=rows)
    return lambda rows: StoredPool(State(open_folder(folder / str(rows))))


@pytest.fixture(params=["memory", "stored"])
def pool(request, stored):
    return MemoryPool(ROWS) if request.param == "memory" else stored(10)


@pytest.mark.parametrize("neighbours", NEIGHBOURS)
def test_picks_are_the_same_everywhere(settings, neighbours, stored, scheduler):
    settings = replace(settings, **neighbours)
    expected = pick(MemoryPool(ROWS), KNOWN, settings, 12)
    for rows in (7, 10, 103):
        picks = pick(stored(rows), KNOWN, settings, 12)
        assert picks.rows.tolist() == expected.rows.tolist()
        assert picks.scores.tolist() == expected.scores.tolist()


def test_a_batch_is_distinct_free_rows_led_by_the_best(settings, pool):
    scores = (
        QueryPlan.of(KNOWN, settings, pool)
        .chunk_scorer_for(pool)
        .scores(Block.starting_at(0, ROWS))
    )
    batch = pick(pool, KNOWN, settings, 20)
    assert len(set(batch.rows) - set(KNOWN.taken)) == 20
    if settings.strategy in ("badge", "typiclust", "probcover"):  # their rules go by no score
        return
    assert batch.rows[0] == pick(pool, KNOWN, settings, 1).rows[0]
    assert batch.scores[0] == scores[batch.rows[0]] == np.nanmax(scores)
    assert (np.diff(batch.scores) <= 0).all() or settings.strategy == "coreset"


def test_a_rater_pickles_and_scores_a_row_alike_alone(settings, pool):
    chunk_scorer = QueryPlan.of(KNOWN, settings, pool).chunk_scorer_for(pool)
    copy = pickle.loads(cloudpickle.dumps(chunk_scorer))
    alone = [copy.scores(Block.starting_at(row, ROWS[row : row + 1]))[0] for row in range(103)]
    np.testing.assert_array_equal(alone, chunk_scorer.scores(Block.starting_at(0, ROWS)))


def test_the_public_contract_holds(settings):
    dask_al.testing.check_strategy(settings.strategy)


def test_the_seed_breaks_ties_and_not_the_row_order(settings):
    pool, nothing = MemoryPool(np.zeros((50, 2))), LabelState.of({}, None)
    firsts = {pick(pool, nothing, replace(settings, seed=seed), 1).rows[0] for seed in range(12)}
    assert len(firsts) > 6


@pytest.mark.parametrize("neighbours", NEIGHBOURS)
@pytest.mark.parametrize("labels", [{}, dict.fromkeys(range(5), "no")])
@pytest.mark.parametrize("tau", [None, 0, 0.1, 1])
def test_no_labels_or_one_class_is_enough(settings, neighbours, labels, tau):
    known = LabelState.of(labels, None if tau is None else Costs.from_tau("yes", "no", tau))
    picks = pick(MemoryPool(ROWS), known, replace(settings, **neighbours), 3)
    assert len(set(picks.rows) - set(labels)) == 3
    assert np.isfinite(picks.scores).all()


def test_identical_rows_need_no_bandwidth(settings):
    picks = pick(MemoryPool(np.full((9, 2), 0.1)), label_state([1, 0], [0, 1]), settings, 4)
    assert len(set(picks.rows)) == 4
    assert np.isfinite(picks.scores).all()


def test_the_pool_can_be_emptied(settings, pool):
    assert sorted([*pick(pool, KNOWN, settings, 500).rows, *KNOWN.taken]) == list(range(103))
    assert len(pick(pool, label_state(POSITIVE, range(103)), settings, 1).rows) == 0


def test_renaming_the_classes_changes_nothing(settings):
    labels = {row: "a" if POSITIVE[row] else "no" for row in KNOWN.labelled}
    renamed = LabelState.of(labels, Costs.from_tau("a", "no", 0.25))
    block, pool = Block.starting_at(0, ROWS), MemoryPool(ROWS)
    one, other = (
        QueryPlan.of(known, settings, pool).chunk_scorer_for(pool).scores(block)
        for known in (label_state(POSITIVE, KNOWN.labelled), renamed)
    )
    solved_to = 1e-4 if STRATEGIES[settings.strategy].default_model == "svm" else 1e-12
    np.testing.assert_allclose(one, other, atol=solved_to)


def test_three_classes_work_or_are_refused_with_a_remedy(settings, pool):
    known = LabelState.of({0: "a", 1: "b", 2: "c"}, None)
    if STRATEGIES[settings.strategy].two_classes:
        with pytest.raises(dask_al.InputError, match=r"needs two classes.*'a', 'b', 'c'.*'random'"):
            pick(pool, known, settings, 1)
    else:
        assert len(pick(pool, known, settings, 2).rows) == 2
