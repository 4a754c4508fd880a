"""Asking, labelling and predicting on a stored pool."""

import csv
import io
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import dask_al
from dask_al import InputError
from dask_al.density.estimate import Density
from dask_al.store.chunks import FeatureChunks
from tests.support import oracles
from tests.support.helpers import contents, records, write


def counts(pool):
    status = pool.status()
    parts = [status[name] for name in ("labelled", "pending", "skipped", "unlabelled")]
    assert sum(parts) == status["rows"]
    return parts[:3]


def test_labels_land_on_their_ids_in_any_order(pool, frame, tmp_path):
    truth, asked = dict(zip(frame["id"], frame["truth"], strict=True)), []
    for _ in range(4):
        sheet = pool.ask(3).to_pandas()[::-1]
        sheet.assign(label=sheet["id"].map(truth)).to_csv(tmp_path / "sheet.csv", index=False)
        assert pool.label(tmp_path / "sheet.csv") == 3
        asked += sheet["id"].tolist()
    predicted = pool.predict(bandwidth=1e-3).set_index("id")["prediction"]
    assert len(set(asked)) == 12
    assert predicted[asked].tolist() == [truth[row] for row in asked]


def test_pending_rows_wait_until_answered_or_released(pool, tmp_path):
    dry, first = pool.ask(5, dry_run=True), pool.ask(5)
    assert dry == first
    pool = dask_al.open_pool(tmp_path / "pool")
    assert pool.status()["pending_ids"] == first.ids
    second = pool.ask(5)
    never_asked = next(f"r{row}" for row in range(11) if f"r{row}" not in first.ids + second.ids)
    assert pool.release(second.ids) == 5
    assert pool.ask(5, dry_run=True) == second
    assert set(first.ids).isdisjoint(second.ids)
    pool.label({first.ids[0]: "ham", first.ids[1]: "spam", first.ids[2]: None, never_asked: "ham"})
    assert counts(pool) == [3, 3, 0]


def test_a_skip_trains_nothing_and_can_be_undone(pool, tmp_path):
    pool.label({"r0": "ham", "r1": "spam"})
    before, (best,) = pool.score().set_index("id"), pool.ask().ids
    pool.skip(best)
    pool = dask_al.open_pool(tmp_path / "pool")
    assert counts(pool) == [2, 0, 1]
    pd.testing.assert_frame_equal(pool.score().set_index("id"), before.drop(best))
    pool.release(best)
    assert pool.ask().ids == [best]
    with pytest.raises(InputError, match="'r0' is labelled"):
        pool.skip("r0")
    assert pool.release("r0", correct=True) == 1
    assert counts(pool) == [1, 1, 0]


def test_a_correction_must_be_explicit_and_keeps_the_history(pool, tmp_path):
    other = dask_al.open_pool(shutil.copytree(tmp_path / "pool", tmp_path / "other"))
    other.label({"r3": "ham", "r4": "spam"})
    assert pool.label({"r4": "spam", "r3": "spam"}) == 2
    before = contents(tmp_path)
    assert pool.label({"r4": "spam", "r3": "spam"}) == 0
    with pytest.raises(InputError, match=r"already labelled 'spam'.*--correct"):
        pool.label({"r3": "ham"})
    assert contents(tmp_path) == before
    assert pool.label({"r3": "ham"}, correct=True) == 1
    assert before.items() < contents(tmp_path).items()
    pd.testing.assert_frame_equal(pool.score(), other.score())
    pd.testing.assert_frame_equal(pool.predict(), other.predict())


