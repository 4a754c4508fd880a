import json
import shutil
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dask_al
from dask_al.storage import log, open_folder
from tests.support.helpers import FIXTURES, contents


def opened(path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return xr.open_zarr(path, consolidated=False).load()


@pytest.mark.parametrize(
    ("scale", "expected"),
    [
        ("standard", lambda x: (x - x.mean(axis=0)) / x.std(axis=0)),
        ("minmax", lambda x: (x - x.min(axis=0)) / np.ptp(x, axis=0)),
        ("none", lambda x: x),
    ],
)
def test_a_used_pool_opens_in_xarray(frame, tmp_path, scale, expected):
    frame["note"] = ""
    pool = dask_al.ingest(
        frame, tmp_path / "p", id="id", keep=["truth", "note"], scale=scale, chunk_rows=7
    )
    pool.label({pool.ask(3).ids[0]: "spam"})
    found = opened(tmp_path / "p")
    assert found["features"].dims == ("row", "feature")
    assert found.attrs["format_version"] == 4
    np.testing.assert_allclose(
        found["features"], expected(frame[["a", "b", "c"]].to_numpy(float)), atol=1e-6
    )
    assert found["id"].values.tolist() == frame["id"].tolist()
    assert found["kept"].values.tolist() == frame[["truth", "note"]].to_numpy().tolist()


def test_blocks_of_seven_go_into_chunks_of_ten(tmp_path):
    values = np.random.default_rng(0).standard_normal((103, 2)).astype(np.float32)
    blocks = [values[at : at + 7] for at in range(0, 103, 7)]
    dask_al.ingest(blocks, tmp_path / "p", scale="none", chunk_rows=10)
    assert np.array_equal(opened(tmp_path / "p")["features"], values)


def test_a_pool_of_format_1_opens_whole(tmp_path):
    """The fixture stands for pools that users hold. It is never made anew."""
    pool = dask_al.open_pool(shutil.copytree(FIXTURES / "pool-format-1", tmp_path / "p"))
    stored = {
        "rows": 8,
        "labelled": 3,
        "pending": 1,
        "skipped": 1,
        "unlabelled": 3,
        "features": 3,
        "classes": {"fraud": 1, "ok": 2},
        "costs": [
            {"truth": "fraud", "predicted": "ok", "cost": 9},
            {"truth": "ok", "predicted": "fraud", "cost": 1},
        ],
        "pending_ids": ["h"],
    }
    assert pool.status().items() >= stored.items()
    assert opened(tmp_path / "p")["features"][:, 0].values == pytest.approx(np.arange(8) / 5)
    sheet = pool.ask(9)
    assert dict(zip(sheet.ids, sheet.kept["note"], strict=True)) == {
        "c": "three",
        "d": "four",
        "g": "seven",
    }
    new = pd.DataFrame({"city": ["Oslo", "Köln"], "amount": [10, 60]})
    assert pool.predict(new, bandwidth=0.1).p_fraud.is_monotonic_increasing
    assert pool.predict(new, model="parzen", bandwidth=0.1).prediction.tolist() == ["ok", "fraud"]
    gap = pd.DataFrame({"city": "Oslo", "amount": [np.nan, 35]})  # 35 is the first rows' mean
    chances = pool.predict(gap).p_ok
    assert chances[0] == pytest.approx(chances[1])


def test_a_pool_of_format_2_opens_whole(tmp_path):
    pool = dask_al.open_pool(shutil.copytree(FIXTURES / "pool-format-2", tmp_path / "p"))
    status = pool.status()
    assert (status["budget"], status["spent"], status["classes"]) == (9, 5, {"bad": 1, "ok": 1})
    assert status["stored_settings"] == {"model": "parzen", "bandwidth": 0.5}
    assert pool.export().values[:, :2].tolist() == [["a", "ok"], ["b", "bad"]]
    assert opened(tmp_path / "p")["features"][2].values.tolist() == [0.5, 1, 1, 0.5]
    assert pool.ask(9).reasons["price"] == [4]
    new = pd.DataFrame({"age": [None], "member": ["YES"], "day": ["14/01/2024"]})
    assert pool.predict(new).p_ok[0] == pool.predict().p_ok[2]
    assert dask_al.verify(tmp_path / "p")


def format_3_rows():
    """The rows of the fixture. The last two were appended."""
    words = ["late parcel", "wrong colour", "thanks a lot"]
    rows = [(f"r{n}", f"shop-{n % 110}", [n % 7, n % 5], words[n % 3]) for n in range(332)]
    return pd.DataFrame(rows, columns=["id", "shop", "vector", "message"])


def test_a_pool_of_format_3_opens_whole_and_hashes_new_rows_as_before(tmp_path):
    shutil.unpack_archive(FIXTURES / "pool-format-3.tar.xz", tmp_path, filter="data")
    pool, rows = dask_al.open_pool(tmp_path / "pool"), format_3_rows()
    assert pool.export().values[:, :2].tolist() == [["r0", "bad"], ["r1", "ok"], ["r331", "ok"]]
    with pytest.raises(dask_al.InputError, match="'r7' is repeated"):
        dask_al.ingest(rows[7:8], tmp_path / "pool", append=True)
    dask_al.ingest(rows.assign(id="new" + rows.id), tmp_path / "pool", append=True)
    features = opened(tmp_path / "pool")["features"].values
    assert features.shape == (2 * 332, 64 + 2 + 1024)
    np.testing.assert_allclose(features[332:], features[:332], atol=1e-6)
    assert dask_al.verify(tmp_path / "pool")


@pytest.mark.parametrize("key", ["features/c/1/0", "id/c/1", "log/00000000.jsonl", "zarr.json"])
@pytest.mark.parametrize("harm", ["flipped", "cut", "lost"])
def test_damage_is_an_error_and_never_a_wrong_answer(pool, tmp_path, key, harm):
    file = tmp_path / "pool" / key
    data = file.read_bytes()
    file.unlink()
    if harm != "lost":
        file.write_bytes(data[:-9] if harm == "cut" else bytes([data[0] ^ 1]) + data[1:])
    with pytest.raises(dask_al.StorageError, match=r"missing|damaged"):
        dask_al.open_pool(tmp_path / "pool").score()


def test_a_newer_format_or_change_is_refused(pool, tmp_path):
    log.append(open_folder(tmp_path / "pool"), 2, [{"kind": "from the future"}])
    with pytest.raises(dask_al.StorageError, match=r"from the future.*Upgrade"):
        pool.status()
    file = tmp_path / "pool" / "zarr.json"
    group = json.loads(file.read_text())
    group["attributes"]["format_version"] = 5
    file.write_text(json.dumps(group))
    with pytest.raises(dask_al.StorageError, match=r"format version 5.*Upgrade"):
        dask_al.open_pool(tmp_path / "pool")


def test_a_missing_or_foreign_pool_is_named_and_not_touched(tmp_path, frame):
    xr.Dataset({"features": (("row", "feature"), np.ones((2, 2)))}).to_zarr(
        tmp_path / "foreign", consolidated=False
    )
    (tmp_path / "file").write_text("text")
    before = contents(tmp_path)
    for name, message in (
        ("typo", "no pool at"),
        ("foreign", "not a dask-al pool"),
        ("file", "not a dask-al"),
    ):
        with pytest.raises(dask_al.InputError, match=message):
            dask_al.open_pool(tmp_path / name)
    with pytest.raises(dask_al.InputError, match="already exists"):
        dask_al.ingest(frame, tmp_path / "foreign")
    assert contents(tmp_path) == before
    assert not (tmp_path / "typo").exists()


def test_an_open_pool_never_writes_to_its_replacement(pool, tmp_path):
    shutil.rmtree(tmp_path / "pool")
    dask_al.ingest(np.eye(3), tmp_path / "pool")
    with pytest.raises(dask_al.InputError, match="was replaced"):
        pool.set_costs(positive="a", negative="b", tau=0.5)


def test_exactly_one_writer_creates_a_file(tmp_path):
    folder = open_folder(tmp_path)
    with ThreadPoolExecutor(8) as threads:
        for key in map(str, range(20)):
            won = list(threads.map(folder.create, [key] * 8, [bytes([n]) * 999 for n in range(8)]))
            assert sum(won) == 1
            assert folder.read(key) == bytes([won.index(True)]) * 999
    assert len(list(tmp_path.iterdir())) == 20


def test_a_label_is_synced_before_and_after_it_gets_its_name(pool, tmp_path, monkeypatch):
    entry, synced = tmp_path / "pool" / "log" / "00000002.jsonl", []
    monkeypatch.setattr(
        "dask_al.storage.disk.sync_path",
        lambda path: synced.append((path.is_dir(), entry.exists())),
    )
    pool.label({"r1": "ham"})
    assert synced == [(False, False), (True, True)]


def test_appending_matches_columns_by_name_and_keeps_the_scaling(frame, tmp_path):
    frame["truth"] = frame["truth"].where(frame.index % 50 == 0)
    options = {"id": "id", "label": "truth", "scale": "minmax", "chunk_rows": 32}
    dask_al.ingest(frame[:70], tmp_path / "p", **options)
    pool = dask_al.ingest(frame.iloc[70:, ::-1], tmp_path / "p", append=True)
    found, values = opened(tmp_path / "p"), frame[["a", "b", "c"]].to_numpy(float)
    np.testing.assert_allclose(
        found["features"],
        (values - values[:70].min(axis=0)) / np.ptp(values[:70], axis=0),
        atol=1e-6,
    )
    assert found["id"].values.tolist() == frame["id"].tolist()
    assert pool.status()["labelled"] == 3


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: rows, {}, "the id 'r0' is repeated"),
        (lambda rows: rows.drop(columns="b"), {}, "no column 'b'"),
        (lambda rows: rows.assign(d=1), {}, "columns that the pool lacks: 'd'"),
        (lambda rows: rows[:0], {}, "no rows"),
        (lambda rows: rows, {"scale": "minmax"}, "'--scale' cannot change"),
        (lambda rows: rows.assign(truth="eggs"), {"label": "truth"}, "Unknown class 'eggs'"),
    ],
)
def test_a_bad_append_changes_nothing(pool, frame, tmp_path, change, options, message):
    before = contents(tmp_path)
    with pytest.raises(dask_al.InputError, match=message):
        dask_al.ingest(change(frame), tmp_path / "pool", append=True, **options)
    assert contents(tmp_path) == before


