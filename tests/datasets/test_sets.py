"""The built-in data sets against the papers' tables."""

import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

from dask_al import datasets


def public(*row):
    return pytest.param(*row, marks=pytest.mark.datasets)


@pytest.mark.parametrize(
    ("name", "shape", "percent", "test"),
    [
        ("checkerboard", (308, 2), 44, 108),
        ("checkerboard-adjoined", (392, 2), 49, 142),
        ("two-clouds", (1200, 2), 50, 400),
        public("seeds", (210, 7), 33, 50),
        public("vertebral", (310, 6), 32, 50),
        public("mammographic", (830, 11), 51, 200),
        public("yeast-mit", (1484, 8), 84, 484),  # no reading of the file gives the paper's 90
        public("abalone", (4177, 8), 50, 677),
    ],
)
def test_table_two_of_the_opal_paper(name, shape, percent, test):
    data, entry = datasets.load(name), datasets.BUILT_IN[name]
    assert data.features.shape == shape
    assert (data.features.min(axis=0) == 0).all()
    assert (data.features.max(axis=0) == 1).all()
    assert round(100 * np.mean(data.truth == data.classes.index(entry.positive))) == percent
    assert shape[0] - entry.train == test


@pytest.mark.parametrize(("name", "fill"), [("checkerboard", 0.5), ("checkerboard-adjoined", 1)])
def test_a_board_has_sixteen_squares_of_alternating_class(name, fill):
    points, labels = datasets.BUILT_IN[name].read()
    assert len(np.unique(points // 1, axis=0)) == 16
    assert ((points // 1).sum(axis=1) % 2 == (np.array(labels) == "negative")).all()
    assert (points % 1).max() == pytest.approx(fill, abs=0.01)


@pytest.mark.datasets
@pytest.mark.parametrize("name", ["seeds", "vertebral", "mammographic", "yeast-mit", "abalone"])
def test_a_download_equals_the_local_copy(name, server, tmp_path, monkeypatch):
    local, folder = datasets.load(name), Path(os.environ["DASK_AL_DATA"])
    for path in folder.iterdir():
        (server.folder / path.name).symlink_to(path.resolve())
    with zipfile.ZipFile(server.folder / "vertebral_column_data.zip", "w") as archive:
        archive.write(folder / "column_2C.dat", "column_2C.dat")
    monkeypatch.setenv("DASK_AL_MIRROR", server.url)
    monkeypatch.setenv("DASK_AL_DATA", str(tmp_path / "kept"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert datasets.load(name).key == local.key
    assert len(server.asked) == 1


@pytest.mark.datasets
@pytest.mark.parametrize(
    ("name", "classes", "shape", "smallest"),
    [
        ("vehicle", 4, (846, 18), 199),
        ("glass", 6, (214, 9), 9),  # the paper prints 264
        ("svmguide4", 6, (612, 10), 82),
        ("segment", 7, (2310, 19), 330),
        ("yeast", 10, (1484, 8), 5),
        ("usps", 10, (9298, 256), 708),
        ("vowel", 11, (990, 10), 90),
        ("letter", 26, (20000, 16), 734),
    ],
)
def test_table_one_of_the_alce_paper(name, classes, shape, smallest):
    data = datasets.load(name)
    assert (len(data.classes), data.features.shape) == (classes, shape)
    assert np.bincount(data.truth).min() == smallest
