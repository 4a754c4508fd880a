"""An ask that someone else overtakes gives what it would give had it started after them."""

import pytest

import dask_al
from dask_al.storage import log
from dask_al.store.arrays import Array
from dask_al.store.state import State

CHANGES = {
    "its rows are asked for": lambda pool, frame, ids: pool.ask(4),
    "one of its rows is skipped": lambda pool, frame, ids: pool.skip(ids[1:2]),
    "one of its rows is labelled": lambda pool, frame, ids: pool.label({ids[-1]: "ham"}),
    "rows are appended": lambda pool, frame, ids: dask_al.ingest(frame[60:], "pool", append=True),
    "the costs change": lambda pool, frame, ids: pool.set_costs(
        positive="spam", negative="ham", tau=0.01
    ),
    "a setting changes": lambda pool, frame, ids: pool.set_settings(strategy="random"),
    "the budget is cut": lambda pool, frame, ids: pool.set_budget(12),
    "the budget is spent": lambda pool, frame, ids: pool.label(
        dict.fromkeys(sorted(set(frame.id[10:60]) - set(ids))[:8], "ham")
    ),
}


@pytest.fixture
def start(frame, tmp_path, monkeypatch):
    """Makes the same pool in a new current folder, with ten labels left of its budget."""

    def made(folder):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        pool = dask_al.ingest(frame[:60], "pool", id="id", ignore="truth")
        pool.set_costs(positive="spam", negative="ham", tau=0.25)
        pool.label(frame.set_index("id").truth[:10])
        pool.set_budget(20)
        return pool

    return made


def before_the_next_write(monkeypatch, action):
    append = log.append

    def overtaken(*arguments):
        monkeypatch.setattr(log, "append", append)
        action()
        return append(*arguments)

    monkeypatch.setattr(log, "append", overtaken)


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_an_ask_starts_again(change, start, frame, monkeypatch):
    in_turn = start("in turn")
    stale = in_turn.ask(4, dry_run=True).ids
    change(in_turn, frame, stale)
    expected = in_turn.ask(4)
    assert expected.ids != stale

    pool = start("at once")
    before_the_next_write(monkeypatch, lambda: change(dask_al.open_pool("pool"), frame, stale))
    assert pool.ask(4) == expected
    assert pool.status(advice=False) == in_turn.status(advice=False)


def test_an_ask_stands_when_other_rows_are_labelled(start, frame, monkeypatch):
    pool = start("pool")
    expected = pool.ask(4, dry_run=True)
    answers = dict.fromkeys(sorted(set(frame.id[10:60]) - set(expected.ids))[:6], "spam")
    before_the_next_write(monkeypatch, lambda: dask_al.open_pool("pool").label(answers))
    assert pool.ask(4) == expected
    assert pool.status(advice=False)["spent"] == 20


@pytest.mark.parametrize("call", ["ask", "audit"])
def test_no_row_is_read_inside_the_commit(call, pool, monkeypatch):
    commit, read = State.commit, Array.read
    reads = []

    def watched(state, decide):
        reads.append("commit")
        return commit(state, decide)

    monkeypatch.setattr(State, "commit", watched)
    monkeypatch.setattr(Array, "read", lambda *given: reads.append("chunk") or read(*given))
    assert len(getattr(pool, call)(4)) == 4
    assert reads[0] == "chunk"
    assert reads.index("commit") == len(reads) - 1
