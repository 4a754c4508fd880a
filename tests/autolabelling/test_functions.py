"""`autolabel` with a function as the labeller."""

import threading
import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import dask_al
from dask_al import InputError
from dask_al.autolabelling import answering, loop


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(answering, "FIRST_WAIT", 0.001)


@pytest.fixture
def truth(frame):
    return frame.set_index("id").truth


def stored(pool):
    return pool.export().set_index("id").label


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.array,
        iter,
        lambda labels: [{"id": i, "label": c} for i, c in labels[::-1].items()],
        lambda labels: labels[::-1],
        lambda labels: labels.to_dict(),
        lambda labels: labels.reset_index(drop=True)[::-1],
        lambda labels: labels.rename("label").reset_index()[::-1],
    ],
)
def test_each_form_of_answers_lands_on_its_rows(pool, truth, form):
    found = pool.autolabel(lambda rows: form(truth[rows.id]), 25, batch=10, strategy="random")
    assert found == {"labels": 25, "failed": 0, "calls": 3, "spent": 25, "stopped": "count"}
    assert stored(pool).to_dict() == truth[stored(pool).index].to_dict()
    assert pool.status(advice=False)["labellers"]["machine"]["machine"]


def test_the_function_gets_the_tables_own_values(claims_pool, claims):
    seen = []
    claims_pool.autolabel(
        lambda rows: seen.append(rows) or ["ok"] * len(rows), 30, where="amount > 200"
    )
    expected = claims.set_index("claim").loc[seen[0].id].drop(columns="truth")
    assert (expected.amount > 200).all()
    for name in expected:
        assert seen[0][name].dropna().tolist() == expected[name].dropna().tolist()
    assert set(seen[0]) == {"id", *expected}


def test_until_resumes_and_the_budget_or_the_rows_end_a_run(pool, truth):
    def label(rows):
        return truth[rows.id]

    assert [pool.autolabel(label, until=n)["labels"] for n in (10, 25, 25)] == [10, 15, 0]
    pool.set_budget(40)
    found = pool.autolabel(label, 100, batch=10, concurrency=3)
    assert (found["labels"], found["stopped"]) == (15, "budget")
    pool.set_budget(None)
    assert pool.autolabel(label, 100)["stopped"] == "rows"


def test_a_bad_answer_or_a_poisonous_row_costs_only_that_row_and_every_call_counts(pool, truth):
    sent, first = Counter(), pool.ask(10, dry_run=True).ids

    def label(rows):
        sent.update(rows.id)
        if first[0] in set(rows.id):
            raise ValueError("poison")
        return truth[rows.id].mask(lambda own: own.index == first[1], "=junk")

    found = pool.autolabel(label, 20, batch=10)
    status = pool.status(advice=False)
    assert (found["labels"], found["failed"], status["skipped"], status["pending"]) == (20, 2, 2, 0)
    assert status["spent"] == found["spent"] == sent.total() == 42
    comments = pool.export(history=True).groupby("id").comment.last()
    assert comments[first[0]] == "ValueError: poison"
    assert comments[first[1]].startswith("Unknown class '=junk'")


def sorting(rows):
    rows.sort_values("a", inplace=True)
    return ["ham"] * len(rows)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda rows: ["ham"], "returned 1 label for 10 rows"),
        (lambda rows: ("ham" for _ in rows.id[1:]), "returned 9 labels for 10 rows"),
        (sorting, "reordered its rows"),
    ],
)
def test_labels_that_may_be_out_of_place_are_not_stored_and_the_run_stops(pool, function, cause):
    with pytest.raises(InputError, match=f"failed on 5 of its last 5 rows.*{cause}"):
        pool.autolabel(function, 100, batch=10, retries=0)
    status = pool.status(advice=False)
    assert (status["unlabelled"], status["spent"]) == (120, 10)


def test_a_labeller_that_breaks_later_stops_the_run_too(pool, truth):
    batches = iter([truth.get] * 2)
    with pytest.raises(InputError, match="failed on 21 of its last 41 rows"):
        pool.autolabel(lambda rows: next(batches)(rows.id), 100, batch=10, retries=0)
    status = pool.status(advice=False)
    assert (status["labelled"], status["unlabelled"], status["spent"]) == (20, 100, 50)


def test_retries_back_off_and_keep_to_the_budget(pool, monkeypatch):
    monkeypatch.setattr(answering, "FIRST_WAIT", 0.02)
    times = []
    pool.set_budget(3)
    with pytest.raises(InputError, match="ZeroDivisionError"):
        pool.autolabel(lambda rows: times.append(time.monotonic()) or 1 / 0, 1, retries=9)
    assert (pool.status()["spent"], pool.status()["unlabelled"]) == (3, 120)
    assert (np.diff(times) >= [0.02, 0.08]).all()


def test_one_answer_for_too_long_stops_the_run(pool):
    with pytest.raises(InputError, match="answered 'ham' 30 times in a row"):
        pool.autolabel(lambda rows: ["ham"] * len(rows), 100, batch=10, patience=30)
    assert (len(stored(pool)), pool.status()["pending"]) == (30, 0)


def test_answers_are_stored_as_they_arrive_and_a_late_call_is_given_up(pool, truth, tmp_path):
    sizes, hang, other = [], threading.Event(), dask_al.open_pool(tmp_path / "pool")

    def label(rows):
        sizes.append((len(rows), other.status(advice=False)["labelled"]))
        yield from truth[rows.id][:3].items()
        hang.wait(60)

    assert pool.autolabel(label, 5, timeout=0.5)["labels"] == 5
    hang.set()
    assert sizes == [(5, 0), (2, 3)]


def test_calls_run_at_once_and_the_next_batch_is_chosen_meanwhile(pool, truth, monkeypatch):
    chosen, choose = threading.Semaphore(0), loop.choice_for
    monkeypatch.setattr(loop, "choice_for", lambda *a: (choose(*a), chosen.release())[0])
    together, running, most = threading.Barrier(2), [], []

    def label(rows):
        running.append(1)
        most.append(len(running))
        if len(most) <= 2:
            if together.wait(30) == 0:
                assert all(chosen.acquire(timeout=30) for _ in range(3))
            together.wait(30)
        running.pop()
        return truth[rows.id]

    found = pool.autolabel(label, 20, batch=5, concurrency=2, retries=0)
    assert (found["labels"], found["failed"], max(most)) == (20, 0, 2)


def test_a_second_run_of_the_same_labeller_is_refused(pool, truth, tmp_path):
    def label(rows):
        with pytest.raises(InputError, match="labelling this pool already"):
            dask_al.open_pool(tmp_path / "pool").autolabel(label, 1)
        return truth[rows.id]

    assert pool.autolabel(label, 2, retries=0)["failed"] == 0


def test_it_searches_from_a_hint_and_leaves_the_audit_alone_unless_told(tmp_path):
    pool = dask_al.ingest(pd.DataFrame({"x": range(300)}), tmp_path / "p")
    pool.hint("big", rows=pd.DataFrame({"x": [320]}))
    pool.set_costs({"big": 1, "small": 1})
    audited = pool.audit(12).ids

    def label(rows):
        return np.where(rows.x > 270, "big", "small")

    pool.autolabel(label, 20, batch=5, find="big")
    assert (stored(pool) == "big").sum() >= 12
    assert pool.status()["audit"]["unanswered"] == 12
    assert pool.autolabel(label, audit=True, batch=5)["stopped"] == "count"
    assert sorted(pool.export(audit=True).id) == sorted(audited)
    assert pool.status()["spent"] == 32
