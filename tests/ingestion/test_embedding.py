"""An ingest embeds each distinct text once, resumes, and reuses the embeddings of the old pool."""

import re
import shutil
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pytest

import dask_al
from dask_al.columns.text import column, sentence_models
from dask_al.core.hashing import digest
from dask_al.ingestion import embedding, embedding_cache
from dask_al.storage import open_folder

ROWS = 2000


class Model:
    """Stands in for a sentence model, and counts what it embeds."""

    length, revision = 6, None

    def __init__(self):
        self.digest, self.seen, self.most = "one", Counter(), np.inf

    def __call__(self, texts):
        if self.seen.total() + len(texts) > self.most:
            raise KeyboardInterrupt
        self.seen.update(texts)
        return self.vectors(texts)

    def vectors(self, texts):
        draws = (np.random.default_rng(digest(self.digest, text)) for text in texts)
        return np.array([draw.standard_normal(self.length) for draw in draws], np.float32)


@pytest.fixture(autouse=True)
def model(monkeypatch, tmp_path):
    own = Model()
    monkeypatch.setattr(sentence_models, "load", lambda *_: own)
    monkeypatch.setattr(column, "_SAMPLE_TEXTS", 2)  # which the scale needs, and embeds apart
    monkeypatch.chdir(tmp_path)
    with dask_al.use_cluster("threads", 1):
        yield own


def table(start=0, stop=ROWS):
    """Every other text comes again in all parts of the table."""
    texts = [f"text {row}" if row % 2 else f"common {row % 20}" for row in range(start, stop)]
    return pd.DataFrame({"key": range(start, stop), "body": texts})


def ingest(rows, **options):
    return dask_al.ingest(rows, "pool", id="key", text="body", encoder="a/model", **options)


def features(pool):
    return pool._pool.take(np.arange(pool.status(advice=False)["rows"])).features


def assert_holds(pool, texts, model):
    vectors = model.vectors(texts)
    expected = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    scale = pool._state.schema.columns[0].scale
    np.testing.assert_allclose(features(pool) * scale, expected, atol=1e-6)


def interrupt(model, call):
    model.seen.clear()
    model.most = 600
    with pytest.raises(KeyboardInterrupt):
        call()
    done, model.most = model.seen.total(), np.inf
    model.seen.clear()
    assert done > 400
    return done - 2


def cached(tmp_path):
    return sorted((tmp_path / "pool/derived").glob("embeddings/*/*"))


def test_each_distinct_text_is_embedded_once(model, notes, tmp_path):
    pool = ingest([rows := table(), more := table(ROWS, 2 * ROWS)])
    assert model.seen.total() == ROWS + 10 + 2
    assert "'body' has 2,010 distinct texts" in notes.text
    assert_holds(pool, [*rows.body, *more.body], model)
    assert not cached(tmp_path)


def test_columns_share_their_texts(model):
    rows = table().assign(title=table().body[::-1].to_numpy())
    own = features(
        dask_al.ingest(
            rows, "pool", text=["body", "title"], encoder="a/model", id="key", scale="none"
        )
    )
    assert model.seen.total() == ROWS // 2 + 10 + 2 * 2
    np.testing.assert_array_equal(own[:, :6], own[::-1, 6:])


@pytest.mark.parametrize("mode", [None, "append", "overwrite"])
def test_an_interrupted_ingest_resumes(mode, model, notes, tmp_path):
    first = table(-3, 0).assign(body=["a", "b", "c"])
    if mode:
        ingest(first)
    options = {mode: True} if mode else {}
    done = interrupt(model, lambda: ingest(table(), **options))
    if mode:
        assert_holds(dask_al.open_pool("pool"), first.body, model)
    else:
        with pytest.raises(dask_al.InputError, match=r"not finished.*run that ingest again"):
            dask_al.open_pool("pool")
    pool = ingest(table(), **options)
    assert model.seen.total() <= ROWS // 2 + 10 + 2 - done
    assert re.search(r"embeddings of \d+ are reused", notes.text)
    assert_holds(pool, [*(first.body if mode == "append" else []), *table().body], model)
    assert not cached(tmp_path)


