import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from woodlib import cache, lpq


def test_keys_follow_values():
    array = np.arange(6.0).reshape(2, 3)
    assert cache.key(array, "a") == cache.key(np.asfortranarray(array), "".join(["a"]))
    different = [array, array.T, array.astype("f4"), array + 1, "007", 7]
    different += [partial(lpq, window=3), partial(lpq, window=5), lambda: 1, lambda: 2]
    assert len({cache.key(value) for value in different}) == len(different)


def test_a_change_in_imported_code_is_never_stale(tmp_path):
    (tmp_path / "outer.py").write_text("from inner import VALUE\ndef answer(): return VALUE\n")
    script = "import outer; from woodlib import cache; print(cache.remember(outer.answer))"
    for value in ("1", "22"):
        (tmp_path / "inner.py").write_text(f"VALUE = {value}\n")
        said = subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path)
        assert said.decode().strip() == value


def test_two_runs_compute_once():
    calls, path = [], cache.entry("tests", "shared")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: cache.fill(path, lambda: calls.append(1) or "done"), range(8)))
    assert (calls, cache.load(path)) == ([1], "done")


def test_a_full_disk_leaves_no_half_entry(monkeypatch):
    path = cache.entry("tests", "full disk")

    def half(self, data):
        self.write_text("half")
        raise OSError(28, os.strerror(28))

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(Path, "write_bytes", half)
        cache.fill(path, lambda: "first")
    assert not cache.has(path)
    assert not list(path.parent.glob("*.part"))
    cache.fill(path, lambda: "second")
    assert cache.load(path) == "second"
