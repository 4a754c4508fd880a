"""A model that is saved, loaded and used without its pool."""

import io
import json
import pickle
import shutil
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.utils.validation import check_is_fitted

import dask_al
from dask_al import InputError, StorageError
from dask_al.models import MODELS
from tests.support.helpers import FIXTURES, python, write

SETTINGS = [{"model": name} for name in MODELS.built_in]
SETTINGS += [{"neighbourhood": "counts"}, {"bandwidth": 0.7 * np.eye(8) + 0.1}]


@pytest.fixture
def saved(claims_pool, tmp_path):
    claims_pool.fit().save(tmp_path / "claims.model")
    return tmp_path / "claims.model"


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda s: s.get("model", next(iter(s))))
@pytest.mark.parametrize("classes", [1, 2, 3])
def test_a_loaded_model_gives_the_pools_bits(claims, tmp_path, settings, classes):
    pool = dask_al.ingest(claims, tmp_path / "p", ignore=["truth", "note", "claim"])
    pool.label(claims.city[:40].where(claims.city.isin(["Oslo", "Bergen", "Tromsø"][:classes])))
    if classes == 3:
        pool.set_costs({"Oslo": 4, "Bergen": 1, "Tromsø": 2})
    expected = pool.predict(claims, **settings)
    pool.fit(**settings).save(tmp_path / "m")
    shutil.rmtree(tmp_path / "p")
    model, shuffled = dask_al.load_model(tmp_path / "m"), claims[claims.columns[::-1]]
    assert model.predict(shuffled).tolist() == expected.prediction.tolist()
    assert np.array_equal(
        model.predict_proba(shuffled), expected[[f"p_{c}" for c in model.classes_]]
    )


def test_texts_hashed_categories_and_embeddings_are_saved_too(claims, tmp_path):
    table = claims[["note"]].assign(
        shop=[f"shop{row % 150}" for row in range(400)], vector=[[a, -a / 2] for a in claims.amount]
    )
    pool = dask_al.ingest(table, tmp_path / "p", text="note", encoder="hashing")
    pool.label(claims.truth[:50])
    pool.fit().save(tmp_path / "m")
    found = dask_al.load_model(tmp_path / "m").predict_proba(table)
    assert np.array_equal(found, pool.predict()[["p_fraud", "p_ok"]])


def test_it_behaves_as_a_fitted_classifier_with_integer_classes(claims, tmp_path):
    X, y = claims[["amount", "age", "city"]], np.where(claims.truth == "fraud", 10, 2)
    pool = dask_al.ingest(X, tmp_path / "p")
    pool.label(dict(enumerate(y[:80])))
    pool.set_costs({10: 3, 2: 1})
    model = pickle.loads(pickle.dumps(clone(pool.fit())))
    check_is_fitted(model)
    assert is_classifier(model)
    assert (model.classes_.tolist(), model.costs_.tolist()) == ([2, 10], [[0, 1], [3, 0]])
    table = pool.predict(integers=True)
    assert model.predict(X).tolist() == pool.predict(X, integers=True).prediction.tolist()
    assert pool.predict().prediction.tolist() == list(map(str, table.prediction))
    assert model.score(X, y) == np.mean(pool.predict(X, integers=True).prediction == y)
    assert get_scorer("roc_auc")(model, X, y) == roc_auc_score(y, table.p_10) > 0.9
    assert model.predict(X.to_numpy()[:5].tolist()).tolist() == table.prediction[:5].tolist()
    assert permutation_importance(model, X, y, n_repeats=1).importances_mean.argmax() == 0
    assert CalibratedClassifierCV(FrozenEstimator(model), cv=2).fit(X, y).score(X, y) > 0.8
    with pytest.raises(InputError, match="needs 3"):
        model.predict([[1, 2]])


def test_classes_that_only_look_like_integers_stay_text(tmp_path):
    pool = dask_al.ingest(np.arange(9.0)[:, None], tmp_path / "p")
    pool.label({0: "007", 8: "8"})
    assert pool.fit().predict(np.array([[0.0], [8.0]])).tolist() == ["007", "8"]
    with pytest.raises(InputError, match="not all integers"):
        pool.predict(integers=True)


def test_a_scikit_learn_model_predicts_but_is_not_saved(claims_pool, claims, tmp_path):
    model = claims_pool.fit(model=LogisticRegression())
    expected = claims_pool.predict(claims, model=LogisticRegression()).prediction
    assert model.predict(claims).tolist() == expected.tolist()
    with pytest.raises(InputError, match="cannot be saved"):
        model.save(tmp_path / "m")
    assert not (tmp_path / "m").exists()


