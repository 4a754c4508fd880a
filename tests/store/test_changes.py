"""A kind of change is one class and one line in `CHANGES`."""

from dataclasses import dataclass

import pytest

import dask_al
from dask_al.storage import open_folder
from dask_al.store.changes import CHANGES
from dask_al.store.changes.base import Change
from dask_al.store.state import State


@dataclass(frozen=True)
class SetGuidelines(Change):
    kind = "guidelines"

    text: str


def test_a_new_kind_survives_a_snapshot_and_a_rebuild(pool, frame, tmp_path, monkeypatch):
    monkeypatch.setitem(CHANGES, SetGuidelines.kind, SetGuidelines)
    monkeypatch.setattr("dask_al.store.state._SNAPSHOT_EVERY", 1)
    folder = open_folder(tmp_path / "pool")
    for text in ("first", "second"):
        State(folder).commit(lambda text=text: [SetGuidelines(text)])
    assert b"second" in folder.read("derived/snapshot-5")
    assert State(folder).latest[SetGuidelines].text == "second"
    dask_al.ingest(frame, tmp_path / "pool", id="id", ignore=["truth", "c"], overwrite=True)
    assert State(folder, whole_log=True).latest[SetGuidelines].text == "second"
    monkeypatch.delitem(CHANGES, SetGuidelines.kind)
    with pytest.raises(dask_al.StorageError, match=r"'guidelines'.* newer dask-al"):
        dask_al.open_pool(tmp_path / "pool")
