"""Answers of several labellers are votes, whatever their order."""

from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import binomtest

import dask_al
from dask_al import InputError
from dask_al.cli import group
from dask_al.core.annotations import Annotation, Answer
from dask_al.labelling.voting import with_answers
from tests.support.helpers import contents, write


def run(*words):
    return CliRunner().invoke(group, list(map(str, words)), catch_exceptions=False)


def label_of(pool, row_id):
    return dict(pool.export()[["id", "label"]].to_numpy()).get(row_id)


def votes_of(pool):
    return sorted(map(tuple, pool.export(votes=True).to_numpy()))


@pytest.mark.parametrize("seed", range(30))
def test_the_label_is_the_majority_of_the_highest_rank_in_any_order(seed):
    generator = np.random.default_rng(seed)
    names = generator.permutation(["ann", "bob", "cy", "m1", "m2", "m3", "boss"])[:4]
    given = [(str(name), str(generator.choice([*"abc"]))) for name in names]
    by_rank = (
        [c for n, c in given if n.startswith(starts)] for starts in ("boss", ("a", "b", "c"), "m")
    )
    counts = Counter(next(filter(None, by_rank)))
    best = [label for label, count in counts.items() if count == max(counts.values())]
    for order in permutations(given):
        found = Annotation("x", "pending")
        for name, label in order:
            answer = Answer("x", label, str, labeller=name)
            found = with_answers(found, [answer], lambda n: n[0] == "m", name == "boss", False)
        assert found.label == (best[0] if len(best) == 1 else None)
        assert sorted(vote[:2] for vote in found.votes) == sorted(given)


def test_a_tie_trains_nothing_until_it_is_settled_for_good(pool, tmp_path):
    pool.label({"r0": "ham", "r1": "spam"})
    before = pool.predict().p_spam
    pool.label({"r2": "ham"}, labeller="ann")
    pool.label({"r2": "spam"}, labeller="bob")
    status = dask_al.open_pool(tmp_path / "pool").status()
    assert (status["labelled"], status["tied"], status["spent"]) == (2, 1, 3)
    np.testing.assert_array_equal(pool.predict().p_spam, before)
    assert "r2" not in pool.ask(200, dry_run=True).ids
    pool.release(pending=True, skipped=True)
    with pytest.raises(InputError, match="release it with --correct"):
        pool.skip(["r2"])
    assert pool.label({"r2": "spam"}, correct=True) == 1
    for name in ("cy", "di", "ann"):
        pool.label({"r2": "ham"}, labeller=name)
    assert label_of(pool, "r2") == "spam"
    assert [vote[2] for vote in votes_of(pool) if vote[0] == "r2"] == ["ann", "cy", "di", "", "bob"]


def test_a_person_outranks_machines_even_if_they_correct_themselves(pool):
    pool.label({"r1": "ham"}, labeller="llm", machine=True)
    pool.label({"r1": "ham"}, labeller="machine")
    pool.label({"r1": "spam", "r2": "spam"}, labeller="ann")
    pool.label({"r2": "spam"}, labeller="llm")
    pool.label({"r2": "ham"}, labeller="llm", correct=True)
    assert (label_of(pool, "r1"), label_of(pool, "r2")) == ("spam", "spam")
    assert ("r2", "ham", "llm", "machine") in votes_of(pool)
    with pytest.raises(InputError, match="'ann' has answered as a person"):
        pool.label({"r3": "ham"}, labeller="ann", machine=True)
    with pytest.raises(InputError, match="need its name"):
        pool.label({"r3": "ham"}, machine=True)


@pytest.mark.parametrize("names", [("", "ann"), ("ann", ""), ("ann", "Ann"), ("machine", "")])
def test_a_conflict_without_two_names_is_refused(pool, names):
    pool.label({"r1": "ham"}, labeller=names[0])
    with pytest.raises(InputError, match="already labelled"):
        pool.label({"r1": "spam"}, labeller=names[1])


def test_sheets_count_in_any_order_and_change_nothing_when_sent_again(pool, tmp_path):
    sheet = pool.ask(1).to_pandas()
    sent = [("ann", "ham"), ("bob", "spam"), ("cy", "spam"), ("di", "ham"), ("ed", "ham")]
    for name, label in sent:
        pool.label(sheet.assign(label=label), labeller=name)
    before = contents(tmp_path / "pool")
    for name, label in sent:
        pool.label(sheet.assign(label=label), labeller=name)
    assert contents(tmp_path / "pool") == before
    assert (label_of(pool, sheet.id[0]), len(votes_of(pool))) == ("ham", 5)


