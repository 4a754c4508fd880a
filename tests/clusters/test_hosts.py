"""The whole pipeline on five hosts that share only the installed programs, set up by `cluster/`."""

import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import dask_al
from tests.support.helpers import clusters, pool_files, write
from tests.support.network import Network, printed
from tests.support.processes import ROOT, until

pytestmark = pytest.mark.hosts

KEYS = {"AWS_ACCESS_KEY_ID": "lake-key", "AWS_SECRET_ACCESS_KEY": "very-secret-4711"}
CLUSTER = ["--cluster", "cluster/scheduler.toml"]
JOB = 'runs = 40\ntau = 0.25\nstrategies = ["opal", "random"]\ndatasets = "two-clouds"\n'
LABELLER = """import json, sys
for row in map(json.loads, sys.stdin):
    print(json.dumps({"id": row["id"], "label": row["truth"]}))
"""
ROWS, FILES, WIDTH = 60_000, 8, 64
FEATURE_BYTES = 4 * ROWS * WIDTH


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """The files of the lake, and what one machine makes of them."""
    folder = tmp_path_factory.mktemp("alone")
    vectors, positive = clusters(ROWS, WIDTH)
    table = pd.DataFrame({"id": [f"c{row}" for row in range(ROWS)], "vector": list(vectors)})
    table["truth"] = np.where(positive, "fraud", "ok")
    (folder / "claims").mkdir()
    for number, rows in enumerate(np.split(np.arange(ROWS), FILES)):
        table.iloc[rows].to_parquet(folder / f"claims/part-{number}.parquet", index=False)
    pool = dask_al.ingest(folder / "claims", folder / "pool", id="id", keep="truth")
    files, sheet = pool_files(folder / "pool"), pool.ask(20, effort=0).to_pandas()
    pool.label(sheet.assign(label=sheet.truth))
    results = dask_al.run(write(folder / "job.toml", JOB), folder / "job").drop_vars("seconds")
    return SimpleNamespace(
        folder=folder, files=files, ids=sheet.id, predictions=pool.predict(), results=results
    )


@pytest.fixture(scope="module")
def network(tmp_path_factory, alone):
    folder, home = tmp_path_factory.mktemp("setup"), tmp_path_factory.mktemp("home")
    with Network(home, ["store", "head", "first", "second", "laptop"]) as network:
        store, head, _, _, laptop = network.hosts.values()
        prepare(folder, store.address, head.address)
        for host in network.hosts.values():
            shutil.copytree(folder, host.home, dirs_exist_ok=True)
            host.variables |= {"AWS_PROFILE": "lake", "AWS_EC2_METADATA_DISABLED": "true"}
            # Dask then gives up on a lost host in a third of its usual time.
            host.variables |= {
                f"DASK_DISTRIBUTED__COMM__TIMEOUTS__{n}": "11s" for n in ("TCP", "CONNECT")
            }
        for host, command, variables in [
            (store, ["cluster/start-s3.sh", "data", store.address], KEYS),
            (head, ["cluster/start-scheduler.sh", head.address], {}),
        ]:
            log = network.enter_context((home.parent / f"{host.address}.log").open("w"))
            network.enter_context(host.start(*command, output=log, **variables))
        until(lambda: ":8333 " in store.run("ss", "-ltn"))
        shutil.copytree(alone.folder / "claims", laptop.home / "claims")
        laptop.run(sys.executable, "-m", "tests.support.lake", "put", "claims")
        shutil.rmtree(laptop.home / "claims")
        write(laptop.home / "job.toml", JOB)
        yield network


def prepare(folder, store, head):
    """The steps of docs/guide/clusters.md."""
    cluster = shutil.copytree(ROOT / "cluster", folder / "cluster", ignore=lambda *_: ["tls"])
    subprocess.run([cluster / "make-certificates.sh", store], check=True, capture_output=True)
    profile = cluster / "scheduler.toml"
    write(profile, profile.read_text().replace("127.0.0.1", head))
    (folder / ".aws").mkdir()
    write(folder / ".aws/config", (cluster / "aws-config").read_text().replace("127.0.0.1", store))
    keys = "".join(f"{name.lower()} = {value}\n" for name, value in KEYS.items())
    write(folder / ".aws/credentials", f"[lake]\n{keys}")


