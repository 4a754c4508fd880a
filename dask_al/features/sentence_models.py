"""Turns texts into vectors of length 1, with a pretrained sentence model or a bag of words."""

import hashlib
import json
import os
import re
import threading
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError
from dask_al.core.progress import advance
from dask_al.features.schema import HASHING, Text
from dask_al.storage.folder import PathLike

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"  # the ONNX export of sentence-transformers' model
_HASHED_WORDS = 1024
_MODEL_FILES = ("onnx/model.onnx", "model.onnx")
_POOLING, _SETTINGS = "1_Pooling/config.json", "sentence_bert_config.json"
_MOST_TOKENS = 256  # of a text, unless the model's settings say otherwise
_TOKENS_AT_ONCE = 2048
_LOADING = threading.Lock()


def text_column(name: str, encoder: str) -> Text:
    """A draft column, which records the model that `encoder` names now."""
    if encoder == HASHING:
        return Text(name, HASHING, _HASHED_WORDS)
    model = _load(encoder, None)
    return Text(name, encoder, model.length, model.revision, model.digest)


def located(encoder: PathLike) -> str:
    """The encoder's name, with a folder as its absolute path."""
    folder = Path(encoder).expanduser()
    return str(folder.resolve()) if encoder != HASHING and folder.is_dir() else os.fspath(encoder)


def moved(column: Text, encoder: str) -> Text:
    """The column, with its model in another place. Loading checks that it is the same model."""
    if encoder == column.encoder:
        return column
    if HASHING in (encoder, column.encoder):
        raise _other_model(column, encoder)
    return replace(column, encoder=encoder, revision=None)


def embed(column: Text, texts: list[str]) -> Floats:
    """A float32 row for each text. That of a blank text is zero."""
    if column.encoder == HASHING:
        vectors = _bag_of_words(texts, column.length)
    else:
        model = _load(column.encoder, column.revision)
        if model.digest != column.digest:
            raise _other_model(column, column.encoder)
        vectors = model(texts)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    np.divide(vectors, lengths, out=vectors, where=lengths > 0)
    return vectors


def _other_model(column: Text, encoder: str) -> InputError:
    return InputError(
        f"{encoder} is not the model that embedded the pool's column {column.name!r}. Name a copy "
        "of that model with --encoder, or make a new pool."
    )


def _bag_of_words(texts: list[str], length: int) -> Floats:
    from sklearn.feature_extraction.text import HashingVectorizer

    words = HashingVectorizer(n_features=length, stop_words="english", norm=None, dtype=np.float32)
    counts = words.transform(texts)
    counts.data = np.sign(counts.data) * np.sqrt(np.abs(counts.data))  # repeats count for less
    vectors: Floats = counts.toarray()
    return vectors


class _SentenceModel:
    """An ONNX model with its tokenizer, in the layout of sentence-transformers."""

    def __init__(self, folder: Path, revision: str | None) -> None:
        from onnxruntime import InferenceSession, SessionOptions
        from tokenizers import Tokenizer, Truncation

        files = [folder / name for name in _MODEL_FILES if (folder / name).is_file()][:1]
        if not files or not (folder / "tokenizer.json").is_file():
            raise FileNotFoundError("it needs the files tokenizer.json and onnx/model.onnx")
        files.append(folder / "tokenizer.json")
        self._most_tokens = _read_json(folder / _SETTINGS).get("max_seq_length") or _MOST_TOKENS
        self._takes_first = bool(_read_json(folder / _POOLING).get("pooling_mode_cls_token"))
        self.revision, self.digest = revision, _digest(files, self._most_tokens, self._takes_first)
        tokenizer = Tokenizer.from_file(str(files[1]))
        tokenizer.truncation, tokenizer.padding = Truncation(max_length=self._most_tokens), None
        self._tokenizer = tokenizer.compile()
        options = SessionOptions()
        options.intra_op_num_threads = 1  # each task has one core
        self._session = InferenceSession(files[0], options, ["CPUExecutionProvider"])
        self.length = self._run(np.array([self._tokenizer.encode("a").ids])).shape[1]

    def __call__(self, texts: list[str]) -> Floats:
        """Texts with equally many tokens run together, so that no padding costs time or bits."""
        by_length: dict[int, list[tuple[int, list[int]]]] = {}
        for row, text in enumerate(texts):
            # No token is that long, and a tokenizer would first work through all of the text.
            if text and (ids := list(self._tokenizer.encode(text[: 50 * self._most_tokens]).ids)):
                by_length.setdefault(len(ids), []).append((row, ids))
        vectors = np.zeros((len(texts), self.length), np.float32)
        for length, group in by_length.items():
            step = max(_TOKENS_AT_ONCE // length, 1)
            for at in range(0, len(group), step):
                rows, tokens = zip(*group[at : at + step], strict=True)
                vectors[list(rows)] = self._run(np.array(tokens))
                advance(0)
        return vectors

    def _run(self, tokens: Any) -> Floats:
        known = {
            "input_ids": tokens.astype(np.int64),
            "attention_mask": np.ones(tokens.shape, np.int64),
            "token_type_ids": np.zeros(tokens.shape, np.int64),
        }
        outputs = [output.name for output in self._session.get_outputs()]
        wanted = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        inputs = {one.name: known[one.name] for one in self._session.get_inputs()}
        found: Floats = self._session.run([wanted], inputs)[0]
        if found.ndim == 3:  # a vector for each token
            found = found[:, 0] if self._takes_first else found.mean(axis=1)
        return found


def _load(encoder: str, revision: str | None) -> _SentenceModel:
    with _LOADING:  # threads share one copy
        return _loaded(encoder, revision)


@lru_cache(maxsize=2)
def _loaded(encoder: str, revision: str | None) -> _SentenceModel:
    try:
        if Path(encoder).is_absolute():
            return _SentenceModel(Path(encoder), None)
        folder = _downloaded(encoder, revision)
        return _SentenceModel(folder, folder.name)
    except ImportError:
        raise InputError(
            "A sentence model needs an extra, on the workers too. In the clone, run: pip install "
            "'.[text]'. Or use --encoder hashing, which needs nothing."
        ) from None
    except Exception as error:  # ONNX Runtime and tokenizers raise nothing more specific
        cause = re.split(r"\n|\. ", str(error).strip())[0].rstrip(".")
        raise InputError(
            f"Cannot load the encoder {encoder}: {cause}. With --encoder, name a model with ONNX "
            "weights on the Hugging Face Hub, a folder that every worker can read, or hashing."
        ) from error


def _downloaded(name: str, revision: str | None) -> Path:
    """The model's folder in the hub's cache. It is named after the commit."""
    from huggingface_hub import snapshot_download

    files = [*_MODEL_FILES, "onnx/model.onnx_data", "tokenizer.json", _POOLING, _SETTINGS]
    return Path(snapshot_download(name, revision=revision, allow_patterns=files))


def _read_json(path: Path) -> dict[str, Any]:
    settings: dict[str, Any] = json.loads(path.read_bytes()) if path.is_file() else {}
    return settings


def _digest(files: list[Path], *settings: object) -> str:
    parts = [repr(settings).encode()]
    for path in files:
        with path.open("rb") as file:
            parts.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(parts)).hexdigest()
