"""Pretrained sentence models, from the Hugging Face Hub or from a folder."""

import hashlib
import re
import threading
from collections.abc import Callable, Collection
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from dask_al.columns.text import model_settings
from dask_al.columns.text.model_settings import ModelSettings
from dask_al.core.arrays import Floats
from dask_al.core.errors import InputError, listed
from dask_al.core.progress import advance

# The first drops stop words, or cuts long texts and knows few of a model's settings. The last is
# the second with the model's weights of 8 bits.
Method = Literal["first", "whole-text", "quantised"]

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"  # the ONNX export of sentence-transformers' model
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FULL_DIGEST = "1c0ffff672232c56787f9e97048151ada92600249c69b60a1fcff879307b1f2a"
_QUANTISED_DIGEST = "4d82160216b203ed3b0cd742fac6c68944b77523a9419810c5518134c6e54190"
DEFAULT_DIGESTS = {"whole-text": _FULL_DIGEST, "quantised": _QUANTISED_DIGEST}  # by the method
_TOKENS_AT_ONCE = 2048
_LOADING = threading.Lock()
_POOLINGS: dict[str, Callable[[Floats], Floats]] = {  # of an array of texts by tokens by features
    "mean": lambda vectors: vectors.mean(axis=1),
    "cls": lambda vectors: vectors[:, 0],
    "lasttoken": lambda vectors: vectors[:, -1],
    "max": lambda vectors: vectors.max(axis=1),
    "weightedmean": lambda vectors: np.average(vectors, 1, 1 + np.arange(vectors.shape[1])),
}


def pinned_revision(encoder: str) -> str | None:
    return _DEFAULT_REVISION if encoder == DEFAULT_ENCODER else None


def method_for(encoder: str, in_use: Collection[tuple[str, str | None]]) -> Method:
    """The method of a new column. `in_use` has the methods and digests of the pool it replaces."""
    if encoder == DEFAULT_ENCODER:
        return "whole-text" if ("whole-text", _FULL_DIGEST) in in_use else "quantised"
    folder = Path(encoder)
    is_quantised = folder.is_absolute() and _weights_in(folder, "quantised")
    return "quantised" if is_quantised and not _weights_in(folder, "whole-text") else "whole-text"


def load_current(encoder: str, method: Method) -> "SentenceModel":
    """The model for a new pool."""
    model = load(encoder, pinned_revision(encoder), method)
    if encoder == DEFAULT_ENCODER and model.digest != DEFAULT_DIGESTS[method]:
        raise InputError(
            f"The files of {encoder} are not those that dask-al was released with. Delete them "
            "from the cache of the Hugging Face Hub, or name another --encoder."
        )
    return model


