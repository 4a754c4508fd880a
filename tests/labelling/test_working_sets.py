"""On a large pool, most asks choose from the shortlist of an earlier full pass."""

import shutil

import numpy as np
import pandas as pd
import pytest

import dask_al
from dask_al.engine.stored_pool import StoredPool
from dask_al.storage.checksums import with_checksum, without_checksum

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(6000, 3)), columns=[*"xyz"])
TRUTH = pd.Series(np.where(TABLE.x + TABLE.y > 2.5, "rare", "ok"), TABLE.index.astype(str))


@pytest.fixture(autouse=True)
def passes(monkeypatch):
    """Makes this pool a large one. The list grows with each pass over all its rows."""
    monkeypatch.setattr("dask_al.labelling.working_sets.FEWEST_ROWS", 1000)
    monkeypatch.setattr("dask_al.query.pick.HALF", 150)
    monkeypatch.setattr("dask_al.selection.batch._FEWEST_CANDIDATES", 100)
    monkeypatch.setattr("dask_al.density.estimate.QUICK_WORK", 0)
    titles, fold = [], StoredPool.fold
    monkeypatch.setattr(StoredPool, "fold", lambda *a: (titles.append(a[-1]), fold(*a))[1])
    return titles


def started(path, chunk_rows=2000):
    pool = dask_al.ingest(TABLE, path, chunk_rows=chunk_rows)
    pool.set_costs({"rare": 10, "ok": 1})
    pool.label(TRUTH[:100])
    return pool


def one_round(pool, count=10, **options):
    ids = pool.ask(count, **options).ids
    pool.label(TRUTH[ids])
    return ids


@pytest.mark.parametrize("options", [{}, {"find": "rare", "where": "z > 0"}])
def test_the_picks_follow_from_the_log_alone(tmp_path, monkeypatch, options):
    pool = started(tmp_path / "a")
    expected = [one_round(pool, **options) for _ in range(7)]
    monkeypatch.setattr("dask_al.store.state._SNAPSHOT_EVERY", 1)
    started(other := tmp_path / "b", chunk_rows=700)
    for number, ids in enumerate(expected):
        if number % 2:
            shutil.rmtree(other / "derived")
        assert dask_al.open_pool(other).ask(10, dry_run=True, **options).ids == ids
        assert one_round(dask_al.open_pool(other), **options) == ids
        assert not options or (TABLE.z[list(map(int, ids))] > 0).all()


def test_rows_get_the_scores_of_a_full_pass_until_the_labels_grow_by_half(tmp_path, passes):
    pool, counts = started(tmp_path / "p"), []
    assert pool.ask(10, dry_run=True).ids == pool.ask(10, dry_run=True, full_pass=True).ids
    for _ in range(7):
        scores = pool.score().set_index("id").score
        passes.clear()
        sheet = pool.ask(10)
        counts.append(len(passes))
        assert (sheet.scores[0], sheet.tolerance) == (scores[sheet.ids[0]], 1)
        pool.label(TRUTH[sheet.ids])
    assert counts == [1, 0, 0, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda pool, path: dask_al.ingest(TABLE[:5] + 1, path, append=True), {}),
        (lambda pool, path: pool.set_costs({"rare": 11, "ok": 1}), {}),
        (lambda pool, path: pool.label({0: "rare"}, correct=True), {}),
        (lambda pool, path: pool.hint("rare", rows=TABLE[:1]), {}),
        (None, {"where": "z > 0"}),
        (None, {"full_pass": True}),
        (None, {"strategy": "weighted-risk"}),
        (None, {"strategy": "opal"}),
        (None, {"n": 400}),
    ],
)
@pytest.mark.slow
def test_what_takes_a_full_pass(tmp_path, passes, change, options):
    pool = started(tmp_path / "p")
    one_round(pool)
    if change:
        change(pool, tmp_path / "p")
    passes.clear()
    assert len(pool.ask(**{"n": 5} | options)) == options.get("n", 5)
    assert "Scoring" in passes


def test_an_exact_density_keeps_to_full_passes(tmp_path, passes):
    pool = started(tmp_path / "p")
    for _ in range(2):
        one_round(pool, density="exact")
    assert passes == ["Scoring"] * 2


def test_a_new_class_takes_a_full_pass(tmp_path, passes):
    pool = dask_al.ingest(TABLE, tmp_path / "p")
    pool.label(TRUTH[:100])
    pool.label(dict.fromkeys(pool.ask(1).ids, "third"))
    passes.clear()
    pool.ask(1)
    assert passes


def test_a_search_renews_once_when_its_finds_dry_up(tmp_path, passes):
    pool, counts = started(tmp_path / "p"), []
    pool.label(TRUTH[100:600])
    for answer in ["rare", "ok", "ok", "ok", "ok", "ok", "ok"]:
        passes.clear()
        ids = pool.ask(1 if answer == "rare" else 10, find="rare").ids
        counts.append(len(passes))
        pool.label(dict.fromkeys(ids, answer))
    assert counts == [1, 1, 0, 2, 0, 0, 0]  # the first ask had no row for exploring


def test_the_cached_features_of_another_set_are_not_used(tmp_path):
    pool = started(tmp_path / "p")
    one_round(pool)
    expected = pool.ask(10, dry_run=True)
    (file,) = (tmp_path / "p").glob("derived/*/working-set-*")
    body = without_checksum(file.read_bytes()).copy()
    body[0] ^= 1  # another first row, as after a dry run with other settings
    body[-2000:] = 0
    file.write_bytes(with_checksum(body))
    assert pool.ask(10, dry_run=True) == expected
    assert without_checksum(file.read_bytes())[0] != body[0]
