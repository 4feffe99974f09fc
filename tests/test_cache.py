import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache as memoised
from functools import partial, wraps
from pathlib import Path

import numpy as np
import pytest

import woodlib
from woodlib import Parameters, cache, load_collection, lpq
from woodlib.evaluation import evaluate
from woodlib.keys import key
from woodlib.simulate import simulated_collection

QUICK = Parameters(forest_size=20, codebook_size=20, n_jobs=1)


def run(script, folder, **environment):
    """What a new Python prints, in a folder whose modules come first."""
    command, environment = [sys.executable, "-B", "-c", script], os.environ | environment
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).split()


def test_keys_follow_values():
    array = np.arange(6.0).reshape(2, 3)
    assert key(array, "a") == key(np.asfortranarray(array), "".join(["a"]))
    different = [array, array.T, array.astype("f4"), array + 1, "007", 7]
    different += [partial(lpq, window=3), partial(lpq, window=5), np.sqrt, np.log]
    assert len({key(value) for value in different} - {None}) == len(different)


def mine(image):
    return image


class Mine(woodlib.BagOfFeatures):
    pass


@pytest.mark.parametrize(
    "code", [mine, partial(mine), memoised(mine), wraps(lpq)(lambda: 1), Mine(random_state=0)]
)
def test_a_users_code_has_no_key_however_it_is_wrapped(code):
    assert key([code]) is None


def test_a_notebooks_function_follows_its_helper(tmp_path):
    script = """
import helper
from woodlib.cache import remember
def answer(): return helper.value()
print(remember(answer))"""
    for value in ("1", "22"):
        (tmp_path / "helper.py").write_text(f"def value(): return {value}\n")
        assert run(script, tmp_path) == [value]


def test_a_module_follows_what_it_imports_relatively(tmp_path):
    (package := tmp_path / "lab").mkdir()
    (package / "__init__.py").touch()
    (package / "outer.py").write_text("from .inner import VALUE\ndef answer(): return VALUE\n")
    script = "from lab import outer; from woodlib import cache; print(cache.remember(outer.answer))"
    for value in ("1", "22"):
        (package / "inner.py").write_text(f"VALUE = {value}\n")
        assert run(script, tmp_path) == [value]


def test_a_users_code_is_kept_under_the_version_that_they_give_it(tmp_path):
    script = """
from woodlib.cache import remember
def answer():
    print("ran")
    return {}
answer.cache_version = {}
print(remember(answer))"""
    said = [run(script.format(*values), tmp_path) for values in [(5, 1), (5, 1), (5, 2), (6, 2)]]
    assert said == [["ran", "5"], ["5"], ["ran", "5"], ["ran", "6"]]


@pytest.fixture
def clone(tmp_path):
    """A folder that holds a copy of woodlib, to edit."""
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(woodlib.__file__).parent, tmp_path / "woodlib", ignore=ignored)
    return tmp_path


def test_an_edit_after_the_import_leaves_no_old_result_under_the_new_code(clone):
    script = """
from pathlib import Path
from woodlib import cache, images
file = Path(images.__file__)
file.write_text(file.read_text("utf-8").replace("= 0.02", "= 0.5"), "utf-8")
print(cache.remember(images.scale_factor, 3, 4))"""
    assert run(script, clone) + run(script, clone) == ["0.75", "1.0"]


def test_only_an_edit_to_what_a_result_rests_on_discards_it(clone):
    script = """
from woodlib.features.sift import sift
from woodlib.keys import key
from woodlib.simulate import draw_section
print(key(sift), key(draw_section))"""

    def after_editing(*names):
        for name in names:
            with (clone / "woodlib" / name).open("a") as file:
                file.write("EDITED = True\n")
        return run(script, clone)

    sift, simulator = after_editing()
    assert after_editing("collection/spreadsheet.py", "parameters.py", "files.py") == [
        sift,
        simulator,
    ]
    new_sift, new_simulator = after_editing("images.py")
    assert new_sift not in (sift, "None") and new_simulator == simulator


def test_two_runs_compute_once():
    calls, path = [], cache.entry("tests", "shared")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: cache.fetch(path, lambda: calls.append(1) or "done"), range(8)))
    assert (calls, cache.load(path)) == ([1], "done")


def test_a_full_disk_leaves_no_half_entry(monkeypatch):
    path = cache.entry("tests", "full disk")

    def half(self, data):
        self.write_text("half")
        raise OSError(28, os.strerror(28))

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(Path, "write_bytes", half)
        cache.fetch(path, lambda: "first")
    assert not list(path.parent.glob("*.part"))
    assert cache.fetch(path, lambda: "second") == "second"


def zero_a_block(content):
    third = len(content) // 3
    return content[:third] + bytes(third) + content[2 * third :]


DAMAGES = [zero_a_block, lambda content: content[: len(content) // 2], lambda content: b""]


def damage_all(folder, damage):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    for path in files:
        path.write_bytes(damage(path.read_bytes()))


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_entries_are_computed_again(wood, tmp_path, monkeypatch, damage):
    def scores():
        collection = load_collection(wood, n_jobs=1)
        return [evaluate(collection, m, "trees", QUICK).probabilities for m in ("mvrf", "bof-knn")]

    monkeypatch.setenv("WOODLIB_CACHE", str(tmp_path))
    before = scores()
    damage_all(tmp_path, damage)
    assert all(now.equals(then) for now, then in zip(scores(), before, strict=True))


def test_a_damaged_simulated_collection_is_drawn_again():
    options = {"species": 2, "trees": 1, "samples": 1, "size": 48, "n_jobs": 1}
    folder = simulated_collection(**options)
    image = next(folder.rglob("*.jpg"))
    whole = image.read_bytes()
    for harm in (lambda: image.write_bytes(zero_a_block(whole)), image.unlink):
        harm()
        assert simulated_collection(**options) == folder and image.read_bytes() == whole


def test_compiled_loops_are_kept_and_need_no_sound_or_writable_cache(tmp_path):
    script = """
import numpy as np
from woodlib.features.lpq import _count
print(_count(np.ones(7, "u1")).sum(), len(_count.loop.stats.cache_hits))"""
    place = {"WOODLIB_CACHE": str(tmp_path / "cache")}
    assert run(script, tmp_path, **place) + run(script, tmp_path, **place) == ["7", "0", "7", "1"]
    for damage in DAMAGES[::2]:
        damage_all(tmp_path / "cache", damage)
        assert run(script, tmp_path, **place) == ["7", "0"]
    (tmp_path / "file").touch()  # not even root can write below a file
    nowhere = dict.fromkeys(["WOODLIB_CACHE", "HOME"], str(tmp_path / "file" / "below"))
    assert run(script, tmp_path, **nowhere) == ["7", "0"]


def test_an_entry_that_another_run_holds_open_is_left_as_it_is(monkeypatch):
    path = cache.entry("tests", "open on Windows")
    cache.store(path, "theirs")

    def refuse(self, target):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(Path, "replace", refuse)
    cache.store(path, "ours")
    assert cache.load(path) == "theirs" and not list(path.parent.glob("*.part"))