@pytest.mark.parametrize(
    "text",
    [
        "id,label\nr1,ham\nr2,spam\nr3,\n",
        "Batch 1, Tuesday\n\nLabel;Note;ID\r\n HAM ;a,b;r1\r\n;;\r\nSpam;;r2\r\nham;;r1\r\n",
        "id,label,note\nr1,ham,Köln\nr2,spam,\n".encode("cp1252"),
    ],
)
def test_label_files_as_people_save_them(pool, tmp_path, text):
    assert pool.label(write(tmp_path / "sheet.csv", text)) == 2
    assert pool.label({"r1": "ham", "r2": "spam"}) == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("id,class\nr1,ham\n", "no column 'label'"),
        ("id,label\nr1,ham\n\nr999,ham\n", "line 4: Unknown id 'r999'"),
        ("id,label\nr1,ham\n,ham\n", "line 3: Unknown id ''"),
        (
            "id,label\nr1,ham\nr2,spma\n",
            "line 3: Unknown class 'spma'. The classes are 'ham', 'spam'",
        ),
        ("id,label\nr1,ham\nr1,spam\n", "line 3: The id 'r1' is repeated"),
        ('id,label\nr1,"ham\nr2,spam\n', "line 2: is a quote left open"),
    ],
)
def test_a_bad_label_file_stores_nothing(pool, tmp_path, text, message):
    sheet, before = write(tmp_path / "sheet.csv", text), contents(tmp_path)
    with pytest.raises(InputError, match=message):
        pool.label(sheet)
    assert contents(tmp_path) == before


def test_row_numbers_serve_as_ids(tmp_path):
    pool = dask_al.ingest(np.eye(12), tmp_path / "p")
    assert pool.label({7: 1.0, "11": 0}) == 2
    assert pool.status()["classes"] == {"0": 1, "1": 1}
    for unknown in ("007", "12", "-1", "1.5", "٣"):
        with pytest.raises(InputError, match="Unknown id"):
            pool.label({unknown: 1})


