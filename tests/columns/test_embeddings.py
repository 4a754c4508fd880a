"""Lists of numbers, free text, and categories with many values."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist

import dask_al
from dask_al.columns.text.sentence_models import DEFAULT_ENCODER
from dask_al.storage import open_folder
from dask_al.store.state import State
from tests.support.helpers import pool_files, write
from tests.support.sources import columns, stored

VECTORS = (np.random.default_rng(0).standard_normal((60, 4)) * [1, 10, 0.1, 3]).round(3)
TEXTS = [
    "The parcel never arrived.",
    "My delivery has gone missing",
    "Please refund the double charge on my card",
    "I was billed twice and want my money back!",
    "",
    "The parcel never arrived.",
]


def as_source(form, cells, folder):
    table = pd.DataFrame({"v": cells, "n": np.arange(len(cells)) % 5})
    if form == "parquet":
        table.to_parquet(source := folder / "t.parquet")
    elif form == "jsonl":
        table.to_json(source := folder / "t.jsonl", orient="records", lines=True)
    elif form == "csv":
        table.to_csv(source := folder / "t.csv", index=False)
    else:
        source = table
    return source


@pytest.mark.parametrize("form", ["parquet", "jsonl", "csv", "pandas"])
@pytest.mark.parametrize("cells", [list(VECTORS), VECTORS.tolist()], ids=["arrays", "lists"])
def test_a_column_of_lists_is_one_block_with_one_scale(form, cells, tmp_path):
    pool = stored(tmp_path, as_source(form, cells, tmp_path), scale="standard")
    assert pool.feature.values.tolist() == ["v[0]", "v[1]", "v[2]", "v[3]", "n"]
    block = pool.features.values[:, :4]
    np.testing.assert_allclose(block, VECTORS / np.sqrt(VECTORS.var(axis=0).sum()), rtol=1e-6)


def test_an_embedding_weighs_as_much_as_all_plain_columns(tmp_path):
    rows = np.arange(60)
    table = pd.DataFrame({"v": list(VECTORS), "a": rows % 7, "b": rows**2 % 11, "c": [*"xyz"] * 20})
    variances = stored(tmp_path, table, scale="standard").features.values.var(axis=0)
    assert variances[:4].sum() == pytest.approx(variances[4:].sum()) == pytest.approx(2 + 2 / 3)
    np.testing.assert_allclose(stored(tmp_path, table).features[:, :4], VECTORS, rtol=1e-6)


@pytest.mark.parametrize("form", ["parquet", "jsonl", "csv", "pandas"])
def test_a_missing_list_is_filled_with_the_mean_and_flagged(form, tmp_path):
    found = columns(tmp_path, as_source(form, [None, [1, 2], [], [3, 6]], tmp_path))
    assert (found["v[1]"], found["v=missing"]) == ([4, 2, 4, 6], [1, 0, 1, 0])


@pytest.mark.parametrize(
    ("form", "cell", "message"),
    [
        ("parquet", [1.0, 2, 3], r"row 2 .*a list of length 3, but the first had length 2"),
        ("pandas", [1.0], r"row 2 .*a list of length 1, but the first had length 2"),
        ("jsonl", [1.0, None], r"line 3: column 'v' holds a list with 'null'"),
        ("parquet", [1.0, np.inf], r"row 2 .*missing, or beyond"),
        ("csv", "[1. ... 2.]", r"line 4: column 'v' holds a list"),
        ("csv", "7", r"line 4: column 'v' holds '7', which is not a list"),
    ],
)
def test_a_faulty_list_is_named(form, cell, message, tmp_path):
    with pytest.raises(dask_al.InputError, match=message):
        stored(tmp_path, as_source(form, [[1.0, 2], [3.0, 4], cell], tmp_path))


def test_hashing_needs_no_model_and_shows_the_text_on_sheets(tmp_path):
    table = pd.DataFrame({"body": [*TEXTS, "PARCEL, arrived"]})
    pool = dask_al.ingest(table, tmp_path / "p", text="body", encoder="hashing", scale="none")
    assert sorted(pool.ask(7).kept["body"]) == sorted(table.body)
    vectors = stored(tmp_path, table, text="body", encoder="hashing").features.values
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1, 1, 1, 0, 1, 1])
    assert vectors[0] @ vectors[6] > 0.7 > 0.1 > abs(vectors[0] @ vectors[2])
    pool.label({0: "lost", 2: "money"})
    new = pd.DataFrame({"body": ["Where is my parcel?", "A refund, please"]})
    assert pool.predict(new).prediction.tolist() == ["lost", "money"]
    with pytest.raises(dask_al.InputError, match="is not the model that embedded"):
        dask_al.ingest(new, tmp_path / "p", append=True, encoder=DEFAULT_ENCODER)


@pytest.mark.parametrize("cells", [TEXTS[:4], [f"{n} parcels came late" for n in range(9)]])
def test_free_text_without_the_flag_is_refused_with_its_name(cells, tmp_path):
    with pytest.raises(dask_al.InputError, match="--text"):
        stored(tmp_path, pd.DataFrame({"body": cells}))


def test_thousands_of_values_get_64_features(tmp_path, notes):
    names = [f"shop {chr(97 + n % 26)}{n}" for n in range(5000)]
    table = pd.DataFrame({"shop": [*names, *names, *(name.upper() for name in names[:9]), *names]})
    codes = stored(tmp_path, table).features.values
    assert codes.shape == (15_009, 64)
    assert np.array_equal(codes[10_000:10_009], codes[:9])
    # Two values of a one-hot category lie at this squared distance too.
    apart = pdist(codes[:2000], "sqeuclidean")
    assert (apart.mean(), apart.min()) == (pytest.approx(2, abs=0.01), pytest.approx(0.9, abs=0.3))
    assert "hashed into 64 features" in notes.text


def test_a_hashed_category_can_be_learnt(tmp_path):
    shops = [f"shop {chr(97 + n % 26)}{n}" for n in range(300)]
    pool = dask_al.ingest(pd.DataFrame({"shop": shops * 3}), tmp_path / "p")
    truth = ["bad" if n % 3 == 0 else "ok" for n in range(30)]
    pool.label(dict(enumerate(truth)))
    assert (
        pool.predict(pd.DataFrame({"shop": shops[:30]}), model="parzen").prediction.tolist()
        == truth
    )


def test_spellings_of_one_value_are_one_level(tmp_path, notes):
    table = pd.DataFrame({"city": ["OSLO", "Oslo", "Rome", "Oslo", "oslo "]})
    assert columns(tmp_path, table) == {"city=Oslo": [1, 1, 0, 1, 1], "city=Rome": [0, 0, 1, 0, 0]}
    assert "'OSLO' as 'Oslo'" in notes.text
    assert len(columns(tmp_path, table, category="city")) == 4


@pytest.fixture(scope="module")
def model():
    from huggingface_hub import hf_hub_download

    hf_hub_download(DEFAULT_ENCODER, "onnx/model.onnx")
    return Path(hf_hub_download(DEFAULT_ENCODER, "tokenizer.json")).parent


@pytest.mark.hub
@pytest.mark.parametrize(("is_quantised", "error"), [(False, 2e-4), (True, 0.03)])
def test_the_default_model_gives_its_published_similarities(is_quantised, error, tmp_path, model):
    """The figures are those of the quick start of sentence-transformers, for this model."""
    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."]
    table, encoder = pd.DataFrame({"body": texts}), None if is_quantised else model
    vectors = stored(tmp_path, table, text="body", encoder=encoder).features.values
    assert 1 - pdist(vectors, "cosine") == pytest.approx([0.6660, 0.1046, 0.1411], abs=error)


@pytest.mark.hub
def test_a_text_has_the_same_bits_in_any_batch_and_on_any_workers(tmp_path, client, model):
    table = pd.DataFrame({"body": [f"{text} ({n})" for n in range(120) for text in TEXTS]})
    table.to_csv(tmp_path / "t.csv", index=False)
    dask_al.ingest(tmp_path / "t.csv", tmp_path / "workers", text="body")
    with dask_al.use_cluster("threads", 1):
        pool = dask_al.ingest(tmp_path / "t.csv", tmp_path / "thread", text="body")
    assert pool_files(tmp_path / "workers") == pool_files(tmp_path / "thread")
    assert State(open_folder(tmp_path / "thread")).schema.columns[0].revision == model.name
    pool.label({0: "lost", 2: "money"})
    assert pool.predict().prediction[[1, 3]].tolist() == ["lost", "money"]
    assert pool.predict(table[3:4]).p_lost[0] == pool.predict().p_lost[3]


@pytest.mark.hub
def test_a_model_in_a_folder_may_move_but_not_change(tmp_path, model):
    table, folder = pd.DataFrame({"body": TEXTS}), shutil.copytree(model, tmp_path / "model")
    pool = dask_al.ingest(table, tmp_path / "p", text="body", encoder=folder)
    pool.label({0: "lost", 2: "money"})
    moved = folder.rename(tmp_path / "moved")
    assert pool.predict(table, encoder=moved).equals(pool.predict())
    assert pool.predict(table, encoder=DEFAULT_ENCODER).equals(pool.predict())
    other = shutil.copytree(moved, tmp_path / "other")
    (other / "1_Pooling").mkdir(exist_ok=True)
    write(other / "1_Pooling/config.json", json.dumps({"pooling_mode_cls_token": True}))
    with pytest.raises(dask_al.InputError, match="is not the model that embedded"):
        dask_al.ingest(table, tmp_path / "p", append=True, encoder=other)
    first_tokens = stored(tmp_path, table, text="body", encoder=other).features.values
    assert cdist(first_tokens[:1], first_tokens[1:4]).argmin() == 0


@pytest.mark.hub
def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(dask_al.InputError, match=r"needs the files tokenizer\.json and onnx"):
        stored(tmp_path, pd.DataFrame({"body": TEXTS}), text="body", encoder=tmp_path)


def test_lists_as_numpy_prints_them(tmp_path):
    def saved_as_text(cells):
        pd.DataFrame({"v": cells}).to_csv(tmp_path / "t.csv", index=False)
        return tmp_path / "t.csv"

    scalars = saved_as_text([list(vector) for vector in np.eye(2, dtype="f4")])
    assert stored(tmp_path, scalars).features.values.tolist() == [[1, 0], [0, 1]]
    with pytest.raises(dask_al.InputError, match=r"line 2: .* as NumPy prints a long array"):
        stored(tmp_path, saved_as_text(list(np.eye(2, 1536))))
