"""The changes that tell the model what to look for: hints, and the classes that were searched."""

import base64
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

import numpy as np

from dask_al.core.hints import Hint, Searched
from dask_al.storage.log import Fields
from dask_al.store.changes.base import Change
from dask_al.store.contents import Contents


@dataclass(frozen=True)
class SetHints(Change):
    kind = "hints"

    hints: tuple[Hint, ...]

    @classmethod
    def from_json(cls, stored: Fields) -> Self:
        return cls(tuple(map(_hint_from, stored["hints"])))

    def to_json(self) -> Fields:
        return {"hints": list(map(_hint_json, self.hints))}

    def apply(self, pool: Contents, entry: Collection[str]) -> None:
        pool.hints = self.hints

    @classmethod
    def snapshot(cls, pool: Contents) -> list[Self]:
        return [cls(pool.hints)] if pool.hints else []


@dataclass(frozen=True)
class SetSearched(Change):
    kind = "searched"

    classes: Searched

    def apply(self, pool: Contents, entry: Collection[str]) -> None:
        pool.searched = self.classes

    @classmethod
    def snapshot(cls, pool: Contents) -> list[Self]:
        return [cls(pool.searched)] if pool.searched else []


def _hint_json(hint: Hint) -> Fields:
    return {
        "class": hint.label,
        "text": hint.text,
        "cells": hint.cells,
        "labels_before": hint.labels_before,
        "features": [
            base64.b64encode(row.astype("<f4").tobytes()).decode() for row in hint.features
        ],
    }


def _hint_from(stored: Fields) -> Hint:
    features = np.array([np.frombuffer(base64.b64decode(row), "<f4") for row in stored["features"]])
    return Hint(stored["class"], features, stored["text"], stored["cells"], stored["labels_before"])
