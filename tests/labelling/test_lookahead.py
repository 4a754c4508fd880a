"""OPAL's lookahead has one name. Stored data may still call it `budget`."""

import re
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import dask_al
from dask_al import InputError
from dask_al.cli import group
from dask_al.core.method import parameters_of
from dask_al.experiments.results.grids import latest_grid, record_grid
from dask_al.query.learner import known_settings
from dask_al.storage import log, open_folder

ADVICE = "'lookahead'.*`dask-al budget`"
JOB = {"runs": 1, "labels": 4, "datasets": "two-clouds", "model": "parzen", "strategies": "opal"}


def test_calls_refuse_the_setting_budget(pool):
    for call in (pool.ask, pool.score, pool.set_settings):
        with pytest.raises(InputError, match=ADVICE):
            call(budget=5)
    with pytest.raises(InputError, match=ADVICE):
        dask_al.select(np.eye(2), budget=5)


@pytest.mark.parametrize("line", ["ask --budget 5", "ask --set budget=5", "settings budget=5"])
def test_commands_refuse_it(pool, tmp_path, line):
    command, *options = line.split()
    result = CliRunner().invoke(group, [command, str(tmp_path / "pool"), *options])
    assert result.exit_code != 0
    assert re.search(ADVICE, result.stderr)


@pytest.mark.parametrize(
    "change",
    [
        {"budget": 5},
        {"strategies": [{"name": "opal", "budget": 5}]},
        {"datasets": [{"name": "two-clouds", "budget": 5}]},
    ],
)
def test_jobs_refuse_it(tmp_path, change):
    with pytest.raises(InputError, match=ADVICE):
        dask_al.forecast(JOB | change, tmp_path)


def test_a_stored_budget_is_the_lookahead(pool, tmp_path):
    pool.label({"r0": "ham", "r1": "spam"})
    near, far = (pool.score(strategy="opal", lookahead=m) for m in (2, 40))
    folder = open_folder(tmp_path / "pool")
    change = {"kind": "settings", "settings": {"strategy": "opal", "budget": 2}}
    assert log.append(folder, len(list(log.entries(folder, 0))), [change])
    stored = dask_al.open_pool(tmp_path / "pool")
    assert (stored.score().equals(near), near.equals(far)) == (True, False)
    status = stored.status()
    assert (status["settings"]["lookahead"], "budget" in status["settings"]) == (2, False)
    stored.set_settings(lookahead=None)
    assert stored.score().equals(far)


def test_status_shows_the_methods_own_defaults(pool):
    shown, known = pool.status()["settings"], known_settings()
    defaults = {(name, parameters_of(kind)[name]) for name in shown for kind in known[name]}
    assert ("lookahead", 40) in defaults
    assert defaults <= set(shown.items())


def test_results_of_a_job_that_said_budget_report_and_resume(tmp_path):
    strategies = ["opal", {"name": "mcpal", "lookahead": 2}, "committee"]
    job, out = JOB | {"lookahead": 3, "strategies": strategies}, tmp_path / "out"
    dask_al.run(job, out)
    grid = latest_grid(open_folder(out))
    # Release 0.5.0 gave these keys to the same job with `budget`.
    assert grid.keys == [[["7801178f3af95ac4", "3714d818af32b0a9", "f25b5c958eef38b2"]]]
    record_grid(open_folder(out), replace(grid, job=grid.job.replace("lookahead", "budget")))
    assert "budget" in dask_al.open_results(out).job
    dask_al.report(out)
    assert "budget" in (out / "report.html").read_text()
    assert dask_al.forecast(job, out)["to_compute"] == 0
