"""What worked under release 0.2.0 gives the same answers today. See scenarios.py."""

import gzip
import json
import math
import shutil
from dataclasses import replace

import pytest

import dask_al
from dask_al.experiments.design import Design
from dask_al.query.predict import Predictor
from tests.released import scenarios

RECORDED = json.loads(gzip.decompress((scenarios.HERE / "answers.json.gz").read_bytes()))
WITH_ONE_JUDGE = Design._with_one_judge


@pytest.fixture(autouse=True)
def _auto_as_released(monkeypatch):
    """What `auto` stands for may change between releases, but those methods' numbers may not."""
    monkeypatch.setattr("dask_al.query.learner.AUTO_STRATEGY", "fresh-margin")
    monkeypatch.setattr("dask_al.labelling.status.AUTO_STRATEGY", "fresh-margin")
    monkeypatch.setattr("dask_al.models.auto.AUTO_MODEL", "kernel-logistic")


@pytest.fixture(autouse=True)
def _without_later_corrections(monkeypatch):
    """CHANGELOG.md lists these. Each has its own test, and none changes a method's numbers."""
    fitted = Predictor.fitted
    monkeypatch.setattr(Predictor, "fitted", lambda *a: replace(fitted(*a), unseen=None))
    monkeypatch.setattr(
        "dask_al.inference.pool_predictions._keeping_labels", lambda p, *a: p(a[-1])
    )
    monkeypatch.setattr("dask_al.engine.arrays._scaling_for", lambda *_: None)
    monkeypatch.setattr(Design, "_with_one_judge", lambda design, *_: design.job.strategies)


def differences(old, new, place=""):
    """Dictionaries may gain keys, and floats may differ by the rounding of 32 bits."""
    if isinstance(old, dict) and isinstance(new, dict):
        # In 0.2.0, the trend wrongly depended on the order of the labels, and decided on a stop.
        for key in old.keys() - {"ref"} - ({"changed", "advised"} if "/stop" in place else set()):
            yield from differences(old[key], new.get(key, "(missing)"), f"{place}/{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{place}[{index}]")
    elif isinstance(old, float) and isinstance(new, float):
        if not math.isclose(old, new, rel_tol=1e-4, abs_tol=1e-6):
            yield f"{place}: was {old}, is {new}"
    elif old != new:
        yield f"{place}: was {old!r}, is {new!r}"


@pytest.mark.parametrize("scenario", RECORDED | scenarios.SCENARIOS)
def test_the_answers_are_those_of_the_release(scenario):
    found = list(differences(RECORDED[scenario], scenarios.answers(scenario)))
    assert not found, "\n".join([f"{len(found)} differences:", *found[:40]])


@pytest.mark.parametrize("classes", [2, 3])
def test_fresh_margin_keeps_its_model_now_that_auto_has_another(classes, monkeypatch):
    X, y = scenarios.arrays(40, classes, 12)
    released = dask_al.score(X, y, costs=scenarios.COSTS[classes])
    monkeypatch.undo()
    found = dask_al.score(X, y, costs=scenarios.COSTS[classes], strategy="fresh-margin")
    assert found[12:].tolist() == released[12:].tolist()
    assert dask_al.score(X, y, costs=scenarios.COSTS[classes])[12] != released[12]


@pytest.mark.parametrize("name", scenarios.JOBS)
def test_the_results_of_the_release_leave_nothing_to_compute(name, tmp_path, monkeypatch):
    monkeypatch.setattr(Design, "_with_one_judge", WITH_ONE_JUDGE)
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(scenarios.HERE / "results.tar.xz", "out", filter="data")
    job = scenarios.built_in_jobs()[name]
    forecast = dask_al.forecast(job, "out")
    assert forecast["to_compute"] == 0
    recorded = RECORDED[f"job-{name.replace(' ', '-')}"]["results"]
    assert not list(differences(recorded, scenarios.plain(dask_al.run(job, "out"))))