def test_an_append_that_stops_before_its_log_entry_adds_no_rows(pool, frame, tmp_path, monkeypatch):
    before, more = pool.score(), frame.assign(id="new" + frame["id"], a=frame["a"] + 1)

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(log, "append", stop)
        with pytest.raises(KeyboardInterrupt):
            dask_al.ingest(more, tmp_path / "pool", append=True)
    pd.testing.assert_frame_equal(dask_al.open_pool(tmp_path / "pool").score(), before)
    assert opened(tmp_path / "pool").sizes["row"] == 120
    dask_al.ingest(more[:5], tmp_path / "pool", append=True)
    assert opened(tmp_path / "pool")["id"].values.tolist() == [*frame["id"], *more["id"][:5]]
    assert list((tmp_path / "pool/log/staged").iterdir()) == []


def test_an_append_that_stops_after_its_log_entry_keeps_its_rows(
    pool, frame, tmp_path, monkeypatch
):
    def store_then_stop(*arguments, real=log.append):
        real(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(log, "append", store_then_stop)
    with pytest.raises(KeyboardInterrupt):
        dask_al.ingest(frame.assign(id="new" + frame["id"]), tmp_path / "pool", append=True)
    assert len(pool.score()) == opened(tmp_path / "pool").sizes["row"] == 240
