"""File systems that misreport, lack a feature, or hold things that are not ours."""

import errno
import fcntl
import json
import os
import stat

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr

import dask_al
from dask_al.storage.disk import Disk
from dask_al.store import array_writer, arrays
from tests.support.helpers import clusters, contents, write

ROWS = clusters(160)[0]


def failing(number):
    def call(*_, **__):
        raise OSError(number, os.strerror(number))

    return call


def stored_rows(path):
    assert dask_al.verify(path)
    return zarr.open_array(path / "features", mode="r")[:]


@pytest.mark.parametrize(
    ("call", "number"),
    [("link", errno.EEXIST), ("replace", errno.ENOENT), ("rename", errno.ENOENT)],
)
def test_a_call_that_works_and_reports_failure_counts_once(call, number, tmp_path, monkeypatch):
    real = getattr(os, call)

    def misreporting(*arguments, **options):
        real(*arguments, **options)
        failing(number)()

    pool = tmp_path / "p"
    dask_al.select(ROWS, n=5)  # numba stores its kernels
    with monkeypatch.context() as patch:
        patch.setattr(os, call, misreporting)
        dask_al.ingest(ROWS[:100], pool, scale="none", chunk_rows=32)
        project = dask_al.ingest(ROWS[100:], pool, append=True)
        project.ask(5)
    assert np.array_equal(stored_rows(pool), ROWS)
    assert project.status()["pending"] == 5


@pytest.mark.parametrize(
    ("module", "call", "number", "cause"),
    [
        (os, "link", errno.EPERM, "hard links"),
        (fcntl, "flock", errno.ENOLCK, "locks"),
        (os, "fsync", errno.EINVAL, "syncing"),
    ],
)
def test_a_missing_ability_is_named_before_any_work(
    module, call, number, cause, tmp_path, monkeypatch
):
    monkeypatch.setattr(module, call, failing(number))
    monkeypatch.setattr("dask_al.features.passes.survey", None)
    with pytest.raises(dask_al.StorageError, match=f"{tmp_path}.* does not support {cause}"):
        dask_al.ingest(ROWS, tmp_path / "p")


def test_an_empty_folder_keeps_its_mode_and_stays_empty_after_an_error(tmp_path):
    (pool := tmp_path / "p").mkdir()
    pool.chmod(0o2775)
    before = pool.stat().st_ino
    with pytest.raises(dask_al.InputError, match="infinite"):
        dask_al.ingest(np.array([[1], [np.inf]]), pool)
    assert list(pool.iterdir()) == []
    dask_al.ingest(ROWS, pool, scale="none")
    assert (pool.stat().st_ino, stat.S_IMODE(pool.stat().st_mode)) == (before, 0o2775)
    assert np.array_equal(stored_rows(pool), ROWS)


@pytest.mark.parametrize("name", ["notes.txt", ".hidden", "derived/mine.csv", "log/mine.log"])
def test_a_folder_with_any_file_of_the_users_is_refused(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    before = contents(write(tmp_path / name, "mine").parent)
    with pytest.raises(dask_al.InputError, match="already exists"):
        dask_al.ingest(ROWS, tmp_path)
    assert contents((tmp_path / name).parent) == before


def test_rows_that_could_not_be_moved_wait_for_someone_who_can_write(tmp_path, monkeypatch, notes):
    dask_al.ingest(ROWS[:100], pool := tmp_path / "p", scale="none", chunk_rows=32)
    with monkeypatch.context() as patch:
        patch.setattr(Disk, "move_up", failing(errno.EROFS))
        with pytest.raises(dask_al.StorageError, match=r"is stored.*Do not repeat it"):
            dask_al.ingest(ROWS[100:], pool, append=True)
        reader = dask_al.open_pool(pool)
        assert len(reader.score()) == 100
        assert "Until then, its rows are left out" in notes.text
        with pytest.raises(dask_al.StorageError, match="could not be moved"):
            reader.label({0: "a"})
    assert reader.status()["rows"] == 160
    assert np.array_equal(stored_rows(pool), ROWS)


def test_an_append_reaches_an_array_on_another_disk_and_keeps_attributes(tmp_path, monkeypatch):
    def crossing(source, target, real=os.replace):
        is_move = "staged" in str(source) and "staged" not in str(target)
        return failing(errno.EXDEV)() if is_move else real(source, target)

    dask_al.ingest(ROWS[:100], pool := tmp_path / "p", scale="none", chunk_rows=32)
    zarr.open_array(pool / "features").attrs["unit"] = "cm"
    monkeypatch.setattr(os, "replace", crossing)
    dask_al.ingest(ROWS[100:], pool, append=True)
    assert np.array_equal(stored_rows(pool), ROWS)
    assert zarr.open_array(pool / "features").attrs["unit"] == "cm"


@pytest.mark.parametrize(
    "configuration",
    [{"array.order": "F"}, {"default_zarr_format": 2}, {"codec_pipeline.path": "no.such.Class"}],
)
def test_zarrs_configuration_does_not_reach_a_pool(configuration, frame, tmp_path):
    table, options = frame.assign(note="é" + frame.id), {"keep": ["truth", "note"], "id": "id"}
    with zarr.config.set(configuration):
        dask_al.ingest(table[:70], tmp_path / "p", chunk_rows=32, **options)
        sheet = dask_al.ingest(table[70:], tmp_path / "p", append=True).ask(120)
        assert dask_al.verify(tmp_path / "p")
    assert sheet.kept["note"] == [f"é{row}" for row in sheet.ids]
    kept = xr.open_zarr(tmp_path / "p", consolidated=False).kept.values
    assert kept.tolist() == table[["truth", "note"]].values.tolist()


def test_long_text_gets_short_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(array_writer, "_TEXT_CHUNK_BYTES", 100_000)
    notes = ["long" * 250] * 200 + ["short"] * 5000
    table = pd.DataFrame({"x": np.arange(5200) % 7, "note": notes})
    pool = dask_al.ingest(table, tmp_path / "p", keep="note")
    metadata = json.loads((tmp_path / "p/kept/zarr.json").read_text())
    assert metadata["chunk_grid"]["configuration"]["chunk_shape"] == [64, 1]
    dask_al.ingest(table[:100], tmp_path / "p", append=True)
    kept = xr.open_zarr(tmp_path / "p", consolidated=False).kept.values[:, 0]
    assert kept.tolist() == notes + notes[:100]
    sheet = pool.ask(300, strategy="random")
    assert sheet.kept["note"] == [kept[int(row)] for row in sheet.ids]
    assert dask_al.verify(tmp_path / "p")
    monkeypatch.setattr(arrays, "LARGEST_CHUNK_BYTES", 10_000)
    with pytest.raises(dask_al.InputError, match="would pass the limit"):
        dask_al.ingest(table[:100], tmp_path / "p", append=True)
