"""The commands of the README and the manual, run as they are written."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("book/**/*.md"))]
# These need a clone, the network or a person.
ELSEWHERE = r"(?m)^(make|git|pip|python3? -m venv|jupyter lab|jupyter-book|woodlib fetch)\b"


def blocks(page):
    return re.findall(r"(?ms)^```bash\n(.*?)^```", page.read_text("utf-8"))


def script(page):
    return "".join(block for block in blocks(page) if not re.search(ELSEWHERE, block))


@pytest.mark.manual
@pytest.mark.parametrize("page", [*filter(script, PAGES)], ids=lambda page: page.name)
def test_the_commands_run_in_an_empty_folder(page, tmp_path):
    done = subprocess.run(
        ["bash", "-euxc", script(page)],
        cwd=tmp_path,
        env=os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]


def test_the_make_targets_exist():
    commands = "".join(block for page in PAGES for block in blocks(page))
    targets = set(re.findall(r"(?m)^(\w+):", (ROOT / "Makefile").read_text("utf-8")))
    assert {"book"} <= set(re.findall(r"(?m)^make (\w+)", commands)) <= targets


@pytest.mark.skipif(os.name == "nt", reason="needs make")
@pytest.mark.parametrize(("target", "program"), [("book", "woodlib"), ("lab", "jupyter-lab")])
def test_make_passes_any_collection_name_on(tmp_path, target, program):
    echo = tmp_path / "bin" / program
    echo.parent.mkdir()
    (echo.parent / "woodlib").touch(0o755)  # which `lab` asks for the students' copy
    echo.write_text('#!/bin/sh\nprintf %s "$WOODLIB_DATA"')
    echo.chmod(0o755)
    (tmp_path / ".installed").touch()
    name = 'my "wood" it\'s $(HOME) $x `pwd` * # é;'
    command = ["make", "--silent", "--no-print-directory", target, f"VENV={tmp_path}"]
    passed = subprocess.check_output([*command, f"DATA={name}"], cwd=ROOT, text=True)
    assert passed == (str(ROOT / name) if target == "lab" else name)
