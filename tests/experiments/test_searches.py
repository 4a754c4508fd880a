"""Jobs with hints and searches."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dask_al
from dask_al import InputError
from tests.support.helpers import write
from tests.support.rarities import texts

JOB = """
runs = 2
batch = 8
checkpoints = [8, 16, 40]
strategies = [{ name = "auto", as = "search", find = true }, "random"]

[[datasets]]
path = "notes.csv"
label = "topic"
text = "note"
encoder = "hashing"
positive = "food"
hint = "a recipe for soup"

[[datasets]]
pool = "notes.zarr"
as = "stored"
label = "topic"
hint = [{ class = "food", rows = "examples.csv" }]
"""
ENTRY = {"path": "notes.csv", "label": "topic", "text": "note", "encoder": "hashing"}


@pytest.fixture
def is_food(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, truth = texts(1000)
    table.assign(topic=truth).to_csv("notes.csv", index=False)
    return truth == "food"


@pytest.mark.slow
def test_the_recall_and_the_labels_that_it_takes(is_food):
    dask_al.ingest("notes.csv", "notes.zarr", text="note", encoder="hashing", keep="topic")
    write(Path("examples.csv"), "note,length\nbread butter,1\nsoup dinner,1\n")
    results = dask_al.run(write(Path("job.toml"), JOB), "results").isel(costs=0)
    assert results.sought.values.tolist() == ["food", "food"]
    for index in np.ndindex(results.seconds.shape):
        cell = results.isel(dict(zip(results.seconds.dims, index, strict=True)))
        in_pool = is_food.sum() - cell.confusion[0, 0].sum().item()
        recalls = is_food[cell.picks].cumsum() / in_pool
        assert cell.search_recall.values.tolist() == recalls[[7, 15, 39]].tolist()
        for level in (0.8, 0.9, 0.95):
            labels = next((n for n, recall in enumerate(recalls, 1) if recall >= level), np.nan)
            np.testing.assert_equal(cell.labels_to_recall.sel(level=level).item(), labels)
    last = results.search_recall.isel(checkpoint=-1)
    assert last.sel(strategy="search").min() > 0.9
    assert last.sel(strategy="random").max() < 0.4
    assert "<td>&gt; 40</td>" in Path(dask_al.report("results")).read_text().replace(
        ' class="number"', ""
    )
    table = pd.read_csv("results/report/searches.csv").set_index(["dataset", "strategy"])
    medians = results.labels_to_recall.sel(strategy="search", level=0.8).median("run")
    assert table.xs("search", level=1)["labels_to_80%"].tolist() == medians.values.tolist()


def test_a_hint_and_a_search_each_make_other_cells(is_food):
    def job(**keys):
        return {"runs": 1, "labels": 2, "strategies": ["auto"], "datasets": [ENTRY | keys]}

    hint = {"class": "food", "text": "soup"}
    assert "search_recall" not in dask_al.run(job(), "results")
    assert dask_al.forecast(job(find=False), "results")["to_compute"] == 0
    for keys in ({"find": "food"}, {"hint": hint}, {"hint": hint | {"text": "bread"}}):
        assert dask_al.forecast(job(**keys), "results")["to_compute"] == 1
        assert dask_al.run(job(**keys), "results").search_recall.notnull().all()


def test_a_search_that_starts_from_nothing_is_the_strategy_until_the_first_find(is_food):
    strategies = ["auto", {"name": "auto", "as": "search", "find": "food"}]
    job = {"runs": 1, "labels": 120, "batch": 20, "strategies": strategies, "datasets": [ENTRY]}
    plain, searched = is_food[dask_al.run(job, "results").picks.squeeze()]
    first = (plain.argmax() // 20 + 1) * 20
    assert plain[:first].tolist() == searched[:first].tolist()
    assert searched[first : first + 5].all()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"hint": "soup"}, "hint: Name its class"),
        ({"hint": {"class": "fod", "text": "soup"}}, "'fod' is not among"),
        ({"hint": {"class": "food", "txt": "soup"}}, "Did you mean 'text'"),
        ({"find": "fod"}, "'fod' is not among"),
        ({"find": "other"}, "search for 'food', 'other'"),
    ],
)
def test_a_bad_entry_is_refused(is_food, keys, message):
    strategies = ["random", {"name": "auto", "find": True}]
    with pytest.raises(InputError, match=message):
        dask_al.run({"strategies": strategies, "datasets": [ENTRY | keys]}, "results")
