"""Columns of free text, which a sentence model or a bag of words turns into vectors."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from dask_al.columns.base import Column, ColumnStatistics, Textual
from dask_al.columns.text import sentence_models
from dask_al.columns.text.languages import require_english
from dask_al.core.arrays import Floats, Ints
from dask_al.core.errors import InputError, counted
from dask_al.core.hashing import digest, uniform
from dask_al.storage.folder import PathLike

if TYPE_CHECKING:
    from dask_al.tables.table import Batch

HASHING = "hashing"  # the encoder that needs no model
_HASHED_WORDS = 1024
_SAMPLE_TEXTS = 256
_LONGEST_SAMPLE = 10_000  # characters


@dataclass(frozen=True)
class Text(Textual):
    """Its features are each text's embedding of length 1, divided by the scale."""

    stored_type = "text"
    is_vector = True

    encoder: str  # a model's name on the hub, its folder, or `HASHING`
    length: int
    revision: str | None = None  # the model's commit on the hub
    digest: str | None = None  # of its files
    scale: float = 1.0
    method: sentence_models.Method = "first"

    @classmethod
    def draft(cls, name: str, encoder: str, earlier: Iterable["Text"] = ()) -> Self:
        """A column that records the model that `encoder` names now.

        It keeps the precision of the `earlier` columns, so that their embeddings can be reused.
        """
        if encoder == HASHING:
            return cls(name, HASHING, _HASHED_WORDS, method="whole-text")
        method = sentence_models.method_for(encoder, [column.model for column in earlier])
        model = sentence_models.load_current(encoder, method)
        return cls(name, encoder, model.length, model.revision, model.digest, method=method)

    @property
    def model(self) -> tuple[str, str | None]:
        """What decides a sentence model's embeddings."""
        return self.method, self.digest

    @property
    def features(self) -> list[str]:
        return [f"{self.name}[{at}]" for at in range(self.length)]

    @property
    def is_slow(self) -> bool:
        return self.encoder != HASHING

    def moved(self, encoder: str) -> Self:
        """The column, with its model in another place. Loading checks that it is the same model."""
        if encoder == self.encoder:
            return self
        if HASHING in (encoder, self.encoder):
            raise self._other_model(encoder)
        return replace(self, encoder=encoder, revision=sentence_models.pinned_revision(encoder))

    def embed(self, texts: list[str]) -> Floats:
        """A float32 row of length 1 for each text. That of a blank text is zero."""
        from dask_al.columns.text import bag_of_words  # slow to import

        if self.encoder == HASHING and self.method == "first":
            vectors = bag_of_words.without_stop_words(texts, self.length)
        elif self.encoder == HASHING:
            vectors = bag_of_words.words_and_pairs(texts, self.length)
        else:
            model = sentence_models.load(self.encoder, self.revision, self.method)
            if model.digest != self.digest:
                raise self._other_model(self.encoder)
            vectors = model(texts)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        np.divide(vectors, lengths, out=vectors, where=lengths > 0)
        return vectors

    def encode(self, cells: Any) -> Floats:
        coded = cells.dictionary_encode()  # a repeated text is embedded once
        vectors = self.embed(coded.dictionary.to_pylist()) / np.float32(self.scale)
        rows: Ints = coded.indices.to_numpy()
        return vectors[rows]

    def statistics(self, is_draft: bool) -> "TextStatistics":
        return TextStatistics(self, is_draft)

    def describe(self) -> str:
        revision = f" (revision {self.revision[:7]})" if self.revision else ""
        width = counted(self.length, "feature")
        return f"Text {self.name!r}: {width} from the encoder {self.encoder}{revision}."

    def _other_model(self, encoder: str) -> InputError:
        return InputError(
            f"{encoder} is not the model that embedded the pool's column {self.name!r}. Name a "
            "copy of that model with --encoder, or make a new pool."
        )


class TextStatistics(ColumnStatistics[Text]):
    """Embedding is slow, so the scale comes from a random sample of the texts."""

    _sample: tuple[tuple[float, str], ...] = ()  # the texts with the lowest random keys

    def observe(self, cells: Any, batch: "Batch") -> None:
        import pyarrow.compute as pc

        filled = cells.filter(pc.not_equal(cells, ""))
        # Not the file's name, so that a copy gives the same pool.
        salt = digest(*filled[:8].to_pylist())
        keys = uniform(salt, np.arange(len(filled)))
        lowest = np.argsort(keys)[:_SAMPLE_TEXTS]
        texts = (text[:_LONGEST_SAMPLE] for text in filled.take(lowest).to_pylist())
        self._add(tuple(zip(keys[lowest].tolist(), texts, strict=True)))

    def merge(self, later: Self) -> None:
        self._add(later._sample)

    def fitted(self) -> tuple[Column, float] | None:
        from dask_al.kernels.columns import measured  # slow to import

        if not self._sample:
            return None
        self.check_new_values()
        vectors = self.column.embed([text for _, text in self._sample])
        return self.column, float(measured(vectors)[0].variance.sum())

    def check_new_values(self) -> None:
        column, texts = self.column, [text for _, text in self._sample]
        if column.model in sentence_models.DEFAULT_DIGESTS.items():
            require_english(column.name, column.encoder, texts, self.is_draft)

    def _add(self, sample: tuple[tuple[float, str], ...]) -> None:
        self._sample = tuple(sorted(self._sample + sample)[:_SAMPLE_TEXTS])


def located(encoder: PathLike) -> str:
    """The encoder's name, with a folder as its absolute path."""
    folder = Path(encoder).expanduser()
    return str(folder.resolve()) if encoder != HASHING and folder.is_dir() else os.fspath(encoder)