def test_odd_text_survives_and_never_becomes_a_formula(tmp_path):
    plain = ["007", "7", "1e3", "NA", "é", 'a,"b"', "-7", "@ada", "'tis"]
    risky = ["=1+1", "'=1+1", "+SUM(A1)", "-2+3", "@SUM(A1)"]
    table = pd.DataFrame({"id": plain + risky, "x": range(14), "note": "=cmd()\rnext"})
    pool = dask_al.ingest(table, tmp_path / "p", id="id", keep="note")
    written = plain + ["'" + text for text in risky]
    sheet = pd.DataFrame(records(pool.ask(14).to_csv()))
    assert sorted(sheet["id"]) == sorted(written)
    assert set(sheet["note"]) == {"'=cmd()\rnext"}
    sheet["label"] = np.where(sheet["id"].isin(["7", "''=1+1"]), "NA", "=None")
    sheet.to_csv(tmp_path / "sheet.csv", index=False, lineterminator="\r\n", quoting=csv.QUOTE_ALL)
    assert pool.label(tmp_path / "sheet.csv") == 14
    pool.predict(out=(out := io.BytesIO()), bandwidth=1e-3)
    assert [(row["id"], row["prediction"]) for row in records(out.getvalue().decode())] == [
        (text, "NA" if text in ("7", "''=1+1") else "'=None") for text in written
    ]
    pool.predict(out=tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet")["id"].tolist() == plain + risky


def test_the_end_of_the_pool(pool, notes):
    pool.label({f"r{row}": "ham" for row in range(117)})
    pool.skip("r117")
    assert sorted(pool.ask(10).ids) == ["r118", "r119"]
    assert "2 rows left" in notes.text
    assert pool.ask().to_csv() == "id,score,label,rank,prediction,nearby,gain,ref\n"
    assert "0 rows left to ask for. Now 117 are labelled, 2 pending and 1 skipped." in notes.text
    assert pool.score().shape == (0, 2)


def test_several_people_lose_no_label_and_share_no_row(pool, tmp_path):
    def work(_):
        own = dask_al.open_pool(tmp_path / "pool")
        ids = own.ask(3).ids
        own.label(dict.fromkeys(ids, "ham"))
        return ids

    with ThreadPoolExecutor(4) as people:
        asked = [row for ids in people.map(work, range(8)) for row in ids]
    assert len(set(asked)) == 24
    assert counts(pool) == [24, 0, 0]


def test_predictions_are_the_bayes_decision_of_the_parzen_window(pool, frame):
    with pytest.raises(InputError, match="no labels"):
        pool.predict()
    pool.label(frame[:20].rename(columns={"truth": "label"}))
    rows = frame[["a", "b", "c"]].to_numpy(float)
    rows = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    _, p = oracles.label_statistics(rows, rows[:20], frame["truth"][:20] == "spam", 0.9)
    found = pool.predict(model="parzen", bandwidth=0.9)
    assert list(found) == ["id", "prediction", "expected_cost", "p_ham", "p_spam"]
    assert ((p > 0.25) & (p < 0.5)).any()
    assert found["prediction"][20:].tolist() == np.where(p > 0.25, "spam", "ham")[20:].tolist()
    np.testing.assert_allclose(found["p_spam"], p, atol=1e-5)
    np.testing.assert_allclose(
        found["expected_cost"][20:], np.minimum(0.75 * p, 0.25 * (1 - p))[20:], atol=1e-5
    )
    pd.testing.assert_frame_equal(
        pool.predict(frame.iloc[:, ::-1], model="parzen", bandwidth=0.9)[20:], found[20:]
    )


def test_predicting_a_new_category_and_a_class_with_no_label(tmp_path, notes):
    table = pd.DataFrame({"city": ["Oslo", "Rome"] * 3, "y": ["a", "c", "a", "", "", ""]})
    pool = dask_al.ingest(table, tmp_path / "p", label="y")
    pool.set_costs({(t, p): 1 for t in "cba" for p in "abc" if t != p})
    new = pd.DataFrame({"city": ["Oslo", "Lima"]})
    chances = pool.predict(new, neighbourhood="counts")[["p_a", "p_b", "p_c"]]
    np.testing.assert_allclose(chances, [[1, 0, 0], [1 / 3] * 3])
    assert "such as 'Lima'" in notes.text
    pool.label({4: "b"})
    assert pool.predict(new, neighbourhood="counts")["p_b"][0] == pytest.approx(1 / 3)


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_large_coordinates_keep_their_spread(tmp_path, scale):
    rows = 0.01 * np.random.default_rng(0).standard_normal((200, 2))
    y, settings = (
        {row: int(rows[row, 0] > 0) for row in range(10)},
        {"bandwidth": 0.01 if scale == "none" else 1},
    )
    near, far = (
        dask_al.ingest(rows + shift, tmp_path / str(shift), scale=scale) for shift in (0, 5e6)
    )
    assert near.label(y) == far.label(y)
    assert near.ask(5, **settings).ids == far.ask(5, **settings).ids
    np.testing.assert_allclose(
        near.predict(**settings)["p_1"], far.predict(**settings)["p_1"], atol=1e-5
    )
    np.testing.assert_allclose(dask_al.score(rows + 5e6, y), dask_al.score(rows, y), atol=1e-6)


def test_costs_from_a_file(pool, tmp_path):
    pool.set_costs(write(tmp_path / "c.csv", "Cost;Predicted;Truth\n0,5;spam;ham\n9;ham;spam\n"))
    assert pool.status()["costs"] == [
        {"truth": "ham", "predicted": "spam", "cost": 0.5},
        {"truth": "spam", "predicted": "ham", "cost": 9},
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("ham,spam,1\n", "predicting 'ham' when the truth is 'spam' is missing"),
        ("ham,spam,1\nspam,ham,-2\n", "line 3: a cost cannot be negative"),
        ("ham,spam,1\nspam,ham,dear\n", "line 3: the cost 'dear' is not a number"),
        ("ham,spam,1\nham,spam,2\n", "line 3: .* is repeated"),
        ("a,b,1\nb,a,1\n", "line 2: it names the class 'a', but some rows are labelled 'ham'"),
        (None, "columns truth, predicted and cost"),
    ],
)
def test_a_bad_cost_file_changes_nothing(pool, tmp_path, rows, message):
    pool.label({"r0": "ham"})
    file = write(tmp_path / "c.csv", "truth,predicted,cost\n" + rows if rows else "0,1\n9,0\n")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        pool.set_costs(file)
    assert contents(tmp_path) == before


