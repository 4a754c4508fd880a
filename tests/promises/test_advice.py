"""When `status` advises to stop, as docs/labelling.md describes it."""

import re

import numpy as np
import pytest
from scipy.stats import binomtest

import dask_al

ROWS = 1000


def advice(path, movers, late_label):
    """Rows lie on three spots. Of 100 labels, only the one at `late_label` moves a prediction.

    It is the first on the third spot, which has `movers` rows.
    """
    spots = np.r_[np.full(movers, 2.0), np.arange(ROWS - movers) % 2]
    pool = dask_al.ingest(spots[:, None], path)
    pool.set_costs({("a", "b"): 2, ("b", "a"): 1})  # so a spot without labels is `a`
    pool.set_settings(model="parzen", neighbourhood="counts")
    labels = [(row, "b" if spots[row] else "a") for row in range(movers, movers + 99)]
    labels.insert(late_label - 1, (0, "b"))
    for start in range(0, 100, 10):
        pool.label(dict(labels[start : start + 10]))
    return pool.status()["stop"]


@pytest.mark.parametrize(
    ("movers", "late_label", "changed", "advised"),
    [
        (10, 95, [0, 0, 0.01], True),
        (11, 95, [0, 0, 0.011], False),
        (11, 85, [0, 0.011, 0], False),
        (11, 75, [0.011, 0, 0], False),
        (11, 65, [0, 0, 0], True),
    ],
)
def test_each_of_three_tenths_may_change_one_percent(
    movers, late_label, changed, advised, tmp_path
):
    stop = advice(tmp_path / "pool", movers, late_label)
    assert [point["labels"] for point in stop["trend"]] == [80, 90, 100]
    assert [point["changed"] for point in stop["trend"]] == pytest.approx(changed)
    assert stop["advised"] == advised


def test_one_class_for_every_row_is_not_settled(tmp_path):
    pool = dask_al.ingest(np.arange(200.0)[:, None] % 2, tmp_path / "pool")
    pool.label({row: "b" if row == 0 else "a" for row in range(40)})
    assert set(pool.predict().prediction) == {"a"}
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
