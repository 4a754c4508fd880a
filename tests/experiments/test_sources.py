"""Jobs on a stored pool, and on a stand-in for OpenML, which the tests do not contact."""

import hashlib
import io
import json
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.datasets import _openml
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix

import dask_al
from dask_al.experiments.design import Design
from dask_al.experiments.job import Job
from dask_al.experiments.simulation import Run
from tests.support.helpers import blobs, contents

ROWS, TRUTH, _ = blobs(300, classes=3)
TABLE = pd.DataFrame(ROWS, columns=["a", "b", "c"]).assign(kind=np.array(["x", "y", "z"])[TRUTH])
JOB = {"runs": 2, "labels": 12, "batch": 3, "first_labels": 1}


def pool_job(path, table=TABLE, **options):
    dask_al.ingest(table, path, keep="kind", scale="none", **options)
    return JOB | {"datasets": {"pool": str(path), "label": "kind", "as": "pool"}}


def test_a_run_on_a_pool_equals_a_loop_written_by_hand(tmp_path, scheduler):
    job = pool_job(tmp_path / "pool", chunk_rows=64)
    job |= {"strategies": "margin", "model": LogisticRegression()}
    before = sorted((tmp_path / "pool").rglob("*")), contents(tmp_path / "pool")
    cell = dask_al.run(job, tmp_path / "out").isel(dataset=0, costs=0, strategy=0, run=1)
    assert (sorted((tmp_path / "pool").rglob("*")), contents(tmp_path / "pool")) == before
    design = Design(Job(job))
    test, picks = Run(design.data[0], design.pairings[0].trials[0].protocol, 1)._aside, cell.picks
    assert (len(test), cell.answers.values.tolist()) == (120, TRUTH[picks].tolist())
    for checkpoint, count in enumerate(range(3, 13, 3)):
        model = LogisticRegression().fit(ROWS[picks[:count]], TRUTH[picks[:count]])
        counts = confusion_matrix(TRUTH[test], model.predict(ROWS[test]))
        assert cell.confusion[checkpoint].values.tolist() == counts.tolist()
        chances = np.sort(model.predict_proba(ROWS))
        margins = chances[:, -1] - chances[:, -2]
        margins[[*test, *picks.values[:count]]] = np.inf
        assert count == 12 or picks[count : count + 3].values.tolist() == [*margins.argsort()[:3]]


def test_the_chunks_of_a_pool_change_nothing(tmp_path):
    keys = {"strategies": ["auto", "badge", "random"], "random_labels": 2, "label_noise": 0.1}
    jobs = [pool_job(tmp_path / str(size), chunk_rows=size) | keys for size in (37, 300)]
    one, other = (dask_al.run(job, tmp_path / f"out-{n}") for n, job in enumerate(jobs))
    assert one.loss.notnull().all()
    xr.testing.assert_equal(one.drop_vars("seconds"), other.drop_vars("seconds"))


def test_a_pool_that_is_labelled_throughout_needs_no_column(tmp_path):
    dask_al.ingest(TABLE, tmp_path / "pool", label="kind")
    job = JOB | {"strategies": "random", "datasets": {"pool": str(tmp_path / "pool")}}
    results = dask_al.run(job, tmp_path / "out")
    assert (results.answers == TRUTH[results.picks]).all()


def test_a_pool_that_grew_is_computed_again(tmp_path):
    job = pool_job(tmp_path / "pool") | {"strategies": "random"}
    dask_al.run(job, tmp_path / "out")
    assert dask_al.forecast(job, tmp_path / "out")["to_compute"] == 0
    dask_al.ingest(TABLE[:5], tmp_path / "pool", append=True)
    assert dask_al.forecast(job, tmp_path / "out")["to_compute"] == 2


def test_a_pool_needs_every_class(tmp_path):
    job = pool_job(tmp_path / "pool", TABLE.assign(kind=TABLE.kind.mask(TABLE.index == 70)))
    job["strategies"] = "random"
    with pytest.raises(dask_al.InputError, match="Row 70 has no class"):
        dask_al.run(job, tmp_path / "out")
    with pytest.raises(dask_al.InputError, match="Its kept columns are: 'kind'"):
        dask_al.run(job | {"datasets": {"pool": str(tmp_path / "pool")}}, tmp_path / "out")