def test_saving_replaces_only_a_model(claims_pool, saved, tmp_path):
    before = saved.read_bytes()
    claims_pool.fit().save(saved)
    assert saved.read_bytes() == before
    mine = write(tmp_path / "mine.model", "my notes")
    with pytest.raises(InputError, match="--force"):
        claims_pool.fit().save(mine)
    with pytest.raises(InputError, match="is not a model"):
        dask_al.load_model(mine)


def rewritten(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in members.items():
            archive.writestr(member, change(data) if member == name else data)
    return path


def as_npy(array):
    np.save(data := io.BytesIO(), array, allow_pickle=True)
    return data.getvalue()


class _Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_in_the_file_is_never_run(saved, tmp_path):
    rewritten(saved, "weights.npy", lambda _: as_npy(np.array([_Touches(tmp_path / "ran")])))
    with pytest.raises(StorageError, match="damaged"):
        dask_al.load_model(saved)
    assert not (tmp_path / "ran").exists()


def test_arrays_of_the_wrong_shape_never_reach_a_kernel(saved):
    whole = saved.read_bytes()
    with zipfile.ZipFile(saved) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
    for name in names:
        rewritten(
            write(saved, whole), name, lambda data: as_npy(np.load(io.BytesIO(data))[..., :-1])
        )
        with pytest.raises(StorageError, match="damaged"):
            dask_al.load_model(saved)


def test_damage_and_a_newer_format_are_named(saved):
    whole = saved.read_bytes()
    for damaged in (whole[:-30], whole[:2000] + bytes([whole[2000] ^ 1]) + whole[2001:]):
        with pytest.raises(StorageError, match="damaged"):
            dask_al.load_model(write(saved, damaged))
    newer = b'"format_version": 1', b'"format_version": 3'
    rewritten(write(saved, whole), "model.json", lambda data: data.replace(*newer))
    with pytest.raises(StorageError, match="Upgrade"):
        dask_al.load_model(saved)


def test_models_and_an_audit_in_their_first_formats_still_open(tmp_path):
    shutil.unpack_archive(FIXTURES / "model-format-1.tar.xz", tmp_path, filter="data")
    recorded = json.loads((tmp_path / "answers.json").read_text())
    assert len(recorded["models"]) == 9
    for name, (classes, probabilities) in recorded["models"].items():
        model = dask_al.load_model(tmp_path / f"{name}.model")
        assert model.predict(tmp_path / "rows.csv").tolist() == classes
        found = model.predict_proba(tmp_path / "rows.csv")
        assert found == pytest.approx(np.array(probabilities), abs=1e-5)
    pool = dask_al.open_pool(tmp_path / "pool")
    assert pool.export(audit=True, history=True).to_dict("list") == recorded["audit"]
    assert pool.evaluate(model="parzen")["cost"] == pytest.approx(recorded["cost"])


@pytest.mark.slow
def test_the_command_predicts_without_the_pool_and_without_dask(claims_pool, claims, tmp_path):
    claims.to_csv(tmp_path / "new.csv", index=False)
    assert python("-m", "dask_al", "fit", "claims", "--out", "m", cwd=tmp_path).returncode == 0
    claims_pool.predict(out=tmp_path / "expected.csv")
    shutil.rmtree(tmp_path / "claims")
    done = python("-X", "importtime", "-m", "dask_al", "predict", "m", "new.csv", cwd=tmp_path)
    assert done.stdout == (tmp_path / "expected.csv").read_text()
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert imported.isdisjoint({"dask", "distributed"})
    assert "own belief" in done.stderr
    threads = python("-m", "dask_al", "predict", "m", "new.csv", "--workers", 2, cwd=tmp_path)
    assert threads.stdout == done.stdout
    script = "import sys, dask_al; dask_al.load_model('m').predict('new.csv'); "
    script += "print('dask' in sys.modules)"
    assert python("-c", script, cwd=tmp_path).stdout == "False\n"


def test_labels_stand_beside_their_predictions(claims_pool, claims, tmp_path):
    audited = claims_pool.audit(1).ids[0]
    claims_pool.label({audited: "ok", "0399": "fraud"})
    table = claims_pool.predict(labels=True)
    assert list(table)[:3] == ["id", "label", "prediction"]
    expected = {**claims.set_index("claim").truth[:60], "0399": "fraud", audited: "ok"}
    assert table.set_index("id").label.dropna().to_dict() == expected
    pd.testing.assert_frame_equal(table.drop(columns="label"), claims_pool.predict())
    for _ in range(2):
        claims_pool.predict(out=tmp_path / "out.csv", labels=True)
    edited = pd.read_csv(tmp_path / "out.csv", dtype=str).fillna({"label": "ok"})
    edited.to_csv(tmp_path / "out.csv", index=False)
    with pytest.raises(InputError, match="labels that this pool never had"):
        claims_pool.predict(out=tmp_path / "out.csv")


@pytest.mark.parametrize("has_costs", [False, True])
@pytest.mark.parametrize("model", ["auto", "parzen", "svm"])
def test_one_class_claims_no_certainty(model, has_costs, tmp_path):
    rows = np.arange(20.0)[:, None]
    pool = dask_al.ingest(rows, tmp_path / "p")
    if has_costs:
        pool.set_costs({"ok": 1, "bad": 3})
    pool.label(dict.fromkeys(range(8), "ok"))
    found = pool.predict(model=model)
    assert found.p_ok.tolist() == pytest.approx([0.9] * 20)
    assert found.expected_cost.tolist() == pytest.approx([0.3 if has_costs else 0.1] * 20)
    pool.fit(model=model).save(tmp_path / "m")
    assert dask_al.load_model(tmp_path / "m").predict_proba(rows).max() == pytest.approx(0.9)
    for _ in range(2):
        pool.predict(out=tmp_path / "out.csv")


def test_no_rows_give_no_predictions(claims_pool, claims, tmp_path):
    model = claims_pool.fit()
    claims[:0].to_csv(header := tmp_path / "header.csv", index=False)
    for source in (claims[:0], header, []):
        assert (model.predict(source).shape, model.predict_proba(source).shape) == ((0,), (0, 2))
    assert claims_pool.predict(header).equals(claims_pool.predict(claims)[:0])


def test_it_takes_what_scikit_learns_classifiers_take(tmp_path):
    rows = np.random.default_rng(0).normal(size=(30, 3))
    pool = dask_al.ingest(rows, tmp_path / "p")
    pool.label({0: 0, 1: 1})
    model = pool.fit().fit(rows, None, sample_weight=np.ones(30))
    assert model.predict(pd.DataFrame(rows)).tolist() == model.predict(rows).tolist()


NEAREST_MEAN = """
import numpy as np
from scipy.spatial.distance import cdist

from dask_al.models.saving import SavableModel


class NearestMean(SavableModel):
    def fit(self, X, y, costs):
        self.means_ = np.array([X[y == c].mean(axis=0) for c in range(len(costs))])
        return self

    def predict_proba(self, X):
        weights = np.exp(-cdist(X, self.means_))
        return weights / weights.sum(axis=1, keepdims=True)

    def to_arrays(self):
        return {"means": self.means_}

    def restore(self, stored):
        self.means_ = stored.array("means", stored.classes, stored.width)
"""


def test_a_model_is_one_class_and_one_line(tmp_path, monkeypatch, request):
    write(tmp_path / "nearest_mean.py", NEAREST_MEAN)
    monkeypatch.setattr(dask_al.models, "__path__", [*dask_al.models.__path__, str(tmp_path)])
    request.addfinalizer(lambda: sys.modules.pop("dask_al.models.nearest_mean", None))
    monkeypatch.setitem(MODELS.built_in, "nearest-mean", "nearest_mean:NearestMean")

    X = np.arange(21.0)[:, None]
    pool = dask_al.ingest(X, tmp_path / "p", scale="none")
    pool.label({0: "low", 2: "low", 12: "high", 18: "high"})  # the means are 1 and 15
    pool.set_settings(model="nearest-mean")
    assert pool.ask(strategy="margin", dry_run=True).ids == ["8"]
    expected = 1 / (1 + np.exp(np.abs(X - 15) - np.abs(X - 1)))[:, 0]
    np.testing.assert_allclose(pool.predict(X).p_high, expected, rtol=1e-6)
    pool.fit().save(tmp_path / "m")
    found = dask_al.load_model(tmp_path / "m").predict_proba(X)[:, 0]
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize("name", ["packaged", "packaged:NearestMean", "auto"])
def test_loading_imports_nothing_that_a_file_names(saved, tmp_path, monkeypatch, name):
    (site := tmp_path / "site/packaged-1.dist-info").mkdir(parents=True)
    write(site / "METADATA", "Metadata-Version: 2.1\nName: packaged\nVersion: 1\n")
    write(site / "entry_points.txt", "[dask_al.models]\npackaged = packaged:NearestMean\n")
    write(site.parent / "packaged.py", NEAREST_MEAN)
    monkeypatch.syspath_prepend(site.parent)
    assert "packaged" in list(MODELS)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(tmp_path / "m", "w") as new:
        new.writestr("model.json", json.dumps(json.loads(old.read("model.json")) | {"model": name}))
        for member in old.namelist()[1:]:
            new.writestr(member, old.read(member))
    with pytest.raises(StorageError, match="damaged"):
        dask_al.load_model(tmp_path / "m")
    assert "packaged" not in sys.modules
