"""What `score`, `predict` and `export` replace, and how."""

import errno
import fcntl
import io
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dask_al
from dask_al import InputError
from dask_al.models import MODELS
from dask_al.storage.output_files import OutputFile
from tests.support.helpers import contents, python, records, write

EXAMPLES = Path(__file__).parents[2] / "examples"
TIME = "2026-01-02T03:04:05+00:00"


@pytest.fixture
def labelled(pool, frame):
    pool.label(dict(zip(frame.id[:12], frame.truth[:12], strict=True)))
    pool.set_settings(strategy="random", model="parzen")
    return pool


def writers(pool):
    return [
        pool.score,
        lambda out, **options: pool.predict(out=out, **options),
        pool.export,
        lambda out, **options: pool.export(out, history=True, **options),
    ]


def test_a_users_file_needs_force(labelled, frame, tmp_path):
    theirs = [
        frame.to_csv(index=False).encode(),
        frame.to_parquet(),
        pd.DataFrame({"id": ["r1"], "score": [0.5]}).to_parquet(),
        labelled.ask(3).to_csv().replace(",,", ",ham,", 1),
        "truth,predicted,cost\nspam,ham,3\n",
        "id,label\nr0,ham\n",
        f"id,label,time\nr0,{frame.truth[0]},ten minutes\n",
        "id,score\nr0,high\n",
        "id,score\nr0,0.5,check this\n",
        "id,score,note\nr0,0.5,check this\n",
        "id,prediction,expected_cost,p_a,p_b,p_value\nr0,a,0.1,0.9,0.1,0.04\n",
        "id,prediction,expected_cost,p_a,p_b,seen\nr0,a,0.1,0.9,0.1,0\n",
        b"id,score\n\xff\xfe,1\n",
        b"PAR1 and nothing more",
        "\n",
    ]
    for data in theirs:
        before = write(path := tmp_path / "mine.csv", data).read_bytes()
        for writer in writers(labelled):
            with pytest.raises(InputError, match=r"mine\.csv exists.*--force"):
                writer(path)
        assert path.read_bytes() == before
    for writer in writers(labelled):
        writer(write(path, "my notes"), force=True)
        assert path.read_text().startswith("id,")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["mine.csv", "pool"]


def test_a_source_that_looks_like_scores_is_kept(tmp_path):
    source = write(tmp_path / "marks.csv", "id,score\nann,3\nbob,5\n")
    with pytest.raises(InputError, match="--force"):
        dask_al.ingest(source, tmp_path / "p", id="id").export(source)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_each_output_replaces_each_other(labelled, tmp_path, suffix):
    path = write(tmp_path / f"out.{suffix}", "")
    labelled.skip("r50")
    for writer in [*writers(labelled), labelled.score]:
        writer(path)
    assert b"score" in path.read_bytes()


def test_the_predictions_of_any_model_are_replaced(labelled, tmp_path):
    for model in MODELS:
        labelled.predict(out=tmp_path / "out.csv", model=model)
    labelled.export(tmp_path / "out.csv")
    assert len(records((tmp_path / "out.csv").read_text())) == 12


def test_outputs_as_0_2_0_wrote_them_are_replaced(pool, tmp_path):
    pool.label({"r0": "ham"})
    scores = pa.table({"id": ["x"], "score": pa.array([0.5], pa.float32())})
    pq.write_table(scores, parquet := io.BytesIO())
    for data in [
        parquet.getvalue(),
        'id,score\n"\'=x",1e-7\n',
        "id\tprediction\texpected_cost\tp_a\tp_b\n0\ta\t0.1\t0.9\t0.1\n",
        f"id,label,time,status\nr0,ham,{TIME},labelled\n",
    ]:
        pool.export(path := write(tmp_path / "out.csv", data))
        assert [row["id"] for row in records(path.read_text())] == ["r0"]


def test_an_export_is_replaced_only_if_the_pool_knows_its_labels(pool, frame, tmp_path):
    pool.label({"r0": "ham", "r1": "ham"})
    pool.export(path := tmp_path / "labels.csv")
    pool.label({"r0": "spam"}, correct=True)
    pool.export(path)
    with pytest.raises(InputError, match="another pool"):
        dask_al.ingest(frame, tmp_path / "new", id="id").export(path)
    edited = write(path, path.read_text().replace("r1,ham", "r1,spam")).read_text()
    with pytest.raises(InputError, match="such as 'spam' for 'r1'"):
        pool.export(path)
    assert path.read_text() == edited