class SentenceModel:
    """An ONNX model with its tokenizer, in the layout of sentence-transformers."""

    def __init__(self, folder: Path, revision: str | None, method: str) -> None:
        from onnxruntime import InferenceSession, SessionOptions
        from tokenizers import Tokenizer

        files = _weights_in(folder, method)[:1]
        if not files or not (folder / "tokenizer.json").is_file():
            raise FileNotFoundError(
                f"it needs the files tokenizer.json and {_weight_names(method)[0]}"
            )
        files.append(folder / "tokenizer.json")
        self._is_cut = method == "first"
        # A quantised model scales its numbers by the whole batch, so each text must run alone.
        self._tokens_at_once = 1 if method == "quantised" else _TOKENS_AT_ONCE
        if self._is_cut:
            self._settings = ModelSettings.as_first_read(folder)
        else:
            self._settings = ModelSettings.read(folder)
            files += sorted(files[0].parent.glob(f"{files[0].name}?data*"))  # its weights, if apart
        self.revision, self.digest = revision, _digest(files, *self._settings.for_digest)
        tokenizer = Tokenizer.from_file(str(files[1]))
        tokenizer.truncation, tokenizer.padding = None, None
        self._tokenizer = tokenizer.compile()
        # What the prompt and the tokenizer put before and after every text.
        one, other = self._tokens("a"), self._tokens("1")
        self._before = _shared_start(one, other)
        self._after = _shared_start(one[::-1], other[::-1])
        options = SessionOptions()
        options.intra_op_num_threads = 1  # each task has one core
        self._session = InferenceSession(files[0], options, ["CPUExecutionProvider"])
        self.length = self._run(np.array([one])).shape[1]

    def __call__(self, texts: list[str]) -> Floats:
        """Parts with equally many tokens run together, so that no padding costs time or bits.

        A text's vector is the sum of its parts', each weighed by its share of the tokens.
        """
        by_length: dict[int, list[tuple[int, float, list[int]]]] = {}
        for row, text in enumerate(texts):
            parts = self._parts(text) if text else []
            total = sum(map(len, parts))
            for part in parts:
                by_length.setdefault(len(part), []).append((row, len(part) / total, part))
        vectors = np.zeros((len(texts), self.length), np.float32)
        for length, group in sorted(by_length.items()):
            step = max(self._tokens_at_once // length, 1)
            for at in range(0, len(group), step):
                rows, shares, tokens = zip(*group[at : at + step], strict=True)
                weights = np.array(shares, np.float32)[:, None]
                np.add.at(vectors, list(rows), weights * self._run(np.array(tokens)))
                advance(0)
        return vectors

    def _tokens(self, text: str) -> list[int]:
        text = self._settings.prompt + text
        return list(
            self._tokenizer.encode(text.lower() if self._settings.is_lower_case else text).ids
        )

    def _parts(self, text: str) -> list[list[int]]:
        """The tokens of the fewest parts of about equal length that the model can read."""
        most = self._settings.most_tokens
        tokens = self._tokens(text[: 50 * most] if self._is_cut else text)
        if len(tokens) <= most:
            return [tokens] if tokens else []
        stop = len(tokens) - self._after
        before, own, after = tokens[: self._before], tokens[self._before : stop], tokens[stop:]
        room = max(most - len(before) - len(after), 1)
        if self._is_cut:
            return [before + own[:room] + after]
        return [
            before + part.tolist() + after for part in np.array_split(own, -(-len(own) // room))
        ]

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
            if self._settings.other_modules:
                names = listed(self._settings.other_modules)
                raise ValueError(f"its ONNX graph lacks its modules {names}")
            found = _POOLINGS[self._settings.pooling](found)
        return found[:, : self._settings.dimensions]


def _weight_names(method: str) -> list[str]:
    name = "model_quantized.onnx" if method == "quantised" else "model.onnx"
    return [f"onnx/{name}", name]


def _weights_in(folder: Path, method: str) -> list[Path]:
    return [folder / name for name in _weight_names(method) if (folder / name).is_file()]


def _shared_start(one: list[int], other: list[int]) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), 1)


def load(encoder: str, revision: str | None, method: str) -> SentenceModel:
    with _LOADING:  # threads share one copy
        return _loaded(encoder, revision, method)


@lru_cache(maxsize=2)
def _loaded(encoder: str, revision: str | None, method: str) -> SentenceModel:
    try:
        if Path(encoder).is_absolute():
            return SentenceModel(Path(encoder), None, method)
        folder = _downloaded(encoder, revision, method)
        return SentenceModel(folder, folder.name, method)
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


def _downloaded(name: str, revision: str | None, method: str) -> Path:
    """The model's folder in the hub's cache. It is named after the commit."""
    from huggingface_hub import snapshot_download

    weights = _weight_names(method)
    files = [*weights, *(f"{own}?data*" for own in weights), *model_settings.FILES]
    return Path(snapshot_download(name, revision=revision, allow_patterns=files))


def _digest(files: list[Path], *settings: object) -> str:
    parts = [repr(settings).encode()]
    for path in files:
        with path.open("rb") as file:
            parts.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(parts)).hexdigest()