def test_votes_survive_a_snapshot_a_rebuild_and_a_rename(pool, frame, tmp_path, monkeypatch):
    monkeypatch.setattr("dask_al.store.state._SNAPSHOT_EVERY", 1)
    pool.label({"r1": "ham", "r2": "ham", "r3": "ham", "r4": "spam"}, labeller="machine")
    pool.label({"r1": "spam", "r2": "spam"}, labeller="ann")
    pool.label({"r2": "ham"}, labeller="bob")
    pool.ask(2, recheck=True)
    votes, status = votes_of(pool), pool.status(advice=False)
    assert dask_al.open_pool(tmp_path / "pool").status(advice=False) == status
    pool = dask_al.ingest(frame[::-1], tmp_path / "pool", id="id", ignore="truth", overwrite=True)
    again = pool.status(advice=False)
    assert set(again.pop("recheck_ids")) == set(status.pop("recheck_ids"))
    assert (votes_of(pool), again) == (votes, status)
    pool.set_costs(rename={"spam": "junk"})
    assert votes_of(pool) == [tuple(c.replace("spam", "junk") for c in vote) for vote in votes]
    for _ in range(2):
        pool.export(tmp_path / "votes.csv", votes=True)
    with pytest.raises(InputError, match="ranks would be lost"):
        pool.label(tmp_path / "votes.csv")


def test_a_share_of_the_rows_goes_to_a_second_labeller_within_the_budget(pool, tmp_path):
    files = [tmp_path / name for name in ("ann.csv", "bob.csv")]
    run("ask", tmp_path / "pool", "-n", 20, "--out", files[0], "--overlap", 0.25, files[1])
    first, second = map(pd.read_csv, files)
    assert (len(first), len(second), pool.status()["spent"]) == (20, 5, 25)
    assert set(second.id) < set(first.id)
    pool.label(second.assign(label="ham"), labeller="bob")
    pool.label(first.assign(label="ham"), labeller="ann")
    assert pool.status()["agreement"]["rows"] == 5
    pool.set_budget(31)
    sheet = pool.ask(6, overlap=1)
    assert (len(sheet), len(sheet.second), pool.status()["spent"]) == (3, 3, 31)
    pool.label(dict.fromkeys(sheet.ids[:2], "ham"), labeller="ann")
    assert sorted(pool.status()["recheck_ids"]) == sorted(sheet.ids[:2])
    pool.release(pending=True)
    assert (pool.status()["spent"], pool.status()["labelled"]) == (27, 22)


def test_error_rates_have_exact_intervals_and_are_shown(pool, frame, tmp_path):
    truth = frame.set_index("id").truth[:80]
    answers = truth.mask((truth == "spam") & (np.arange(80) % 3 == 0), "ham")
    pool.label(answers, labeller="<llm>", machine=True)
    pool.label(truth, labeller="ann")
    found = pool.status()["labellers"]
    expected = binomtest(int((answers != truth).sum()), int((truth == "spam").sum()))
    own = found["<llm>"]["errors"]["spam"]
    assert (own["estimate"], own["low"], own["high"]) == pytest.approx(
        (expected.statistic, *expected.proportion_ci())
    )
    assert (found["<llm>"]["errors"]["ham"]["estimate"], found["ann"]["errors"]) == (0, {})
    assert pool.status()["agreement"]["estimate"] == (answers == truth).mean()
    said = run("status", tmp_path / "pool").stdout
    assert f"'<llm>' gave 80 answers, and others overruled {expected.k}. Among those" in said
    dask_al.report(tmp_path / "pool", out=tmp_path / "page.html")
    assert "&lt;llm&gt;" in (tmp_path / "page.html").read_text()


def test_an_audit_is_a_persons_work_unless_the_user_says_otherwise(pool, frame, tmp_path, notes):
    truth = frame.set_index("id").truth
    pool.label(truth[:20])
    ids = pool.audit(20).ids
    with pytest.raises(InputError, match="is in the audit, and 'machine' is a machine"):
        pool.label(truth[ids], labeller="machine")
    pool.label(truth[ids], labeller="machine", audit=True)
    pool.label(truth[ids[:5]], labeller="ann")
    assert pool.evaluate()["labellers"] == [
        {"name": "ann", "machine": False, "answers": 5},
        {"name": "machine", "machine": True, "answers": 15},
    ]
    assert "take the answers of a machine, 'machine', for the truth" in notes.text
    other = "ham" if truth[ids[0]] == "spam" else "spam"
    pool.label(write(tmp_path / "bob.csv", f"id,label,labeller\n{ids[0]},{other},bob\n"))
    assert pool.audit(unanswered=True).ids == ids[:1]
    assert pool.evaluate()["audit"]["unanswered"] == 1


def test_a_row_that_ties_after_the_draw_stays_outside_the_audit(pool, frame):
    truth = frame.set_index("id").truth
    pool.label(truth[:20], labeller="ann")
    pool.label(truth[pool.audit(20).ids])
    pool.label({"r0": "ham" if truth["r0"] == "spam" else "spam"}, labeller="bob")
    found = pool.evaluate()
    assert (found["rows"], found["rows_not_covered"]) == (100, 1)
