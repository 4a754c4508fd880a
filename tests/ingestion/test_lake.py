"""Sources and outputs on S3, and ingests on workers that die or cannot reach the files."""

import io
import os

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import zarr
from distributed import Client

import dask_al
from tests.support.helpers import clusters, pool_files, write
from tests.support.poison import dying
from tests.support.processes import Standing, finish, hiding, start, until
from tests.support.sources import ROLES, claims, columns, saved

pytestmark = pytest.mark.servers


@pytest.fixture
def bucket(s3):
    import boto3  # `make test` collects this file without it

    return boto3.resource("s3").Bucket("test")


def upload(bucket, folder):
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        bucket.upload_file(str(path), str(path.relative_to(folder)))


def body(bucket, key):
    return bucket.Object(key).get()["Body"].read()


@pytest.mark.usefixtures("small_partitions")
def test_each_source_on_s3_gives_the_pool_of_the_same_files_on_disk(bucket, tmp_path):
    (lake := tmp_path / "lake").mkdir()
    table, rows = claims(60), clusters(60)[0]
    forms = ["csv", "jsonl", "row groups", "glob", "folder"]
    tables = [saved(table, lake / form, form) for form in forms]
    table.to_excel(lake / "t.xlsx", index=False)
    table.to_parquet(lake / "hive", partition_cols=["city"])
    np.save(lake / "rows.npy", rows)
    zarr.create_array(lake / "rows.zarr", data=rows, chunks=(16, 3))
    upload(bucket, lake)
    tables += [lake / "t.xlsx", lake / "hive", lake / "**/part.[12].parquet"]
    for number, source in enumerate([*tables, lake / "rows.npy", lake / "rows.zarr"]):
        roles = ROLES if source in tables else {}
        dask_al.ingest(source, local := tmp_path / f"local-{number}", **roles)
        url = str(source).replace(str(lake), "s3://test")
        dask_al.ingest(url, remote := tmp_path / f"remote-{number}", **roles)
        assert pool_files(remote) == pool_files(local), source


def test_a_folder_with_brackets_in_its_name_is_no_glob(bucket, tmp_path):
    bucket.put_object(Key="r[1]/t.csv", Body=b"a,b\n1,2\n")
    bucket.put_object(Key="r1/t.csv", Body=b"a,b\n3,4\n")
    assert columns(tmp_path, "s3://test/r[1]/")["a"] == [1]
    assert columns(tmp_path, "s3://test/r[12]/")["a"] == [3]


def test_errors_name_the_url(bucket, tmp_path):
    bucket.put_object(Key="in/t.csv", Body=b"a,b\n1,2\n3,4 kg\n")
    for source, message in [
        ("s3://test/in/", r"s3://test/in/t\.csv, line 3: column 'b'"),
        ("s3://test/in/*.parquet", r"There is no file at s3://test/in/\*"),
        ("s3://test/[z-a]", "neither a folder nor a glob"),
        ("s3://test/i", "There is no file at s3://test/i"),
    ]:
        with pytest.raises(dask_al.InputError, match=message):
            dask_al.ingest(source, tmp_path / "p")


def test_outputs_sheets_and_labels_on_s3(bucket, pool, frame, tmp_path):
    assert finish("ask", tmp_path / "pool", "-n", 6, "--out", "s3://test/sheet.xlsx")[1] == 0
    sheet = pd.read_excel(io.BytesIO(body(bucket, "sheet.xlsx")))
    answers = sheet.assign(label=sheet.id.map(frame.set_index("id").truth))
    bucket.put_object(Key="answers.csv", Body=answers.to_csv(index=False).encode())
    assert pool.label("s3://test/answers.csv") == 6
    for _ in range(2):  # the second replaces the first
        pool.predict(out="s3://test/all.parquet")
        pool.predict([frame[:50], frame[50:]], "s3://test/parts/")
    parts = [found.key for found in bucket.objects.filter(Prefix="parts/")]
    assert len(parts) == 3
    assert parts.pop(0) == "parts/_SUCCESS"
    # The pool's own labelled rows get their labels, and the same rows as new ones do not.
    for keys, expected in ((["all.parquet"], pool.predict()), (parts, pool.predict(frame))):
        found = [pd.read_parquet(io.BytesIO(body(bucket, key))) for key in keys]
        pd.testing.assert_frame_equal(pd.concat(found, ignore_index=True), expected)
    before = body(bucket, "answers.csv")
    for out in ("s3://test/answers.csv", "s3://test/"):
        with pytest.raises(dask_al.InputError, match="--force"):
            pool.predict(out=out)
    assert body(bucket, "answers.csv") == before


def test_credentials_and_the_endpoint_come_from_a_profile(bucket, tmp_path, monkeypatch):
    bucket.put_object(Key="t.csv", Body=b"a,b\n1,2\n3,4\n")
    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    keys = "".join(f"{name.lower()} = {os.environ[name]}\n" for name in names)
    for name in names:
        monkeypatch.delenv(name)
    ingest = ["ingest", "s3://test/t.csv", tmp_path / "p"]
    output, code = finish(*ingest, HOME=str(tmp_path))
    assert (code, "Found no credentials for S3" in output) == (1, True)
    (tmp_path / ".aws").mkdir()
    endpoint = f"endpoint_url = {os.environ['AWS_ENDPOINT_URL']}"
    write(tmp_path / ".aws/config", f"[profile lake]\n{endpoint}\n")
    write(tmp_path / ".aws/credentials", f"[lake]\n{keys}")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "")
    assert finish(*ingest, HOME=str(tmp_path), AWS_PROFILE="lake")[1] == 0


def test_a_source_that_workers_cannot_see_is_read_by_the_client(tmp_path, notes):
    source = saved(claims(), tmp_path / "own", "csv")
    with Standing() as cluster, Client(cluster.address) as client:
        cluster.add_worker(prefix=hiding(source.parent))
        client.wait_for_workers(1, timeout=90)
        assert dask_al.ingest(source, tmp_path / "p", **ROLES).status()["rows"] == 200
    assert "The rows are read on this machine, and not on the cluster" in notes.text


def test_a_worker_dies_in_each_pass_of_an_ingest(tmp_path, standing):
    table = claims()
    pieces = [table[start : start + 17] for start in range(0, 200, 17)]
    dask_al.ingest(dd.from_map(pd.DataFrame, pieces), tmp_path / "calm", **ROLES)
    source = dd.from_map(dying, pieces, count=tmp_path / "count", meta=table[:0])
    with dask_al.use_cluster(standing.address):
        dask_al.ingest(source, tmp_path / "shaken", **ROLES)
    assert (tmp_path / "count").stat().st_size >= 4
    assert pool_files(tmp_path / "shaken") == pool_files(tmp_path / "calm")


def test_the_client_dies_while_the_workers_write(tmp_path, standing):
    """Its tasks may still be running when the same command starts again."""
    np.save(source := tmp_path / "rows.npy", clusters(60_000)[0])
    pool, flags = tmp_path / "p", ["--chunk-rows", 50]
    for more in ([], ["--append"]):
        before = pool_files(pool) if more else None
        command = ["ingest", source, pool, *(more or flags), "--cluster", standing.address]
        with start(*command) as ingest:
            until(lambda: any(tmp_path.glob("*p*/**/staged/*/files/features/c/*")))
            ingest.kill()
        assert (pool_files(pool) if pool.exists() else None) == before
        output, code = finish(*command)
        assert code == 0, output
        dask_al.ingest(
            source, tmp_path / "calm", **{"append": True} if more else {"chunk_rows": 50}
        )
        assert pool_files(pool) == pool_files(tmp_path / "calm")
