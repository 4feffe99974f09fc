"""Manifests: one row an image, with paths as they were typed on any system."""

import os
import re
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path

import pandas as pd

from woodlib.collection.names import tidy
from woodlib.collection.problems import Problem, error, warning
from woodlib.collection.scan import Facts
from woodlib.collection.spreadsheet import read_spreadsheet
from woodlib.errors import WoodlibError

_OUR_COLUMNS = ("dataset", "index", "name", "row", "piece", *Facts._fields)


def read_manifest(path: Path) -> tuple[pd.DataFrame, list[Problem]]:
    """The rows as text. Their files are looked for later, by `find_files`."""
    rows, problems = read_spreadsheet(path, ("path", "species"))
    if rows.empty and not problems:
        raise WoodlibError("It has a header but no rows. Add one row an image.")
    rows = rows.rename(columns={name: f"{name} (manifest)" for name in _OUR_COLUMNS})
    pathless = rows["path"] == ""
    problems += [
        error(path, f"Row {number} has no path. Fill it in, or delete the row.")
        for number in rows.index[pathless]
    ]
    rows = rows[~pathless]
    return rows.assign(name=rows["path"], row=rows.index), problems


def find_files(rows: pd.DataFrame, manifest: Path) -> tuple[pd.DataFrame, list[Problem]]:
    """Make each `path` the absolute one of its file, and each `name` its path from the manifest."""
    home = str(manifest.parent.resolve())

    @cache
    def listing(folder: str) -> dict[str, list[str]]:
        entries = defaultdict(list)
        _, folders, files = next(os.walk(folder), ("", [], []))
        for name in (*folders, *files):
            entries[tidy(name).casefold()].append(name)
        return entries

    def find(text: str) -> str | None:
        """As Windows and macOS would: whatever the case, the slashes and the form of an accent."""
        if os.access(exact := os.path.join(home, text), os.F_OK):  # noqa: PTH118 (5× as fast)
            return os.path.normpath(exact) if ".." not in text else os.path.realpath(exact)
        place = Path("/" if text.startswith("/") else home)
        for part in re.split(r"[\\/]+", text):
            near = listing(str(place)).get(tidy(part).casefold(), [])
            if len(near) == 1 or part in ("", ".", "..", *near):
                place /= near[0] if len(near) == 1 else part
            else:
                return None
        return os.path.realpath(place) if ".." in text else str(place)

    def find_moved(text: str) -> str | None:
        """A full path from another computer, by its longest end that is beside the manifest."""
        parts = re.split(r"[\\/]+", text) if re.match(r"[A-Za-z]:[\\/]|\\\\", text) else []
        return next(filter(None, (find("/".join(parts[at:])) for at in range(1, len(parts)))), None)

    problems, paths, moved = [], [], []
    for typed, number in zip(rows["path"], rows["row"], strict=True):
        path = find(typed) or find(typed.strip('"'))
        if not path and (path := find_moved(typed.strip('"'))):
            moved.append(f"{typed} was read as {path}")
        if not path:
            cause = f"There is no such file (row {number}). Paths start from {home}."
            problems.append(error(typed, f"{cause} Correct the path, or delete the row."))
        paths.append(path or "")
    if moved:
        note = "Full Windows paths were looked for beside the manifest"
        problems.append(warning(manifest, f"{note}: {moved[0]}."))
    names = [
        unicodedata.normalize("NFC", path.removeprefix(home + os.sep).replace(os.sep, "/")) or typed
        for path, typed in zip(paths, rows["path"], strict=True)
    ]
    return rows.assign(path=paths, name=names), problems
