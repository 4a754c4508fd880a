"""A job's oracle may err by class or systematically, and a second one may recheck it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import dask_al
from dask_al.experiments.oracles import with_systematic_errors

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 2)), columns=["x", "y"])
TABLE["label"] = np.where(TABLE.x > 1.5, "rare", "ok")


@pytest.fixture
def run(tmp_path):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    data = {"name": "t", "path": str(tmp_path / "t.csv"), "label": "label", "positive": "rare"}
    job = {"datasets": [data], "strategies": "random", "tau": 0.05, "runs": 2, "batch": 50}
    return lambda **keys: dask_al.run(job | {"checkpoints": [100, 200]} | keys, tmp_path / "out")


def test_an_oracle_errs_on_the_named_class_only(run):
    results = run(label_noise={"ok": 0.3})
    truth = (TABLE.label == "rare").to_numpy()[results.picks.values]
    is_wrong = truth != results.answers.values
    assert (is_wrong[truth].mean(), is_wrong[~truth].mean()) == (0, pytest.approx(0.3, abs=0.07))
    with pytest.raises(dask_al.InputError, match="label_noise"):
        run(label_noise={"fine": 0.3})


def test_systematic_errors_can_be_told_from_the_features():
    features, truth = TABLE[["x", "y"]].to_numpy(), np.arange(1200) % 2
    is_wrong = with_systematic_errors(truth, np.array([0.2, 0]), 1, features) != truth
    assert (is_wrong[::2].sum(), is_wrong[1::2].sum()) == (120, 0)
    given = features[::2], is_wrong[::2]
    assert LogisticRegression(C=1000).fit(*given).score(*given) > 0.98


@pytest.mark.slow
def test_the_model_and_the_rechecks_mend_an_oracles_errors(run):
    def loss(**keys):
        return run(**keys).loss[..., -1].mean().item()

    trusted = loss(label_noise=0.1, machine=False)
    assert loss(label_noise=0.1) < trusted / 2
    assert loss(label_noise=0.1, machine=False, recheck=0.2) < trusted / 2
    assert loss(label_noise=0.1, systematic_noise=True, recheck=1) == pytest.approx(loss())
    assert run(recheck=0.2, recheck_price=5).spent.values.tolist() == [[200, 400]]
