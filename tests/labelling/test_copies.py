"""Copies of a row: on a sheet, and on the two sides of a job's split."""

import numpy as np
import pandas as pd
import pytest

import dask_al
from dask_al.experiments.data_entry import DataEntry


@pytest.mark.parametrize("strategy", ["auto", "opal", "margin"])
@pytest.mark.parametrize("answer", ["?", ""], ids=["skipped", "pending"])
def test_copies_of_a_skipped_or_pending_row_come_last(answer, strategy, tmp_path):
    values = np.append(np.linspace(0, 1, 12), np.full(40, 0.5))
    pool = dask_al.ingest(values[:, None], tmp_path / "p")
    pool.label({0: "a", 11: "b"})
    pool.label({pool.ask(where="x0 == 0.5").ids[0]: answer})
    first = [int(row) for _ in range(2) for row in pool.ask(4, strategy=strategy).ids]
    last = list(map(int, pool.ask(5, strategy=strategy).ids))
    assert sorted(first + last[:2]) == list(range(1, 11))
    assert values[last[2:]].tolist() == [0.5] * 3


@pytest.fixture
def coin_flips():
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(100, 4)), columns=[*"abcd"])
    return pd.concat([table.assign(y=generator.choice(["heads", "tails"], 100))] * 5)


JOB = {"runs": 8, "checkpoints": [150], "batch": 150, "strategies": "random"}
JOB |= {"model": "sklearn.neighbors.KNeighborsClassifier(n_neighbors=1)"}


@pytest.mark.parametrize("how", ["random", "stratified", "pool"])
def test_a_job_cannot_learn_coin_flips(how, coin_flips, tmp_path):
    coin_flips.to_csv(path := tmp_path / "t.csv", index=False)
    job = JOB | {"datasets": {"path": str(path), "label": "y"}, "split": how}
    if how == "pool":
        dask_al.ingest(path, tmp_path / "p", keep="y")
        job = JOB | {"datasets": {"pool": str(tmp_path / "p"), "label": "y"}}
    results = dask_al.run(job, tmp_path / "out")
    assert results.loss.mean() == pytest.approx(0.5, abs=0.1)
    assert results.confusion.sum(["truth", "predicted"]).mean() == pytest.approx(200, rel=0.15)


def test_a_test_files_copies_are_named(coin_flips, tmp_path, notes):
    coin_flips[2:300].drop([0, 1]).to_csv(tmp_path / "t.csv", index=False)
    coin_flips[:4].to_csv(tmp_path / "test.csv", index=False)
    files = {"path": str(tmp_path / "t.csv"), "test": str(tmp_path / "test.csv"), "label": "y"}
    dask_al.forecast(JOB | {"datasets": files}, tmp_path / "out")
    assert "also has 2 rows of the test file" in notes.text
    assert "they are 2, 3." in notes.text


def test_rows_that_are_alike_by_chance_are_no_copies(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).choice([*"vwxyz"], (300, 3)), columns=[*"abc"])
    table.assign(y=table.a).to_csv(path := tmp_path / "t.csv", index=False)
    assert DataEntry({"path": str(path), "label": "y"}, tmp_path).load().copies is None
