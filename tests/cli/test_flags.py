"""Each flag of a command does what the same argument does in Python."""

import gc
import io
import json
import logging
import signal
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

import dask_al
from dask_al.cli import group
from tests.support.helpers import pool_files, write

DIALECT = {"encoding": "cp1252", "separator": ";", "decimal": ","}
DIALECT_FLAGS = "--encoding cp1252 --separator ; --decimal ,"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printed(line, status=0):
    """A command's output. What it sets for its whole process is undone."""
    notes, thresholds = logging.getLogger("dask_al"), gc.get_threshold()
    before = notes.handlers, notes.propagate, notes.level
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    try:
        result = CliRunner().invoke(group, line.split(), catch_exceptions=False)
    finally:
        notes.handlers, notes.propagate, level = before
        notes.setLevel(level)
        gc.set_threshold(*thresholds)
        for number, handler in handlers.items():
            signal.signal(number, handler)
    assert result.exit_code == status, result.output
    return result.stdout


def assert_table(text, expected):
    found = pd.read_csv(io.StringIO(text), dtype={"id": str})[expected.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def continental(frame, name, date_format="%d/%m/%Y"):
    options = {"sep": ";", "decimal": ",", "encoding": "cp1252", "date_format": date_format}
    frame.to_csv(name, index=False, **options)


def test_the_flags_that_read_a_table(claims):
    table = claims.assign(shop=claims.index % 4, fee=1.5, known=claims.truth[:60])
    continental(table[:300], "rows.csv")
    continental(table[300:], "more.csv")
    printed(
        "ingest rows.csv one --id claim --label known --keep note --ignore truth --category shop "
        "--number age --date day=%d/%m/%Y --price fee --scale minmax --chunk-rows 160 "
        + DIALECT_FLAGS
    )
    printed(f"ingest more.csv one --append {DIALECT_FLAGS}")
    roles = {"id": "claim", "label": "known", "keep": "note", "ignore": "truth", "price": "fee"}
    roles |= {"category": "shop", "number": "age", "date": "day=%d/%m/%Y", "scale": "minmax"}
    dask_al.ingest("rows.csv", "other", chunk_rows=160, **roles, **DIALECT)
    pool = dask_al.ingest("more.csv", "other", append=True, **DIALECT)
    assert pool_files(Path("one")) == pool_files(Path("other"))
    continental(table[:6], "new.csv", "%Y.%d.%m")
    flags = f"--date day=%Y.%d.%m {DIALECT_FLAGS} --model kernel-ridge --set regularisation=3"
    expected = pool.predict(table[:6], model="kernel-ridge", regularisation=3)
    assert_table(printed(f"predict one new.csv {flags}"), expected)


def test_the_flags_that_change_a_pool(pool):
    def after(line, status=0):
        printed(line, status)
        return json.loads(printed("status pool --json"))

    write(Path("costs.csv"), "truth;predicted;cost\nham;spam;1,500\nspam;ham;4\n")
    costs = after(f"costs pool costs.csv {DIALECT_FLAGS}")["costs"]
    assert {(one["truth"], one["cost"]) for one in costs} == {("ham", 1.5), ("spam", 4)}
    assert after("budget pool 3")["budget"] == 3
    assert after("ask pool -n 9")["pending"] == 3
    assert after("budget pool --clear")["budget"] is None
    assert after("release pool --pending")["pending"] == 0
    write(Path("answers.csv"), "id\tlabel\nr0\tham\nr1\tspam\nr2\t\n")
    write(Path("changed.csv"), "id,label\nr0,spam\n")
    assert after("label pool answers.csv --separator tab --encoding utf-8")["labelled"] == 2
    assert after("label pool changed.csv", 1)["classes"] == {"ham": 1, "spam": 1}
    assert after("label pool changed.csv --correct")["classes"] == {"ham": 0, "spam": 2}
    assert after("skip pool r30 r31")["skipped"] == 2
    assert after("release pool r30")["skipped"] == 1
    assert after("release pool r0", 1)["labelled"] == 2
    assert after("release pool r0 --correct")["labelled"] == 1
    after("settings pool strategy=opal bandwidth=0.7 density-power=0.5")
    assert after("settings pool strategy= density_power=")["stored_settings"] == {"bandwidth": 0.7}
    assert after("settings pool nothing=1", 1)["stored_settings"] == {"bandwidth": 0.7}
    assert_table(printed("export pool --history"), pool.export(history=True)[["id", "status"]])


def test_the_flags_that_are_settings(pool, frame):
    pool.label(frame.set_index("id").truth[:12])
    flags = "--strategy opal --density none --model naive-bayes --bandwidth 0.9 --set lookahead=3"
    settings = {"strategy": "opal", "density": "none", "model": "naive-bayes", "bandwidth": 0.9}
    printed(f"score pool {flags} --cluster threads --out scores.csv")
    assert_table(Path("scores.csv").read_text(), pool.score(lookahead=3, **settings))
    drawn = pool.ask(3, dry_run=True, strategy="random", seed=4).to_pandas()
    assert_table(printed("ask pool -n 3 --dry-run --strategy random --seed 4"), drawn[["id"]])


def test_the_commands_of_a_job():
    job = 'runs = 2\nlabels = 4\nmodel = "parzen"\nstrategies = ["random", "opal"]\n'
    write(Path("job.toml"), job + 'datasets = ["two-clouds"]\n')
    printed("run job.toml --out out --dry-run --cluster threads")
    printed("status out", 1)
    printed("run job.toml --out out --cluster threads --workers 2")
    assert json.loads(printed("status out --json")) == dask_al.job_status("out")
    assert dask_al.open_results("out").loss.equals(dask_al.run("job.toml", "other").loss)
    printed("verify out")
    printed("report out --reference opal --out page.html")
    assert "Win shares of opal" in Path("page.html").read_text()
