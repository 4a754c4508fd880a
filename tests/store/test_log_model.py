"""Two people share a pool, and after each step it must agree with a model made of plain dicts."""

import math
import tempfile
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import dask_al

FIRST_ROWS = 5
PEOPLE = st.sampled_from(["ann", "bob"])
CLASSES = st.sampled_from("abc")
BUDGETS = st.sampled_from([3, None, 0, 1, 2])
# The last ids are unknown until rows are appended.
IDS = st.sampled_from([f"r{row}" for row in range(FIRST_ROWS + 2)])
ID_LISTS = st.lists(IDS, min_size=1, max_size=2, unique=True)


def table(ids, labels):
    return pd.DataFrame({"id": ids, "x": [float(i[1:]) for i in ids], "truth": labels})


def attempt(is_valid, call):
    """The result of a valid call. An invalid one must be refused."""
    if is_valid:
        return call()
    with pytest.raises(dask_al.InputError):
        call()
    return None


class SharedPool(RuleBasedStateMachine):
    """A rule acts through one person's `Project`, which has not seen the other's last changes."""

    def __init__(self, folder):
        super().__init__()
        self.path = Path(tempfile.mkdtemp(dir=folder)) / "pool"
        self.ids = [f"r{row}" for row in range(FIRST_ROWS)]
        first = table(self.ids, ["b", "", "", "", ""])
        dask_al.ingest(first, self.path, id="id", label="truth", chunk_rows=4)
        self.projects = {person: dask_al.open_pool(self.path) for person in ("ann", "bob")}
        self.rows = {}  # id: (status, label), oldest change first
        self.history = []
        self.given = {"r0"}  # ids whose labels came with a table, and cost nothing
        self.costs = {}
        self.budget = None
        self.annotate("r0", "labelled", "b")

    @property
    def labels(self):
        return {i: label for i, (status, label) in self.rows.items() if status == "labelled"}

    @property
    def spent(self):
        paid = (status for i, (status, _) in self.rows.items() if i not in self.given)
        return sum(status in ("labelled", "pending") for status in paid)

    def allows(self, labels):
        return not self.costs or set(labels) <= {truth for truth, _ in self.costs}

    def annotate(self, row_id, status, label=""):
        """Change a row of the model, and return whether that was a change."""
        if self.rows.get(row_id, ("unlabelled", "")) == (status, label):
            return False
        self.history.append((row_id, label, status))
        self.rows.pop(row_id, None)
        if status == "unlabelled":
            self.given.discard(row_id)
        else:
            self.rows[row_id] = (status, label)
        return True

    @rule(person=PEOPLE, n=st.integers(1, 3), dry_run=st.booleans())
    def ask(self, person, n, dry_run):
        free = set(self.ids) - set(self.rows)
        affordable = math.inf if self.budget is None else max(self.budget - self.spent, 0)
        sheet = self.projects[person].ask(n, dry_run=dry_run, strategy="random", model="parzen")
        assert len(set(sheet.ids)) == len(sheet) == min(n, len(free), affordable)
        assert set(sheet.ids) <= free
        if not dry_run:
            for row_id in sheet.ids:
                self.annotate(row_id, "pending")

    @rule(
        person=PEOPLE,
        answers=st.dictionaries(IDS, CLASSES, min_size=1, max_size=3),
        correct=st.booleans(),
    )
    def label(self, person, answers, correct):
        contradicts = any(self.labels.get(i, label) != label for i, label in answers.items())
        is_known = set(answers) <= set(self.ids) and self.allows(answers.values())
        is_valid = is_known and (correct or not contradicts)
        project = self.projects[person]
        new = attempt(is_valid, lambda: project.label(answers, correct=correct))
        if is_valid:
            assert new == sum(self.annotate(i, "labelled", label) for i, label in answers.items())

    @precondition(lambda self: self.labels)
    @rule(person=PEOPLE, label=CLASSES, correct=st.booleans(), data=st.data())
    def label_again(self, person, label, correct, data):
        self.label(person, {data.draw(st.sampled_from(list(self.labels))): label}, correct)

    @precondition(lambda self: self.labels)
    @rule(person=PEOPLE, next_person=PEOPLE, data=st.data())
    def withdraw_and_ask(self, person, next_person, data):
        self.release(person, [data.draw(st.sampled_from(list(self.labels)))], correct=True)
        self.ask(next_person, len(self.ids), dry_run=False)

    @rule(person=PEOPLE, ids=ID_LISTS)
    def skip(self, person, ids):
        is_valid = set(ids) <= set(self.ids) - set(self.labels)
        changed = attempt(is_valid, lambda: self.projects[person].skip(ids))
        if is_valid:
            assert changed == sum(self.annotate(i, "skipped") for i in ids)

    @rule(person=PEOPLE, ids=ID_LISTS, correct=st.booleans())
    def release(self, person, ids, correct):
        is_valid = set(ids) <= set(self.ids) and (correct or set(ids).isdisjoint(self.labels))
        project = self.projects[person]
        changed = attempt(is_valid, lambda: project.release(ids, correct=correct))
        if is_valid:
            assert changed == sum(self.annotate(i, "unlabelled") for i in ids)

    @rule(person=PEOPLE, classes=st.sampled_from(["ab", "bc", "abc"]), cost=st.integers(1, 2))
    def set_costs(self, person, classes, cost):
        costs = {(t, p): cost if t < p else 1 for t in classes for p in classes if t != p}
        is_valid = set(self.labels.values()) <= set(classes)
        attempt(is_valid, lambda: self.projects[person].set_costs(costs))
        if is_valid:
            self.costs = costs

    @initialize(amount=BUDGETS)
    def start_with_a_budget(self, amount):
        self.set_budget("ann", amount)

    @rule(person=PEOPLE, amount=BUDGETS)
    def set_budget(self, person, amount):
        self.projects[person].set_budget(amount)
        self.budget = amount

    @rule(labels=st.lists(st.just("") | CLASSES, min_size=1, max_size=3), repeats=st.booleans())
    def append(self, labels, repeats):
        first = len(self.ids) - 1 if repeats else len(self.ids)
        ids = [f"r{row}" for row in range(first, first + len(labels))]
        given = {i: label for i, label in zip(ids, labels, strict=True) if label}
        is_valid = not repeats and self.allows(given.values())
        rows = table(ids, labels)
        attempt(is_valid, lambda: dask_al.ingest(rows, self.path, append=True))
        if is_valid:
            self.ids += ids
            self.given |= set(given)
            for row_id, label in given.items():
                self.annotate(row_id, "labelled", label)

    @rule(person=PEOPLE)
    def reopen(self, person):
        self.projects[person] = dask_al.open_pool(self.path)

    @rule(person=PEOPLE)
    def export(self, person):
        labels = self.projects[person].export()
        assert list(zip(labels.id, labels.label, strict=True)) == list(self.labels.items())
        history = self.projects[person].export(history=True)
        assert list(zip(history.id, history.label, history.status, strict=True)) == self.history

    @rule(person=PEOPLE)
    def status(self, person):
        self.check_status(self.projects[person])

    @invariant()
    def a_replay_of_the_log_agrees(self):
        self.check_status(dask_al.open_pool(self.path))

    def check_status(self, project):
        found = project.status(advice=False)
        expected = Counter(self.rows.get(i, ("unlabelled", ""))[0] for i in self.ids)
        for status in ("labelled", "pending", "skipped", "unlabelled"):
            assert found[status] == expected[status]
        assert found["pending_ids"] == [i for i in self.rows if self.rows[i][0] == "pending"]
        assert Counter(found["classes"]) == Counter(self.labels.values())
        costs = {(one["truth"], one["predicted"]): one["cost"] for one in found["costs"]}
        assert {pair: cost for pair, cost in costs.items() if cost} == self.costs
        assert (found["budget"], found["spent"]) == (self.budget, self.spent)

    def teardown(self):
        self.status("ann")
        self.export("bob")


def test_a_shared_pool_follows_its_model(tmp_path):
    steps = settings(max_examples=18, stateful_step_count=40)
    run_state_machine_as_test(lambda: SharedPool(tmp_path), settings=steps)
