"""The systems that have a wheel of every pin. `make` runs this before it installs anything.

It must run on Pythons that are too old for woodlib.
"""

import platform
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple


class System(NamedTuple):
    name: str
    target: str  # as uv's --python-platform names it
    pythons: range  # the x of Python 3.x
    macos: int = 0  # the oldest release


PYTHONS = range(11, 15)
SYSTEMS = {
    ("Linux", "x86_64"): System("Linux (x86-64)", "x86_64-manylinux_2_28", PYTHONS),
    ("Linux", "aarch64"): System("Linux (ARM)", "aarch64-manylinux_2_28", PYTHONS),
    ("Windows", "AMD64"): System("Windows (x86-64)", "x86_64-pc-windows-msvc", PYTHONS),
    ("Darwin", "arm64"): System("macOS 13+ (Apple silicon)", "aarch64-apple-darwin", PYTHONS, 13),
    ("Darwin", "x86_64"): System("macOS 14+ (Intel)", "x86_64-apple-darwin", range(11, 14), 14),
    ("Windows", "ARM64"): System("Windows (ARM)", "aarch64-pc-windows-msvc", range(12, 15)),
}


def span(pythons: range) -> str:
    return f"3.{pythons[0]} to 3.{pythons[-1]}"


def objection(venv: str) -> str:
    """Why the pins will not install in this Python, and what to do. Empty if they may."""
    unlisted = System("this system", "", PYTHONS)  # pip may be able to compile what it lacks
    system = SYSTEMS.get((platform.system(), platform.machine()), unlisted)
    macos = platform.mac_ver()[0]
    # A Python built for macOS 10 calls every later release 10.16.
    if macos not in ("", "10.16") and int(macos.split(".")[0]) < system.macos:
        return (
            f"woodlib needs {system.name}, and this Python reports {macos}. Update macOS. On "
            "Apple silicon, use a Python that is built for it."
        )
    if sys.version_info[1] not in system.pythons:
        remove = f"delete {venv}, " if Path(venv).resolve() == Path(sys.prefix).resolve() else ""
        newest = f"3.{system.pythons[-1]}"
        return (
            f"{sys.executable} is Python 3.{sys.version_info[1]}, and on {system.name} woodlib "
            f"needs {span(system.pythons)}. Install Python {newest}, {remove}then run: "
            f"make install PYTHON=python{newest}"
        )
    if not find_spec("ensurepip"):
        return (
            f"{sys.executable} cannot make an environment, as it lacks ensurepip. On Debian and "
            f"Ubuntu, run: sudo apt install python3.{sys.version_info[1]}-venv"
        )
    return ""


if __name__ == "__main__":
    sys.exit(objection(sys.argv[1]) or 0)
