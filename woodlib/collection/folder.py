"""Folders laid out as <species>/<image>. Any other layout is refused, not guessed at."""

import os
import re
import shlex
import unicodedata
from collections import Counter
from pathlib import Path

import pandas as pd

from woodlib.collection.names import plane_of
from woodlib.collection.problems import Problem, counted, error, warning
from woodlib.errors import WoodlibError, some_of
from woodlib.imagefile import SUFFIXES

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "icon\r")
_MANIFESTS = ("manifest.csv", "manifest.tsv", "manifest.xlsx")


def manifest_in(folder: Path) -> Path | None:
    found = {path.name.lower(): path for path in folder.iterdir()}
    return next((found[name] for name in _MANIFESTS if name in found), None)


def list_images(folder: Path) -> tuple[list[str], list[Problem]]:
    """The images under `folder` as relative paths, and what else was passed over."""
    images, others, problems = [], [], []

    def unreadable(fault: OSError) -> None:
        problems.append(error(fault.filename, f"The folder cannot be read ({fault.strerror})."))

    for place, folders, files in os.walk(folder, onerror=unreadable, followlinks=True):
        here = Path(place)
        folders[:] = [n for n in folders if not _is_clutter(n) and not _leads_back(here / n)]
        prefix = "".join(f"{part}/" for part in here.relative_to(folder).parts)
        for name in files:
            if re.search("[\ud800-\udfff]", prefix + name):
                shown = os.fsencode(prefix + name).decode(errors="replace")
                problems.append(error(shown, "Its name is not valid Unicode. Rename it."))
            elif not _is_clutter(name) and name.lower() not in _MANIFESTS:
                is_image = name.strip().lower().endswith(SUFFIXES)
                (images if is_image else others).append(prefix + name)
    if others:
        passed = f"Passed over {counted(len(others), 'file')}: {some_of(sorted(others))}."
        problems.append(warning(folder, f"{passed} Images are PNG, JPEG, TIFF, BMP or WebP."))
    return sorted(images), problems


def read_folder(folder: Path) -> tuple[pd.DataFrame, list[Problem]]:
    images, problems = list_images(folder)
    placed = [name for name in images if "/" in name]
    if not placed:
        raise WoodlibError(
            " ".join(["It holds no images in species folders.", *(p.message for p in problems)])
            + " Lay it out as <species>/<image>, or give a manifest or an .h5 file."
            + (_advice(folder, "{species}_{}") if images else "")
        )
    _refuse_guessing(folder, placed)
    if loose := [name for name in images if "/" not in name]:
        left = f"Left out {counted(len(loose), 'image')} in no species folder: {some_of(loose)}."
        problems.append(warning(folder, left))
    home = folder.resolve()
    rows = {
        "path": [f"{home}{os.sep}{name}" for name in placed],
        "name": [unicodedata.normalize("NFC", name) for name in placed],
        "species": [name.partition("/")[0] for name in placed],
    }
    return pd.DataFrame(rows, dtype=object), problems


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and folder.resolve() in map(Path.resolve, folder.absolute().parents)


def _refuse_guessing(folder: Path, images: list[str]) -> None:
    deep = [name for name in images if name.count("/") > 1]
    named = {name: _planes_named(name.rpartition(".")[0]) for name in deep[:1000] or images}
    with_planes = [name for name in named if named[name] - {"transverse"}]
    if deep:
        cause = (
            f"Images lie more than one folder deep, as {deep[0]} does. The levels could be "
            "trees, planes, genera or magnifications."
        )
    elif with_planes:
        cause = f"Its names say that there are planes, as {with_planes[0]} does."
    else:
        return
    patterns = Counter(map(_likely_pattern, (with_planes or deep)[:1000]))
    tables = sorted(path.name for path in folder.glob("*.csv"))
    hint = f" Or, if {tables[0]} there is a manifest, give that file." if tables else ""
    raise WoodlibError(cause + hint + _advice(folder, patterns.most_common(1)[0][0]))


def _planes_named(name: str) -> set[str]:
    """The planes among the words of a name. One or two letters could be anything, except TS."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    long_enough = (word for word in words if len(word) > 2 or word == "TS")
    return set(filter(None, map(plane_of, long_enough)))


def _likely_pattern(name: str) -> str:
    *folders, file = name.rpartition(".")[0].split("/")
    roles = iter(["{species}", "{tree}"])
    levels = ["{plane}" if plane_of(part) else next(roles, "{}") for part in folders]
    stem = "{}" if "{species}" in levels else "{species}_{}"
    if "{plane}" not in levels:
        for word in re.finditer(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", file):
            if _planes_named(word[0]):
                around = (file[: word.start()], file[word.end() :])
                stem = "{plane}".join(re.sub(r"[^\W_](.*[^\W_])?", "{}", side) for side in around)
    return "/".join([*levels, stem])


def _advice(folder: Path, pattern: str) -> str:
    out = str(folder / "manifest.csv")
    command = shlex.join(["woodlib", "manifest", str(folder), "--pattern", pattern, "--out", out])
    return f" Say what each part of a path means, by correcting the pattern in:\n  {command}"
