"""A kind of column is one class and one line in `KINDS`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import dask_al
from dask_al.columns.base import Textual
from dask_al.columns.kinds import KINDS


@dataclass(frozen=True)
class Colour(Textual):
    stored_type = "colour"

    @classmethod
    def detect(cls, name, first):
        return cls(name) if len(first.text) and first.text[0].as_py().startswith("#") else None

    @property
    def features(self):
        return [f"{self.name}.{part}" for part in ("red", "green", "blue")]

    def encode(self, cells):
        return np.array([list(bytes.fromhex(cell[1:])) for cell in cells.to_pylist()]) / 255

    def key(self, text):
        return text.lower()


@pytest.fixture
def _with_colours():
    """A line in the table, before `Category`, which takes any column."""
    others = dict(KINDS)
    KINDS.clear()
    KINDS.update({Colour.stored_type: Colour} | others)
    yield
    del KINDS[Colour.stored_type]


@pytest.mark.usefixtures("_with_colours")
def test_a_new_kind_works_from_the_ingest_to_the_saved_model(tmp_path, notes):
    table = pd.DataFrame({"paint": [f"#{red:02X}0000" for red in range(0, 250, 5)], "size": 1})
    dask_al.ingest(table[:40], tmp_path / "p")
    assert "Colour 'paint': 3 features." in notes.text
    pool = dask_al.ingest(table[40:], tmp_path / "p", append=True)
    sheet = pool.ask(3, where="paint == '#f50000'", show="paint")
    assert (sheet.ids, sheet.kept) == (["49"], {"paint": ["#F50000"]})
    pool.label({0: "dark", 49: "red"})
    dask_al.ingest(table, tmp_path / "p", overwrite=True).fit().save(tmp_path / "m")
    model = dask_al.load_model(tmp_path / "m")
    assert model.predict(table.iloc[[3, 46]]).tolist() == ["dark", "red"]
    notes.clear()
    model.predict(table.assign(paint="#00FFFF"))
    assert "drifted" in notes.text
