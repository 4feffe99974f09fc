"""Check that every pin has a wheel for each system, and that the pages name just those systems.

With uv installed: python .ci/wheels.py requirements.txt README.md
"""

import os
import subprocess
import sys
import tempfile
from itertools import groupby
from pathlib import Path

from systems import SYSTEMS, System, span


def sentence() -> str:
    groups = groupby(SYSTEMS.values(), lambda system: span(system.pythons))
    clauses = [f"{pythons} on {', '.join(one.name for one in group)}" for pythons, group in groups]
    return f"woodlib installs with Python {'; '.join(clauses)}."


def has_wheels(requirements: str, system: System, python: str) -> bool:
    """Ask the package index, and install nothing. uv names a pin that lacks one."""
    with tempfile.TemporaryDirectory() as empty:
        command = [
            *(sys.executable, "-m", "uv", "pip", "install", "--quiet", "--dry-run"),
            *("--target", empty, "--only-binary", ":all:", "--requirement", requirements),
            *("--python-platform", system.target, "--python-version", python),
        ]
        oldest = {"MACOSX_DEPLOYMENT_TARGET": f"{system.macos}.0"} if system.macos else {}
        return subprocess.run(command, env=os.environ | oldest).returncode == 0


def main(requirements: str, *pages: str) -> None:
    faults = [
        f"{page} must say: {sentence()}"
        for page in pages
        if sentence() not in " ".join(Path(page).read_text("utf-8").split())
    ]
    faults += [
        f"{requirements} does not install from wheels on {system.name} with Python 3.{minor}."
        for system in SYSTEMS.values()
        for minor in system.pythons
        if not has_wheels(requirements, system, f"3.{minor}")
    ]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
