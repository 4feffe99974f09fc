"""`make` refuses a Python that the pins will not install in."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs make")


def pretender(path, minor, system="Linux", machine="x86_64", macos="", ensurepip=True):
    """A program that runs a script as that Python on that system would."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".py").write_text(
        f"""import platform, runpy, sys, pathlib, pkgutil, typing
platform.system, platform.machine = lambda: {system!r}, lambda: {machine!r}
platform.mac_ver = lambda: ({macos!r}, (), "")
sys.version_info, sys.prefix = (3, {minor}, 0), {str(path.parents[1])!r}
if not {ensurepip}:
    sys.modules["ensurepip"] = None
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""
    )
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$0.py" "$@"\n')
    path.chmod(0o755)
    return path


def make_install(venv, python):
    command = ["make", "install", f"VENV={venv}", f"PYTHON={python}"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("python", "remedy"),
    [
        ([10], "needs 3.11 to 3.14. Install Python 3.14, then run: make install PYTHON=python3.14"),
        ([15], "is Python 3.15"),
        ([15, "FreeBSD", "amd64"], "on this system woodlib needs 3.11 to 3.14"),
        ([14, "Darwin", "x86_64", "15.1"], "PYTHON=python3.13"),
        ([13, "Darwin", "arm64", "12.7.6"], "needs macOS 13+"),
        ([12, "Linux", "x86_64", "", False], "apt install python3.12-venv"),
    ],
)
def test_make_stops_before_it_makes_an_environment(tmp_path, python, remedy):
    done = make_install(tmp_path / "venv", pretender(tmp_path / "bin/python", *python))
    assert done.returncode != 0
    assert remedy in done.stderr
    assert "-m venv" not in done.stdout


def test_an_environment_of_the_wrong_python_is_named_and_kept(tmp_path):
    python = pretender(tmp_path / "bin/python", 15)
    assert f"delete {tmp_path}," in make_install(tmp_path, sys.executable).stderr
    assert python.exists()


@pytest.mark.parametrize(
    "python",
    [[11], [14, "Darwin", "arm64", "13.0"], [13, "Darwin", "x86_64", "10.16"], [12, "FreeBSD"]],
)
def test_make_goes_on_with_a_python_that_will_do(tmp_path, python):
    done = make_install(tmp_path / "venv", pretender(tmp_path / "bin/python", *python))
    assert "-m venv" in done.stdout
