"""Commands other than `run` that go on in a scheduler after the program has ended."""

import json
import shlex
import sys

import pandas as pd
import pytest

import dask_al
from tests.support.helpers import python, write
from tests.support.processes import until

pytestmark = pytest.mark.servers

LABELLER = """
import json, sys, time
for count, row in enumerate(map(json.loads, sys.stdin)):
    time.sleep(60 if count == 5 else 0)
    print(json.dumps({"id": row["id"], "label": row["truth"]}), flush=True)
"""


def test_a_pool_is_made_labelled_and_predicted_by_detached_jobs(standing, frame, tmp_path):
    def command(*words, succeeds=True):
        done = python("-m", "dask_al", *words, cwd=tmp_path)
        assert (done.returncode == 0) == succeeds, done.stderr
        return done.stdout + done.stderr

    def detach(*words, **options):
        return command(*words, "--detach", "--cluster", standing.address, **options)

    def finish(output, *words):
        detach(*words)
        until(lambda: not dask_al.job_status(tmp_path / output)["alive"])
        assert "has ended (finished)" in command("status", output)

    frame.to_csv(tmp_path / "rows.csv", index=False)
    assert "no column 'x'" in detach("ingest", "rows.csv", "pool", "--id", "x", succeeds=False)
    finish("pool", "ingest", "rows.csv", "pool", "--id", "id", "--keep", "truth")
    pool = dask_al.open_pool(tmp_path / "pool")

    labeller = shlex.join([sys.executable, write(tmp_path / "own.py", LABELLER).name])
    autolabel = ["autolabel", "pool", "--command", labeller, "-n", 50, "--batch", 10]
    detach(*autolabel)
    until(lambda: dask_al.job_status(tmp_path / "pool").get("seconds_left"))
    assert "is alive, on 2 workers. Labelling: about" in command("status", "pool")
    assert "Wait, or cancel it" in detach(*autolabel, succeeds=False)
    jobs = json.loads(command("status", "--cluster", standing.address, "--json"))
    own = {"command": "autolabel", "output": str(tmp_path / "pool")}
    assert jobs[-1] == own | {"alive": True, "state": "running"}
    until(lambda: pool.status(advice=False)["labelled"] == 5)
    assert "Cancelled 1 job" in command("cancel", "pool")
    status = json.loads(command("status", "pool", "--json"))
    assert (status["job"]["state"], status["labelled"], status["pending"]) == ("cancelled", 5, 0)
    assert "cancelled  autolabel" in command("status", "--cluster", standing.address)

    pool.fit().save(tmp_path / "saved.model")
    finish("parts", "predict", "pool", "--out", "parts/")
    finish("new.parquet", "predict", "saved.model", "rows.csv", "--out", "new.parquet")
    finish("scores.parquet", "score", "pool", "--out", "scores.parquet")
    expected = pool.predict(), pool.predict(frame), pool.score()
    for name, table in zip(("parts", "new.parquet", "scores.parquet"), expected, strict=True):
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / name), table)