def test_an_append_leaves_the_embeddings_of_another_one(model):
    ingest(table(-3, 0))
    done = interrupt(model, lambda: ingest(table(), append=True))
    ingest(table(-9, -5).assign(body=table().body[1::600].to_numpy()), append=True)
    model.seen.clear()
    ingest(table(), append=True)
    assert model.seen.total() <= ROWS // 2 + 10 - done


@pytest.mark.parametrize("place", [3, -3, -100])
def test_a_damaged_cache_gives_the_same_pool(place, model, tmp_path):
    interrupt(model, lambda: ingest(table()))
    one, other = cached(tmp_path)
    data = bytearray(one.read_bytes())
    data[place] ^= 64
    one.write_bytes(data)
    other.write_bytes(other.read_bytes()[:place])
    assert_holds(ingest(table()), table().body, model)


def test_texts_with_the_same_hash_get_their_own_embeddings(model, monkeypatch):
    def few_hashes(texts):
        return np.array([len(text) for text in texts.to_pylist()], np.uint64)

    for module in (embedding, embedding_cache):
        monkeypatch.setattr(module, "text_hashes", few_hashes)
    assert_holds(ingest(table()), table().body, model)


def test_a_rebuild_embeds_only_new_texts(model, notes, tmp_path):
    before = features(ingest(table()))
    np.testing.assert_array_equal(features(ingest(table(), overwrite=True)), before)
    assert "all their embeddings are reused" in notes.text
    model.seen.clear()
    rows = table(500, ROWS + 10).sample(frac=1, random_state=0)
    pool = ingest(rows, overwrite=True, scale="none")
    assert model.seen.total() == 5 + 2
    assert_holds(pool, rows.body, model)
    assert not cached(tmp_path)


def test_another_model_reuses_nothing(model):
    ingest(table(0, 50))
    interrupt(model, lambda: ingest(table(), overwrite=True))
    model.digest = "other"
    assert_holds(ingest(table(), overwrite=True), table().body, model)


def test_a_rebuild_mends_lost_features(model):
    ingest(table())
    shutil.rmtree("pool/features/c")
    assert_holds(ingest(table(), overwrite=True), table().body, model)


def test_a_refused_table_leaves_no_folder(tmp_path):
    with pytest.raises(dask_al.InputError, match="id"):
        ingest(table().assign(key=1))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("key", ["key", None])
@pytest.mark.parametrize("is_audited", [False, True])
def test_a_rebuild_that_lacks_a_labelled_row_is_refused_before_it_embeds(key, is_audited, model):
    options = {"id": key, "text": "body", "encoder": "a/model"}
    pool = dask_al.ingest(table(0, 60), "pool", **options)
    pool.label({0: "a", 1: "b"})
    last = max(map(int, pool.audit(40).ids)) if is_audited else 59
    pool.label({last: "a"})
    model.seen.clear()
    with pytest.raises(dask_al.InputError, match=f"lacks 1 row with a label.*{last}"):
        dask_al.ingest(
            table(0, last).assign(body=lambda t: t.body + "!"), "pool", overwrite=True, **options
        )
    assert model.seen.total() == 2
    assert dask_al.ingest(table(0, 70), "pool", overwrite=True, **options).status()["rows"] == 70


def test_another_first_ingest_removes_the_embeddings(model, tmp_path):
    interrupt(model, lambda: ingest(table()))
    dask_al.ingest(table(), "pool", ignore="body")
    assert not cached(tmp_path)


@pytest.mark.servers
def test_an_interrupted_ingest_into_s3_resumes(s3, model):
    call = partial(dask_al.ingest, table(), "s3://test/pool", id="key", text="body", encoder="a/b")
    done = interrupt(model, call)
    assert_holds(call(), table().body, model)
    assert model.seen.total() <= ROWS // 2 + 10 + 2 - done
    assert not open_folder("s3://test/pool").names("derived/embeddings")


@pytest.mark.parametrize("name", ["mine.npy", "model/mine.npy"])
def test_a_users_own_embeddings_are_not_taken_for_leftovers(name, tmp_path):
    own = tmp_path / "pool/derived/embeddings" / name
    own.parent.mkdir(parents=True)
    own.write_text("mine")
    with pytest.raises(dask_al.InputError, match="already exists"):
        ingest(table(0, 10))
    assert own.read_text() == "mine"
