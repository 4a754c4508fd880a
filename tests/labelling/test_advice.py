"""What `status` says about stopping, as docs/background/quality.md describes it."""

import re

import numpy as np
import pytest
from scipy.stats import binomtest

import dask_al
from dask_al.core.hashing import digest, uniform

ROWS = 1000


def advice(path, movers, miss):
    """Rows lie on three spots. Of 100 labels, only one moves a prediction, from `a` to `b`.

    It is alone on the third spot, which has `movers` rows, and is in the last tenth that is added.
    """
    labelled = np.arange(100)
    last = labelled[uniform(digest("stability"), labelled).argmax()]
    spots = (np.arange(ROWS) % 2).astype(float)
    spots[[last, *range(100, 99 + movers)]] = 2
    pool = dask_al.ingest(spots[:, None], path)
    pool.set_costs({"a": 2 * miss, "b": miss})  # so a spot without labels is `a`
    pool.set_settings(model="parzen", neighbourhood="counts")
    pool.label({row: "b" if spots[row] else "a" for row in labelled})
    return pool.status()["stop"], np.mean(spots > 0)


@pytest.mark.parametrize(("movers", "miss"), [(1, 1), (3, 1), (2, 70)])
def test_the_trend_gives_what_each_step_saved_but_never_a_stop(movers, miss, tmp_path):
    stop, share_of_b = advice(tmp_path / "pool", movers, miss)
    assert [point["labels"] for point in stop["trend"]] == [80, 90, 100]
    assert [p["saved"] for p in stop["trend"]] == pytest.approx([0, 0, miss * movers / ROWS])
    assert stop["trend"][-1]["avoidable"] == pytest.approx(miss * share_of_b)
    assert not stop["advised"]
    assert "dask-al audit" in stop["reason"]


def test_the_advice_depends_on_the_labels_alone(frame, tmp_path):
    labels = dict(enumerate(frame.truth[:60]))
    first, second = (dask_al.ingest(frame[["a", "b"]], tmp_path / name) for name in "12")
    first.label(labels)
    before = first.status()["stop"]
    assert any(point["saved"] for point in before["trend"])
    for row in range(8):
        first.label({row: "ham" if labels[row] == "spam" else "spam"}, correct=True)
    first.label(labels, correct=True)
    second.label(dict(reversed(labels.items())))
    assert first.status()["stop"] == before == second.status()["stop"]


def test_one_class_for_every_row_is_not_settled(tmp_path):
    pool = dask_al.ingest(np.arange(200.0)[:, None] % 2, tmp_path / "pool")
    pool.label({row: "b" if row == 0 else "a" for row in range(40)})
    assert set(pool.predict().prediction[1:]) == {"a"}
    stop = pool.status()["stop"]
    assert [point["changed"] for point in stop["trend"]] == [0, 0, 0]
    assert not stop["advised"]


@pytest.mark.parametrize("labels", [10, 59, 300])
def test_with_one_class_it_says_how_rare_the_other_is(labels, tmp_path, caplog):
    pool = dask_al.ingest(np.arange(400.0)[:, None], tmp_path / "pool")
    pool.set_costs(positive="fraud", negative="ok", tau=0.001)
    pool.label(dict.fromkeys(range(labels), "ok"))
    said = float(re.search(r"less than (\S+) %", pool.status()["stop"]["reason"])[1])
    bound = 100 * binomtest(0, labels, alternative="less").proportion_ci().high
    assert bound <= said < bound + 0.1
    assert set(pool.predict().prediction) == {"ok"}
    assert "Only one class has labels, 'ok'" in caplog.text
