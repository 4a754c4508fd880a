"""Any stored file, damaged in any way, gives the undisturbed answer or an error that names it."""

import shutil
from contextlib import suppress

import numpy as np
import pytest

import dask_al
from tests.support.helpers import python, write

HARMS = {
    "flip": lambda data: (
        data[: len(data) // 2] + bytes([data[len(data) // 2] ^ 1]) + data[len(data) // 2 + 1 :]
    ),
    "digits": lambda data: data.replace(b"40", b"30").replace(b"120", b"110"),
    "cut": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "gone": None,
}


def harmed(folder, harm):
    """Yields each file while it is damaged."""
    for file in sorted(path for path in folder.rglob("*") if path.is_file()):
        data = file.read_bytes()
        if not data or file.name == ".lock" or (harm and harm(data) == data):
            continue
        file.write_bytes(harm(data)) if harm else file.unlink()
        yield file
        file.write_bytes(data)


@pytest.mark.parametrize("harm", HARMS)
def test_a_pool(frame, tmp_path, harm):
    options = {"id": "id", "keep": "truth", "price": "fee", "chunk_rows": 40}
    pool = dask_al.ingest(
        frame.assign(fee=1 + np.arange(120) % 2), path := tmp_path / "p", **options
    )
    pool.label({"r0": "ham", "r1": "spam"})

    def answers():
        opened = dask_al.open_pool(path)
        return opened.ask(60, dry_run=True, model="parzen"), opened.predict().to_csv()

    expected, unnoticed = answers(), set()
    for file in harmed(path, HARMS[harm]):
        with suppress(dask_al.StorageError):
            assert answers() == expected, file
        with suppress(dask_al.StorageError):
            dask_al.verify(path)
            unnoticed.add(file.relative_to(path).as_posix())
    harmless = ("derived/", "zarr.json", "log/zarr.json")
    assert [name for name in unnoticed if not name.startswith(harmless)] == []


@pytest.mark.parametrize("harm", ["flip", "cut", "empty"])
def test_results(tmp_path, harm):
    expected = dask_al.run(
        {"runs": 2, "labels": 3, "strategies": ["opal", "random"], "datasets": "two-clouds"},
        tmp_path,
    )
    for file in harmed(tmp_path, HARMS[harm]):
        with suppress(dask_al.StorageError):
            assert dask_al.open_results(tmp_path).identical(expected), file
            assert dask_al.job_status(tmp_path)["done"] == 4
        if file.parent.name in ("cells", "log"):
            with pytest.raises(dask_al.StorageError, match=file.name):
                dask_al.verify(tmp_path)


def test_verify_names_every_damaged_file(pool, tmp_path):
    assert python("-m", "dask_al", "verify", tmp_path / "pool").stdout.startswith("No damage in")
    write(tmp_path / "pool/features/c/2/0", "x")
    shutil.rmtree(tmp_path / "pool/id/c")
    done = python("-m", "dask_al", "verify", tmp_path / "pool")
    assert done.returncode == 1
    assert all(part in done.stderr for part in ("Found 4 faults", "features/c/2/0", "id/c/1 is"))
