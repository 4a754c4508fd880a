"""`python -m tests.support.lake put|get FOLDER` copies a folder to or from the bucket `lake`."""

import sys
from pathlib import Path

import boto3


def put(bucket, folder):
    bucket.create()
    for path in Path(folder).rglob("*.*"):
        bucket.upload_file(str(path), str(path))


def get(bucket, folder):
    for found in bucket.objects.filter(Prefix=f"{folder}/"):
        (path := Path(found.key)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(found.get()["Body"].read())


if __name__ == "__main__":
    bucket = boto3.resource("s3", verify="cluster/tls/ca.pem").Bucket("lake")
    {"put": put, "get": get}[sys.argv[1]](bucket, sys.argv[2])
