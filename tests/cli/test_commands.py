"""The command line, in real processes."""

import gzip
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dask_al
from dask_al.strategies import STRATEGIES
from tests.support import public_data
from tests.support.helpers import clusters, contents, python, records, write


@pytest.fixture
def run(tmp_path):
    def succeeding(*arguments):
        done = python("-m", "dask_al", *arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return succeeding


def answer(sheet, truth, path):
    pd.DataFrame([{**row, "label": truth(row)} for row in records(sheet)]).to_csv(path, index=False)


def test_ask_never_saves_over_a_sheet_unasked(run, pool, tmp_path):
    assert run("ask", "pool", "-n", 3, "--out", "sheet.csv") == ""
    sheet = (tmp_path / "sheet.csv").read_text()
    done = python("-m", "dask_al", "ask", "pool", "--out", "sheet.csv", cwd=tmp_path)
    assert (done.returncode, "may hold answers" in done.stderr) == (1, True)
    assert (tmp_path / "sheet.csv").read_text() == sheet
    assert sorted(row["id"] for row in records(sheet)) == sorted(pool.status()["pending_ids"])


@pytest.mark.slow
def test_the_whole_loop(run, frame, tmp_path):
    frame.to_csv(tmp_path / "rows.csv", index=False)
    assert (
        run("ingest", "rows.csv", "pool", "--id", "id", "--keep", "truth", "--chunk-rows", 50) == ""
    )
    echo = run("costs", "pool", "--positive", "spam", "--negative", "ham", "--tau", 0.25)
    assert "Predicting 'ham' when the truth is 'spam' costs 0.75." in echo
    options = [
        "-n",
        10,
        "--strategy",
        "opal",
        "--lookahead",
        9,
        "--bandwidth",
        "[0.5,0.5,1]",
        "--set",
        "effort=2",
    ]
    on_processes = run("ask", "pool", *options, "--dry-run", "--cluster", "local", "--workers", 2)
    sheet = run("ask", "pool", *options)
    assert sheet == on_processes
    assert sheet.startswith("id,score,label,truth,")
    answer(sheet, lambda row: row["truth"], tmp_path / "sheet.csv")
    run("label", "pool", "sheet.csv")
    run("score", "pool", "--out", "scores.parquet")
    ids = [row["id"] for row in records(run("ask", "pool", "-n", 3))]
    assert pd.read_parquet(tmp_path / "scores.parquet").set_index("id")["score"].idxmax() == ids[0]
    run("skip", "pool", ids[0])
    run("release", "pool", "--pending")
    status = json.loads(run("status", "pool", "--json"))
    assert [status[name] for name in ("labelled", "pending", "skipped", "unlabelled")] == [
        10,
        0,
        1,
        109,
    ]
    assert echo.partition("As a cost file")[0] in run("status", "pool")
    predicted = pd.DataFrame(records(run("predict", "pool", "rows.csv")))
    misses = frame.truth.map({"spam": 0.75, "ham": 0.25})
    constant = min(misses[frame.truth != name].sum() for name in ("spam", "ham"))
    assert misses[predicted.prediction != frame.truth].sum() < 0.4 * constant


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("status nowhere", "no pool at"),
        ("ask .", "not a dask-al pool"),
        ("ingest empty.csv new", "is empty"),
        ("label pool absent.csv", "does not exist"),
        ("costs pool --positive a --negative b --tau 1.5", "from 0 to 1, not 1.5"),
        ("costs pool --tau 0.5", "all of --positive, --negative and --tau"),
        ("ask pool --bandwidth -1", "bandwidth must be positive"),
        ("ask pool --strategy best", "Unknown strategy 'best'. Choose from 'auto', 'opal'"),
        ("ask pool --set colour=red", "Unknown setting 'colour'"),
        ("ask pool --set effort", "KEY=VALUE"),
        ("score pool --out absent/s.csv", "does not exist"),
    ],
)
@pytest.mark.slow
def test_a_mistake_gets_one_message_and_changes_nothing(pool, tmp_path, arguments, message):
    write(tmp_path / "empty.csv", "")
    before = contents(tmp_path)
    done = python("-m", "dask_al", *arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert message in done.stderr
    assert contents(tmp_path) == before


def test_strategies_lists_the_table(run):
    names = [line.split()[0] for line in run("strategies").splitlines() if line]
    assert names == [*STRATEGIES, "Models:"]


@pytest.mark.parametrize("arguments", [["--help"], ["ask", "--help"], ["status", "pool"]])
def test_light_commands_import_nothing_heavy(pool, tmp_path, arguments):
    done = python("-X", "importtime", "-m", "dask_al", *arguments, cwd=tmp_path)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "click" in imported
    assert imported.isdisjoint({"numba", "dask", "distributed", "sklearn", "zarr", "pandas"})


@pytest.mark.slow
def test_kernels_compile_once():
    script = (
        "import dask_al; from dask_al.kernels.gain import _walk; dask_al.opal_gain(1, 1, 0.5, 1);"
        "print(len(_walk.stats.cache_hits), len(_walk.stats.cache_misses))"
    )
    python("-c", script)
    assert python("-c", script).stdout == "1 0\n"


@pytest.mark.slow
def test_kernels_work_where_no_cache_can_be_written(tmp_path):
    """A file in a folder's place stops even root, who may write to a read-only folder."""
    package = shutil.copytree(
        Path(dask_al.__file__).parent,
        tmp_path / "dask_al",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    blocked = str(write(package / "kernels" / "__pycache__", ""))
    environment = {
        **os.environ,
        "HOME": blocked,
        "XDG_CACHE_HOME": blocked,
        "NUMBA_CACHE_DIR": blocked,
    }
    script = "import dask_al; print(dask_al.__file__, round(dask_al.opal_gain(2, 0.5, 0.5, 1), 9))"
    done = python("-c", script, cwd=tmp_path, env=environment)
    assert done.stdout.split() == [str(package / "__init__.py"), "0.05"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_an_interrupted_ingest_leaves_no_pool(run, tmp_path, ending):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).random((6000, 2)))
    command = [sys.executable, "-m", "dask_al", "ingest", "rows.npy", "pool", "--chunk-rows", "2"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        while not any(tmp_path.glob(".pool.partial/*/log/staged/*/files/features/c")):
            assert process.poll() is None
            time.sleep(0.01)
        with pytest.raises(dask_al.InputError, match="Another ingest"):
            dask_al.ingest(np.eye(2), tmp_path / "pool")
        process.send_signal(ending)
        assert b"Traceback" not in process.communicate()[1]
    assert not (tmp_path / "pool").exists()
    assert (tmp_path / ".pool.partial").exists() == (ending == signal.SIGKILL)
    assert dask_al.ingest(np.eye(2), tmp_path / "pool").status()["rows"] == 2
    assert sorted(path.name for path in tmp_path.iterdir()) == ["pool", "rows.npy"]
    assert len(list((tmp_path / "pool" / "features" / "c").iterdir())) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts mapped memory as data")
@pytest.mark.slow
def test_a_thousand_rows_from_a_large_pool_under_a_memory_limit(tmp_path):
    dask_al.ingest(clusters(200_000, width=8)[0], tmp_path / "pool")
    limit = partial(resource.setrlimit, resource.RLIMIT_DATA, (2**30, 2**30))
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # each thread reserves memory
    arguments = ["-m", "dask_al", "ask", "pool", "-n", 1000, "--workers", 2, "--strategy", "opal"]
    done = python(*arguments, cwd=tmp_path, preexec_fn=limit, env=environment)
    assert len({row["id"] for row in records(done.stdout)}) == 1000
    assert "Proved" in done.stderr


@pytest.mark.slow
def test_the_demo_beats_its_rivals_and_draws(run, tmp_path):
    lines = [line.split() for line in run("demo", "--out", "shown").splitlines()]
    ours, random, margin_loop = next(map(float, line[1:]) for line in lines if line[:1] == ["100"])
    assert ours < min(random, margin_loop)
    assert (tmp_path / "shown" / "demo.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.datasets
def test_forty_rounds_on_skin(run, tmp_path):
    body = gzip.decompress(public_data.path_of("Skin_NonSkin.txt.gz").read_bytes())
    write(tmp_path / "skin.tsv", b"B\tG\tR\tclass\r\n" + body)
    _, skin = public_data.load("skin")
    run("ingest", "skin.tsv", "pool", "--ignore", "class")
    run("costs", "pool", "--positive", "skin", "--negative", "other", "--tau", 0.25)
    for _ in range(40):
        answer(
            run("ask", "pool"),
            lambda row: "skin" if skin[int(row["id"])] else "other",
            tmp_path / "sheet.csv",
        )
        run("label", "pool", "sheet.csv")
    run("predict", "pool", "--out", "predicted.csv")
    alarms = (pd.read_csv(tmp_path / "predicted.csv")["prediction"] == "skin").to_numpy()
    cost = np.mean(0.25 * (alarms & ~skin) + 0.75 * (~alarms & skin))
    assert json.loads(run("status", "pool", "--json"))["labelled"] == 40
    assert cost < 0.25 * min(0.75 * skin.mean(), 0.25 * (1 - skin.mean()))