def test_a_stored_density_is_never_stale(frame, tmp_path):
    options = {"id": "id", "ignore": "truth", "scale": "none", "chunk_rows": 50}
    used = dask_al.ingest(frame[:80], tmp_path / "used", **options)
    used.score(bandwidth=1)
    dask_al.ingest(frame[80:], tmp_path / "used", append=True)
    for index, settings in enumerate(
        [{"bandwidth": 1}, {"bandwidth": 2}, {}, {"neighbourhood": "counts"}]
    ):
        fresh = dask_al.ingest(frame, tmp_path / str(index), **options)
        pd.testing.assert_frame_equal(
            used.score(**settings), fresh.score(**settings), check_exact=True
        )


def test_an_ask_reads_the_pool_once_and_reuses_what_it_derived(pool, tmp_path, monkeypatch):
    calls = []
    for kind in (FeatureChunks, Density):

        def counting(self, *arguments, real=kind.__call__):
            calls.append(type(self))
            return real(self, *arguments)

        monkeypatch.setattr(kind, "__call__", counting)
    pool.label({"r0": "ham", "r119": "spam"})
    assert dask_al.open_pool(tmp_path / "pool").status()["rows"] == 120
    assert calls == []
    expected = pool.ask(30, dry_run=True)
    calls.clear()
    assert dask_al.open_pool(tmp_path / "pool").ask(30, dry_run=True) == expected
    assert calls == [FeatureChunks] * 3
    for file in (tmp_path / "pool" / "derived").glob("*/**/*"):
        if file.is_file():
            file.write_bytes(file.read_bytes()[::-1])
    assert pool.ask(30, dry_run=True) == expected
    shutil.rmtree(tmp_path / "pool" / "derived")
    assert pool.ask(30, dry_run=True) == expected


def test_typed_columns_read_as_their_csv_does(tmp_path):
    table = pd.DataFrame(
        {
            "key": 12_345_678_901.0 + np.arange(6),
            "flag": [True, False] * 3,
            "code": pd.Categorical([10, 20, 30] * 2),
            "y": [True, False, None, pd.NA, "", np.nan],
            "mixed": [1, "x"] * 3,
        }
    )
    pool = dask_al.ingest(table, tmp_path / "p", id="key", label="y", ignore="mixed")
    pool.set_costs(positive=True, negative=False, tau=0.1)
    assert pool.label(pd.Series({12_345_678_903: True})) == 1
    assert (pool.status()["features"], pool.status()["classes"]) == (4, {"False": 1, "True": 2})
    saved = write(tmp_path / "t.csv", table.astype({"key": int}).to_csv(index=False).upper())
    found, own = (pool.predict(rows, bandwidth=1) for rows in (saved, None))
    pd.testing.assert_frame_equal(found.filter(regex="^(id|p_)"), own.filter(regex="^(id|p_)"))
    assert found.prediction[[2, 4, 5]].equals(own.prediction[[2, 4, 5]])  # the unlabelled rows
    with pytest.raises(InputError, match="would replace their source"):
        pool.predict(saved, out=saved)


def test_a_failed_export_leaves_the_old_file(pool, tmp_path):
    out = write(tmp_path / "scores.csv", "old")
    with pytest.raises(InputError, match="bandwidth"):
        pool.score(out, bandwidth=0, force=True)
    with pytest.raises(InputError, match=r"\.csv, \.tsv, \.parquet or \.xlsx"):
        pool.score(tmp_path / "scores.ods")
    assert out.read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["pool", "scores.csv"]
