import gzip
import hashlib
import zipfile

import pytest

import dask_al
from dask_al.datasets.files import PublicFile

TEXT = b"1 2 a\n3 4 b\n"
HASH = hashlib.sha256(TEXT).hexdigest()


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_AL_DATA", str(tmp_path / "kept"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("DASK_AL_MIRROR", raising=False)
    return tmp_path / "kept"


def test_a_file_is_downloaded_once(server, kept):
    (server.folder / "t.data").write_bytes(TEXT)
    file = PublicFile("t.data", f"{server.url}/t.data", HASH)
    assert file.read() == file.read() == (kept / "t.data").read_bytes() == TEXT
    assert server.asked == ["/t.data"]


def test_a_file_is_taken_from_its_archive_on_a_mirror(server, kept, monkeypatch):
    with zipfile.ZipFile(server.folder / "all.zip", "w") as archive:
        archive.writestr("t.data", TEXT)
    monkeypatch.setenv("DASK_AL_MIRROR", f"{server.url}/")
    assert PublicFile("t.data", f"{server.url}/elsewhere/all.zip", HASH).read() == TEXT
    assert [path.name for path in kept.iterdir()] == ["t.data"]


@pytest.mark.parametrize(
    ("name", "served", "message"),
    [
        ("t.data", TEXT[:-1], "not the published file"),
        ("t.zip", b"<html>moved</html>", "Cannot unpack"),
        ("t.data", None, "Cannot download .* 404.*Put t.data into"),
    ],
)
def test_a_bad_download_is_refused_and_not_kept(server, kept, name, served, message):
    if served:
        (server.folder / name).write_bytes(served)
    with pytest.raises(dask_al.InputError, match=message):
        PublicFile("t.data", f"{server.url}/{name}", HASH).read()
    assert not kept.exists()


def test_a_kept_file_may_be_gzipped_and_is_checked_too(server, kept):
    kept.mkdir()
    (kept / "t.data.gz").write_bytes(gzip.compress(TEXT))
    file = PublicFile("t.data", f"{server.url}/t.data", HASH)
    assert file.read() == TEXT
    (kept / "t.data.gz").write_bytes(gzip.compress(TEXT + b"5 6 a\n"))
    with pytest.raises(dask_al.InputError, match=r"t\.data\.gz is not the published file.*Delete"):
        file.read()
    assert server.asked == []
