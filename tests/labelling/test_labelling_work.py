"""Sheets, budgets, stored settings, exports and the advice to stop."""

import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import dask_al
from dask_al.labelling import asking
from dask_al.labelling.changed_ids import could_have_become
from dask_al.storage import log, open_folder
from tests.support.helpers import contents, python, records, write

ODD_IDS = [
    "007",
    "7",
    "1e3",
    "1000",
    "NA",
    "=1+1",
    "1.50",
    "123456789012345678",
    "true",
    "2024-1-5",
]


@pytest.fixture
def odd(tmp_path):
    notes = ["=SUM(1;2)", "+cmd|x", *"abcdefgh"]
    table = pd.DataFrame({"id": ODD_IDS, "x": range(10), "note": notes})
    return dask_al.ingest(table, tmp_path / "odd", id="id", keep="note")


def exported(pool):
    table = pool.export()
    return dict(zip(table.id, table.label, strict=True))


def test_the_sheet_says_why(pool, frame):
    pool.label(dict(zip(frame.id[:20], frame.truth[:20], strict=True)))
    gains, predictions = pool.score(density="none").set_index("id"), pool.predict().set_index("id")
    sheet = pd.DataFrame(records(pool.ask(6).to_csv())).set_index("id")
    rows = frame[["a", "b", "c"]].pipe(lambda x: (x - x.mean()) / x.std()).set_index(frame.id)
    assert sheet["rank"].tolist() == list("123456")
    assert sheet.prediction.tolist() == predictions.prediction[sheet.index].tolist()
    np.testing.assert_allclose(sheet.gain.astype(float), gains.score[sheet.index], rtol=1e-7)
    for text, distances in zip(sheet.nearby, cdist(rows.loc[sheet.index], rows[:20]), strict=True):
        votes = frame.truth[distances.argsort()[:5]].value_counts()
        assert text == " / ".join(f"{name} x{count}" for name, count in votes.items())


def test_a_kept_column_keeps_its_name_beside_the_reasons(frame, tmp_path):
    table = frame.rename(columns={"truth": "Rank"}).assign(ref="r1x0000")
    pool = dask_al.ingest(table, tmp_path / "p", id="id", keep=["Rank", "ref"])
    sheet = pool.ask(2).to_pandas()
    assert (sheet.rank_.tolist(), sheet.Rank[0]) in [([1, 2], "ham"), ([1, 2], "spam")]
    assert pool.label(sheet.assign(label=sheet.Rank)) == 2


@pytest.mark.parametrize(
    ("stored", "saved", "possible"),
    [
        *[
            ("007", "7", True),
            ("1e3", "1.00E+03", True),
            ("1.50", "1,5", True),
            ("1-2", "02-Jan", True),
        ],
        *[("123456789012345678", "1.23457E+17", True), ("true", "TRUE", True)],
        *[("123456789012345678", "123456789012345000", True), ("SEPT2", "2-Sep", True)],
        *[
            ("007", "8", False),
            ("1000001", "1000002", False),
            ("r1", "r2", False),
            ("7", "", False),
        ],
        *[("1.5", "1.6", False), ("2024-01", "2024-02", False), ("E100", "E200", False)],
    ],
)
def test_what_a_spreadsheet_can_do_to_an_id(stored, saved, possible):
    assert could_have_become(stored, saved) == possible


def test_ids_that_a_spreadsheet_changed_are_found_by_their_ref(odd, tmp_path):
    sheet = odd.ask(10).to_pandas()
    sheet["label"] = [f"class {row_id}" for row_id in sheet.id]
    mangled = sheet.assign(id=sheet.id.replace({"007": "7", "1e3": "1000", "true": "TRUE"}))
    before = contents(tmp_path / "odd")
    with pytest.raises(dask_al.InputError, match="Were only some columns sorted"):
        odd.label(sheet.assign(id=np.roll(sheet.id, 1)))
    with pytest.raises(dask_al.InputError, match="repeated, with another label"):
        odd.label(mangled.drop(columns="ref").query("id != 'TRUE'"))
    assert contents(tmp_path / "odd") == before
    assert (odd.label(mangled), odd.label(mangled)) == (10, 0)
    assert exported(odd) == {row_id: f"class {row_id}" for row_id in ODD_IDS}


