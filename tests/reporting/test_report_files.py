"""What `report` replaces, removes and keeps."""

import errno
import os
import shutil

import pytest

import dask_al
from dask_al import InputError, StorageError
from dask_al.storage import open_folder
from tests.support.helpers import contents, write

JOB = {"runs": 2, "labels": 4, "model": "parzen", "strategies": ["random", "certainty"]}


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    dask_al.run(JOB | {"datasets": "two-clouds"}, folder)
    dask_al.report(folder)
    return folder


@pytest.fixture
def results(reported, tmp_path):
    return shutil.copytree(reported, tmp_path / "results")


def test_only_its_own_stale_parts_are_removed(results, notes):
    parts = results / "report"
    (parts / "drafts").mkdir()
    figure = (parts / "curves-1-two-clouds.png").read_bytes()
    mine = {
        parts / "notes.txt": b"mine",
        parts / "drafts/curves.csv": b"mine",
        parts / "missing.csv": b"who,why\n",
        parts / "curves-1-two-clouds-annotated.png": figure,
        parts / "overall.csv": b"remark," + (parts / "overall.csv").read_bytes(),
    }
    for path, data in mine.items():
        write(path, data)
    dask_al.run(JOB | {"datasets": "checkerboard", "strategies": "random"}, results)
    dask_al.report(results)
    assert contents(parts).items() >= mine.items()
    assert "overall.csv is not as dask-al wrote it" in notes.text
    assert "checkerboard" in (parts / "curves.csv").read_text()
    assert (parts / "curves-1-checkerboard.png").exists()
    assert not (parts / "curves-1-two-clouds.png").exists()
    assert not (parts / "win-shares.csv").exists()


def test_a_users_page_needs_force(results, tmp_path):
    for path, out in [(results / "report.html", None), (tmp_path / "index.html",) * 2]:
        write(path, '<!doctype html>\n<html lang="en">\n<title>Mine</title>')
        before = contents(tmp_path)
        with pytest.raises(InputError, match="--force"):
            dask_al.report(results, out=out)
        assert contents(tmp_path) == before
    assert "Learning curves" in dask_al.report(results, out=path, force=True).read_text()


def test_no_table_may_go_among_the_cells(results, pool):
    with pytest.raises(InputError, match="would damage the results"):
        pool.export(results / "cells/labels.parquet")


def test_another_zarr_store_is_left_alone(tmp_path):
    write(tmp_path / "zarr.json", "{}")
    with pytest.raises(InputError, match="not a dask-al pool"):
        dask_al.report(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["zarr.json"]


@pytest.mark.parametrize("fitting", [0, 6])
def test_a_full_disk_keeps_the_whole_old_report(results, monkeypatch, fitting):
    room = iter(range(fitting))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(results)
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        dask_al.report(results, reference="certainty")
    assert contents(results) == before


def test_read_only_results_give_a_page_elsewhere(results, tmp_path, monkeypatch, notes):
    """A folder's mode would not stop root."""

    def read_only(path, flags, *rest, opener=os.open, **options):
        if flags & os.O_CREAT and str(path).startswith(str(results)):
            raise OSError(errno.EROFS, "Read-only file system", path)
        return opener(path, flags, *rest, **options)

    monkeypatch.setattr(os, "open", read_only)
    assert "Learning curves" in dask_al.report(results, out=tmp_path / "new/page.html").read_text()
    assert "Writing the page alone" in notes.text
    with pytest.raises(OSError, match=r"Read-only.*report\.html"):
        dask_al.report(results)


@pytest.mark.servers
@pytest.mark.usefixtures("s3")
def test_on_s3(tmp_path, monkeypatch):
    def denied(*_, **__):
        raise StorageError("AccessDenied")

    bucket = open_folder(url := "s3://test/results")
    dask_al.run(JOB | {"datasets": "two-clouds"}, url)
    dask_al.report(url)
    bucket.write("report/notes.txt", b"mine")
    dask_al.run(JOB | {"datasets": "checkerboard"}, url)
    dask_al.report(url)
    others = [name for name in bucket.names("report") if not name.endswith((".csv", ".tex"))]
    assert sorted(others) == ["critical-difference-1.png", "curves-1-checkerboard.png", "notes.txt"]
    bucket.write("report.html", b"mine")
    with pytest.raises(InputError, match="--force"):
        dask_al.report(url)
    monkeypatch.setattr(type(bucket), "write", denied)
    assert "Learning curves" in dask_al.report(url, out=tmp_path / "page.html").read_text()
