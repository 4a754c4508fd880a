"""Texts as hashed counts of their words, for the encoder that needs no model."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dask_al.columns.cells.text_hashes import text_hashes
from dask_al.core.arrays import Floats
from dask_al.core.hashing import scrambled

# Scripts without spaces between words, and symbols such as emoji: each character is a word.
_ALONE = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}\p{S}]"
_BETWEEN_WORDS = r"[\p{P}\p{C}\p{Z}]+"
_PAIR_WEIGHT = 0.1  # of two neighbouring words, so that their order counts a little
_FULL_WEIGHT_BYTES = 6  # shorter words count for less, since most of them are common ones


def words_and_pairs(texts: list[str], length: int) -> Floats:
    folded = pc.utf8_lower(pc.utf8_normalize(pa.array(texts, pa.string()), "NFKD"))
    spaced = pc.replace_substring_regex(folded, f"({_ALONE})", r" \1 ")
    split = pc.split_pattern(pc.replace_substring_regex(spaced, _BETWEEN_WORDS, " "), " ")
    words, rows = split.flatten(), pc.list_parent_indices(split).to_numpy()
    sizes = pc.binary_length(words).to_numpy()
    hashes, rows, sizes = (values[sizes > 0] for values in (text_hashes(words), rows, sizes))
    follows = np.flatnonzero(rows[1:] == rows[:-1])
    pairs = scrambled(scrambled(hashes[follows]) + hashes[follows + 1])
    weights = np.minimum(sizes / _FULL_WEIGHT_BYTES, 1) ** 2
    weights = np.append(weights, np.full(len(pairs), _PAIR_WEIGHT))
    hashes, rows = np.append(hashes, pairs), np.append(rows, rows[follows])
    cells = rows * length + (hashes % np.uint64(length)).astype(np.int64)
    filled, positions = np.unique(cells, return_inverse=True)
    counts = np.bincount(positions, np.where(hashes >> 63, weights, -weights), len(filled))
    vectors = np.zeros((len(texts), length), np.float32)
    vectors.flat[filled] = _damped(counts.astype(np.float64))
    return vectors


def without_stop_words(texts: list[str], length: int) -> Floats:
    """The features of pools whose text has the method `first`."""
    from sklearn.feature_extraction.text import HashingVectorizer

    words = HashingVectorizer(n_features=length, stop_words="english", norm=None, dtype=np.float32)
    counts = words.transform(texts)
    counts.data = _damped(counts.data)
    vectors: Floats = counts.toarray()
    return vectors


def _damped(counts: Floats) -> Floats:
    """Repeats count for less."""
    return np.sign(counts) * np.sqrt(np.abs(counts))