def test_classes_saved_as_floats_and_a_typo(tmp_path, notes):
    pool = dask_al.ingest(
        write(tmp_path / "d.csv", "x,y\n1,1.0\n2,0.0\n3,\n"), tmp_path / "p", label="y"
    )
    pool.label({2: "O"})
    assert "New classes: 'O'" in notes.text
    pool.release(2, correct=True)
    pool.set_costs(positive=1, negative=0, tau=0.2)
    assert pool.status()["costs"][0] == {"truth": "0.0", "predicted": "1.0", "cost": 0.2}


def test_without_a_ref_a_lookalike_of_a_pending_id_is_refused(odd, tmp_path):
    odd.ask(10)
    odd.release(["7"])
    with pytest.raises(dask_al.InputError, match="line 2: '7' was never asked for, but '007' is"):
        odd.label(write(tmp_path / "a.csv", "id,label\n7,ok\n"))


@pytest.mark.office
def test_a_trip_through_libreoffice(odd, tmp_path):
    sheet = odd.ask(10)
    lines = sheet.to_csv().splitlines()
    lines[1:] = [
        line.replace(",,", f",class {i},", 1) for i, line in zip(sheet.ids, lines[1:], strict=True)
    ]
    file = write(tmp_path / "sheet.csv", "\n".join(lines))
    office = ["soffice", f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", "--headless"]
    for kind in ("xlsx", "csv"):
        command = [*office, "--convert-to", kind, "--outdir", tmp_path / kind, file]
        subprocess.run(command, check=True, timeout=200)
        file = tmp_path / kind / f"sheet.{kind}"
    saved = records(file.read_text())
    assert [row["id"] for row in saved].count("7") == 2  # the program did change 007
    assert {"'=SUM(1;2)", "'+cmd|x"} <= {row["note"] for row in saved}
    assert odd.label(file) == 10
    assert exported(odd) == {row_id: f"class {row_id}" for row_id in ODD_IDS}


def test_export_and_its_history(pool, tmp_path):
    assert pool.export().empty
    (asked,) = pool.ask().ids
    pool.label({asked: "spam", "r0": "ham"})
    pool.label({asked: "ham"}, correct=True)
    pool.release("r0", correct=True)
    history = pool.export(history=True)
    assert history[history.id == asked].label.tolist() == ["", "spam", "ham"]
    assert history[history.id == "r0"].status.tolist() == ["labelled", "unlabelled"]
    done = python("-m", "dask_al", "export", tmp_path / "pool")
    assert records(done.stdout) == [{"id": asked, "label": "ham", "time": history.time[3]}]
    assert pool.label(write(tmp_path / "again.csv", done.stdout)) == 0


def test_a_budget_counts_bought_and_pending_labels(frame, tmp_path, notes):
    table = frame.assign(truth=frame.truth[:10])
    pool = dask_al.ingest(table, tmp_path / "p", id="id", label="truth")
    pool.set_budget(7)
    first = pool.ask(5).ids
    assert (len(pool.ask(5)), len(pool.ask())) == (2, 0)
    assert "The budget allows 0 rows. Now 7 of 7 is spent" in notes.text
    pool.label({first[0]: "ham"})
    pool.skip(first[1])
    pool.release(first[2])
    assert (pool.status()["spent"], pool.status()["budget"], len(pool.ask(5))) == (5, 7, 2)
    pool.set_budget(None)
    assert len(pool.ask(5)) == 5
    with pytest.raises(dask_al.InputError, match="The budget must be a number"):
        pool.set_budget(-1)


def test_opal_looks_as_far_ahead_as_the_budget_reaches(pool, frame):
    pool.label(dict(zip(frame.id[:20], frame.truth[:20], strict=True)))
    near, far = (pool.score(strategy="opal", lookahead=m) for m in (2, 30))
    pool.set_budget(22)
    assert pool.score(strategy="opal").equals(near)
    assert pool.score(strategy="opal", lookahead=30).equals(far)
    assert not near.equals(far)


@pytest.mark.parametrize("strategy", ["auto", "opal", "random"])
def test_of_two_equal_rows_the_cheap_one_is_asked(strategy, tmp_path):
    table = pd.DataFrame({"id": ["dear", "cheap"], "x": [1, 1], "fee": [10, 1]})
    pool = dask_al.ingest(table, tmp_path / "p", id="id", price="fee")
    if strategy != "random":
        assert pool.ask(2, dry_run=True, strategy=strategy).reasons["price"] == [1, 10]
    pool.set_budget(5)
    assert (pool.ask(2, strategy=strategy).ids, pool.ask(strategy=strategy).ids) == (["cheap"], [])
    pool.set_budget(11)
    assert pool.ask(strategy=strategy).ids == ["dear"]


@pytest.mark.parametrize("raced", [False, True])
def test_spending_stays_within_the_budget(frame, tmp_path, scheduler, raced, monkeypatch):
    monkeypatch.setattr("dask_al.density.estimate.QUICK_WORK", 0 if raced else 1e9)
    table = frame.assign(fee=0.1 * (1 + np.arange(120) % 9))
    options = {"id": "id", "ignore": "truth", "price": "fee", "chunk_rows": 16}
    dask_al.ingest(table[:70], tmp_path / "p", **options)
    pool = dask_al.ingest(table[70:], tmp_path / "p", append=True)
    pool.set_budget(4)
    while pool.ask(9).ids:
        pass
    fees = table.set_index("id").fee
    pending = pool.status()["pending_ids"]
    assert pool.status()["spent"] == pytest.approx(fees[pending].sum())
    assert 4 - fees.drop(pending).min() < fees[pending].sum() <= 4 + 1e-9


def test_stored_settings_hold_until_overridden_or_removed(pool, tmp_path):
    pool.label({"r0": "ham", "r1": "spam"})
    usual, wanted = pool.predict(), pool.predict(model="parzen", bandwidth=[1, 2, 3])
    scores = pool.score(strategy="cspal", bandwidth=[1, 2, 3])
    done = python(
        "-m", "dask_al", "settings", tmp_path / "pool", "strategy=cspal", "bandwidth=[1,2,3]"
    )
    assert "strategy cspal" in done.stdout
    assert pool.predict().equals(wanted)
    assert pool.score().equals(scores)
    assert not pool.score(strategy="opal").equals(scores)
    assert pool.status()["settings"]["bandwidth"] == [1, 2, 3]
    for bad in ({"bandwidth": [1, 2]}, {"stratgy": None}, {"model": "sklearn.svm.SVC"}):
        with pytest.raises(dask_al.InputError):
            pool.set_settings(**bad)
    pool.set_settings(strategy=None, bandwidth=None)
    assert pool.predict().equals(usual)


def test_a_pool_that_names_code_is_refused(pool, tmp_path):
    log.append(
        open_folder(tmp_path / "pool"), 2, [{"kind": "settings", "settings": {"model": "a.B"}}]
    )
    with pytest.raises(dask_al.StorageError, match="names code to import"):
        pool.ask()


def test_the_advice_to_stop(tmp_path):
    side = np.arange(600) % 2
    rows = np.random.default_rng(0).normal(size=(600, 2)) + 12 * side[:, None]
    pool = dask_al.ingest(rows, tmp_path / "p")
    assert pool.status()["stop"] == {
        "advised": False,
        "reason": "There are no labels yet.",
        "trend": [],
    }
    pool.label(dict.fromkeys(range(0, 60, 2), 0))
    assert "of a second class" in pool.status()["stop"]["reason"]
    pool.release(range(0, 60, 2), correct=True)
    advised = []
    for _ in range(6):
        pool.label({row: side[int(row)] for row in pool.ask(5).ids})
        advised.append((stop := pool.status()["stop"])["advised"])
    assert not any(advised)
    assert [(point["labels"], point["changed"]) for point in stop["trend"]] == [
        (20, 0),
        (25, 0),
        (30, 0),
    ]
    pool.set_costs({(t, p): 1 for t in "012" for p in "012" if t != p})
    assert pool.status()["stop"] == {
        "advised": False,
        "reason": "No label yet is '2'.",
        "trend": [],
    }


def test_a_stop_is_advised_once_no_row_is_left(tmp_path):
    pool = dask_al.ingest(np.eye(3), tmp_path / "p")
    pool.label({0: "a", 1: "a", 2: "?"})
    assert pool.status()["stop"]["advised"]


def test_labels_that_arrive_meanwhile_do_not_restart_an_ask(pool, tmp_path, monkeypatch):
    other, draft, drafts = dask_al.open_pool(tmp_path / "pool"), asking.choice_for, []

    def interrupted(*arguments):
        drafts.append(draft(*arguments))
        taken = drafts[-1].sheet.ids
        other.label({taken[0] if len(drafts) == 1 else min({"r1", "r2", "r3"} - set(taken)): "ham"})
        return drafts[-1]

    monkeypatch.setattr(asking, "choice_for", interrupted)
    ids = pool.ask(2).ids
    assert len(drafts) == 2  # once more only because one of its own rows was taken
    assert (pool.status()["pending_ids"], pool.status()["labelled"]) == (ids, 2)


LABELLER = """
import sys, dask_al
pool = dask_al.open_pool(sys.argv[1])
for file in range(pool.status(advice=False)["labelled"] // 1000, 200):
    pool.label(dict.fromkeys(range(1000 * file, 1000 * file + 1000), "ab"[file % 2]))
    print(file + 1, flush=True)
"""


@pytest.mark.slow
def test_real_kills_store_a_file_whole_or_not_at_all(tmp_path):
    dask_al.ingest(np.zeros((200_000, 1)), path := tmp_path / "p")
    for delay in np.random.default_rng(0).uniform(0, 0.03, 8):
        command = [sys.executable, "-c", LABELLER, path]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            said = process.stdout.readline()
            time.sleep(delay)
            process.send_signal(signal.SIGKILL)
            acknowledged = int((said + process.stdout.read()).split()[-1])
        stored = dask_al.open_pool(path).status(advice=False)["labelled"]
        assert process.returncode == -signal.SIGKILL
        assert stored in (1000 * acknowledged, 1000 * acknowledged + 1000)


@pytest.mark.parametrize("labels", [0, 1, 45])
def test_the_report_on_a_pool(frame, tmp_path, labels):
    names = frame.truth.replace({"spam": "<i>$\\spam$"})
    pool = dask_al.ingest(frame[["a"] if labels == 1 else ["a", "b", "c"]], tmp_path / "p")
    pool.label(names[:labels])
    pool.ask(3)
    before = contents(tmp_path / "p")
    page = dask_al.report(tmp_path / "p").read_text()
    assert page.count("data:image/png") == {0: 1, 1: 2, 45: 4}[labels]
    assert "<i>" not in page
    assert ("There is no model to decide with yet" in page) == (labels < 2)
    assert contents(tmp_path / "p") == before
    assert dask_al.report(tmp_path / "p", out=tmp_path / "mine.html").read_text() == page


@pytest.mark.parametrize("command", ["ask", "audit", "score"])
def test_a_mistyped_parameter_is_an_error_that_names_the_nearest(command, pool):
    with pytest.raises(dask_al.InputError, match="Did you mean 'regularisation'"):
        getattr(pool, command)(regularization=3)