class Trial(ExitStack):
    """Two workers, and commands on the laptop. With `cuts`, the second worker's host gets lost."""

    def __init__(self, network, cuts):
        super().__init__()
        self._hosts, self._cuts = network.hosts.values(), cuts
        self.store, self.head, self.first, self.second, self.laptop = self._hosts

    def join(self, *hosts):
        command = ["cluster/start-workers.sh", self.head.address, 1]
        for worker in [self.enter_context(host.start(*command)) for host in hosts]:
            said = ""
            while "Registered to" not in said:
                said += (line := worker.stdout.readline())
                assert line, said

    @contextmanager
    def cut_after(self, size, target):
        """Cuts the host off once it has sent so many bytes to the target, until the block ends."""
        if self._cuts:
            size += self.second.sent[target]
            until(lambda: self.second.sent[target] > size)
            self.second.is_cut_off = True
        yield
        if self._cuts:
            self.second.is_cut_off = False  # what it was sending may now arrive late
            self.join(self.second)

    def command(self, *arguments):
        return self.laptop.run("dask-al", *arguments)

    def on_the_workers(self, *arguments, cut_after):
        """Runs a command, and checks that the rows go to the workers and not to the laptop."""
        for host in self._hosts:
            host.sent.clear()
        with (
            self.laptop.start("dask-al", *arguments, *CLUSTER) as process,
            self.cut_after(cut_after, self.store),
        ):
            assert process.poll() is None
            printed(process)
        assert self.store.sent[self.first] + self.store.sent[self.second] > FEATURE_BYTES
        assert sum(host.sent[self.laptop] for host in self._hosts) < FEATURE_BYTES / 8

    def fetch(self, folder, target):
        self.laptop.run(sys.executable, "-m", "tests.support.lake", "get", folder)
        shutil.copytree(self.laptop.home / folder, target)


def detached(trial, pool, out):
    """The labeller is a file that only the scheduler's host has."""
    trial.command("predict", pool, "s3://lake/claims", "--out", out, "--detach", *CLUSTER)
    until(lambda: "(finished)" in trial.command("status", out), 200)
    write(trial.head.home / "labeller.py", LABELLER)
    command = ["--command", f"{sys.executable} labeller.py", "-n", 20, "--batch", 10]
    trial.command("autolabel", pool, *command, "--set", "effort=0", "--detach", *CLUSTER)
    until(lambda: "(finished)" in trial.command("status", pool), 200)


@pytest.mark.parametrize("name", ["plain", "cut-off", "delayed"])
def test_from_the_lake_and_back(name, network, alone, tmp_path):
    network.delay = 0.02 if name == "delayed" else 0
    pool, source, job = f"s3://lake/{name}/pool", "s3://lake/claims", f"s3://lake/{name}/job"
    with Trial(network, cuts=name == "cut-off") as trial:
        trial.join(trial.first, trial.second)
        trial.on_the_workers(
            "ingest", source, pool, "--id", "id", "--keep", "truth", cut_after=2**21
        )
        trial.command("ask", pool, "-n", 20, "--set", "effort=0", "--out", f"{name}.csv", *CLUSTER)
        sheet = pd.read_csv(trial.laptop.home / f"{name}.csv")
        assert sheet.id.tolist() == alone.ids.tolist()
        sheet.assign(label=sheet.truth).to_csv(trial.laptop.home / "answers.csv", index=False)
        trial.command("label", pool, "answers.csv")
        out = f"s3://lake/{name}/out/"
        trial.on_the_workers("predict", pool, source, "--out", out, cut_after=2**18)
        trial.command("run", "job.toml", "--out", job, "--detach", *CLUSTER)
        with trial.cut_after(2**14, trial.head):
            until(lambda: "finished" in trial.command("status", job), 200)
        if name == "plain":
            detached(trial, pool, f"s3://lake/{name}/detached/")
        trial.command("verify", pool)
        trial.fetch(name, found := tmp_path / "found")

    if name == "plain":
        pd.testing.assert_frame_equal(pd.read_parquet(found / "detached"), alone.predictions)
        assert len(dask_al.open_pool(found / "pool").export()) == 40

    arrays, changes = pool_files(found / "pool")
    assert (arrays, changes[:2]) == alone.files
    pd.testing.assert_frame_equal(pd.read_parquet(found / "out"), alone.predictions)
    results = dask_al.open_results(found / "job").drop_vars("seconds")
    xr.testing.assert_identical(results, alone.results)


_PLAIN_HTTP2 = """
import socket, sys
with socket.create_connection((sys.argv[1], 18333), 10) as connection:
    connection.sendall(b"PRI * HTTP/2.0\\r\\n\\r\\nSM\\r\\n\\r\\n")
    print("answered" if connection.recv(9)[3:4] == bytes([4]) else "refused")
"""


def test_the_stores_own_port_answers_nobody_without_its_certificate(network):
    store, *_, laptop = network.hosts.values()
    assert laptop.run(sys.executable, "-c", _PLAIN_HTTP2, store.address).strip() == "refused"
