"""Refuses text that the default sentence model cannot read, since it knows only English."""

import unicodedata
from functools import cache
from typing import Any

from dask_al.core.errors import InputError
from dask_al.core.progress import notes

_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MOST_FOREIGN = 0.1  # of the texts; names and codes make a few English ones look foreign
_FEWEST_WORDS = 3  # in a text whose language can be told
_SURE = 1e-3  # the highest probability of English in a foreign text
_JUDGED_CHARACTERS = 500


def require_english(name: str, encoder: str, sample: list[str], is_first_ingest: bool) -> None:
    """Later rows may be a few of any pool's, so they are refused only if most are foreign."""
    foreign = [text for text in sample if _is_foreign(text[:_JUDGED_CHARACTERS])]
    if len(foreign) <= _MOST_FOREIGN * len(sample):
        return
    message = (
        f"The model {encoder} reads only English, but {len(foreign) / len(sample):.0%} of "
        f"the texts in {name!r} seem to be in other languages, such as {foreign[0][:40]!r}. "
        f"Make the pool with --encoder {_MULTILINGUAL}, or with --encoder hashing."
    )
    if is_first_ingest or len(foreign) > len(sample) / 2:
        raise InputError(message)
    notes.warning(message)


def _is_foreign(text: str) -> bool:
    scripts = [unicodedata.name(letter, "") for letter in text if letter.isalpha()]
    if sum(not name.startswith("LATIN") for name in scripts) > len(scripts) / 2:
        return True
    words = [word for word in text.lower().split() if word.strip(".,;:!?").isalpha()]
    return len(words) >= _FEWEST_WORDS and dict(_identifier().rank(" ".join(words)))["en"] < _SURE


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