class Answer(io.BytesIO):
    def info(self):
        return {}


@pytest.fixture
def openml(monkeypatch, tmp_path):
    """Answers scikit-learn's requests for data set 7, as OpenML's API does. Returns its files."""
    table = TABLE.assign(zone=np.arange(300) % 4, b=TABLE.b.mask(TABLE.index == 3))
    kinds = dict.fromkeys("abc", "numeric") | {"kind": "{x,y,z}", "zone": "{0,1,2,3}"}
    header = ["@relation made", *(f"@attribute {name} {kind}" for name, kind in kinds.items())]
    arff = "\n".join([*header, "@data", table.to_csv(header=False, index=False, na_rep="?")])
    description = {"id": "7", "name": "made", "version": "1", "status": "active", "format": "ARFF"}
    description |= {"url": "https://openml.invalid/data/v1/download/7/made.arff", "file_id": "7"}
    description |= {"md5_checksum": hashlib.md5(arff.encode()).hexdigest(), "licence": "CC0"}
    features = [
        {"index": str(index), "name": name, "is_target": str(name == "kind").lower()}
        | {"data_type": "numeric" if kind == "numeric" else "nominal", "is_ignore": "false"}
        | {"is_row_identifier": "false", "number_of_missing_values": str(int(name == "b"))}
        for index, (name, kind) in enumerate(kinds.items())
    ]
    files = {
        "data/7": json.dumps({"data_set_description": description | {"description": ""}}),
        "data/features/7": json.dumps({"data_features": {"feature": features}}),
        "data/qualities/7": json.dumps({"data_qualities": {"quality": []}}),
        "made.arff": arff,
        "download/7": arff,  # where scikit-learn 1.6 looks
    }

    def urlopen(request, *_, **__):
        for end, text in files.items():
            if request.full_url.endswith(end):
                return Answer(text.encode())
        raise URLError("no route")

    monkeypatch.setattr(_openml, "urlopen", urlopen)
    monkeypatch.setattr(_openml.time, "sleep", lambda _: None)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "cache"))
    table.to_csv(tmp_path / "same.csv", index=False)
    return files


def test_openml_gives_what_the_same_table_gives_and_is_cached(openml, tmp_path):
    same = {"path": str(tmp_path / "same.csv"), "label": "kind", "category": "zone"}
    job = JOB | {"strategies": "margin", "datasets": [{"openml": 7}, same]}
    results = dask_al.run(job, tmp_path / "out")
    assert results.loss[0].values.tolist() == results.loss[1].values.tolist()
    assert "OpenML 7: made; CC0" in dask_al.report(tmp_path / "out").read_text()
    openml.clear()
    assert dask_al.forecast(job, tmp_path / "out")["to_compute"] == 0


@pytest.mark.filterwarnings("ignore:A network error")
def test_openml_out_of_reach_is_a_clear_error(openml, tmp_path):
    with pytest.raises(
        dask_al.InputError, match=r"Cannot get the data set 8 from OpenML.*no route"
    ):
        dask_al.run(JOB | {"strategies": "margin", "datasets": {"openml": 8}}, tmp_path / "out")


def test_a_sparse_set_of_openml_is_read(openml, tmp_path):
    table = pd.read_csv(tmp_path / "same.csv").fillna(0)
    table.to_csv(tmp_path / "same.csv", index=False)
    header = openml["made.arff"].partition("@data")[0]
    rows = (
        ", ".join(f"{at} {cell}" for at, cell in enumerate(row) if cell) for row in table.values
    )
    arff = header + "@data\n" + "".join(f"{{{row}}}\n" for row in rows)
    description = json.loads(openml["data/7"])
    checksum = hashlib.md5(arff.encode()).hexdigest()
    description["data_set_description"] |= {"format": "Sparse_ARFF", "md5_checksum": checksum}
    openml.update({"data/7": json.dumps(description), "made.arff": arff, "download/7": arff})
    same = {"path": str(tmp_path / "same.csv"), "label": "kind", "category": "zone"}
    job = JOB | {"strategies": "margin", "datasets": [{"openml": 7}, same]}
    results = dask_al.run(job, tmp_path / "out")
    assert results.loss[0].values.tolist() == results.loss[1].values.tolist()