def test_the_command_refuses_before_it_looks_for_a_cluster(labelled, tmp_path):
    write(tmp_path / "mine.csv", "a,b\n1,2\n")
    before = contents(tmp_path)
    for command in ("score", "predict"):
        options = ["--out", "mine.csv", "--cluster", "absent.toml"]
        done = python("-m", "dask_al", command, "pool", *options, cwd=tmp_path)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert "mine.csv exists" in done.stderr
    assert contents(tmp_path) == before
    python("-m", "dask_al", "export", "pool", "--out", "mine.csv", "--force", cwd=tmp_path)
    assert len(records((tmp_path / "mine.csv").read_text())) == 12


def test_a_file_saved_during_the_work_is_kept(tmp_path):
    path = tmp_path / "out.csv"
    with pytest.raises(InputError, match="--force"), OutputFile(path).open():
        write(path, "mine")
    assert contents(tmp_path) == {path: b"mine"}


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_mode_group_and_link_are_kept(pool, tmp_path, mode):
    real = write(tmp_path / "real.csv", "")
    group = 4321 if os.geteuid() == 0 else max([os.getegid(), *os.getgroups()])
    os.chown(real, -1, group)
    real.chmod(mode)
    os.utime(real, (0, 0))
    (link := tmp_path / "link.csv").symlink_to("real.csv")
    pool.export(link)
    assert link.is_symlink()
    assert real.read_text() == "id,label,time\n"
    assert (stat.S_IMODE(real.stat().st_mode), real.stat().st_gid) == (mode, group)
    assert real.stat().st_mtime > 0


def test_a_draft_is_private_and_a_new_file_is_ordinary(tmp_path):
    (path := write(tmp_path / "old", "")).chmod(0o600)
    with OutputFile(path).open():
        assert [file.stat().st_mode & 0o077 for file in tmp_path.iterdir()] == [0, 0]
    with OutputFile(tmp_path / "new").open():
        pass
    assert (tmp_path / "new").stat().st_mode == write(tmp_path / "plain", "").stat().st_mode


def test_a_named_pipe_stays_one(pool, tmp_path):
    os.mkfifo(path := tmp_path / "pipe.csv")
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    pool.export(path)
    assert os.read(reader, 100) == b"id,label,time\n"
    os.close(reader)
    assert path.is_fifo()


def test_a_failed_sync_keeps_the_old_file(pool, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = write(tmp_path / "out.csv", "id,score\n")
    before = contents(tmp_path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*out\.csv"):
        pool.export(path)
    assert contents(tmp_path) == before


WRITER = """
import pathlib, sys
from dask_al.storage.output_files import OutputFile
with OutputFile(pathlib.Path(sys.argv[1]), force=True).open() as file:
    print(flush=True)
    file.write(sys.stdin.buffer.read())
"""


def test_only_a_dead_writers_draft_is_cleared(pool, tmp_path):
    (folder := tmp_path / "out").mkdir()
    write(folder / ".dask-al-notes.partial", "mine")
    command = [sys.executable, "-c", WRITER, folder / "a.csv"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes) as alive, subprocess.Popen(command, **pipes) as dead:
        alive.stdout.readline()
        dead.stdout.readline()
        dead.kill()
        dead.wait()
        assert len(list(folder.iterdir())) == 3
        pool.export(folder / "a.csv")
        alive.communicate(b"last")
    assert {path.name: data for path, data in contents(folder).items()} == {
        ".dask-al-notes.partial": b"mine",
        "a.csv": b"last",
    }


def test_many_writers_share_a_folder(tmp_path):
    def save(number):
        with OutputFile(tmp_path / str(number)).open() as file:
            file.write(b"x")

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(save, range(100)))
    assert list(contents(tmp_path).values()) == [b"x"] * 100


def test_writing_works_without_locks(pool, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    with OutputFile(tmp_path / "a.csv").open() as file:
        pool.export(tmp_path / "b.csv")
        file.write(b"whole")
    assert (tmp_path / "a.csv").read_text() == "whole"


@pytest.mark.slow
def test_the_demo_and_the_example_keep_a_users_picture(tmp_path):
    for name, command in {
        "demo.png": ["-m", "dask_al", "demo", "--out"],
        "gain_along_a_line.png": [EXAMPLES / "gain_plots.py"],
    }.items():
        path = write(tmp_path / name, b"\x89PNG of my own")
        done = python(*command, tmp_path)
        assert (done.returncode, done.stdout) == (1, "")
        assert "--force" in done.stderr
        assert path.read_bytes() == b"\x89PNG of my own"


@pytest.mark.datasets
def test_the_tutorials_script_keeps_a_users_table(tmp_path):
    path = write(tmp_path / "applications.csv", "mine")
    assert python(EXAMPLES / "german_credit.py", "fetch", cwd=tmp_path).returncode == 1
    assert contents(tmp_path) == {path: b"mine"}
