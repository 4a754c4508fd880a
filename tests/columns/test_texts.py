"""Every word of a text counts, and a sentence model runs as its own files say."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dask_al
from dask_al.columns.text.column import Text
from dask_al.columns.text.sentence_models import DEFAULT_DIGESTS, DEFAULT_ENCODER
from tests.support.helpers import write
from tests.support.sources import stored


def embedded(texts, encoder):
    return Text.draft("body", str(encoder)).embed(texts)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("fire", "bill"),
        ("not paid", "paid"),
        ("plan A", "plan B"),
        ("dog bites man", "man bites dog"),
        ("包裹没有到", "包裹已经到"),
        ("ไม่ได้จ่าย", "จ่ายแล้ว"),
        ("काम पूरा", "कम पूरा"),
        ("great 👍", "great 👎"),
    ],
)
def test_hashing_tells_texts_apart_and_finds_what_they_share(one, other):
    vectors = embedded([one, other, one.upper() + "!"], "hashing")
    assert vectors[0] @ vectors[2] == pytest.approx(1)
    assert vectors[0] @ vectors[1] < 0.97
    assert (vectors[0] @ vectors[1] > 0.2) == (one != "fire")
    assert np.array_equal(embedded([other], "hashing")[0], vectors[1])


def test_hashing_gives_stored_pools_the_same_features_with_every_version_of_arrow():
    assert np.flatnonzero(embedded(["Café ガ 한국"], "hashing")[0]).tolist() == [
        190,
        296,
        446,
        632,
        659,
        987,
        991,
    ]


@pytest.mark.parametrize("count", [20, 1500], ids=["one-hot", "hashed"])
def test_a_category_that_lost_its_leading_zeros_is_recognised(count, tmp_path):
    table = pd.DataFrame({"zip": [f"{number % count:05}" for number in range(3000)]})
    pool = dask_al.ingest(table, tmp_path / "p", category="zip")
    pool.label({row: "ab"[row % 2] for row in range(20)})
    assert pool.predict(table.astype(int)).equals(pool.predict(table))


def test_a_hashed_category_with_both_spellings_keeps_them_apart(tmp_path):
    table = pd.DataFrame({"code": ["007", *map(str, range(1500))]})
    features = stored(tmp_path, table, category="code").features.values
    assert (features[0] != features[8]).any()


@pytest.fixture
def folder(tmp_path):
    from huggingface_hub import snapshot_download

    revision = Text.draft("body", DEFAULT_ENCODER).revision
    files = ["onnx/model.onnx", "*.json"]
    source = snapshot_download(DEFAULT_ENCODER, revision=revision, allow_patterns=files)
    return Path(shutil.copytree(source, tmp_path / "model"))


def saved_with(folder, pooling, files=None, modules=()):
    """As sentence-transformers 6 saves a model."""
    (folder / "1_Pooling").mkdir(exist_ok=True)
    listed = [("", "Transformer"), ("1_Pooling", "Pooling"), *modules]
    own = {
        "modules.json": [
            {"path": path, "type": f"sentence_transformers.{name}"} for path, name in listed
        ],
        "1_Pooling/config.json": {"pooling_mode": pooling},
    }
    for name, content in (own | (files or {})).items():
        write(folder / name, json.dumps(content))
    return folder


def token_vectors(folder, text):
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.truncation, tokenizer.padding = None, None
    ids = np.array([tokenizer.compile().encode(text).ids], np.int64)
    inputs = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
    return InferenceSession(folder / "onnx/model.onnx").run(None, inputs)[0][0]


def unit(vector):
    return pytest.approx(vector / np.linalg.norm(vector), abs=1e-5)


LONG = "The parcel was late again this week. " * 45  # 360 tokens


@pytest.mark.hub
@pytest.mark.parametrize(
    ("mode", "pool"),
    [
        ("cls", lambda tokens: tokens[0]),
        ("max", lambda tokens: tokens.max(axis=0)),
        ("lasttoken", lambda tokens: tokens[-1]),
        ("mean", lambda tokens: tokens.mean(axis=0)),
    ],
)
def test_the_pooling_the_length_and_the_prompt_are_applied(mode, pool, folder):
    prompts = {"prompts": {"query": "Find: "}, "default_prompt_name": "query"}
    saved_with(folder, mode, {"config_sentence_transformers.json": prompts})
    assert embedded([LONG], folder)[0] == unit(pool(token_vectors(folder, f"Find: {LONG}")))


@pytest.mark.hub
@pytest.mark.parametrize(
    ("pooling", "modules", "cause"),
    [("mean", [("2_Dense", "Dense")], "modules 'Dense'"), (["cls", "max"], [], "pooling mode")],
)
def test_a_setting_that_cannot_be_applied_is_refused(pooling, modules, cause, folder):
    with pytest.raises(dask_al.InputError, match=cause):
        embedded(["a text"], saved_with(folder, pooling, modules=modules))


@pytest.mark.hub
def test_the_digest_of_the_default_stays_and_covers_weights_that_lie_apart(folder, tmp_path):
    assert Text.draft("body", str(folder)).digest == DEFAULT_DIGESTS["whole-text"]
    copies = [shutil.copytree(folder, tmp_path / name) for name in "ab"]
    for copy in copies:
        write(copy / "onnx/model.onnx_data", copy.name)
    assert len({Text.draft("body", str(copy)).digest for copy in copies}) == 2


@pytest.mark.hub
def test_a_pool_keeps_the_full_weights_that_it_was_made_with(folder, tmp_path, notes):
    table = pd.DataFrame({"body": [LONG, "A fire destroyed the whole warehouse."]})
    dask_al.ingest(table, path := tmp_path / "p", text="body", encoder=folder, scale="none")
    dask_al.ingest(table, path, text="body", scale="none", overwrite=True)
    assert "all their embeddings are reused" in notes.text
    pool = dask_al.ingest(pd.DataFrame({"body": ["It is late."]}), path, append=True)
    full = unit(token_vectors(folder, "It is late.").mean(axis=0))
    assert pool._pool.take(np.array([2])).features[0] == full
    assert embedded(["It is late."], DEFAULT_ENCODER)[0] != full


@pytest.mark.hub
def test_a_folder_with_only_the_quantised_weights_is_the_default_model(tmp_path):
    from huggingface_hub import snapshot_download

    default = Text.draft("body", DEFAULT_ENCODER)
    source = snapshot_download(DEFAULT_ENCODER, revision=default.revision, allow_patterns="*.json")
    copy = shutil.copytree(source, tmp_path / "model", ignore=shutil.ignore_patterns("model.onnx"))
    assert Text.draft("body", str(copy)).model == default.model


@pytest.mark.hub
def test_other_files_for_the_default_model_are_refused(monkeypatch):
    monkeypatch.setitem(DEFAULT_DIGESTS, "quantised", "0")
    with pytest.raises(dask_al.InputError, match="not those that dask-al was released with"):
        Text.draft("body", DEFAULT_ENCODER)


@pytest.mark.hub
def test_a_long_text_is_read_to_its_end_unless_an_old_pool_cut_it(folder):
    ending = "A fire destroyed the whole warehouse. " * 45
    both, fire, parcel = embedded([LONG + ending, ending, LONG], DEFAULT_ENCODER)
    assert both @ fire > fire @ parcel + 0.2
    old = Text("body", str(folder), 384, None, DEFAULT_DIGESTS["whole-text"])
    cut = token_vectors(folder, " ".join(LONG.replace(".", " .").split()[:254]))
    assert old.embed([LONG + ending])[0] == unit(cut.mean(axis=0))


ENGLISH = [
    "My parcel has not arrived yet.",
    "ACFT STRUCK A GULL ON TKOF, NO DMG",
    "ACME GmbH",
    "ok",
]


@pytest.mark.hub
@pytest.mark.parametrize(
    "text",
    ["Mein Paket ist immer noch nicht da.", "Quiero que me devuelvan el dinero", "包裹没有到"],
)
def test_text_that_the_default_model_cannot_read_is_refused(text, tmp_path):
    pool = dask_al.ingest(pd.DataFrame({"body": ENGLISH}), tmp_path / "p", text="body")
    pool.label({0: "a", 1: "b"})
    table = pd.DataFrame({"body": [*ENGLISH, text]})
    for command in (
        lambda: stored(tmp_path, table, text="body"),
        lambda: dask_al.ingest(table[-1:], tmp_path / "p", append=True),
        lambda: pool.predict(table[-1:]),
    ):
        with pytest.raises(dask_al.InputError, match=r"only English.*--encoder .*multilingual"):
            command()
    assert len(pool.predict(table)) == 5
