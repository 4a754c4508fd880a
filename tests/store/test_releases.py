"""Pools, models and results that earlier releases stored open whole, and give the same answers.

tests/fixtures/record.py made each archive, with the release's own code.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import zarr

import dask_al
from dask_al.models import priors
from tests.support.answers import assert_as_recorded
from tests.support.helpers import FIXTURES, write

RELEASES = ["0.2.0", "0.4.0", "0.5.0", "0.6.0", "0.7.0"]
every_release = pytest.mark.parametrize("release", RELEASES)
since_0_4 = pytest.mark.parametrize("release", RELEASES[1:])


@pytest.fixture
def recorded(release, tmp_path, monkeypatch):
    """The release's answers. What it stored is in the current folder."""
    shutil.unpack_archive(FIXTURES / f"stored-by-{release}.tar.xz", tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("answers.json").read_text())


@pytest.fixture
def pool(recorded):
    return dask_al.open_pool("pool")


@every_release
@pytest.mark.parametrize("has_cache", [True, False])
def test_the_log_is_read_whole(release, recorded, has_cache):
    if not has_cache:
        shutil.rmtree("pool/derived")
    pool, expected = dask_al.open_pool("pool"), recorded["status"]
    status = pool.status(advice=False)
    if release < "0.6.0":  # the setting is now called lookahead, and the scores are the same
        del expected["settings"]["budget"], expected["stored_settings"]["budget"]
    if release == "0.2.0":
        del expected["auto"]  # it stands for other methods now
    assert_as_recorded(expected, status)
    assert_as_recorded(recorded["labels"], pool.export())
    assert_as_recorded(recorded["history"], pool.export(history=True))


@every_release
def test_nothing_counts_as_damaged(recorded):
    assert dask_al.verify("pool") > 0
    assert dask_al.verify("results") > 0


@every_release
def test_the_stored_settings_give_the_same_scores_and_picks(recorded, pool):
    assert_as_recorded(recorded["scores"], pool.score())
    sheet = recorded["sheet"]
    sheet.pop("ref", None)  # it now names the pool too
    assert_as_recorded(sheet, pool.ask(3, dry_run=True).to_pandas())
    assert pool.score(lookahead=1).score.tolist() != pool.score().score.tolist()


@every_release
def test_the_pool_is_predicted_the_same(release, recorded, pool):
    expected, found = pd.DataFrame(recorded["predictions"]), pool.predict()
    if release < "0.5.0":  # since then, a labelled row gets its label
        labels = pool.export().set_index("id").label
        assert found.set_index("id").prediction[labels.index].tolist() == labels.tolist()
        expected, found = (table[~table.id.isin(labels.index)] for table in (expected, found))
    assert_as_recorded(expected.to_dict("list"), found)


@every_release
def test_new_rows_are_predicted_the_same(release, recorded, pool, monkeypatch):
    for model, expected in recorded["new rows"].items():
        assert_as_recorded(expected, pool.predict("new.csv", model=model))
    default = "fresh-margin" if release == "0.2.0" else "auto"
    if release < "0.7.0":  # those had no prior for a costly class that is common
        monkeypatch.setattr(priors, "_COMMON_SHRINKAGES", ())
    assert_as_recorded(recorded["default"], pool.predict("new.csv", strategy=default))


@since_0_4
def test_the_audit_gives_the_same_evaluation(recorded, pool):
    assert_as_recorded(recorded["audit"], pool.export(audit=True, history=True))
    assert_as_recorded(recorded["evaluation"], pool.evaluate())


@since_0_4
@pytest.mark.parametrize("name", ["auto", "kernel-logistic"])
def test_a_saved_model_predicts_the_same(recorded, name):
    shutil.rmtree("pool")
    model = dask_al.load_model(f"{name}.model")
    found = [model.predict("new.csv"), model.predict_proba("new.csv")]
    assert_as_recorded(recorded["models"][name], found)


@every_release
def test_appended_rows_get_the_features_that_the_release_gave_them(recorded):
    before = zarr.open_array("pool/features")[:]
    rows = pd.concat(pd.read_csv(name, dtype=str) for name in ("table.csv", "more.csv"))
    rows.assign(claim="again " + rows.claim, known="").to_csv("again.csv", index=False)
    pool = dask_al.ingest("again.csv", "pool", append=True)
    np.testing.assert_array_equal(zarr.open_array("pool/features")[:], np.vstack([before, before]))
    assert_as_recorded(recorded["labels"], pool.export())
    assert dask_al.verify("pool") > 0


@every_release
def test_a_sheet_that_was_handed_out_is_taken_back(pool):
    pending = pool.status(advice=False)["pending"]
    assert pool.label(pd.read_csv("sheet.csv", dtype=str).assign(label="fraud")) == 3
    assert pool.status(advice=False)["pending"] == pending - 3


@every_release
def test_the_results_are_the_same_and_leave_nothing_to_compute(recorded):
    assert_as_recorded(recorded["results"], dask_al.open_results("results"))
    assert_as_recorded(recorded["job"], dask_al.job_status("results"))
    assert dask_al.forecast("job.toml", "results")["to_compute"] == 0
    assert_as_recorded(recorded["results"], dask_al.run("job.toml", "results"))


class TestWhatIsMadeOtherwiseSince04:
    """The pool has hashed text and one far value. The job has copies, and two default models."""

    @pytest.fixture(autouse=True)
    def _stored(self, tmp_path, monkeypatch):
        shutil.unpack_archive(FIXTURES / "release-0.4.0.tar.xz", tmp_path, filter="data")
        monkeypatch.chdir(tmp_path)

    def test_a_pool_and_its_models_give_the_features_that_they_gave(self):
        expected = pytest.approx(pd.read_parquet("predictions.parquet").p_a, 1e-4)
        assert dask_al.open_pool("pool").predict("table.csv").p_a.tolist() == expected
        assert dask_al.load_model("claims.model").predict_proba("table.csv")[:, 0] == expected
        assert (dask_al.load_model("one-class.model").predict_proba("table.csv") == 1).all()
        dask_al.ingest("table.csv", "pool", append=True)
        assert np.array_equal(*np.split(zarr.open_array("pool/features")[:], 2))

    def test_its_sheet_is_read_even_after_an_overwrite(self):
        roles = {"text": "note", "encoder": "hashing", "ignore": "y"}
        pool = dask_al.ingest("table.csv", "pool", overwrite=True, **roles)
        assert pool.label(pd.read_csv("sheet.csv").assign(label="a")) == 3

    def test_its_job_resumes_as_it_was_run(self):
        stored, job = dask_al.open_results("results").loss, Path("job.toml").read_text()
        for runs in (3, 4):
            write(Path("job.toml"), job.replace("runs = 2", f"runs = {runs}"))
            assert dask_al.forecast("job.toml", "results")["to_compute"] == 2
            assert dask_al.run("job.toml", "results").loss[..., :2, :].equals(stored)
        assert not dask_al.run("job.toml", "new").loss[..., :2, :].equals(stored)
