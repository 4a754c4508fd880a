"""An `--out` that ends in a slash."""

import pandas as pd
import pytest

import dask_al
from tests.support.helpers import contents, write


@pytest.fixture
def labelled(pool):
    pool.label({"r0": "spam", "r1": "ham", "r2": "spam"})
    return pool


def test_the_parts_hold_the_whole_table_in_order(labelled, tmp_path, scheduler):
    for method in (labelled.score, labelled.predict):
        method(out=f"{tmp_path}/out/")
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), method())
    names = [path.name for path in (tmp_path / "out").iterdir()]
    assert [name for name in names if not name.endswith(".parquet")] == ["_SUCCESS"]


def test_fewer_parts_replace_all_earlier_ones(labelled, frame, tmp_path):
    labelled.predict([frame[:50], frame[50:]], f"{tmp_path}/out/")
    labelled.predict(frame[:3], f"{tmp_path}/out/")
    assert pd.read_parquet(tmp_path / "out").id.tolist() == ["r0", "r1", "r2"]


def test_a_failure_leaves_the_earlier_parts(frame, tmp_path):
    """This error comes only in the second pass, when other tasks have written their parts."""
    rows = frame[["a", "b"]] / 1000
    (labelled := dask_al.ingest(rows, tmp_path / "p")).label({0: "spam", 1: "ham"})
    labelled.predict(rows[:9], f"{tmp_path}/out/")
    before = contents(tmp_path)
    for out in ("out", "new"):
        with pytest.raises(dask_al.InputError, match="too far from the pool's values"):
            labelled.predict([rows, rows.assign(b=1e29)], f"{tmp_path}/{out}/")
    assert contents(tmp_path) == before
    assert not (tmp_path / "new").exists()


def test_other_files_are_never_removed(labelled, tmp_path):
    (tmp_path / "out").mkdir()
    own = write(tmp_path / "out/part.0.parquet", "mine")
    with pytest.raises(
        dask_al.InputError, match=r"'part\.0\.parquet', which dask-al did not write"
    ):
        labelled.predict(out=f"{tmp_path}/out/")
    labelled.predict(out=f"{tmp_path}/out/", force=True)
    assert own.read_text() == "mine"
    for place, message in ((tmp_path / "pool", "holds a pool"), (own, "is a file")):
        with pytest.raises(dask_al.InputError, match=message):
            labelled.predict(out=f"{place}/", force=True)


def test_a_part_with_a_new_column_and_a_filled_marker_are_the_users(labelled, tmp_path):
    labelled.predict(out=f"{tmp_path}/out/")
    part = min((tmp_path / "out").glob("*.parquet"))
    pd.read_parquet(part).assign(note="checked").to_parquet(part)
    with pytest.raises(dask_al.InputError, match="is not an earlier output"):
        labelled.predict(out=f"{tmp_path}/out/")
    marker = write(tmp_path / "out/_SUCCESS", "mine")
    labelled.predict(out=f"{tmp_path}/out/", force=True)
    assert marker.read_text() == "mine"
    with pytest.raises(dask_al.InputError, match="'_SUCCESS', which dask-al did not write"):
        labelled.predict(out=f"{tmp_path}/out/")
