"""Whatever state numba's cache is in, a kernel gives its answer."""

import errno
import pickle
import runpy
import sys
from types import ModuleType

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from tests.support.helpers import write


@pytest.fixture
def call(tmp_path, monkeypatch):
    """Loads a kernel as a new process would. Gives its answer, and whether the cache had it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setitem(sys.modules, "example", ModuleType("example"))

    def load(factor=3):
        text = f"from dask_al.kernels.jit import kernel\n@kernel\ndef f(x): return {factor} * x"
        path = tmp_path / "example.py"
        if not path.exists() or path.read_text() != text:
            write(path, text)
        function = runpy.run_path(str(path), run_name="example")["f"]
        return function(2), bool(function.stats.cache_hits)

    return load


def zeroed_code(data):
    start = data.index(b"ELF") + 64 if b"ELF" in data else len(data) // 2
    return data[:start] + bytes(40) + data[start + 40 :]


DAMAGE = {
    "empty": lambda data: b"",
    "truncated": lambda data: data[: len(data) // 2],
    "garbage": lambda data: data[::-1],
    "another pickle": lambda data: pickle.dumps(numba.__version__) + pickle.dumps(7),
    "zeroed": zeroed_code,
}


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_and_repaired(call, tmp_path, suffix, damage):
    assert call() == (6, False)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    write(file, DAMAGE[damage](file.read_bytes()))
    assert [call(), call()] == [(6, False), (6, True)]


@pytest.mark.parametrize("step", ["_save_index", "_save_data"])
def test_a_full_disk_is_no_error_and_revives_no_older_code(call, monkeypatch, step):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert call(3) == (6, False)
    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, step, full)
        assert call(50) == (100, False)
    assert [call(50), call(50)] == [(100, False), (100, True)]
