"""Time, memory and messages with hundreds of classes."""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import dask_al
from dask_al import models
from dask_al.core.costs import Costs
from dask_al.core.pool import MemoryPool
from dask_al.core.settings import Settings
from dask_al.labelling.wording import status_in_words
from dask_al.models import newton
from dask_al.query.label_state import LabelState
from dask_al.query.plan import QueryPlan
from dask_al.query.predict import Predictor
from tests.support.helpers import blobs, by_name, query_context


def posed(rows, truth, costs=None, **settings):
    return query_context(rows, LabelState.of(dict(enumerate(map(str, truth))), costs), **settings)


def peak_mib(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("regularisation", [1, 1e-3])
@pytest.mark.parametrize(("model", "rtol"), [("kernel-logistic", 0), ("gaussian-process", 1e-3)])
@pytest.mark.slow
def test_conjugate_gradients_find_the_same_mode(model, rtol, regularisation, monkeypatch):
    generator, truth = np.random.default_rng(0), np.arange(4096) % 14
    rows = 1.5 * generator.normal(size=(14, 2))[truth] + generator.normal(size=(4096, 2))
    rows, truth = rows.astype(np.float32), truth[:600]
    # With many classes, the default fits only the first prior, so the exact fit must too.
    monkeypatch.setattr("dask_al.models.priors.SHRINKAGES", np.ones(1))
    with monkeypatch.context() as patch:
        patch.delattr(newton, "_exact_step")
        found = posed(rows, truth, model=model, regularisation=regularisation).model
    monkeypatch.setattr(newton, "is_exact", lambda *shape: True)
    exact = posed(rows, truth, model=model, regularisation=regularisation).model
    np.testing.assert_allclose(
        found.decision_function(rows), exact.decision_function(rows), rtol=rtol, atol=0.01
    )


@pytest.mark.parametrize("settings", [{"bandwidth": 0.7}, {"neighbourhood": "counts"}])
def test_parzen_class_by_class_is_eq_1(settings):
    rows, truth, _ = blobs(200, 40)
    costs = Costs.equal(map(str, range(41)))  # one class has no label
    context = posed(rows, truth, costs, model="parzen", **settings)
    squares = cdist(rows, rows, "sqeuclidean")
    near = np.exp(-squares / (2 * 0.7**2)) if "bandwidth" in settings else 1.0 * (squares == 0)
    total, shares = context.frequencies(rows)
    expected = near @ np.eye(41)[context.y]
    np.testing.assert_allclose(total[:, None] * shares, expected, atol=1e-4)


def test_memory_grows_with_neither_labels_nor_rows_times_classes():
    rows, truth, _ = blobs(50_000, 1000, 2)
    context = posed(rows, truth, model="parzen")
    assert peak_mib(lambda: context.model) < 20  # a column for each class takes 380
    pool, known = MemoryPool(rows[:16_384]), LabelState.of({n: str(n) for n in range(1000)}, None)
    plan = QueryPlan.of(known, Settings(strategy="entropy", model="naive-bayes"), pool)
    chunk_scorer = plan.chunk_scorer_for(pool)
    assert (
        peak_mib(lambda: chunk_scorer(pool.whole)) < 125
    )  # the size of one array for all the rows


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    rows, truth, _ = blobs(4000, 300)
    project = dask_al.ingest(rows, tmp_path_factory.mktemp("crowded") / "pool")
    project.label(dict(enumerate(truth[:600])))
    project.set_settings(max_hours=2e-5)
    return project


@pytest.mark.parametrize("model", list(models.MODELS))
def test_forecasts_count_the_classes(crowded, model):
    for call in (crowded.ask, crowded.score):
        with pytest.raises(dask_al.InputError, match=r"300 classes.*max_hours"):
            call(model=model, density="none")


def test_forecasts_count_the_fit(crowded, notes):
    with pytest.raises(dask_al.InputError, match=r"Fitting.*300 classes.*max_hours"):
        crowded.predict()
    assert crowded.status()["stop"]["trend"] == []
    assert "no trend. Fitting" in notes.text
    assert len(crowded.ask(strategy="random", dry_run=True)) == 1
    assert "The sheet has no predictions. Fitting" in notes.text


def test_many_costs_and_classes_are_summed_up(tmp_path):
    rows, truth, matrix = blobs(80, 40)
    project = dask_al.ingest(rows, tmp_path / "pool")
    project.set_costs(by_name(matrix))
    project.label(dict(enumerate(truth[:50])))
    status = project.status(advice=False)
    words = status_in_words(status, [])
    assert len(status["costs"]) == 40 * 39
    assert len(words) < 1000
    assert f"from {matrix[matrix > 0].min():.10g} to {matrix.max():.10g}" in words
    assert "40 classes with 1 to 2 labels each" in words


def test_predictions_come_in_pieces_that_shrink_with_the_classes(tmp_path, monkeypatch):
    rows, truth, _ = blobs(300, classes=10)
    pool = dask_al.ingest(rows, tmp_path / "p", chunk_rows=128)
    pool.label(dict(enumerate(truth[:40])))
    expected, lengths = pool.predict(), []

    def counting(self, block, real=Predictor.__call__):
        lengths.append(len(block.rows))
        return real(self, block)

    monkeypatch.setattr("dask_al.inference.columns._MOST_PROBABILITIES", 500)
    monkeypatch.setattr(Predictor, "__call__", counting)
    assert pool.predict().equals(expected)
    assert pool.predict(rows)[40:].equals(expected[40:])
    assert (max(lengths), sum(lengths)) == (50, 600)
