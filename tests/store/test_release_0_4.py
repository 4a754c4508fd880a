"""What release 0.4.0 stored goes on as it was, although new pools and jobs are made otherwise.

The pool has hashed text and one far value. The job has copies, and two default models.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import zarr

import dask_al
from tests.support.helpers import FIXTURES, write


@pytest.fixture(autouse=True)
def _stored(tmp_path, monkeypatch):
    archive = FIXTURES / "release-0.4.0.tar.xz"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def test_a_pool_and_its_models_give_the_features_that_they_gave():
    expected = pd.read_parquet("predictions.parquet").p_a
    assert dask_al.open_pool("pool").predict("table.csv").p_a.tolist() == pytest.approx(
        expected, 1e-4
    )
    assert dask_al.load_model("claims.model").predict_proba("table.csv")[:, 0] == pytest.approx(
        expected, 1e-4
    )
    assert (dask_al.load_model("one-class.model").predict_proba("table.csv") == 1).all()
    dask_al.ingest("table.csv", "pool", append=True)
    assert np.array_equal(*np.split(zarr.open_array("pool/features")[:], 2))


def test_its_sheet_is_read_even_after_an_overwrite():
    dask_al.ingest("table.csv", "pool", overwrite=True, text="note", encoder="hashing", ignore="y")
    assert dask_al.open_pool("pool").label(pd.read_csv("sheet.csv").assign(label="a")) == 3


def test_its_job_resumes_as_it_was_run():
    stored, job = dask_al.open_results("results").loss, Path("job.toml").read_text()
    for runs in (3, 4):
        write(Path("job.toml"), job.replace("runs = 2", f"runs = {runs}"))
        assert dask_al.forecast("job.toml", "results")["to_compute"] == 2
        assert dask_al.run("job.toml", "results").loss[..., :2, :].equals(stored)
    assert not dask_al.run("job.toml", "new").loss[..., :2, :].equals(stored)
